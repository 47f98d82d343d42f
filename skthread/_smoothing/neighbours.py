"""The mean topic mix of a message's nearest neighbours in embedding space."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_scalar

from skthread._runtime import kernel, stop_if_abandoned
from skthread._smoothing.embedding import find_sorted

# One tile of similarities is 8 MB.
_QUERIES_PER_TILE, _ROWS_PER_TILE = 1024, 2048
MIN_APPROXIMATE_POOL = 10_000
_CELLS_PROBED = 64
_CANDIDATES_PER_NEIGHBOUR = 8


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
    index : ndarray of uint8, or None
        A serialised faiss index, for a large pool. Without it, or without faiss, search is exact.
    """

    embeddings: np.ndarray
    fingerprints: np.ndarray
    mixes: np.ndarray
    n_neighbors: int
    min_tokens: int
    index: np.ndarray | None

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
        check_scalar(n_neighbors, "n_neighbors", Integral, min_val=1)
        if not len(embeddings) == len(fingerprints) == len(lengths) == len(mixes):
            raise ValueError("embeddings, fingerprints, lengths and mixes must have equal lengths.")
        rows = np.unique(fingerprints, return_index=True)[1]
        rows = rows[((lengths > 0) & embeddings.any(axis=1))[rows]]
        if len(rows):
            n_wanted = max(min(len(rows) // 20, 1000), 5 * n_neighbors)
            min_tokens = min(min_tokens, int(np.sort(lengths[rows])[-n_wanted:][0]))
        rows = rows[lengths[rows] >= min_tokens]
        vectors = np.ascontiguousarray(embeddings[rows], np.float32)
        is_large = len(rows) >= MIN_APPROXIMATE_POOL
        index = _build_index(vectors) if is_large and find_spec("faiss") else None
        return cls(vectors, fingerprints[rows], mixes[rows], n_neighbors, min_tokens, index)

    def __len__(self) -> int:
        return len(self.embeddings)

    def mean_mix(self, queries: np.ndarray, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean mix of each query's nearest rows, weighted by cosine, and whether it has any.

        Row i of `barred` holds the fingerprints that query i may not take; pad it with 0. A row at
        a right angle or more is no neighbour, and a query with none gets zeros. A query's length
        does not matter.
        """
        self._check_queries(queries, barred)
        mixes = np.zeros((len(queries), self.mixes.shape[1]))
        found = np.zeros(len(queries), bool)
        active = np.flatnonzero(queries.any(axis=1) & (len(self) > 0))
        search = self._search_all
        if self.index is not None and find_spec("faiss"):
            search = partial(self._search_index, _load_index(self.index))

        for start in range(0, len(active), _QUERIES_PER_TILE):
            rows = active[start : start + _QUERIES_PER_TILE]
            block = np.ascontiguousarray(queries[rows], np.float32)
            similarity, neighbours = search(block, find_sorted(self.fingerprints, barred[rows]))
            mixes[rows] = self._average(similarity, neighbours)
            found[rows] = similarity[:, 0] > 0
        return mixes, found

    def _check_queries(self, queries: np.ndarray, barred: np.ndarray) -> None:
        if barred.ndim != 2 or len(barred) != len(queries) or barred.dtype != np.uint64:
            raise ValueError("barred must hold one row of uint64 fingerprints for each query.")
        dimension = self.embeddings.shape[1]
        if queries.shape[1] not in (0, dimension) and dimension:
            raise ValueError(
                f"The encoder's vectors have dimension {queries.shape[1]}, but had {dimension} "
                "when the model was fitted. Use the same encoder, or fit again."
            )

    def _no_neighbours(self, n_queries: int) -> tuple[np.ndarray, np.ndarray]:
        shape = n_queries, min(self.n_neighbors, len(self))
        return np.zeros(shape, np.float32), np.zeros(shape, np.int64)

    def _search_all(self, queries: np.ndarray, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        best = self._no_neighbours(len(queries))
        for start in range(0, len(self), _ROWS_PER_TILE):
            tile = queries @ self.embeddings[start : start + _ROWS_PER_TILE].T
            _keep_best(tile, start, barred, *best)
        return best

    def _search_index(
        self, index: Any, queries: np.ndarray, barred: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The index proposes candidates from its compressed vectors; exact cosines choose."""
        n_candidates = _CANDIDATES_PER_NEIGHBOUR * max(self.n_neighbors, 10)
        with _serial_faiss():
            candidates = index.search(queries, min(n_candidates, len(self)))[1]
        candidates[(candidates[:, :, None] == barred[:, None, :]).any(axis=2)] = -1
        tile = np.zeros(candidates.shape, np.float32)
        _score_candidates(queries, self.embeddings, candidates, tile)
        similarity, columns = self._no_neighbours(len(queries))
        _keep_best(tile, 0, np.empty((len(queries), 0), np.int64), similarity, columns)
        return similarity, np.maximum(np.take_along_axis(candidates, columns, axis=1), 0)

    def _average(self, similarity: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        weights = similarity.astype(np.float64)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        offsets = np.arange(len(weights) + 1) * weights.shape[1]
        shape = len(weights), len(self)
        return sp.csr_array((weights.ravel(), neighbours.ravel(), offsets), shape) @ self.mixes


@contextmanager
def _serial_faiss() -> Iterator[Any]:
    """faiss on the calling thread alone: OpenMP's own threads hang a process that later forks."""
    import faiss

    n_threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(n_threads)


def _build_index(vectors: np.ndarray) -> np.ndarray:
    """An inverted file of 4-bit product codes of the residuals. faiss's seeds are fixed."""
    n_rows, dimension = vectors.shape
    n_cells = int(np.sqrt(n_rows))
    # Only in long vectors do the errors of two coordinates to a code average out.
    n_codes = dimension // 2 if dimension >= 256 and dimension % 2 == 0 else dimension
    with _serial_faiss() as faiss:
        recipe = f"IVF{n_cells},PQ{n_codes}x4fsr"
        index = faiss.index_factory(dimension, recipe, faiss.METRIC_INNER_PRODUCT)
        faiss.extract_index_ivf(index).nprobe = _CELLS_PROBED
        index.train(vectors[:: max(n_rows // (50 * n_cells), 1)])  # in hash order: a random sample
        for start in range(0, n_rows, 16 * _ROWS_PER_TILE):
            stop_if_abandoned()
            index.add(vectors[start : start + 16 * _ROWS_PER_TILE])
        return faiss.serialize_index(index)


def _load_index(serialised: np.ndarray) -> Any:
    with _serial_faiss() as faiss:
        return faiss.deserialize_index(serialised)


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


@kernel
def _score_candidates(
    queries: np.ndarray, embeddings: np.ndarray, candidates: np.ndarray, tile: np.ndarray
) -> None:
    for query in range(candidates.shape[0]):
        for column in range(candidates.shape[1]):
            row = candidates[query, column]
            if 0 <= row < len(embeddings):
                total = np.float32(0)
                for axis in range(queries.shape[1]):
                    total += queries[query, axis] * embeddings[row, axis]
                tile[query, column] = total
