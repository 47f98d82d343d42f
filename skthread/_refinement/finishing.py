"""From a chain's mean counts to the topics that a model keeps."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from skthread._bases.completion import token_probabilities
from skthread._bases.gibbs import SampledTopics

FLAT_SHARE = 0.5  # of the chain's word prior, which stays flat
_BORROWED_SHARE = 0.2  # of the counts, where there is a background
_RARITY = -0.3  # the power of a word's count by which its pseudo-counts fall
_LENGTH_POWER, _STEADYING = 0.4, 4.0


def finish(sampled: SampledTopics, counts: sp.csr_array, mixes: np.ndarray) -> SampledTopics:
    """Steer each word's counts and pseudo-counts toward the topics of the messages that use it.

    A rare word's few tokens settle in one topic. Its messages are better evidence of where else it
    belongs than a flat prior is.
    """
    priors, mixes = sampled.priors, mixes.astype(np.float64)
    own, usage = _favouring_long_messages(sampled, counts, mixes), counts.sign().T @ mixes
    strength = priors.word * (own.sum(axis=1, keepdims=True) / 10 + 0.1) ** _RARITY
    if priors.n_background:  # where the topics explain the corpus, this would only blur them
        own += _BORROWED_SHARE * (normalize(usage, "l1", axis=0) * own.sum(axis=0) - own)
    own += mixes.shape[1] * strength * normalize(usage, "l1")
    return SampledTopics(own, replace(priors, word=priors.word * FLAT_SHARE))


def _favouring_long_messages(
    sampled: SampledTopics, counts: sp.csr_array, mixes: np.ndarray
) -> np.ndarray:
    """The word counts, with each token weighed by a power of its message's length.

    A short reply's tokens are in a topic mostly because its relatives are.
    """
    word_topics, rows = np.ascontiguousarray(sampled.topics.T), np.arange(len(mixes))
    odds = counts.data / token_probabilities(counts, mixes, rows, word_topics)
    by_word = sp.csr_array((odds, counts.indices, counts.indptr), counts.shape).T
    plain = word_topics * (by_word @ mixes)
    weighed = word_topics * (by_word @ (mixes * np.diff(counts.indptr)[:, None] ** _LENGTH_POWER))
    weighed = normalize(weighed, "l1", axis=0) * plain.sum(axis=0)
    return sampled.word_counts * (weighed + _STEADYING) / (plain + _STEADYING)
