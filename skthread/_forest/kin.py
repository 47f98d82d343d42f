"""Sets of each message's relatives, in a form that sums them in linear time."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from skthread._forest.forest import Forest
from skthread._forest.times import rank_in_time
from skthread._runtime import kernel


@dataclass(frozen=True, eq=False)
class Totals:
    """A recipe for sums over messages: in `order`, each adds itself to one total to make another.

    A whole group's messages all add to one total. For the past, each has a total of its own, which
    continues that of the message before it. A `source` of -1 is the empty total.
    """

    order: np.ndarray
    source: np.ndarray
    target: np.ndarray
    size: int

    def of(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The totals of the rows of `values` times their `weights`, then the empty one."""
        totals = np.zeros((self.size + 1, values.shape[1]))
        _accumulate(self.order, self.source, self.target, values, weights, totals)
        return totals


class Term(NamedTuple):
    """For each of some rows, one of `totals` or, without those, one message. -1 is none."""

    totals: Totals | None
    at: np.ndarray
    sign: int = 1


class Relatives(NamedTuple):
    """A set of messages for each of some rows, as a signed sum of `terms`.

    They are among those whose entry in `labels` is the row's `key`. Without labels, the key is the
    one message.
    """

    terms: tuple[Term, ...]
    key: np.ndarray
    labels: np.ndarray | None = None

    @classmethod
    def single(cls, messages: np.ndarray) -> Self:
        """One message for each row, or none where that is -1."""
        return cls((Term(None, messages),), messages)

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of its relatives' rows of `values`."""
        result = np.zeros((len(self.key), values.shape[1]))
        for totals, at, sign in self.terms:
            table = values if totals is None else totals.of(values, np.ones(len(values)))
            result += table[at] * (sign * (at >= 0))[:, None]
        return result

    def include(self, messages: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Whether each of `messages` may be in the set of the row at that position of `among`."""
        return (messages if self.labels is None else self.labels[messages]) == self.key[among]


@dataclass(frozen=True, eq=False)
class Kin:
    """Who is what to each row, and whom it may see. A placebo recasts `parent` or `post`.

    With `past_only`, a row sees the rows of a lower `rank`, or its ancestors if there is no rank.
    """

    parent: np.ndarray
    thread: np.ndarray
    post: np.ndarray
    depth: np.ndarray
    past_only: bool = False
    rank: np.ndarray | None = None
    _totals: dict[str, tuple[np.ndarray, Totals, np.ndarray]] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def of(cls, forest: Forest, times: np.ndarray | None, *, past_only: bool) -> Self:
        """The true relations. `times` matter only to `past_only`."""
        if not past_only:
            return cls(forest.parent, forest.thread, forest.root, forest.depth)
        # A thread's sole root may yet be joined by another, but the top of a tree stays.
        is_top, top = forest.parent[forest.order] < 0, np.empty_like(forest.order)
        top[forest.order] = forest.order[is_top][np.cumsum(is_top) - 1]
        post = np.where(forest.is_orphan[top], -1, top)
        rank = None if times is None else rank_in_time(forest, times)
        return cls(forest.parent, forest.thread, post, forest.depth, True, rank)

    def take(self, rows: np.ndarray, position: np.ndarray, first: int) -> "Kin":
        """That of whole threads' `rows`, which have the `position`s from `first` on."""
        parent, post = (
            np.where(links[rows] < 0, -1, position[links[rows]] - first)
            for links in (self.parent, self.post)
        )
        rank = None if self.rank is None else self.rank[rows]
        thread = self.thread[rows] - self.thread[rows[0]]
        return Kin(parent, thread, post, self.depth[rows], self.past_only, rank)

    def above(self, messages: np.ndarray) -> np.ndarray:
        """Their parents; -1 stays -1."""
        return np.where(messages < 0, -1, self.parent[messages])

    def seen(self, messages: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`messages`, with -1 for each that is not before its row in time."""
        if self.rank is None:
            return messages
        return np.where(self.rank[messages] < self.rank[rows], messages, -1)

    def sharing(self, attribute: str, key: np.ndarray, rows: np.ndarray) -> Relatives:
        """For each of `rows`, the others that it sees whose "parent" or "thread" is its `key`."""
        labels = getattr(self, attribute)
        if attribute not in self._totals:
            self._totals[attribute] = self._plan(labels)
        lookup, totals, members = self._totals[attribute]
        if not self.past_only:
            itself = np.where((labels[rows] == key) & (key >= 0), rows, -1)
            return Relatives((Term(totals, lookup[key]), Term(None, itself, -1)), key, labels)
        if self.rank is None:
            latest = self.parent[rows]
        else:
            latest = members[np.searchsorted(lookup, self._sort_keys(key, rows)) - 1]
        is_member = (latest >= 0) & (labels[latest] == key) & (key >= 0)
        return Relatives((Term(totals, np.where(is_member, latest, -1)),), key, labels)

    def _plan(self, labels: np.ndarray) -> tuple[np.ndarray, Totals, np.ndarray]:
        """What finds a row's total, the totals, and the members in order followed by -1."""
        members, n_rows = np.flatnonzero(labels >= 0), len(labels)
        if not self.past_only:
            is_used = np.bincount(labels[members], minlength=n_rows + 1) > 0
            lookup = np.where(is_used, np.cumsum(is_used) - 1, -1)
            slots = lookup[labels[members]]
            return lookup, Totals(members, slots, slots, int(is_used.sum())), members
        keys = self.depth[members]
        if self.rank is not None:
            keys = self._sort_keys(labels[members], members)
        order = np.argsort(keys, kind="stable")
        members = members[order]
        before = self.parent[members] if self.rank is None else np.append(-1, members)[:-1]
        before = np.where(labels[before] == labels[members], before, -1)
        return keys[order], Totals(members, before, members, n_rows), np.append(members, -1)

    def _sort_keys(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        assert self.rank is not None
        return labels << 32 | self.rank[rows]


@kernel
def _accumulate(
    order: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> None:
    for step in range(len(order)):
        row, start, end = order[step], source[step], target[step]
        for k in range(values.shape[1]):
            totals[end, k] = totals[start, k] + weights[row] * values[row, k]
