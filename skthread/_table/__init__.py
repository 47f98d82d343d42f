"""The estimator for tables of comments: a thin layer that cleans, counts and passes on."""

from skthread._table.model import ThreadTopicModel

__all__ = ["ThreadTopicModel"]
