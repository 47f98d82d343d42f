"""The vector of each message's relatives, and the numbers that describe its place in the tree."""

from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skthread._features import matrices as mx
from skthread._features.matrices import Matrix
from skthread._forest.kin import Kin, Relatives, Totals
from skthread._smoothing.relations import RELATIONS

OWN, BLEND, TREE = "own", "blend", "tree"
_RELATIONS = ("parent", "op", "replies", "thread")
_LONGEST = 1000  # characters, beyond which a message earns no more weight in a sum


class Part(NamedTuple):
    """What one weight multiplies: a `source` of vectors, in one `block` of the output's columns."""

    block: str
    source: str

    @property
    def name(self) -> str:
        """Its key in `weights_`."""
        return f"{BLEND}_{self.source}" if self.block == BLEND else self.source


class _Sums(NamedTuple):
    """A `table` of sums of vectors; and for each total, its `place` there and its `counts`."""

    table: Matrix
    place: np.ndarray
    counts: np.ndarray


PARTS = (
    *(Part(BLEND, source) for source in (OWN, "parent", "op", "thread")),
    *(Part(source, source) for source in (OWN, "parent", "replies", "thread", TREE)),
)


def rarities(vectors: Matrix, thread: np.ndarray) -> np.ndarray | None:
    """Each sparse column's inverse frequency among threads. Else common words swamp a sum."""
    if not sp.issparse(vectors):
        return None
    rows = np.arange(len(thread), dtype=np.int32)
    members = sp.csr_array((np.ones(len(rows), np.float32), (thread.astype(np.int32), rows)))
    n_uses = np.bincount((members @ vectors).indices, minlength=vectors.shape[1])
    return (1 + np.log((1 + members.shape[0]) / (1 + n_uses))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Contexts:
    """The messages of one call, from which any rows' contexts can be read in linear time.

    Attributes
    ----------
    vectors, forms, times
        Each message's unit vector, measures of its text, and its time. The last two may be absent.
    rarity
        The weight of each column in the blend, for sparse vectors.
    limit
        The most entries that a sparse row of context keeps.
    """

    vectors: Matrix
    forms: dict[str, np.ndarray]
    times: np.ndarray | None
    kin: Kin
    rarity: np.ndarray | None
    limit: int
    _sums: dict[str, _Sums] = field(default_factory=dict, init=False)
    _lock: Lock = field(default_factory=Lock, init=False)  # so that threads share those

    def read(self, rows: np.ndarray, parts: list[Part]) -> dict[Part, Matrix]:
        """Those `parts` of `rows`: unit vectors, or zeros where there is no such relative."""
        with_tree = Part(TREE, TREE) in parts
        own = mx.picked(self._subjects, rows)
        names = {*(_RELATIONS if with_tree else ()), *(source for _, source in parts)}
        sums = {name: self._sum(name, rows) for name in _RELATIONS if name in names}

        def vectors(block: str, source: str) -> Matrix:
            if block == TREE:
                return self._tree(rows, own, sums)
            if source == OWN:
                return own if block == BLEND else mx.picked(self.vectors, rows)
            if block != BLEND and self._relatives[source].labels is None:
                return mx.picked(self._short, self._relatives[source].key[rows])
            total = sums[source]
            if RELATIONS[source].is_the_rest:
                # With the message itself, so that a label of whole threads can see just one vector.
                total = total + mx.scaled(own, self._weights[rows])
            if block != BLEND and self.rarity is not None:
                # Apart, common words count in full: they tell a stance or a tone, if no subject.
                total = mx.scaled_columns(mx.shortened(total, self.limit), 1 / self.rarity)
            return mx.unit(total)

        return {part: vectors(*part) for part in parts}

    def tree_names(self) -> list[str]:
        """Of the columns of the tree's part."""
        rows = np.zeros(1, np.int64)
        return [*self._measures(rows), *(f"cosine_{name}" for name in _RELATIONS)]

    def _tree(self, rows: np.ndarray, own: Matrix, sums: dict[str, Matrix]) -> np.ndarray:
        cosines = [
            mx.row_dots(own, each) / np.sqrt(np.maximum(mx.squared_norms(each), 1e-12))
            for each in sums.values()
        ]
        return np.column_stack([*self._measures(rows).values(), *cosines]).astype(np.float32)

    def _measures(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        depth, parent = self.kin.depth[rows], self.kin.parent[rows]
        n_replies = self._count("replies", rows)
        measures = {
            "is_post": (self.kin.post[rows] == rows),
            "answers_post": (parent >= 0) & (self.kin.post[rows] == parent),
            "log_depth": np.log1p(depth),
            "has_replies": n_replies > 0,
            "log_replies": np.log1p(n_replies),
            "log_thread_size": np.log1p(self._count("thread", rows)),
        }
        for name, values in self.forms.items():
            measures[name] = values[rows]
            measures[f"parent_{name}"] = values[parent] * (parent >= 0)
        if self.times is not None:
            delay = np.maximum(self.times[rows] - self.times[parent], 0)
            measures["log_delay"] = np.log1p(delay) * (parent >= 0)
        return measures

    @cached_property
    def _relatives(self) -> dict[str, Relatives]:
        rows = np.arange(len(self.kin.parent))
        finders = {name: RELATIONS[name].relatives for name in _RELATIONS}
        return {name: find(self.kin, rows)[0] for name, find in finders.items() if find}

    @cached_property
    def _short(self) -> Matrix:
        return mx.shortened(self.vectors, self.limit)

    @cached_property
    def _subjects(self) -> Matrix:
        """The vectors as they enter sums and the blend."""
        if self.rarity is None:
            return self.vectors
        return mx.unit(mx.shortened(mx.scaled_columns(self.vectors, self.rarity), self.limit))

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of each message in a sum: a longer one is a surer guide, and an empty one is none."""
        lengths = np.minimum(np.exp(self.forms.get("log_length", 0.0)), _LONGEST)
        return np.sqrt(lengths) * (mx.squared_norms(self.vectors) > 0)

    def _count(self, name: str, rows: np.ndarray, column: int = 0) -> np.ndarray:
        """How many relatives each row has; in column 1, how many of them have a vector."""
        count = np.zeros(len(rows))
        for totals, at, sign in self._relatives[name].terms:
            if totals:
                count += sign * self._summed(name, totals, at).counts[at[rows], column]
            else:
                count += sign * ((at[rows] >= 0) & ((self._weights[at[rows]] > 0) | (column == 0)))
        return count

    def _sum(self, name: str, rows: np.ndarray) -> Matrix:
        """The weighted sum of each row's relatives."""
        # Where terms cancel, the result must be zero and not their rounding.
        has_any, terms = self._count(name, rows, column=1) > 0, []
        for totals, at, sign in self._relatives[name].terms:
            if totals:
                table, place, _ = self._summed(name, totals, at)
                terms.append(mx.ordered(mx.picked(table, place[at[rows]], sign * has_any)))
            elif not terms or (at[rows] >= 0).any():
                weights = sign * has_any * self._weights[at[rows]]
                terms.append(mx.picked(self._subjects, at[rows], weights))
        return mx.added(terms)

    def _summed(self, name: str, totals: Totals, read: np.ndarray) -> _Sums:
        with self._lock:
            if name not in self._sums:
                self._sums[name] = self._make_sums(totals, read)
            return self._sums[name]

    def _make_sums(self, totals: Totals, read: np.ndarray) -> _Sums:
        if (read < 0).all():  # as with replies, which are never in the past
            return _Sums(self.vectors, np.full(1, -1), np.zeros((1, 2)))
        ones = np.ones(len(self._weights))
        counts = totals.of(np.column_stack([ones, self._weights > 0]), ones)
        if sp.issparse(self.vectors):
            return _Sums(*_bounded(totals, read, self._subjects, self._weights, self.limit), counts)
        table = totals.of(self.vectors, self._weights).astype(np.float32)
        return _Sums(table, np.arange(totals.size + 1), counts)


def _bounded(
    totals: Totals, read: np.ndarray, vectors: Matrix, weights: np.ndarray, limit: int
) -> tuple[Matrix, np.ndarray]:
    """The sparse totals that are `read`, and the row of each among them.

    Exact running totals of a long thread would be quadratic in size. So each keeps its `limit`
    largest entries, and the next continues from those: still a function of the past alone. Totals
    that nobody reads are not cut, so the order of messages of one time makes no difference.
    """
    order, source, target = totals.order, totals.source, totals.target
    is_read = np.bincount(read + 1, minlength=totals.size + 2)[1:] > 0
    if is_whole := np.array_equal(source, target):  # groups, whose members may lie anywhere
        by_group = np.argsort(target, kind="stable")
        order, target, source = order[by_group], target[by_group], np.full(len(order), -1)
        ends_run = np.diff(target, append=-1) != 0
    else:
        ends_run = is_read[target] | (np.append(source[1:], -1)[: len(order)] != target)
    sizes = np.diff(np.flatnonzero(ends_run), prepend=-1)
    is_kept = is_read[target[ends_run]]
    is_member = np.repeat(is_kept, sizes)
    starts = np.append(0, np.cumsum(sizes[is_kept]))
    place = np.full(totals.size + 1, -1)
    place[target[ends_run][is_kept]] = np.arange(is_kept.sum())
    before = place[source[is_member][starts[:-1]]]
    table = mx.chained_sums(vectors, starts, order[is_member], weights, before, limit)
    # Sorting is the dearest step. A group's sum is read many times; most running totals, when one
    # reply is served, never.
    return mx.ordered(table) if is_whole else table, place
