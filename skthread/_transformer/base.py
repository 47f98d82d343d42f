"""The wrapped topic model: its clones, their seeds and the metadata that they are sent."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.base import BaseEstimator, clone

from skthread._bases.gibbs import Documents, GibbsLDA
from skthread._bases.reading import TopicFit, as_mixes, read_mixes, read_topics
from skthread._bases.stm import StructuralTopicModel
from skthread._messages import Messages
from skthread._runtime import Workers
from skthread._storage import check_table, stored

# Only these are lent our cores: another model's result may depend on its `n_jobs`.
_OWN_MODELS = (GibbsLDA, StructuralTopicModel)


@dataclass(frozen=True)
class Base:
    """A template, with the metadata routed to its `fit`."""

    template: BaseEstimator
    fit_params: dict[str, Any]
    verbose: int

    @property
    def releases_gil(self) -> bool:
        """Whether fits of it gain from running on threads."""
        return isinstance(self.template, _OWN_MODELS)

    def fit(
        self, counts: sp.csr_array, rng: np.random.Generator, n_jobs: int, *, reseed: bool = False
    ) -> "FittedBase":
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
        return FittedBase.of(model, counts.shape[1])


@stored("fitted_base")
@dataclass(frozen=True)
class FittedBase:
    """A fitted topic model, with its topics as distributions and their `sizes` before that."""

    estimator: BaseEstimator
    topics: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, estimator: BaseEstimator, n_words: int) -> Self:
        """Read the topics once, so that no `transform` has to."""
        return cls(estimator, *read_topics(estimator, n_words))

    def read(self, messages: Messages, workers: Workers) -> TopicFit:
        """What it makes of each message on its own."""
        model, params = self.estimator, messages.covariates
        if type(model) is GibbsLDA and model.n_jobs is None:  # the counts are checked already
            mixes = model.sampled_.mixes(Documents(messages.counts), workers)
            return TopicFit(as_mixes(mixes), self.topics)
        if isinstance(model, _OWN_MODELS) and model.n_jobs is None and workers.n_cores > 1:
            model = copy(model).set_params(n_jobs=workers.n_cores)
        with config_context(enable_metadata_routing=bool(params) or None):
            return TopicFit(read_mixes(model, messages.counts, params, self.sizes), self.topics)

    def with_expected(self, messages: Messages, workers: Workers) -> Messages:
        """`messages`, with the mixes that their covariates alone would give them, if any."""
        if not messages.covariates:
            return messages
        wordless = replace(messages, counts=sp.csr_array(messages.counts.shape))
        return replace(messages, expected=self.read(wordless, workers).mixes)

    def __skthread_check__(self) -> None:
        check_table(self.sizes, "the topics' sizes", len(self.topics))
        if type(self.estimator) in _OWN_MODELS:
            check_table(self.topics, "the base's topics", *self.estimator.components_.shape)
