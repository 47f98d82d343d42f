"""From a chain's mean counts to the topics that a model keeps."""

from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from skthread._bases.gibbs import Documents, SampledTopics, Sampler
from skthread._runtime import kernel
from skthread._runtime.lanes import Span, layout, load_span, span_of, store, total, zeros
from skthread._runtime.padding import padded, padded_zeros

FLAT_SHARE = 0.5  # of the chain's word prior, which stays flat
_PROPORTIONAL_TOPICS = 40  # beyond so many, a word's pseudo-counts grow only with their root
_RARITY = -0.3  # the power of a word's count by which its pseudo-counts fall
_LENGTH_POWER, _STEADYING = 0.4, 4.0


def finish(
    sampled: SampledTopics, documents: Documents, sampler: Sampler, borrowed: float
) -> SampledTopics:
    """Steer each word's counts and pseudo-counts toward the topics of the messages that use it.

    A rare word's few tokens settle in one topic. Its messages are better evidence of where else it
    belongs than a flat prior is. Long messages count for more, since a short reply's tokens are in
    a topic mostly because its relatives are. A `borrowed` share of each topic's counts is replaced
    by the words of its messages.
    """
    priors, word_topics = sampled.priors, padded(sampled.topics.T)
    n_topics = len(priors.topic)

    def gather(rows: tuple[int, int], masses: np.ndarray) -> np.ndarray:
        sums = padded_zeros(len(word_topics), 3, masses.shape[1])
        _gather(span_of(masses), *documents.cells(*rows), masses, word_topics, sums)
        return sums

    usage, plain, weighed = sampler.add_up(gather)[..., :n_topics].transpose(1, 0, 2)
    weighed *= plain.sum(axis=0) / (weighed.sum(axis=0) + 1e-30)
    own = sampled.word_counts * ((weighed + _STEADYING) / (plain + _STEADYING))
    strength = priors.word * (own.sum(axis=1, keepdims=True) / 10 + 0.1) ** _RARITY
    strength *= min(n_topics, np.sqrt(_PROPORTIONAL_TOPICS * n_topics))
    if borrowed:
        own += borrowed * (normalize(usage, "l1", axis=0) * own.sum(axis=0) - own)
    own += usage * (strength / (usage.sum(axis=1, keepdims=True) + 1e-30))
    return SampledTopics(own, replace(priors, word=priors.word * FLAT_SHARE))


@kernel
def _gather(
    span: Span,
    offsets: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    masses: np.ndarray,
    word_topics: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each word: its messages' mixes, its expected counts, and those weighed by length."""
    width, step = layout(span, masses)
    for row in range(len(masses)):
        here, mass = row * width, zeros(span)
        for k in range(0, width, step):
            mass = mass + load_span(masses, here + k, span)
        to_mix, weight = 1 / total(mass), (offsets[row + 1] - offsets[row]) ** _LENGTH_POWER
        for cell in range(offsets[row], offsets[row + 1]):
            word, mass = words[cell] * width, zeros(span)
            for k in range(0, width, step):
                mass = mass + load_span(masses, here + k, span) * load_span(
                    word_topics, word + k, span
                )
            to_count = counts[cell] / total(mass)
            for k in range(0, width, step):
                own, at = load_span(masses, here + k, span), 3 * word + k
                expected = to_count * own * load_span(word_topics, word + k, span)
                store(sums, at, load_span(sums, at, span) + to_mix * own)
                store(sums, at + width, load_span(sums, at + width, span) + expected)
                at += 2 * width
                store(sums, at, load_span(sums, at, span) + weight * expected)
