"""Everything that the contexts read, and the mixes that they offer."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import row_lengths
from skthread._bases.reading import TopicFit
from skthread._forest import Forest
from skthread._runtime import kernel
from skthread._smoothing.embedding import Embedder, fingerprints
from skthread._smoothing.neighbours import NeighbourPool


class Source(NamedTuple):
    """One mix for each of some rows: `table[lookup]`, or none where `lookup` is -1."""

    table: np.ndarray
    lookup: np.ndarray


@dataclass(frozen=True)
class Background:
    """What any message may borrow from the training corpus."""

    mix: np.ndarray
    pool: NeighbourPool | None


class Semantics(NamedTuple):
    """How to embed messages and choose their neighbours."""

    embedder: Embedder
    n_neighbors: int
    min_tokens: int


@dataclass(frozen=True, eq=False)
class Conversation:
    """Linked messages, with the mixes that a topic model gave them."""

    counts: sp.csr_array
    forest: Forest
    fit: TopicFit
    background: Background
    lengths: np.ndarray
    embeddings: np.ndarray | None
    fingerprints: np.ndarray | None

    @classmethod
    def read(
        cls,
        counts: sp.csr_array,
        forest: Forest,
        fit: TopicFit,
        semantics: Semantics | None,
        background: Background | None = None,
    ) -> Self:
        """Without a `background`, these messages are their own corpus."""
        lengths = row_lengths(counts)
        embeddings = hashes = pool = None
        if semantics is not None:
            embedder, n_neighbors, min_tokens = semantics
            embeddings, hashes = embedder.embed(counts), fingerprints(counts)
            if background is None:
                settings = {"n_neighbors": n_neighbors, "min_tokens": min_tokens}
                pool = NeighbourPool.build(embeddings, hashes, lengths, fit.mixes, **settings)
        if background is None:
            masses = np.einsum("n,nk->k", lengths + 1e-12, fit.mixes)
            background = Background(masses / masses.sum(), pool)
        return cls(counts, forest, fit, background, lengths, embeddings, hashes)

    @cached_property
    def word_topics(self) -> np.ndarray:
        """The topics, with one row for each word."""
        return np.ascontiguousarray(self.fit.topics.T)

    @cached_property
    def thread_masses(self) -> np.ndarray:
        """Tokens by thread and topic."""
        columns = np.arange(len(self.lengths) + 1)
        return sp.csc_array((self.lengths, self.forest.thread, columns)) @ self.fit.mixes

    @cached_property
    def thread_lengths(self) -> np.ndarray:
        """Tokens by thread."""
        return np.bincount(self.forest.thread, self.lengths)

    def messages(self, rows: np.ndarray) -> Source:
        """The mixes of `rows`, less those that are -1 or empty."""
        return Source(self.fit.mixes, np.where(self.lengths[rows] > 0, rows, -1))


def blend(sources: list[Source], weights: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """For each row, the sum of its sources' mixes times their weights."""
    out = np.zeros((len(sources[0].lookup), sources[0].table.shape[1]))
    for source, weight in zip(sources, weights, strict=True):
        _add_rows(source.table, source.lookup, weight, out)
    return out


@kernel
def _add_rows(table: np.ndarray, index: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        if index[row] >= 0:
            source, weight = np.uint64(index[row]), weights[row]
            for k in range(out.shape[1]):
                out[row, k] += weight * table[source, k]
