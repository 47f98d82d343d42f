"""What a fitted model says about a table: its topics, who takes them up, and what follows them.

Each function takes a model and a table, and returns a table of the same library.
"""

from skthread.inspection._distances import reply_distances
from skthread.inspection._effects import topic_effects
from skthread.inspection._report import TopicReport
from skthread.inspection._shares import topic_shares
from skthread.inspection._stability import scan_n_topics, topic_stability
from skthread.inspection._topics import topic_table
from skthread.inspection._transitions import topic_transitions

__all__ = [
    "TopicReport",
    "reply_distances",
    "scan_n_topics",
    "topic_effects",
    "topic_shares",
    "topic_stability",
    "topic_table",
    "topic_transitions",
]
