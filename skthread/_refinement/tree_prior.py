"""The reply tree as a Dirichlet prior: each message is pulled toward its relatives' topics."""

from collections.abc import Mapping

import numpy as np

from skthread._bases.gibbs import Documents, Priors, RowPrior
from skthread._forest.kin import Kin, Relatives, Term
from skthread._messages import Messages
from skthread._runtime import kernel, split_evenly
from skthread._runtime.lanes import WIDTH, load, maximum, padded, padded_zeros, splat, store
from skthread._smoothing.relations import find_relatives


class ThreadedDocuments(Documents):
    """Counts in depth-first order, cut only between threads.

    `half_weights` has, for each relation, the tokens at which it gets half its weight. `shifts`, if
    given, is added to each message's prior.
    """

    def __init__(
        self,
        messages: Messages,
        half_weights: Mapping[str, float],
        shifts: np.ndarray | None = None,
    ) -> None:
        forest = messages.forest
        self.order, self.position = forest.order, np.empty_like(forest.order)
        self.position[forest.order] = rows = np.arange(forest.n_rows)
        is_in_order = np.array_equal(forest.order, rows)
        super().__init__(messages.counts if is_in_order else messages.counts[forest.order])
        self.thread, self.lengths = forest.thread[forest.order], messages.lengths[forest.order]
        self.thread_starts = np.searchsorted(self.thread, np.arange(forest.n_threads + 1))
        self._messages, self._half_weights, self._shifts = messages, half_weights, shifts
        self._kin = messages.kin

    def take(self, positions: np.ndarray) -> "ThreadedDocuments":
        """Some of them, each seeing all its relatives among those."""
        forest = self._messages.forest.take(self.order[positions])
        return ThreadedDocuments(Messages(self.counts[positions], forest), self._half_weights)

    def split(self, n_parts: int) -> list[tuple[int, int]]:
        """Ranges of whole threads."""
        starts = self.thread_starts
        ranges = split_evenly(self.counts.indptr[starts] + starts, n_parts)
        return [(starts[first], starts[end]) for first, end in ranges]

    def prior(self, start: int, stop: int) -> RowPrior:
        """The prior of one such range."""
        rows = self.order[start:stop]
        kin = self._kin.take(rows, self.position, start)
        shifts = None if self._shifts is None else padded(self._shifts[rows])
        return _TreePrior(kin, self.lengths[start:stop], self._half_weights, shifts)


class _TreePrior(RowPrior):
    """Each relation is a signed sum of a few rows of one table: zeros, messages, and their totals.

    So a rebuild costs the same for every message, however many relatives it has.
    """

    def __init__(
        self,
        kin: Kin,
        lengths: np.ndarray,
        half_weights: Mapping[str, float],
        shifts: np.ndarray | None,
    ) -> None:
        found = find_relatives(half_weights, kin, np.arange(len(lengths)))
        self._lay_out([found[name] for name in half_weights], len(lengths))
        self._sums = self._table = np.zeros((0, 0), np.float32)
        self._shifts, sums = shifts, padded_zeros(self._n_sums, 1)
        _sum_counts(padded(lengths[:, None]), self._steps, sums)
        sizes = np.einsum("ns,rs->nr", sums[self._sources, 0], self._signs)
        # A relative without tokens adds exactly nothing, whatever rounding leaves in its sum.
        halves = np.array([*half_weights.values()], np.float32)
        self._scales = np.where(sizes > 0.5, 1 / (sizes + halves), np.float32(0))
        self._shares = sizes * self._scales

    def table(self, row_counts: np.ndarray, priors: Priors) -> np.ndarray:
        if self._table.shape != row_counts.shape:
            self._table = padded_zeros(*row_counts.shape)
            self._sums = padded_zeros(self._n_sums, row_counts.shape[1])
        _sum_counts(row_counts, self._steps, self._sums)
        signed = self._signs * priors.context[:, None].astype(np.float32)
        _combine(self._sums, self._sources, self._scales, signed, padded(priors.topic), self._table)
        if self._shifts is not None:
            self._table += self._shifts
        return self._table

    def context_evidence(
        self, rows: slice, slopes: np.ndarray, row_slopes: np.ndarray
    ) -> np.ndarray:
        by_source = np.einsum("nsk,nk->ns", self._sums[self._sources[rows]], slopes)
        support = np.einsum("ns,nr->rs", by_source, self._scales[rows]) * self._signs
        return np.array([support.sum(axis=1), np.einsum("n,nr->r", row_slopes, self._shares[rows])])

    def _lay_out(self, relations: list[list[Relatives]], n_rows: int) -> None:
        """Give each distinct term a column of `_sources`, and each relation a row of `_signs`."""
        terms: dict[int, tuple[Term, list[int]]] = {}
        for number, sets in enumerate(relations):
            for term in (term for relatives in sets for term in relatives.terms):
                if term.at.max() >= 0:
                    signs = terms.setdefault(id(term.at), (term, [0] * len(relations)))[1]
                    signs[number] += term.sign
        self._sources = np.empty((n_rows, len(terms)), np.uint32)
        self._signs = np.empty((len(relations), len(terms)), np.float32)
        self._n_sums, steps = 1 + n_rows, [np.empty((3, 0), np.int64)]
        firsts = {id(None): 1}
        for column, ((totals, at, _), signs) in enumerate(terms.values()):
            first = firsts.setdefault(id(totals), self._n_sums)
            if totals is not None and first == self._n_sums:
                source = (totals.source + first) * (totals.source >= 0)
                steps.append(np.array([totals.order, source, totals.target + first]))
                self._n_sums += totals.size
            self._sources[:, column], self._signs[:, column] = (at + first) * (at >= 0), signs
        self._steps = np.hstack(steps).astype(np.uint32)


@kernel
def _sum_counts(row_counts: np.ndarray, steps: np.ndarray, sums: np.ndarray) -> None:
    n_rows, width = row_counts.shape
    for at in range(0, n_rows * width, WIDTH):
        store(sums, width + at, load(row_counts, at))
    for at in range((n_rows + 1) * width, sums.size, WIDTH):
        store(sums, at, splat(0.0))
    for step in range(steps.shape[1]):
        row, source, target = steps[0, step] * width, steps[1, step] * width, steps[2, step] * width
        for k in range(0, width, WIDTH):
            store(sums, target + k, load(sums, source + k) + load(row_counts, row + k))


@kernel
def _combine(
    sums: np.ndarray,
    sources: np.ndarray,
    scales: np.ndarray,
    signed_weights: np.ndarray,
    topic_prior: np.ndarray,
    table: np.ndarray,
) -> None:
    n_rows, width = table.shape
    for row in range(n_rows):
        for k in range(0, width, WIDTH):
            store(table, row * width + k, splat(0.0))
        for source in range(sources.shape[1]):
            weight, at = np.float32(0), sources[row, source] * width
            for relative in range(scales.shape[1]):
                weight += scales[row, relative] * signed_weights[relative, source]
            for k in range(0, width, WIDTH):
                added = splat(weight) * load(sums, at + k)
                store(table, row * width + k, load(table, row * width + k) + added)
        for k in range(0, width, WIDTH):
            context = maximum(load(table, row * width + k), splat(0.0))
            store(table, row * width + k, context + load(topic_prior, k))
