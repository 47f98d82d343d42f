"""The collapsed Gibbs sampler that `GibbsLDA` and refinement share."""

from skthread._bases.gibbs.estimator import GibbsLDA
from skthread._bases.gibbs.inference import FittedTopics
from skthread._bases.gibbs.priors import Messages, Priors, RowPrior
from skthread._bases.gibbs.sampler import Sampler

__all__ = ["FittedTopics", "GibbsLDA", "Messages", "Priors", "RowPrior", "Sampler"]
