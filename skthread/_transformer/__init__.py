"""The scikit-learn face of smoothing: parameters, routing and fitted attributes."""

from skthread._transformer.estimator import ThreadSmoothingTransformer

__all__ = ["ThreadSmoothingTransformer"]
