"""What a fit has chosen, and the output that it makes of any rows' contexts."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from skthread._features import matrices as mx
from skthread._features.contexts import BLEND, PARTS, TREE, Contexts, Part
from skthread._features.matrices import Matrix
from skthread._runtime import Workers
from skthread._storage import check_table, stored

# Without labels. A subject belongs mostly to the thread, and its post states it best.
CLUSTERING = {"blend_own": 0.7, "blend_parent": 0.1, "blend_op": 0.5, "blend_thread": 1.0}
_ROWS_PER_CHUNK = 10_000
_FARTHEST = 4.0  # standard deviations


@stored("tree_scaler")
@dataclass(frozen=True)
class TreeScaler:
    """Standardises those measures of the tree that varied in `fit`, to rows of about length 1."""

    names: list[str]
    columns: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, measures: np.ndarray, names: list[str]) -> "TreeScaler":
        """That of these rows."""
        mean, deviation = measures.mean(axis=0, dtype=float), measures.std(axis=0, dtype=float)
        kept = np.flatnonzero(deviation > 1e-4)
        return cls([names[column] for column in kept], kept, mean[kept], deviation[kept])

    def apply(self, measures: np.ndarray) -> np.ndarray:
        """Clipped, so that a thread far larger than any in `fit` stays within bounds."""
        scores = (measures[:, self.columns] - self.mean) / self.deviation
        size = np.sqrt(max(len(self.columns), 1))
        return (np.clip(scores, -_FARTHEST, _FARTHEST) / size).astype(np.float32)

    def __skthread_check__(self) -> None:
        check_table(self.columns, "the tree's columns", len(self.names), dtype=np.int64)
        for values in (self.mean, self.deviation):
            check_table(values, "the tree's scales", len(self.names))


@stored("feature_recipe")
@dataclass(frozen=True)
class Recipe:
    """The weight of each part that is used, by its name. Without `tree`, rows have length 1."""

    weights: dict[str, float]
    tree: TreeScaler | None = None

    @property
    def parts(self) -> list[Part]:
        """In the order of their columns."""
        return [part for part in PARTS if part.name in self.weights]

    def names(self, columns: list[str]) -> list[str]:
        """Of the output's columns, given those of the vectors."""
        return [
            f"{block}__{name}"
            for block in dict.fromkeys(part.block for part in self.parts)
            for name in (self.tree.names if self.tree and block == TREE else columns)
        ]

    def apply(self, contexts: Contexts, rows: np.ndarray, n_jobs: int | None) -> Matrix:
        """The output for `rows`."""

        def chunk(start: int) -> Matrix:
            parts = contexts.read(rows[start : start + _ROWS_PER_CHUNK], self.parts)
            if self.tree and (tree := Part(TREE, TREE)) in parts:
                parts[tree] = self.tree.apply(parts[tree])
            blocks = self.blocks(parts, contexts.limit)
            output = mx.side_by_side(blocks, sparse=contexts.rarity is not None)
            return output if self.tree else mx.unit(output)

        with Workers(n_jobs) as workers:
            starts, size = range(0, len(rows), _ROWS_PER_CHUNK), workers.n_cores
            rounds = (
                workers.map(chunk, starts[at : at + size]) for at in range(0, len(starts), size)
            )
            return mx.stacked(chain.from_iterable(rounds))

    def blocks(self, parts: dict[Part, Matrix], limit: int) -> list[Matrix]:
        """The weighted sum of each block's parts."""
        terms: dict[str, list[Matrix]] = {}
        for part in self.parts:
            terms.setdefault(part.block, []).append(mx.scaled(parts[part], self.weights[part.name]))
        return [
            mx.shortened(mx.added(each), limit) if block == BLEND else each[0]
            for block, each in terms.items()
        ]
