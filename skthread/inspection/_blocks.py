"""Reading messages into blocks of whole clusters, over which everything is a sum."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.times import blanks_in, is_text
from skthread._messages import Messages
from skthread._table import ThreadTopicModel
from skthread._table.columns import labels_of
from skthread.inspection._times import looks_like_times
from skthread.inspection._unmixing import Readings, precision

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


class Partition(NamedTuple):
    """Some whole clusters. `gaps` counts missing values by column, and in any column as None."""

    blocks: list[Block]
    n_rows: int
    gaps: Counter[Any]


@dataclass(frozen=True)
class Request:
    """What to read from a table: its subjects by `scores`, and the columns `names`."""

    model: ThreadTopicModel
    scores: np.ndarray
    names: list[Any]
    cluster: Any = None
    weights: str = "precision"

    def measure(self, messages: Messages, table: nw.DataFrame[Any]) -> np.ndarray:
        """For each row of some whole threads: its subjects, then length, weight and thread."""
        subjects, lengths = Readings.of(messages.counts, self.scores)
        thread = messages.forest.thread
        others = {"message": np.sign(lengths), "word": lengths}
        weight = others.get(self.weights, precision(lengths)) * ~self._gaps(table).any(axis=0)
        if self.weights == "thread":
            weight /= np.maximum(np.bincount(thread, weight)[thread], np.finfo(float).tiny)
        return np.column_stack([subjects, lengths, weight, thread])

    def cut(self, measured: np.ndarray, table: nw.DataFrame[Any]) -> Partition:
        """The rows that count, from the `table` of some whole clusters and what was `measured`."""
        is_gap, (lengths, weights, cluster) = self._gaps(table), measured.T[-3:]
        gaps = Counter(dict(zip(self.names, is_gap.sum(axis=1).tolist(), strict=True)))
        gaps[None] = int(is_gap.any(axis=0).sum())
        if self.cluster is not None:
            cluster = labels_of(table.get_column(self.cluster)).codes
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(cluster[rows], kind="stable")]
        cluster = np.unique(cluster[rows], return_inverse=True)[1]
        cuts = np.unique(np.searchsorted(cluster, cluster[::_BLOCK_ROWS]))[1:]
        table = table.select(map(nw.col, self.names or table.columns[:1]))
        blocks = [
            Block(measured[at, :-3], lengths[at], weights[at], codes - codes[0], table[at])
            for at, codes in zip(np.split(rows, cuts), np.split(cluster, cuts), strict=True)
            if len(at)
        ]
        return Partition(blocks, len(table), gaps)

    def _gaps(self, table: nw.DataFrame[Any]) -> np.ndarray:
        is_gap = np.zeros((len(self.names), len(table)), bool)
        for row, column in zip(is_gap, map(table.get_column, self.names), strict=True):
            row |= np.asarray(column.is_null().to_numpy(), bool)
            if column.dtype.is_float():
                row |= ~np.isfinite(column.fill_null(0).to_numpy().astype(float))
            elif is_text(column) and looks_like_times(column):
                row |= blanks_in(column)
        return is_gap
