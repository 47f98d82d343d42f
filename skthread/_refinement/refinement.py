"""Refined topics, and how they read any messages."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skthread._bases.gibbs import SampledTopics
from skthread._bases.reading import TopicFit
from skthread._messages import Messages
from skthread._refinement.tree_prior import ThreadedDocuments
from skthread._runtime import Workers
from skthread._smoothing.relations import RELATIONS
from skthread._storage import check_table, stored

_RIDGE = 1.0  # messages' worth of belief that the covariates say nothing
_LEAST_PRIOR = 0.05  # of a topic's pseudo-count, which no covariate takes away


@stored("refinement")
@dataclass(frozen=True)
class Refinement:
    """Topics with their priors, and the relations in those.

    `slopes` turns what the base expects from a message's covariates into a change in the shares of
    these topics, which are not the base's. `assigned` has the chain's own counts by word and topic,
    before any smoothing.
    """

    sampled: SampledTopics
    half_weights: dict[str, float]
    slopes: np.ndarray | None = None
    assigned: np.ndarray | None = None

    @property
    def topics(self) -> np.ndarray:
        """One distribution over the words for each topic."""
        return self.sampled.topics

    def read(self, messages: Messages, workers: Workers) -> TopicFit:
        """Each message's own mix, with its relatives as a prior."""
        shifts, prior = None, self.sampled.priors.topic
        if self.slopes is not None and messages.expected is not None:
            changes = prior.sum() * messages.expected @ self.slopes
            shifts = np.maximum(changes, (_LEAST_PRIOR - 1) * prior)
        documents = ThreadedDocuments(messages, self.half_weights, shifts)
        return TopicFit(self.sampled.mixes(documents, workers), self.topics)

    def with_covariates(self, messages: Messages, workers: Workers) -> Self:
        """With the `slopes` that fit these messages, if they have covariates."""
        if (expected := messages.expected) is None:
            return self
        mixes = self.read(messages, workers).mixes
        # Expected shares sum to 1, so they need no intercept.
        gram = np.einsum("nj,nk->jk", expected, expected) + _RIDGE * np.eye(expected.shape[1])
        cross = np.einsum("nj,nk->jk", expected, mixes - mixes.mean(axis=0))
        return replace(self, slopes=np.linalg.solve(gram, cross))

    def __skthread_check__(self) -> None:
        n_relations = len([RELATIONS[name] for name in self.half_weights])
        check_table(self.sampled.priors.context, "the relatives' weights", n_relations)
        if self.assigned is not None:
            shape = self.sampled.word_counts.shape
            check_table(self.assigned, "the assigned counts", *shape, dtype=np.float32)
        if self.slopes is not None:
            check_table(self.slopes, "the covariates' slopes", None, len(self.sampled.priors.topic))
