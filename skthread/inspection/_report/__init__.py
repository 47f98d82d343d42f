"""One HTML file in which to explore a model's topics and threads."""

from skthread.inspection._report.report import TopicReport

__all__ = ["TopicReport"]
