"""Deterministic mixes for any messages, given sampled topics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skthread._bases.gibbs.priors import Documents, Priors
from skthread._runtime import Workers, kernel
from skthread._runtime.lanes import WIDTH, load, maximum, padded, padded_zeros, splat, store, total
from skthread._storage import check_table, stored

_N_ROUNDS = 4  # each carries context one link further
_CELLS_PER_PART = 30_000
# Tokens that reinforce one another's expectations grow surer than the posterior is. Counting the
# rest of the message at a third of its weight undoes most of that.
_DAMPING = 0.35


@stored("sampled_topics")
@dataclass(frozen=True)
class SampledTopics:
    """Mean counts by word and topic, and the priors under which they were drawn."""

    word_counts: np.ndarray
    priors: Priors

    @cached_property
    def topics(self) -> np.ndarray:
        """One distribution over the words for each topic."""
        masses = self.word_counts + self.priors.word
        return (masses / masses.sum(axis=0)).T

    def mixes(self, documents: Documents, workers: Workers) -> np.ndarray:
        """Each message's posterior mean mix, by collapsed variational updates of order zero."""
        counts, n_topics = documents.counts, len(self.priors.topic)
        mixes = np.empty((counts.shape[0], n_topics))
        tables = self._tables
        # Before anything is known of the context, its weight is spread over the topics.
        spread = padded(self.priors.topic[None] + self.priors.context.sum() / n_topics)

        def infer(rows: tuple[int, int]) -> None:
            start, stop = rows
            prior, table = documents.prior(start, stop), spread
            offsets = counts.indptr[start : stop + 1]
            expected = padded_zeros(stop - start, n_topics)
            shares = padded_zeros(np.diff(offsets).max(), n_topics)
            for _ in range(_N_ROUNDS):
                _expect(offsets, counts.indices, counts.data, *tables, table, shares, expected)
                table = prior.table(expected, self.priors)
            masses = (expected + table)[:, :n_topics].astype(np.float64)
            np.divide(masses, masses.sum(axis=1, keepdims=True), out=mixes[start:stop])

        workers.map(infer, documents.split(counts.nnz // _CELLS_PER_PART + 1))
        return mixes

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Padded word probabilities, and those of one token and of a word never seen."""
        unit = 1 / (self.word_counts + self.priors.word).sum(axis=0)
        return padded(self.topics.T), padded(unit), padded(unit * self.priors.word)

    def __skthread_check__(self) -> None:
        check_table(self.word_counts, "the topics' word counts", None, None)
        check_table(self.priors.topic, "the topics' prior", self.word_counts.shape[1])


@kernel
def _expect(
    offsets: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    word_topics: np.ndarray,
    unit: np.ndarray,
    unseen: np.ndarray,
    prior: np.ndarray,
    shares: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Improve each row's `expected` topic counts. `shares` holds one row's words by topics."""
    width = expected.shape[1]
    prior_stride = width if len(prior) > 1 else 0
    zero, damping = splat(0.0), splat(_DAMPING)
    for row in range(len(expected)):
        first, size = offsets[row], offsets[row + 1] - offsets[row]
        here, prior_here = row * width, row * prior_stride
        for cell in range(size):  # rebuild the shares, which are not kept between rounds
            word, mass = words[first + cell] * width, zero
            for k in range(0, width, WIDTH):
                pull = damping * load(expected, here + k) + load(prior, prior_here + k)
                share = pull * load(word_topics, word + k)
                store(shares, cell * width + k, share)
                mass = mass + share
            scale = splat(np.float32(1) / total(mass))
            for k in range(0, width, WIDTH):
                store(shares, cell * width + k, scale * load(shares, cell * width + k))
        for k in range(0, width, WIDTH):
            mass = zero
            for cell in range(size):
                mass = mass + splat(counts[first + cell]) * load(shares, cell * width + k)
            store(expected, here + k, mass)
        for _ in range(1 + min(size // 32, 3)):  # long messages settle more slowly
            for cell in range(size):
                word, mass = words[first + cell] * width, zero
                count, one = splat(counts[first + cell]), splat(min(counts[first + cell], 1.0))
                for k in range(0, width, WIDTH):
                    old, everything = load(shares, cell * width + k), load(expected, here + k)
                    # A token is left out of its message and of the topics. New rows are not in the
                    # topics, but cannot be told apart, and lose next to nothing.
                    in_row = maximum(everything - one * old, zero)
                    in_word = load(word_topics, word + k) - one * old * load(unit, k)
                    pull = damping * in_row + load(prior, prior_here + k)
                    share = pull * maximum(in_word, load(unseen, k))
                    store(shares, cell * width + k, share)
                    store(expected, here + k, maximum(everything - count * old, zero))
                    mass = mass + share
                scale = splat(np.float32(1) / total(mass))
                for k in range(0, width, WIDTH):
                    share = scale * load(shares, cell * width + k)
                    store(shares, cell * width + k, share)
                    store(expected, here + k, load(expected, here + k) + count * share)
