"""Topic models of threaded conversations, for scikit-learn."""

from skthread import datasets, distributed, io, model_selection, plot, text
from skthread._bases.gibbs import GibbsLDA
from skthread._bases.stm import StructuralTopicModel
from skthread._calibration.holdout import Sample
from skthread._calibration.results import Effect, Replicate
from skthread._forest import reply_links
from skthread._table import ThreadTopicModel
from skthread._transformer import (
    SmallSampleWarning,
    Summary,
    ThreadSmoothingTransformer,
    compare_fits,
)

__version__ = "0.1.0"

__all__ = [
    "Effect",
    "GibbsLDA",
    "Replicate",
    "Sample",
    "SmallSampleWarning",
    "StructuralTopicModel",
    "Summary",
    "ThreadSmoothingTransformer",
    "ThreadTopicModel",
    "compare_fits",
    "datasets",
    "distributed",
    "io",
    "model_selection",
    "plot",
    "reply_links",
    "text",
]
