"""The wrapped topic model: its clones, their seeds and the metadata that they are sent."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.base import BaseEstimator, clone

from skthread._bases.gibbs import Documents, GibbsLDA
from skthread._bases.reading import TopicFit, as_mixes, read_mixes, read_topics, topic_model_in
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
    """A fitted topic model, with its topics as distributions and their `sizes` before that.

    Once the vocabulary has grown, `columns` has each word's column in the estimator, or -1.
    """

    estimator: BaseEstimator
    topics: np.ndarray
    sizes: np.ndarray
    columns: np.ndarray | None = None

    @classmethod
    def of(cls, estimator: BaseEstimator, n_words: int) -> Self:
        """Read the topics once, so that no `transform` has to."""
        return cls(estimator, *read_topics(estimator, n_words))

    def read(self, messages: Messages, workers: Workers) -> TopicFit:
        """What it makes of each message on its own."""
        model, params = self.estimator, messages.covariates
        counts = self._known(messages.counts)
        if type(model) is GibbsLDA and model.n_jobs is None:  # the counts are checked already
            mixes = model.sampled_.mixes(Documents(counts), workers)
            return TopicFit(as_mixes(mixes), self.topics)  # rounded as any other base's are
        if isinstance(model, _OWN_MODELS) and model.n_jobs is None and workers.n_cores > 1:
            model = copy(model).set_params(n_jobs=workers.n_cores)
        with config_context(enable_metadata_routing=bool(params) or None):
            return TopicFit(read_mixes(model, counts, params, self.sizes), self.topics)

    def with_expected(self, messages: Messages, workers: Workers) -> Messages:
        """`messages`, with the mixes that their covariates alone would give them, if any."""
        if not messages.covariates:
            return messages
        wordless = replace(messages, counts=sp.csr_array(messages.counts.shape))
        return replace(messages, expected=self.read(wordless, workers).mixes)

    def over_words(self, old_column: np.ndarray) -> Self:
        """For a vocabulary whose words have `old_column`, or -1. New ones tell no topic apart."""
        topics = np.where(old_column < 0, self.topics.min(), self.topics[:, old_column])
        known = np.arange(self.topics.shape[1]) if self.columns is None else self.columns
        columns = np.where(old_column < 0, -1, known[old_column])
        return replace(self, topics=np.asfortranarray(as_mixes(topics)), columns=columns)

    def _known(self, counts: sp.csr_array) -> sp.csr_array:
        if self.columns is None:
            return counts
        known = counts[:, self.columns >= 0]
        cells = (
            known.data,
            self.columns[self.columns >= 0].astype(np.int32)[known.indices],
            known.indptr,
        )
        return sp.csr_array(cells, shape=(counts.shape[0], self._n_words)).sorted_indices()

    @property
    def _n_words(self) -> int:
        return topic_model_in(self.estimator).components_.shape[1]

    def __skthread_check__(self) -> None:
        check_table(
            self.sizes, "the topics' sizes", len(topic_model_in(self.estimator).components_)
        )
        n_words = self._n_words if self.columns is None else len(self.columns)
        check_table(self.topics, "the base's topics", len(self.sizes), n_words)
        if self.columns is not None and self.columns.max() >= self._n_words:
            raise ValueError("its arrays disagree: a word lies beyond the base's vocabulary")
