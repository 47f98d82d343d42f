"""Readers of conversation exports. Each returns a table that `ThreadTopicModel` takes as it is."""

from skthread.io._convokit import read_convokit
from skthread.io._reddit import read_reddit

__all__ = ["read_convokit", "read_reddit"]
