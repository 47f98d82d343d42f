"""The wrapped topic model: its clones, their seeds and the metadata that they are sent."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skthread._bases.gibbs import GibbsLDA
from skthread._bases.reading import TopicFit, read_mixes, read_topics
from skthread._bases.stm import StructuralTopicModel

# Only these are lent our cores: another model's result may depend on its `n_jobs`.
_OWN_MODELS = (GibbsLDA, StructuralTopicModel)


@dataclass(frozen=True)
class Base:
    """A template, with the metadata routed to its `fit` and to its `transform`."""

    template: BaseEstimator
    fit_params: dict[str, Any]
    transform_params: dict[str, Any]
    verbose: int

    @property
    def releases_gil(self) -> bool:
        """Whether fits of it gain from running on threads."""
        return isinstance(self.template, _OWN_MODELS)

    def fit(
        self, counts: sp.csr_array, rng: np.random.Generator, n_jobs: int, *, reseed: bool = False
    ) -> BaseEstimator:
        """A fitted clone. A seed of the user's own stands, unless `reseed`."""
        model = clone(self.template)
        for name, seed in model.get_params().items():
            if name.rpartition("__")[2] == "random_state" and (seed is None or reseed):
                model.set_params(**{name: int(rng.integers(2**31))})
        lent = {"n_jobs": n_jobs, "verbose": self.verbose} if self.releases_gil else {}
        before = {name: getattr(model, name) for name in lent}
        model.set_params(**{name: before[name] or value for name, value in lent.items()})
        with config_context(enable_metadata_routing=bool(self.fit_params) or None):
            model.fit(counts, None, **self.fit_params)
        model.set_params(**before)
        return model


def read_fit(
    model: BaseEstimator, counts: sp.csr_array, params: dict[str, Any], n_jobs: int | None
) -> TopicFit:
    """What a fitted base makes of `counts`."""
    if isinstance(model, _OWN_MODELS) and model.n_jobs is None and n_jobs not in (None, 1):
        model = copy(model).set_params(n_jobs=n_jobs)
    with config_context(enable_metadata_routing=bool(params) or None):
        return TopicFit(read_mixes(model, counts, params), read_topics(model, counts.shape[1]))


def has_frozen_topics(model: Any) -> bool:
    """Whether `fit` would leave the model's topics as they are."""
    if isinstance(model, Pipeline):
        return has_frozen_topics(model.steps[-1][1])
    return isinstance(model, FrozenEstimator)
