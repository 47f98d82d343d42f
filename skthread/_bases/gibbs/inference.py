"""Deterministic mixes for any messages, given sampled topics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skthread._bases.gibbs.documents import Cells, Documents
from skthread._bases.gibbs.priors import Priors, RowPrior
from skthread._runtime import Workers, kernel
from skthread._runtime.lanes import Span, layout, load_span, maximum, span_of, store, total, zeros
from skthread._runtime.padding import padded, padded_zeros
from skthread._storage import check_table, stored

_N_ROUNDS = 4  # each carries context one link further
_TOKENS_PER_PART = 60_000
_GROUP = 6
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
        mixes = np.empty((len(documents.lengths), len(self.priors.topic)))

        def infer(rows: tuple[int, int]) -> None:
            masses = self.masses(documents.cells(*rows), documents.prior(*rows))
            masses = masses[:, : mixes.shape[1]].astype(np.float64)
            masses /= np.einsum("nk->n", masses)[:, None]
            mixes[documents.places(*rows)] = masses

        workers.map(infer, documents.split(_count_parts(documents)))
        return mixes

    def masses(self, cells: Cells, prior: RowPrior, n_rounds: int = _N_ROUNDS) -> np.ndarray:
        """The expected counts plus pseudo-counts of one shard's rows, padded."""
        n_rows, priors = len(cells.offsets) - 1, self.priors
        expected, table = (padded_zeros(n_rows, len(priors.topic)) for _ in range(2))
        sizes = np.diff(cells.offsets)
        by_size = np.argsort(np.minimum(sizes, 2**16 - 1).astype(np.uint16), kind="stable")
        by_size = by_size[np.count_nonzero(sizes == 0) :]
        most = np.sort(sizes)[-_GROUP:].sum()
        shares = padded_zeros(most, len(priors.topic))
        # Before anything is known of the context, its weight is spread over the topics.
        table[:] = padded(priors.topic + priors.context.sum() / len(priors.topic))
        for _ in range(n_rounds):
            _expect(span_of(table), *cells, by_size, *self._tables, table, shares, expected)
            table.fill(0)
            prior.add(expected, priors, table)
        return np.add(table, expected, out=table)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Padded word probabilities, and those of one token and of a word never seen."""
        unit = 1 / (self.word_counts + self.priors.word).sum(axis=0)
        return padded(self.topics.T), padded(unit), padded(unit * self.priors.word)

    def __skthread_check__(self) -> None:
        check_table(self.word_counts, "the topics' word counts", None, None)
        check_table(self.priors.topic, "the topics' prior", self.word_counts.shape[1])


def _count_parts(documents: Documents) -> int:
    """An even number, if there is enough to share out."""
    return max(2 * round(documents.lengths.sum() / (2 * _TOKENS_PER_PART) + 0.3), 1)


@kernel
def _expect(
    span: Span,
    offsets: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    word_topics: np.ndarray,
    unit: np.ndarray,
    unseen: np.ndarray,
    prior: np.ndarray,
    shares: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Improve the `expected` topic counts of `rows`, which come in order of size.

    Each word waits for the one before it, so a group of rows takes turns, and the processor
    overlaps them. `shares` holds the group's words by topics.
    """
    width, step = layout(span, expected)
    for first in range(0, len(rows), _GROUP):
        group, at, longest = rows[first : first + _GROUP], 0, 0
        for row in group:  # rebuild the shares, which are not kept between rounds
            here, start, size = row * width, offsets[row], offsets[row + 1] - offsets[row]
            its_words, its_counts, longest = words[start:], counts[start:], max(longest, size)
            for cell in range(size):
                word, mass = its_words[cell] * width, zeros(span)
                for k in range(0, width, step):
                    pull = _DAMPING * load_span(expected, here + k, span) + load_span(
                        prior, here + k, span
                    )
                    share = pull * load_span(word_topics, word + k, span)
                    store(shares, at + cell * width + k, share)
                    mass = mass + share
                _rescale(span, shares, at + cell * width, np.float32(1) / total(mass))
            for k in range(0, width, step):
                mass = zeros(span)
                for cell in range(size):
                    mass = mass + its_counts[cell] * load_span(shares, at + cell * width + k, span)
                store(expected, here + k, mass)
            at += size * width
        for repeat in range(1 + min(longest // 32, 3)):  # long messages settle more slowly
            for cell in range(longest):
                at = cell * width
                for row in group:
                    here, start, size = row * width, offsets[row], offsets[row + 1] - offsets[row]
                    if cell < size and repeat <= size // 32:
                        word, count = (
                            words[np.uint64(start + cell)] * width,
                            counts[np.uint64(start + cell)],
                        )
                        mass = zeros(span)
                        for k in range(0, width, step):
                            old, everything = (
                                load_span(shares, at + k, span),
                                load_span(expected, here + k, span),
                            )
                            # A token is left out of its message and of the topics. New rows are not
                            # in the topics, but cannot be told apart, and lose next to nothing.
                            own = min(count, 1.0) * old
                            in_word = load_span(word_topics, word + k, span) - own * load_span(
                                unit, k, span
                            )
                            pull = _DAMPING * maximum(everything - own, 0) + load_span(
                                prior, here + k, span
                            )
                            share = pull * maximum(in_word, load_span(unseen, k, span))
                            store(shares, at + k, share)
                            store(expected, here + k, maximum(everything - count * old, 0))
                            mass = mass + share
                        scale = np.float32(1) / total(mass)
                        for k in range(0, width, step):
                            share = scale * load_span(shares, at + k, span)
                            store(shares, at + k, share)
                            store(
                                expected,
                                here + k,
                                load_span(expected, here + k, span) + count * share,
                            )
                    at += size * width


@kernel
def _rescale(span: Span, table: np.ndarray, at: int, factor: float) -> None:
    width, step = layout(span, table)
    for k in range(0, width, step):
        store(table, at + k, factor * load_span(table, at + k, span))
