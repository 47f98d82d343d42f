"""The scikit-learn face of smoothing: parameters, routing and fitted attributes."""

from skthread._transformer.alerts import SmallSampleWarning
from skthread._transformer.comparison import compare_fits
from skthread._transformer.estimator import ThreadSmoothingTransformer
from skthread._transformer.summary import Summary

__all__ = ["SmallSampleWarning", "Summary", "ThreadSmoothingTransformer", "compare_fits"]
