"""The structural topic model, which is a correlated topic model when it has no covariates."""

from skthread._bases.stm.estimator import StructuralTopicModel

__all__ = ["StructuralTopicModel"]
