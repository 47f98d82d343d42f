"""Refinement: topics and mixes estimated again, with the reply tree as a prior."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from skthread._bases.gibbs import FittedTopics, Messages, Priors, Sampler
from skthread._bases.reading import TopicFit
from skthread._forest import Forest
from skthread._runtime import Workers
from skthread._smoothing.tree_prior import N_RELATIVES, ThreadedMessages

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

    def search(self, counts: sp.csr_array, forest: Forest, base: TopicFit) -> FittedTopics:
        """Rough topics, starting from those of a `base` fitted to the same counts."""
        messages, n_topics = ThreadedMessages(counts, forest), len(base.topics)
        start = self._anneal_pooled(messages, TopicFit(base.mixes[messages.order], base.topics))
        priors = Priors(np.full(n_topics, 0.5 / n_topics), _WORD_PRIOR, np.full(N_RELATIVES, 2.0))
        return self._average(messages, priors, start, _ROUGH_AVERAGE)

    def polish(self, counts: sp.csr_array, forest: Forest, rough: FittedTopics) -> FittedTopics:
        """The final topics. `rough` may have seen only a part of `counts`."""
        messages = ThreadedMessages(counts, forest)
        start = TopicFit(rough.mixes(messages, self.workers), rough.topics)
        priors = replace(rough.priors, word=rough.priors.word / _FLAT_SHARE)
        return self._average(messages, priors, start, _FINAL_AVERAGE)

    def _chain(
        self, messages: Messages, priors: Priors, start: TopicFit, learned: tuple[str, ...]
    ) -> Sampler:
        running: dict[str, Any] = {"workers": self.workers, "on_sweeps": self.on_sweeps}
        return Sampler(messages, priors, learned=learned, start=start, rng=self.rng, **running)

    def _average(
        self, messages: Messages, priors: Priors, start: TopicFit, n_sweeps: int
    ) -> FittedTopics:
        sampler = self._chain(messages, priors, start, learned=("topic", "word"))
        sampler.burn_in(_BURN_IN)
        fitted = sampler.average(n_sweeps, _TOL)
        return _back_off(fitted, messages.counts, sampler.state().mixes)

    def _anneal_pooled(self, messages: ThreadedMessages, start: TopicFit) -> TopicFit:
        """Sample with each thread as one document, where whole threads can change topic."""
        pool = _assign_pools(messages)
        members = sp.csr_array((np.ones(len(pool)), (pool, np.arange(len(pool)))))
        masses = members @ (start.mixes * messages.lengths[:, None])
        if _agreement(start.mixes, messages.lengths, masses) < _MIN_AGREEMENT:
            return start
        n_topics = len(start.topics)
        # A word counts once in a message, or one repetitive post could win a topic.
        pooled = members @ messages.counts.sign()
        taken = self.rng.random(len(masses)) < _MAX_POOLED_TOKENS / pooled.sum()
        priors = Priors(np.full(n_topics, 10 / n_topics), _WORD_PRIOR)
        from_base = TopicFit(masses[taken] + 1e-3, start.topics)
        sampler = self._chain(Messages(pooled[taken]), priors, from_base, learned=())
        sampler.anneal(_POOLED)
        fitted = sampler.average(_POOLED_AVERAGE, _TOL)
        return TopicFit(fitted.mixes(Messages(pooled), self.workers)[pool], fitted.topics)


def refined_fit(
    fitted: FittedTopics, counts: sp.csr_array, forest: Forest, workers: Workers
) -> TopicFit:
    """The refined topics, and each message's own mix with its relatives as a prior."""
    messages = ThreadedMessages(counts, forest)
    return TopicFit(fitted.mixes(messages, workers)[messages.position], fitted.topics)


def _assign_pools(messages: ThreadedMessages) -> np.ndarray:
    """A number for each message, shared by a run of neighbours in one thread."""
    tokens_before = np.cumsum(messages.lengths) - messages.lengths
    in_thread = tokens_before - tokens_before[messages.thread_starts[messages.thread]]
    changes = (np.diff(in_thread // _POOL_TOKENS) != 0) | (np.diff(messages.thread) != 0)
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


def _back_off(fitted: FittedTopics, counts: sp.csr_array, mixes: np.ndarray) -> FittedTopics:
    """Steer each word's pseudo-counts toward the topics of the messages that use it.

    A rare word's few tokens settle in one topic. Its company is better evidence of where else it
    belongs than a flat prior is.
    """
    company = counts.sign().T @ mixes
    company /= np.maximum(company.sum(axis=1, keepdims=True), 1e-12)
    word_prior = fitted.priors.word
    return FittedTopics(
        fitted.word_counts + mixes.shape[1] * word_prior * company,
        replace(fitted.priors, word=word_prior * _FLAT_SHARE),
    )
