"""Reply trees as integer arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skthread._runtime import kernel


@dataclass(frozen=True, eq=False)
class Forest:
    """The reply trees over some rows. Every attribute has one entry a row.

    Attributes
    ----------
    parent : ndarray of int64
        The row replied to; -1 for roots and orphans.
    thread : ndarray of int64
        From 0 to `n_threads` - 1, numbered as the threads first appear.
    depth : ndarray of int64
        The number of ancestors in the data.
    root : ndarray of int64
        The row of the thread's original post; -1 where a thread has no root, or several.
    branch : ndarray of int64
        The subtree under a direct reply to a root, or under an orphan. A root is its own branch.
    order : ndarray of int64
        The rows in depth-first preorder, thread after thread.
    is_orphan : ndarray of bool
        Whether the row replies to a message that is not in the data.
    """

    parent: np.ndarray
    thread: np.ndarray
    depth: np.ndarray
    root: np.ndarray
    branch: np.ndarray
    order: np.ndarray
    is_orphan: np.ndarray

    @classmethod
    def from_parents(
        cls,
        parent_rows: ArrayLike,
        thread: ArrayLike | None = None,
        *,
        is_orphan: ArrayLike | None = None,
    ) -> Self:
        """The forest in which row i replies to row `parent_rows[i]`, or to none if that is -1.

        `thread` labels the rows, to join several trees into one thread. `is_orphan` marks the rows
        with no parent here that are replies all the same.

        Examples
        --------
        >>> Forest.from_parents([2, -1, 1, -1]).depth.tolist()
        [2, 0, 1, 0]
        """
        parent = _check_parent_rows(parent_rows)
        orphan = np.zeros(len(parent), bool) if is_orphan is None else np.asarray(is_orphan, bool)
        orphan = orphan & (parent < 0)
        is_root = (parent < 0) & ~orphan
        if thread is None:
            thread = _traverse(parent, np.flatnonzero(parent < 0))[2]
        thread = _number_threads(np.asarray(thread), parent)
        tops = np.flatnonzero(parent < 0)
        order, depth, _ = _traverse(parent, tops[np.argsort(thread[tops], kind="stable")])
        starts_branch = (parent < 0) | is_root[parent]
        branch = np.empty_like(parent)
        branch[order] = np.cumsum(starts_branch[order]) - 1
        return cls(parent, thread, depth, _sole_roots(thread, is_root), branch, order, orphan)

    @classmethod
    def of_roots(cls, n_rows: int) -> Self:
        """The forest in which each row is a thread of its own."""
        rows = np.arange(n_rows)
        return cls(np.full(n_rows, -1), rows, 0 * rows, rows, rows, rows, np.zeros(n_rows, bool))

    @property
    def n_rows(self) -> int:
        """The number of messages."""
        return len(self.parent)

    @property
    def n_threads(self) -> int:
        """The number of threads."""
        return int(self.thread.max(initial=-1)) + 1

    @property
    def is_leaf(self) -> np.ndarray:
        """Whether each row has no replies."""
        return np.bincount(self.parent + 1, minlength=self.n_rows + 1)[1:] == 0

    def take(self, rows: ArrayLike | slice) -> Self:
        """The forest over `rows`, in that order. A row that loses its parent becomes an orphan."""
        kept = np.arange(self.n_rows)[rows if isinstance(rows, slice) else _as_index(rows)]
        new_row = np.full(self.n_rows + 1, -1)  # the spare entry maps -1 to -1
        new_row[kept] = np.arange(len(kept))
        if np.count_nonzero(new_row >= 0) < len(kept):
            raise ValueError("A forest cannot hold the same row twice.")
        parent = self.parent[kept]
        is_reply = self.is_orphan[kept] | (parent >= 0)
        return self.from_parents(new_row[parent], self.thread[kept], is_orphan=is_reply)


def shuffle_parents(forest: Forest, rng: np.random.Generator) -> np.ndarray:
    """The placebo's parents: permuted among the replies of one thread and depth.

    Every row keeps its thread, its depth and its number of replies. An orphan's true depth is
    unknown, so the replies under it trade parents only with one another.
    """
    under_orphan = np.bincount(forest.branch, forest.is_orphan)[forest.branch] > 0
    group = np.where(under_orphan, forest.n_threads + forest.branch, forest.thread)
    sizes = np.bincount(group)
    level = (np.cumsum(sizes) - sizes)[group] + forest.depth
    replies = np.flatnonzero(forest.parent >= 0)
    parent = forest.parent.copy()
    donors = _sort_rows(rng.permutation(replies), level)
    parent[_sort_rows(replies, level)] = forest.parent[donors]
    return parent


def _sort_rows(rows: np.ndarray, key: np.ndarray) -> np.ndarray:
    """`rows` stably sorted by `key[rows]`; several times faster than a stable argsort."""
    return rows[np.sort(key[rows] << 32 | np.arange(len(rows))) & 0xFFFFFFFF]


def _as_index(rows: ArrayLike) -> np.ndarray:
    rows = np.asarray(rows)
    return rows if rows.size else rows.astype(np.int64)


def _check_parent_rows(parent_rows: ArrayLike) -> np.ndarray:
    parent = _as_index(parent_rows)
    if parent.ndim != 1 or parent.dtype.kind not in "iu":
        raise ValueError("Parent rows must be one column of integers.")
    if ((parent < -1) | (parent >= len(parent))).any():
        raise ValueError(f"Parent rows must lie between -1 and {len(parent) - 1}.")
    return parent.astype(np.int64)


def _number_threads(labels: np.ndarray, parent: np.ndarray) -> np.ndarray:
    if labels.shape != parent.shape:
        raise ValueError(f"There are {labels.size} thread labels for {len(parent)} rows.")
    _, first_row, thread = np.unique(labels, return_index=True, return_inverse=True)
    if ((parent >= 0) & (thread[parent] != thread)).any():
        raise ValueError("A reply must be in the same thread as its parent.")
    return np.argsort(np.argsort(first_row))[thread].astype(np.int64, copy=False)


def _sole_roots(thread: np.ndarray, is_root: np.ndarray) -> np.ndarray:
    n_roots = np.bincount(thread[is_root], minlength=thread.max(initial=-1) + 1)
    root = np.empty(len(n_roots), np.int64)
    root[thread[is_root]] = np.flatnonzero(is_root)
    return np.where(n_roots == 1, root, -1)[thread]


def _traverse(parent: np.ndarray, tops: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The preorder of the trees under `tops`, and each row's depth and topmost ancestor."""
    order, depth, top = (np.zeros_like(parent) for _ in range(3))
    first_child, next_sibling = np.full_like(parent, -1), np.full_like(parent, -1)
    if _walk(parent, tops, first_child, next_sibling, order, depth, top) < len(parent):
        raise ValueError("The parent rows form a cycle.")
    return order, depth, top


@kernel
def _walk(
    parent: np.ndarray,
    tops: np.ndarray,
    first_child: np.ndarray,
    next_sibling: np.ndarray,
    order: np.ndarray,
    depth: np.ndarray,
    top: np.ndarray,
) -> int:
    for row in range(len(parent) - 1, -1, -1):
        if parent[row] >= 0:
            next_sibling[row] = first_child[parent[row]]
            first_child[parent[row]] = row
    n_seen = 0
    for start in tops:
        row, level = start, 0
        while row >= 0:
            order[n_seen] = row
            depth[row] = level
            top[row] = start
            n_seen += 1
            if first_child[row] >= 0:
                row = first_child[row]
                level += 1
                continue
            while row != start and next_sibling[row] < 0:
                row = parent[row]
                level -= 1
            row = next_sibling[row]
    return n_seen
