"""How well some weights let a ridge regression predict other threads, and its gradient.

The output is linear in the weights, so the dot products between any two parts are computed once,
and trying other weights costs one Cholesky factorisation of a sample.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skthread._features import matrices as mx
from skthread._features.contexts import Part
from skthread._features.matrices import Matrix


class Half(NamedTuple):
    """Some labelled rows: their parts, their centred targets, and how much each row counts."""

    parts: dict[Part, Matrix]
    targets: np.ndarray
    importance: np.ndarray


class Ridge:
    """Learns from the rows of `train`, and predicts those of `test`."""

    def __init__(self, train: Half, test: Half) -> None:
        self.train, self.test = train, test
        self._parts = list(train.parts)
        self._penalties = (1 / train.importance).astype(np.float32)
        seen, n_rows = list(train.parts.values()), len(train.targets)
        pairs = combinations_with_replacement(range(len(seen)), 2)
        self._pairs = [(j, k) for j, k in pairs if self._parts[j].block == self._parts[k].block]
        self._grams = np.empty((len(self._pairs), n_rows, n_rows), np.float32)
        for products, (j, k) in zip(self._grams, self._pairs, strict=True):
            one_way = mx.gram(seen[j], seen[k])
            np.add(one_way, 0 if j == k else one_way.T, out=products)

    def predict(self, weights: np.ndarray) -> np.ndarray:
        """The test rows' predicted targets."""
        self._weights = weights = weights.astype(np.float32)
        products = np.array([weights[j] * weights[k] for j, k in self._pairs])
        system = np.tensordot(products, self._grams, 1)
        system += 1  # the intercept
        system.flat[:: len(system) + 1] += self._penalties
        self._factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        self._dual = self._solve(self.train.targets)
        self._shares = self._carry(self._dual, self.train, self.test)
        return np.tensordot(weights, self._shares, 1) + self._dual.sum(axis=0)

    def gradient(self, slope: np.ndarray) -> np.ndarray:
        """Of a loss by the last weights, given its `slope` by the predictions."""
        slope = slope.astype(np.float32)
        returned = self._carry(slope, self.test, self.train)
        gradient = np.tensordot(self._shares, slope) + np.tensordot(returned, self._dual)
        adjoint = self._solve(np.tensordot(self._weights, returned, 1) + slope.sum(axis=0))
        by_pair = np.tensordot(self._grams, adjoint @ self._dual.T)
        for (j, k), change in zip(self._pairs, by_pair, strict=True):
            gradient[j] -= self._weights[k] * change
            gradient[k] -= self._weights[j] * change
        return gradient

    def _solve(self, right: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(cho_solve(self._factor, right, check_finite=False))

    def _carry(self, values: np.ndarray, source: Half, target: Half) -> np.ndarray:
        """For each part: its rows in `target`, times its block's in `source`, times `values`."""
        columns: dict[str, np.ndarray] = {}
        for part, weight in zip(self._parts, self._weights, strict=True):
            if weight:
                term = source.parts[part].T @ (weight * values)
                columns[part.block] = columns.get(part.block, 0) + term
        carried = np.zeros((len(self._parts), len(target.targets), values.shape[1]), np.float32)
        for row, part in enumerate(self._parts):
            if part.block in columns:
                carried[row] = target.parts[part] @ columns[part.block]
        return carried
