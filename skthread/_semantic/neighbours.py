"""The mean topic mix of a message's nearest neighbours in embedding space."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_scalar

from skthread._runtime import kernel, stop_if_abandoned
from skthread._semantic.embedding import check_dimension
from skthread._storage import check_table, stored

# One tile of similarities is 8 MB.
_QUERIES_PER_TILE, _ROWS_PER_TILE = 1024, 2048
MAX_POOL = 20_000  # the search is exact, so its time grows with this


@stored("neighbour_pool")
@dataclass(frozen=True, eq=False)
class NeighbourPool:
    """The long messages that others may take as neighbours, sorted by fingerprint.

    Attributes
    ----------
    embeddings, fingerprints, mixes : ndarray
        One entry for each distinct message.
    n_neighbors : int
        How many a query takes.
    min_tokens : int
        The length that was asked of them in the end.
    """

    embeddings: np.ndarray
    fingerprints: np.ndarray
    mixes: np.ndarray
    n_neighbors: int
    min_tokens: int

    @classmethod
    def build(
        cls,
        embeddings: np.ndarray,
        fingerprints: np.ndarray,
        lengths: np.ndarray,
        mixes: np.ndarray,
        *,
        min_tokens: int = 30,
        n_neighbors: int = 10,
    ) -> Self:
        """Pool the distinct rows of `min_tokens` or more; `embeddings` are unit vectors.

        Where few rows are that long, the threshold falls until it admits the longest twentieth
        (at least five times `n_neighbors`, and it stops falling at 1,000 rows).
        """
        rows = np.unique(fingerprints, return_index=True)[1]
        rows = rows[((lengths > 0) & embeddings.any(axis=1))[rows]]
        if len(rows):
            n_wanted = max(min(len(rows) // 20, 1000), 5 * n_neighbors)
            min_tokens = min(min_tokens, int(np.sort(lengths[rows])[-n_wanted:][0]))
        rows = rows[lengths[rows] >= min_tokens][:MAX_POOL]  # in hash order: a random sample
        vectors = np.ascontiguousarray(embeddings[rows], np.float32)
        return cls(vectors, fingerprints[rows], mixes[rows], n_neighbors, min_tokens)

    def __len__(self) -> int:
        return len(self.embeddings)

    def mean_mix(self, queries: np.ndarray, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean mix of each query's nearest rows, weighted by cosine, and whether it has any.

        Row i of `barred` holds the fingerprints that query i may not take; pad it with 0. A row at
        a right angle or more is no neighbour, and a query with none gets zeros. A query's length
        does not matter.
        """
        check_dimension(queries, self.embeddings)
        mixes = np.zeros((len(queries), self.mixes.shape[1]))
        found = np.zeros(len(queries), bool)
        active = np.flatnonzero(queries.any(axis=1) & (len(self) > 0))
        for start in range(0, len(active), _QUERIES_PER_TILE):
            stop_if_abandoned()
            rows = active[start : start + _QUERIES_PER_TILE]
            block = np.ascontiguousarray(queries[rows], np.float32)
            barred_rows = self._rows_of(barred[rows])
            similarity, neighbours = self._search(block, barred_rows)
            mixes[rows] = self._average(similarity, neighbours)
            found[rows] = similarity[:, 0] > 0
        return mixes, found

    def __skthread_check__(self) -> None:
        check_table(self.embeddings, "the neighbours' vectors", None, None, dtype=np.float32)
        check_table(self.fingerprints, "the neighbours' hashes", len(self), dtype=np.uint64)
        check_table(self.mixes, "the neighbours' mixes", len(self), None)
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)

    def _rows_of(self, fingerprints: np.ndarray) -> np.ndarray:
        """-1 for any that is not in the pool."""
        rows = np.minimum(np.searchsorted(self.fingerprints, fingerprints), len(self) - 1)
        return np.where(self.fingerprints[rows] == fingerprints, rows, -1)

    def _search(self, queries: np.ndarray, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shape = len(queries), min(self.n_neighbors, len(self))
        best = np.zeros(shape, np.float32), np.zeros(shape, np.int64)
        for start in range(0, len(self), _ROWS_PER_TILE):
            tile = queries @ self.embeddings[start : start + _ROWS_PER_TILE].T
            _keep_best(tile, start, barred, *best)
        return best

    def _average(self, similarity: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        weights = similarity.astype(np.float64)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        offsets = np.arange(len(weights) + 1) * weights.shape[1]
        shape = len(weights), len(self)
        return sp.csr_array((weights.ravel(), neighbours.ravel(), offsets), shape) @ self.mixes


@kernel
def _keep_best(
    tile: np.ndarray, first_row: int, barred: np.ndarray, best: np.ndarray, best_rows: np.ndarray
) -> None:
    """Merge a tile of similarities into each query's descending list of the best so far."""
    last = best.shape[1] - 1
    for query in range(tile.shape[0]):
        worst = best[query, last]
        for column in range(tile.shape[1]):
            value = tile[query, column]
            if value > worst:
                is_allowed = True
                for slot in range(barred.shape[1]):
                    is_allowed &= barred[query, slot] != first_row + column
                if is_allowed:
                    slot = last
                    while slot > 0 and best[query, slot - 1] < value:
                        best[query, slot] = best[query, slot - 1]
                        best_rows[query, slot] = best_rows[query, slot - 1]
                        slot -= 1
                    best[query, slot] = value
                    best_rows[query, slot] = first_row + column
                    worst = best[query, last]
