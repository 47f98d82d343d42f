"""Refinement: topics and mixes estimated again, with the reply tree as a prior."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from skthread._bases.gibbs import Documents, Priors, SampledTopics, Sampler
from skthread._bases.reading import TopicFit
from skthread._messages import Messages
from skthread._refinement.refinement import Refinement
from skthread._refinement.tree_prior import ThreadedDocuments
from skthread._runtime import Workers
from skthread._smoothing.relations import half_weights

# Sweeps of each stage. Averaging may end sooner.
_POOLED, _POOLED_AVERAGE, _BURN_IN, _ROUGH_AVERAGE, _FINAL_AVERAGE = 400, 4, 48, 40, 640
SEARCH_SWEEPS = _POOLED + _POOLED_AVERAGE + _BURN_IN + _ROUGH_AVERAGE
POLISH_SWEEPS = _BURN_IN + _FINAL_AVERAGE
_TOL = 0.005
_FLAT_SHARE = 0.5  # of the sampler's word prior, left in place by `_back_off`
_WORD_PRIOR = 0.07  # until it is learned
_POOL_TOKENS = 400  # a longer thread is pooled in pieces
_MAX_POOLED_TOKENS = 3_000_000  # pooling only finds a start, so beyond this a sample will do
_MIN_AGREEMENT = 0.03  # below this, pooling would only blur the topics


@dataclass(frozen=True)
class Refiner:
    """Runs the chains of a refinement: a wide `search`, then a long `polish`."""

    rng: np.random.Generator
    workers: Workers
    on_sweeps: Callable[[int], object]

    def search(self, messages: Messages, base: TopicFit) -> Refinement:
        """Rough topics, starting from those of a `base` fitted to the same counts."""
        documents, n_topics = ThreadedDocuments(messages, half_weights()), len(base.topics)
        start = self._anneal_pooled(documents, TopicFit(base.mixes[documents.order], base.topics))
        context = np.full(len(half_weights()), 2.0)
        priors = Priors(np.full(n_topics, 0.5 / n_topics), _WORD_PRIOR, context)
        sampled = self._average(documents, priors, start, _ROUGH_AVERAGE)
        return Refinement(sampled, half_weights()).with_covariates(messages, self.workers)

    def polish(self, messages: Messages, rough: Refinement) -> Refinement:
        """The final topics. `rough` may have seen only a part of the counts."""
        documents, sampled = ThreadedDocuments(messages, half_weights()), rough.sampled
        start = TopicFit(sampled.mixes(documents, self.workers), sampled.topics)
        priors = replace(sampled.priors, word=sampled.priors.word / _FLAT_SHARE)
        sampled = self._average(documents, priors, start, _FINAL_AVERAGE)
        return Refinement(sampled, half_weights()).with_covariates(messages, self.workers)

    def _chain(
        self, documents: Documents, priors: Priors, start: TopicFit, learned: tuple[str, ...]
    ) -> Sampler:
        running: dict[str, Any] = {"workers": self.workers, "on_sweeps": self.on_sweeps}
        return Sampler(documents, priors, learned=learned, start=start, rng=self.rng, **running)

    def _average(
        self, documents: Documents, priors: Priors, start: TopicFit, n_sweeps: int
    ) -> SampledTopics:
        sampler = self._chain(documents, priors, start, learned=("topic", "word"))
        sampler.burn_in(_BURN_IN)
        fitted = sampler.average(n_sweeps, _TOL)
        return _back_off(fitted, documents.counts, sampler.state().mixes)

    def _anneal_pooled(self, documents: ThreadedDocuments, start: TopicFit) -> TopicFit:
        """Sample with each thread as one document, where whole threads can change topic."""
        pool = _assign_pools(documents)
        members = sp.csr_array((np.ones(len(pool)), (pool, np.arange(len(pool)))))
        masses = members @ (start.mixes * documents.lengths[:, None])
        if _agreement(start.mixes, documents.lengths, masses) < _MIN_AGREEMENT:
            return start
        n_topics = len(start.topics)
        # A word counts once in a message, or one repetitive post could win a topic.
        pooled = members @ documents.counts.sign()
        taken = self.rng.random(len(masses)) < _MAX_POOLED_TOKENS / pooled.sum()
        priors = Priors(np.full(n_topics, 10 / n_topics), _WORD_PRIOR)
        from_base = TopicFit(masses[taken] + 1e-3, start.topics)
        sampler = self._chain(Documents(pooled[taken]), priors, from_base, learned=())
        sampler.anneal(_POOLED)
        fitted = sampler.average(_POOLED_AVERAGE, _TOL)
        return TopicFit(fitted.mixes(Documents(pooled), self.workers)[pool], fitted.topics)


def _assign_pools(documents: ThreadedDocuments) -> np.ndarray:
    """A number for each message, shared by a run of neighbours in one thread."""
    tokens_before = np.cumsum(documents.lengths) - documents.lengths
    in_thread = tokens_before - tokens_before[documents.thread_starts[documents.thread]]
    changes = (np.diff(in_thread // _POOL_TOKENS) != 0) | (np.diff(documents.thread) != 0)
    return np.append(0, np.cumsum(changes))


def _agreement(mixes: np.ndarray, lengths: np.ndarray, pool_masses: np.ndarray) -> float:
    """The intraclass correlation of the mixes within pools: 0 if threads say nothing of topics."""
    pool_lengths, squares = pool_masses.sum(axis=1), np.einsum("nk,nk->n", mixes, mixes)
    n_pairs = pool_lengths @ pool_lengths - lengths @ lengths
    if n_pairs < 0.5:
        return 0.0
    chance = np.square(pool_masses.sum(axis=0) / lengths.sum()).sum()
    shared = (np.einsum("nk,nk->", pool_masses, pool_masses) - lengths**2 @ squares) / n_pairs
    return (shared - chance) / max(np.average(squares, weights=lengths) - chance, 1e-12)


def _back_off(fitted: SampledTopics, counts: sp.csr_array, mixes: np.ndarray) -> SampledTopics:
    """Steer each word's pseudo-counts toward the topics of the messages that use it.

    A rare word's few tokens settle in one topic. Its messages are better evidence of where else it
    belongs than a flat prior is.
    """
    usage = counts.sign().T @ mixes
    usage /= np.maximum(usage.sum(axis=1, keepdims=True), 1e-12)
    word_prior = fitted.priors.word
    return SampledTopics(
        fitted.word_counts + mixes.shape[1] * word_prior * usage,
        replace(fitted.priors, word=word_prior * _FLAT_SHARE),
    )
