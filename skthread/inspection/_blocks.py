"""A table as blocks of whole clusters, over which everything is a sum."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.labels import Labels
from skthread._runtime.estimators import warn_user
from skthread._table import ThreadTopicModel
from skthread._table.columns import Rows, as_table, get_column
from skthread._table.model import read_messages
from skthread.inspection._unmixing import Readings, precision, word_scores

WEIGHTS = ("precision", "message", "word", "thread")
_BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Block:
    """Messages with words and with every needed column, cluster after cluster.

    `cluster` counts from 0 in each block.
    """

    subjects: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    cluster: np.ndarray
    table: nw.DataFrame[Any]

    @cached_property
    def mass(self) -> np.ndarray:
        """Each message's weight times the share of its words that are on any subject."""
        return self.weights * self.subjects.sum(axis=1)

    @cached_property
    def noise(self) -> np.ndarray:
        """The variance that each would add to a weighted sum by itself, up to a factor."""
        return self.weights**2 / precision(self.lengths)

    def residuals(self, fitted: np.ndarray) -> np.ndarray:
        """What each message adds to the estimating equations, at its `fitted` shares."""
        return self.weights[:, None] * self.subjects - self.mass[:, None] * fitted


@dataclass(frozen=True)
class Blocks:
    """The blocks of a table, which has `n_rows` that count."""

    parts: Sequence[Any]
    n_rows: int

    @classmethod
    def read(
        cls, model: ThreadTopicModel, X: Any, names: list[Any], cluster: Any, weights: str
    ) -> Self:
        """The messages of `X` with the columns `names`. Warns of those that lack one."""
        if not isinstance(weights, str) or weights not in WEIGHTS:
            raise ValueError(f"weights must be one of {WEIGHTS}, not {weights!r}.")
        rows = Rows(X)
        if cluster is not None:
            cluster = get_column(rows.main, cluster, "cluster").name
        needed = [name for name in dict.fromkeys([*names, cluster]) if name is not None]
        table = rows.main.select(map(nw.col, needed or rows.names[:1]))
        messages = read_messages(model, rows)
        readings = Readings.of(messages.counts, word_scores(model))
        thread = messages.forest.thread
        kept, weight, gaps = _weigh(readings.lengths, thread, table.select(needed), weights)
        _report(gaps, len(rows), len(kept))
        labels = thread if cluster is None else table.get_column(cluster).to_native()
        return cls(_cut(readings, weight, labels, table, kept), len(kept))

    def map(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """`function(block, *args)` for each block."""
        return [function(block, *args) for block in self.parts]

    def sum(self, function: Callable[..., tuple[Any, ...]], *args: Any) -> Any:
        """The sums of the arrays that `function(block, *args)` returns."""
        return reduce(_add, (function(block, *args) for block in self.parts))


def header_of(X: Any) -> nw.DataFrame[Any]:
    """A table with the columns of `X`, by which to check names before any text is read."""
    return as_table(X)


def _add(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(first, second, strict=True))


def _weigh(
    lengths: np.ndarray, thread: np.ndarray, table: nw.DataFrame[Any], weights: str
) -> tuple[np.ndarray, np.ndarray, Counter[Any]]:
    """The rows that count, every row's weight, and the gaps in each column and in any (None)."""
    has_gap, gaps = np.zeros(len(lengths), bool), Counter[Any]()
    for column in table.iter_columns():
        is_gap = np.array(column.is_null().to_numpy(), bool)
        if column.dtype.is_float():
            is_gap |= ~np.isfinite(column.fill_null(0).to_numpy().astype(float))
        gaps[column.name] = int(is_gap.sum())
        has_gap |= is_gap
    gaps[None] = int(has_gap.sum())
    is_kept = (lengths > 0) & ~has_gap
    others = {"message": np.ones(len(lengths)), "word": lengths}
    weight = is_kept * others.get(weights, precision(lengths))
    if weights == "thread":
        weight[is_kept] /= np.bincount(thread, weight)[thread[is_kept]]
    return np.flatnonzero(is_kept), weight, gaps


def _report(gaps: Counter[Any], n_rows: int, n_kept: int) -> None:
    each = ", ".join(f"{name!r} in {n:,}" for name, n in gaps.items() if n and name is not None)
    if not n_kept:
        raise ValueError(
            "No message of X has both a word that the model knows and every column that is needed."
            + (f" Values are missing or infinite: {each} of {n_rows:,} rows." if each else "")
        )
    if each:
        warn_user(
            f"{gaps[None]:,} of {n_rows:,} messages were left out for missing or infinite values: "
            f"{each}. To keep them, fill those in, with a category of their own if need be."
        )


def _cut(
    readings: Readings, weights: np.ndarray, labels: Any, table: nw.DataFrame[Any], kept: np.ndarray
) -> list[Block]:
    cluster = Labels.read(labels, len(weights), "The cluster column").codes[kept]
    order = np.argsort(cluster, kind="stable")
    rows, cluster = kept[order], np.unique(cluster[order], return_inverse=True)[1]
    cuts = np.unique(np.searchsorted(cluster, cluster[::_BLOCK_ROWS]))[1:]
    return [
        Block(readings.subjects[at], readings.lengths[at], weights[at], codes - codes[0], table[at])
        for at, codes in zip(np.split(rows, cuts), np.split(cluster, cuts), strict=True)
        if len(at)
    ]
