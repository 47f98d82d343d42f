"""The collapsed Gibbs sampler that `GibbsLDA` and refinement share."""

from skthread._bases.gibbs.documents import Cells, Documents
from skthread._bases.gibbs.estimator import GibbsLDA
from skthread._bases.gibbs.inference import SampledTopics
from skthread._bases.gibbs.priors import Priors, RowPrior
from skthread._bases.gibbs.sampler import Sampler

__all__ = ["Cells", "Documents", "GibbsLDA", "Priors", "RowPrior", "SampledTopics", "Sampler"]
