"""The reply tree as a Dirichlet prior: each message is pulled toward its relatives' topics."""

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import row_lengths
from skthread._bases.gibbs import Messages, Priors, RowPrior
from skthread._forest import Forest
from skthread._runtime import kernel, split_evenly
from skthread._runtime.lanes import WIDTH, load, maximum, padded, padded_zeros, splat, store

# Each kind of relative as a signed sum of six rows of counts, so that a rebuild costs the same
# for every message: itself, its parent, its grandparent, its replies, its parent's, its thread.
_SIGNS = np.array(
    [
        [0, 1, 0, 0, 0, 0],  # the parent
        [0, 0, 1, 0, 0, 0],  # the grandparent
        [0, 0, 0, 1, 0, 0],  # the replies
        [-1, 0, 0, 0, 1, 0],  # the siblings
        [0, -1, -1, -1, -1, 1],  # the rest of the thread
    ],
    np.float32,
)
N_RELATIVES, _N_SOURCES = _SIGNS.shape
_PARENTS_REPLIES, _THREAD = 4, 5
# Relatives with this many tokens get half their kind's weight.
_HALF_WEIGHT = np.array([5, 5, 5, 10, 50], np.float32)


class ThreadedMessages(Messages):
    """Counts in depth-first order, cut only between threads."""

    def __init__(self, counts: sp.csr_array, forest: Forest) -> None:
        super().__init__(counts[forest.order])
        self.order = forest.order
        self.position = np.empty_like(forest.order)
        self.position[forest.order] = np.arange(forest.n_rows)
        parent = forest.parent[forest.order]
        self.parent = np.where(parent < 0, -1, self.position[parent])
        self.thread = forest.thread[forest.order]
        self.lengths = row_lengths(self.counts)
        self.thread_starts = np.searchsorted(self.thread, np.arange(forest.n_threads + 1))

    def split(self, n_parts: int) -> list[tuple[int, int]]:
        """Ranges of whole threads."""
        starts = self.thread_starts
        ranges = split_evenly(self.counts.indptr[starts] + starts, n_parts)
        return [(starts[first], starts[end]) for first, end in ranges]

    def prior(self, start: int, stop: int) -> RowPrior:
        """The prior of one such range."""
        parent = np.maximum(self.parent[start:stop] - start, -1)
        thread = self.thread[start:stop] - self.thread[start]
        return _TreePrior(parent, thread, self.lengths[start:stop])


class _TreePrior(RowPrior):
    def __init__(self, parent: np.ndarray, thread: np.ndarray, lengths: np.ndarray) -> None:
        self._sources, self._n_sums = _locate_sources(parent, thread)
        self._sums = self._table = np.zeros((0, 0), np.float32)
        sums = padded_zeros(self._n_sums, 1)
        _sum_counts(padded(lengths[:, None]), self._sources, sums)
        sizes = np.einsum("ns,rs->nr", sums[self._sources, 0], _SIGNS)
        # A relative without tokens adds exactly nothing, whatever rounding leaves in its sum.
        self._scales = np.where(sizes > 0.5, 1 / (sizes + _HALF_WEIGHT), np.float32(0))
        self._shares = sizes * self._scales

    def table(self, row_counts: np.ndarray, priors: Priors) -> np.ndarray:
        if self._table.shape != row_counts.shape:
            self._table = padded_zeros(*row_counts.shape)
            self._sums = padded_zeros(self._n_sums, row_counts.shape[1])
        _sum_counts(row_counts, self._sources, self._sums)
        signed = _SIGNS * priors.context[:, None].astype(np.float32)
        _combine(self._sums, self._sources, self._scales, signed, padded(priors.topic), self._table)
        return self._table

    def context_evidence(
        self, rows: slice, slopes: np.ndarray, row_slopes: np.ndarray
    ) -> np.ndarray:
        by_source = np.einsum("nsk,nk->ns", self._sums[self._sources[rows]], slopes)
        support = np.einsum("ns,nr->rs", by_source, self._scales[rows]) * _SIGNS
        return np.array([support.sum(axis=1), np.einsum("n,nr->r", row_slopes, self._shares[rows])])


def _locate_sources(parent: np.ndarray, thread: np.ndarray) -> tuple[np.ndarray, int]:
    """Each message's six rows in a table of: zeros, messages, sums of replies, sums of threads."""
    n_rows = len(parent)
    own = np.arange(1, n_rows + 1)
    has_replies = np.bincount(parent + 1, minlength=n_rows + 1)[1:] > 0
    replies = np.where(has_replies, n_rows + np.cumsum(has_replies), 0)
    grandparent = np.where(parent < 0, -1, parent[parent])
    parents_replies = np.where(parent < 0, own, replies[parent])  # a root has no siblings
    threads = 1 + n_rows + np.count_nonzero(has_replies) + thread
    sources = np.column_stack([own, parent + 1, grandparent + 1, replies, parents_replies, threads])
    return sources.astype(np.uint32), int(threads[-1]) + 1


@kernel
def _sum_counts(row_counts: np.ndarray, sources: np.ndarray, sums: np.ndarray) -> None:
    n_rows, width = row_counts.shape
    for at in range((n_rows + 1) * width, sums.size, WIDTH):
        store(sums, at, splat(0.0))
    for row in range(n_rows):
        family, thread = sources[row, _PARENTS_REPLIES] * width, sources[row, _THREAD] * width
        for k in range(0, width, WIDTH):
            counts = load(row_counts, row * width + k)
            store(sums, family + k, load(sums, family + k) + counts)
            store(sums, thread + k, load(sums, thread + k) + counts)
            store(sums, (row + 1) * width + k, counts)  # last, as a root's family is itself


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
        for source in range(_N_SOURCES):
            weight, at = np.float32(0), sources[row, source] * width
            for relative in range(N_RELATIVES):
                weight += scales[row, relative] * signed_weights[relative, source]
            for k in range(0, width, WIDTH):
                added = splat(weight) * load(sums, at + k)
                store(table, row * width + k, load(table, row * width + k) + added)
        for k in range(0, width, WIDTH):
            context = maximum(load(table, row * width + k), splat(0.0))
            store(table, row * width + k, context + load(topic_prior, k))
