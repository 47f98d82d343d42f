"""Readers of conversation exports. Each returns a table that `ThreadTopicModel` takes as it is."""

from skthread.io._convokit import read_convokit
from skthread.io._discourse import read_discourse
from skthread.io._mbox import read_mbox
from skthread.io._reddit import read_reddit
from skthread.io._slack import read_slack

__all__ = ["read_convokit", "read_discourse", "read_mbox", "read_reddit", "read_slack"]
