"""Ids, links, times, relatives and shuffles. Knows nothing of words or topics."""

from skthread._forest.forest import Forest, shuffle_parents
from skthread._forest.links import reply_links
from skthread._forest.resolve import resolve_forest

__all__ = ["Forest", "reply_links", "resolve_forest", "shuffle_parents"]
