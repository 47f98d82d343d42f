"""Any vectors of messages, each in the context of its thread, as features."""

from skthread._features.estimator import ThreadFeatures

__all__ = ["ThreadFeatures"]
