"""Topic models of threaded conversations, for scikit-learn."""

from skthread import datasets, distributed, inspection, io, model_selection, plot, text
from skthread._bases.gibbs import GibbsLDA
from skthread._bases.stm import StructuralTopicModel
from skthread._calibration.holdout import Sample
from skthread._calibration.results import Effect, Replicate
from skthread._comparison import compare_fits
from skthread._features import ThreadFeatures
from skthread._forest import reply_links
from skthread._loading import load
from skthread._storage import unpickle as unpickle
from skthread._summary.cautions import SmallSampleWarning
from skthread._summary.summary import Summary
from skthread._table import ThreadTopicModel
from skthread._transformer import ThreadSmoothingTransformer

__version__ = "0.3.0"

__all__ = [
    "Effect",
    "GibbsLDA",
    "Replicate",
    "Sample",
    "SmallSampleWarning",
    "StructuralTopicModel",
    "Summary",
    "ThreadFeatures",
    "ThreadSmoothingTransformer",
    "ThreadTopicModel",
    "compare_fits",
    "datasets",
    "distributed",
    "inspection",
    "io",
    "load",
    "model_selection",
    "plot",
    "reply_links",
    "text",
]
