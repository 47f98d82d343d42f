"""Folds of whole threads."""

import heapq
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state, check_scalar

from skthread._forest import Forest, resolve_forest
from skthread._runtime.estimators import warn_user
from skthread._table.columns import Rows
from skthread._table.schema import Schema


class ThreadKFold(BaseCrossValidator):
    """K-fold cross-validation that keeps each thread in one fold.

    Messages of one thread resemble one another, so a split through a thread flatters a model, and
    takes its context from a reply. The folds are balanced in rows, as far as whole threads allow.

    The threads come from `parents`, which is requested when metadata routing is on. Without
    `parents`, they come from the columns of `X`, and no routing is needed.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to deal the threads at random. Rows keep their order within a fold.
    random_state : int, RandomState instance or None, default=None
        With `shuffle`, pass an int for the same folds on every call.
    id, parent : str, default="id" and "parent_id"
        The columns of `X` that hold each message's id, and the id that it replies to. With
        `parent=None`, the threads are those of `thread`.
    thread : str or False, default=None
        A column of `X` that names each message's thread. As in `ThreadTopicModel`, None takes
        "thread_id" or else "link_id" if there is such a column, and False takes none.

    Examples
    --------
    >>> from skthread import reply_links
    >>> links = reply_links(["a", "b", "c", "d", "e"], [None, None, "a", "b", "c"])
    >>> [test.tolist() for _, test in ThreadKFold(2).split(range(5), parents=links)]
    [[0, 2, 4], [1, 3]]
    """

    __metadata_request__split = {"parents": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
        id: str = "id",
        parent: str | None = "parent_id",
        thread: str | bool | None = None,
    ) -> None:
        check_scalar(n_splits, "n_splits", Integral, min_val=2)
        check_scalar(shuffle, "shuffle", (bool, np.bool_))
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect unless shuffle=True.")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self.id = id
        self.parent = parent
        self.thread = thread

    def split(
        self, X: Any, y: Any = None, groups: Any = None, *, parents: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training rows and the test rows of each fold.

        Parameters
        ----------
        X : array-like or table of n_messages rows
            The messages. Without `parents`, a table with the id and parent columns.
        y, groups : None
            Ignored.
        parents : array-like of n_messages rows, default=None
            The reply links, usually from `reply_links`.
        """
        if groups is not None:
            warn_user("ThreadKFold ignores groups; GroupKFold keeps them whole.")
        check_consistent_length(X, y)
        if parents is None:
            parents = self._forest_in(X)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        thread = resolve_forest(parents, n_rows, require_links=True).thread
        fold = self._deal(np.bincount(thread))[thread]
        for test in range(self.n_splits):
            yield np.flatnonzero(fold != test), np.flatnonzero(fold == test)

    def get_n_splits(
        self, X: Any = None, y: Any = None, groups: Any = None, *, parents: Any = None
    ) -> int:
        """Return `n_splits`. The arguments are ignored."""
        return self.n_splits

    def _forest_in(self, X: Any) -> Forest:
        table = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(table, nw.DataFrame):
            raise ValueError(
                f"ThreadKFold got no parents, and X is a {type(X).__name__}, not a table with the "
                f"columns {self.id!r} and {self.parent!r}. Pass such a table, or call "
                "sklearn.set_config(enable_metadata_routing=True) and pass "
                "parents=reply_links(ids, parent_ids)."
            )
        return Schema(type(self).__name__, self.id, self.parent, self.thread).resolve(Rows(X))[1]

    def _deal(self, sizes: np.ndarray) -> np.ndarray:
        """Each thread's fold: the largest go first, each to the fold with the fewest rows."""
        if len(sizes) < self.n_splits:
            raise ValueError(
                f"Cannot make n_splits={self.n_splits} folds of whole threads from {len(sizes)} "
                "thread(s). Lower n_splits, or add threads."
            )
        priority = sizes.astype(float)
        if self.shuffle:  # small threads still come last, and even out the folds
            priority *= check_random_state(self.random_state).uniform(0.25, 1, len(sizes))
        order = np.argsort(-priority, kind="stable")
        loads = [(0, fold) for fold in range(self.n_splits)]
        folds = np.empty(len(sizes), np.int64)
        for thread, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
            n_rows, lightest = loads[0]
            folds[thread] = lightest
            heapq.heapreplace(loads, (n_rows + size, lightest))
        return folds
