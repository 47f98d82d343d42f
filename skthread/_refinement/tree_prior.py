"""The reply tree as a Dirichlet prior: each message is pulled toward its relatives' topics."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from skthread._bases.gibbs import Cells, Documents, Priors, RowPrior
from skthread._forest.kin import Kin, Relatives, Term
from skthread._messages import Messages
from skthread._runtime import kernel, split_evenly
from skthread._runtime.lanes import Span, layout, load_span, maximum, span_of, store, zeros
from skthread._runtime.padding import Scratch, padded
from skthread._smoothing.relations import find_relatives

_FEW_MESSAGES = 200_000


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
        self._is_in_order, self.n_words = (
            np.array_equal(forest.order, rows),
            messages.counts.shape[1],
        )
        self.thread, self.lengths = forest.thread[forest.order], messages.lengths[forest.order]
        self.thread_starts = np.searchsorted(self.thread, np.arange(forest.n_threads + 1))
        self.messages, self._half_weights, self._shifts = messages, half_weights, shifts
        self._kin, self._scratch = messages.kin, Scratch()
        self._priors: dict[tuple[int, int], RowPrior] = {}

    @cached_property
    def counts(self) -> sp.csr_array:
        """All of them. A chain does without this copy."""
        return self.messages.counts if self._is_in_order else self.messages.counts[self.order]

    def take(self, positions: np.ndarray) -> "ThreadedDocuments":
        """Some of them, each seeing all its relatives among those."""
        rows = self.order[positions]
        forest = self.messages.forest.take(rows)
        return ThreadedDocuments(Messages(self.messages.counts[rows], forest), self._half_weights)

    def split(self, n_parts: int) -> list[tuple[int, int]]:
        """Ranges of whole threads."""
        starts = self.thread_starts
        ranges = split_evenly(np.append(0, np.cumsum(self.lengths + 1))[starts], n_parts)
        return [(starts[first], starts[end]) for first, end in ranges]

    def cells(self, start: int, stop: int) -> Cells:
        """The counts of one such range."""
        if self._is_in_order:
            return super().cells(start, stop)
        part = self.messages.counts[self.order[start:stop]]
        return Cells(part.indptr, part.indices, part.data)

    def places(self, start: int, stop: int) -> np.ndarray:
        """Where the rows of one such range are among the messages."""
        return self.order[start:stop]

    def prior(self, start: int, stop: int) -> RowPrior:
        """The prior of one such range. Those of a small corpus are kept for its next chain."""
        if (start, stop) in self._priors:
            return self._priors[start, stop]
        rows = self.order[start:stop]
        kin = self._kin.take(rows, self.position, start)
        shifts = None if self._shifts is None else padded(self._shifts[rows])
        prior = _TreePrior(kin, self.lengths[start:stop], self._half_weights, shifts, self._scratch)
        if len(self.order) <= _FEW_MESSAGES:
            self._priors[start, stop] = prior
        return prior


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
        scratch: Scratch,
    ) -> None:
        self._scratch, self._shifts = scratch, shifts
        found = find_relatives(half_weights, kin, np.arange(len(lengths)))
        self._lay_out([found[name] for name in half_weights], len(lengths))
        sums = self._sums(padded(lengths[:, None]))
        sizes = sums[self._sources, 0] @ self._signs.T
        # A relative without tokens adds exactly nothing, whatever rounding leaves in its sum.
        halves = np.array([*half_weights.values()], np.float32)
        self._scales = np.where(sizes > 0.5, 1 / (sizes + halves), np.float32(0))
        self._halves = halves

    def add(self, row_counts: np.ndarray, priors: Priors, out: np.ndarray, every: int = 1) -> None:
        signed = self._signs * priors.context[:, None].astype(np.float32)
        sources = (
            self._sums(row_counts),
            np.ascontiguousarray(self._sources[::every]),
            self._scales[::every] @ signed,
        )
        _combine(span_of(out), *sources, padded(priors.topic), out)
        if self._shifts is not None:
            out += self._shifts[::every]

    def context_evidence(
        self, row_counts: np.ndarray, rows: slice, slopes: np.ndarray, row_slopes: np.ndarray
    ) -> np.ndarray:
        scales, sums = self._scales[rows], self._sums(row_counts).take(self._sources[rows], axis=0)
        support = np.einsum("ns,nr->rs", np.einsum("nsk,nk->ns", sums, slopes), scales)
        shares = (1 - self._halves * scales) * (scales > 0)
        against = np.einsum("n,nr->r", row_slopes, shares)
        return np.array([(support * self._signs).sum(axis=1), against])

    def _sums(self, row_counts: np.ndarray) -> np.ndarray:
        sums = self._scratch.table(self._n_sums, row_counts.shape[1])
        _sum_counts(span_of(sums), row_counts, self._steps, sums)
        return sums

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
def _sum_counts(span: Span, row_counts: np.ndarray, steps: np.ndarray, sums: np.ndarray) -> None:
    width, step = layout(span, row_counts)
    for k in range(0, width, step):
        store(sums, k, zeros(span))
    for at in range(0, row_counts.size, step):
        store(sums, width + at, load_span(row_counts, at, span))
    for at in range(width + row_counts.size, sums.size, step):
        store(sums, at, zeros(span))
    for i in range(steps.shape[1]):
        row, source, target = steps[0, i] * width, steps[1, i] * width, steps[2, i] * width
        for k in range(0, width, step):
            added = load_span(sums, source + k, span) + load_span(row_counts, row + k, span)
            store(sums, target + k, added)


@kernel
def _combine(
    span: Span,
    sums: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    topic_prior: np.ndarray,
    out: np.ndarray,
) -> None:
    width, step = layout(span, out)
    for row in range(len(out)):
        for k in range(0, width, step):
            context = zeros(span)
            for i in range(sources.shape[1]):
                context = context + weights[row, i] * load_span(
                    sums, sources[row, i] * width + k, span
                )
            prior = maximum(context, 0) + load_span(topic_prior, k, span)
            store(out, row * width + k, load_span(out, row * width + k, span) + prior)
