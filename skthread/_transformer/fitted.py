"""What a fit leaves behind, and how it is applied to a batch of messages."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from skthread._bases.completion import hide_half, log_likelihood
from skthread._bases.gibbs import FittedTopics
from skthread._bases.reading import TopicFit
from skthread._forest import Forest, resolve_forest
from skthread._runtime import Workers
from skthread._smoothing.conversation import Background, Conversation, Semantics
from skthread._smoothing.embedding import Embedder
from skthread._smoothing.refine import refined_fit
from skthread._smoothing.smoother import Smoother
from skthread._transformer.base import read_fit
from skthread._transformer.checks import check_whole_counts
from skthread._transformer.communities import number_communities


class Batch(NamedTuple):
    """The checked arguments of one call."""

    counts: sp.csr_array
    forest: Forest
    community: np.ndarray
    base_params: dict[str, Any]
    semantics: Semantics | None
    n_jobs: int | None


@dataclass(frozen=True)
class Reader:
    """How every call's arguments are read, as fixed by `fit`."""

    communities: list[Any]
    encoding: tuple[Any, Any] | None  # the encoder and the vocabulary
    neighbours: tuple[int, int]  # how many, and how long

    def read(
        self,
        counts: sp.csr_array,
        parents: Any,
        communities: Any,
        base_params: dict[str, Any],
        n_jobs: int | None,
        *,
        fitting: bool = False,
    ) -> Batch:
        """Without `parents`, every row is a root."""
        n_rows = counts.shape[0]
        if parents is None:
            parents = Forest.from_parents(np.full(n_rows, -1))
        else:
            check_whole_counts(counts)
        forest = resolve_forest(parents, n_rows, require_links=fitting)
        community = number_communities(communities, self.communities, n_rows)
        semantics = Semantics(Embedder(*self.encoding), *self.neighbours) if self.encoding else None
        return Batch(counts, forest, community, base_params, semantics, n_jobs)


@dataclass(frozen=True)
class SmoothedModel:
    """A topic model, blind or refined, with the smoother that was calibrated on it."""

    topics: BaseEstimator | FittedTopics
    smoother: Smoother
    background: Background | None = None  # with none, each batch is its own corpus

    def read(self, batch: Batch) -> Conversation:
        """The batch with each message's own mix."""
        if isinstance(self.topics, FittedTopics):
            with Workers(batch.n_jobs) as workers:
                fit = refined_fit(self.topics, batch.counts, batch.forest, workers)
        else:
            fit = read_fit(self.topics, batch.counts, batch.base_params, batch.n_jobs)
        return Conversation.read(batch.counts, batch.forest, fit, batch.semantics, self.background)

    def with_corpus(self, batch: Batch) -> tuple["SmoothedModel", Conversation]:
        """This model with `batch` as the background of later calls, and the batch as it read it."""
        conversation = self.read(batch)
        return replace(self, background=conversation.background), conversation

    def transform(self, batch: Batch, conversation: Conversation | None = None) -> np.ndarray:
        """The smoothed mixes. `conversation` saves reading the batch again."""
        with Workers(batch.n_jobs) as workers:
            return self.smoother.smooth(conversation or self.read(batch), batch.community, workers)

    def inherit_proba(self, batch: Batch, conversation: Conversation | None = None) -> np.ndarray:
        """The switch's weights. `conversation` saves reading the batch again."""
        conversation = conversation or self.read(batch)
        with Workers(batch.n_jobs) as workers:
            return self.smoother.inherit_probability(conversation, batch.community, workers)

    def smooth(self, mixes: np.ndarray, batch: Batch) -> np.ndarray:
        """Another model's `mixes`, smoothed. The switch still reads this model's topics."""
        no_topics = TopicFit(mixes, np.empty((mixes.shape[1], 0)))
        other = Conversation.read(batch.counts, batch.forest, no_topics, batch.semantics)
        own = replace(self, background=None).read(batch) if self.smoother.formula.switch else None
        with Workers(batch.n_jobs) as workers:
            return self.smoother.smooth(other, batch.community, workers, weigh_by=own)

    def score(self, batch: Batch, unigram: np.ndarray, row_weights: Any) -> float:
        """The gain over `unigram` on half the tokens of each leaf, among the words it knows."""
        kept, hidden = hide_half(batch.counts, batch.forest.is_leaf, row_weights)
        hidden.data *= unigram[hidden.indices] > 0
        baseline = log_likelihood(hidden, np.ones((kept.shape[0], 1)), unigram[None])
        conversation = self.read(batch._replace(counts=kept))
        mixes = self.transform(batch, conversation)
        return log_likelihood(hidden, mixes, conversation.fit.topics) - baseline
