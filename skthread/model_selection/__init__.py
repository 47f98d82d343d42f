"""Cross-validation and scoring that respect reply threads."""

from skthread.model_selection._scorer import threaded_scorer
from skthread.model_selection._split import ThreadKFold

__all__ = ["ThreadKFold", "threaded_scorer"]
