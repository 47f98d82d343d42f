"""Regression of shares among the subjects, with errors from leaving out each cluster.

With `s` a message's subjects, `m` their sum and `x` its covariates, the coefficients `b` solve
``sum(w x (s - m x b)) = 0``. Both `s` and `m` are unbiased, and no message is divided by its own
noisy `m`. Where there is no background, `m` is 1 and this is weighted least squares.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from skthread.inspection._blocks import Block
from skthread.inspection._design import Design
from skthread.inspection._intervals import Estimates, load_terms, sum_by
from skthread.inspection._sums import Blocks

_RIDGE = 1e-10  # for a cluster without which some coefficient cannot be estimated
_BLOWN_UP = 1e5
_COLLINEAR = 1e-11
_BATCH_CELLS = 2**21


def regress(
    blocks: Blocks, design: Design, contrasts: np.ndarray
) -> tuple[Estimates, dict[str, np.ndarray]]:
    """Each row of `contrasts` times each topic's coefficients; and what that rests on."""
    gram, moments, totals = blocks.sum(_normal_equations, design)
    basis = _whitener(gram, design.names)
    inverse = np.linalg.inv(basis.T @ moments @ basis)
    coefficients, contrasts = inverse @ basis.T @ totals, contrasts @ basis
    sums = blocks.sum(_error_sums, design, basis, inverse, coefficients, contrasts)
    squares, loads, exposure, reach, n_clusters = sums
    rests_on_one = squares[:, [-1]] > _BLOWN_UP**2 * (contrasts**2).sum(axis=1, keepdims=True)
    variance = np.where(rests_on_one, np.inf, squares[:, :-1] * (1 - 1 / n_clusters))
    shares, estimate = exposure / loads[:, [0]], contrasts @ coefficients
    estimates = Estimates.of_shares(estimate, variance, loads, shares, np.abs(reach)[:, None])
    sizes = {"n_messages": blocks.n_rows, "n_clusters": n_clusters}
    return estimates, {name: np.full(len(contrasts), size) for name, size in sizes.items()}


def _normal_equations(block: Block, design: Design) -> tuple[np.ndarray, ...]:
    x = design.matrix(block.table)
    weighted = x.T * block.weights
    return weighted @ x, (x.T * block.mass) @ x, weighted @ block.subjects


def _whitener(gram: np.ndarray, names: list[str]) -> np.ndarray:
    """The change of columns that makes the design orthonormal."""
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    if (is_null := values < _COLLINEAR).any():
        involved = np.flatnonzero((vectors[:, is_null] ** 2).sum(axis=1) > 1e-8)
        raise ValueError(
            f"The terms {[names[k] for k in involved[:10]]} are constant, or follow from one "
            "another, so their effects cannot be told apart. Leave one out, or merge categories "
            "that never meet."
        )
    return vectors / np.sqrt(values) / scale[:, None]


def _error_sums(
    block: Block,
    design: Design,
    basis: np.ndarray,
    inverse: np.ndarray,
    coefficients: np.ndarray,
    contrasts: np.ndarray,
) -> tuple[Any, ...]:
    x = design.matrix(block.table) @ basis
    fitted, influence = x @ coefficients, x @ inverse
    # True residuals vanish along a direction that one cluster alone determines. This last column
    # does not, so it blows up in exactly the contrasts that have no error to estimate.
    probe = block.mass * (x @ np.random.default_rng(0).uniform(1, 2, len(basis)))
    residuals, squares = np.column_stack([block.residuals(fitted), probe]), 0.0
    for rows in _clusters_by_size(block.cluster, max(contrasts.shape), residuals.shape[1]):
        shifts = _shifts(influence[rows], x[rows] * block.mass[rows, None], residuals[rows])
        squares += ((contrasts @ shifts) ** 2).sum(axis=0)
    pull = influence @ contrasts.T
    noise = pull**2 * block.noise[:, None]
    loads = load_terms(
        sum_by(block.cluster, pull, weights=block.mass), sum_by(block.cluster, noise)
    )
    reach = block.mass @ np.maximum(pull, 0)
    return squares, loads.sum(axis=0), noise.T @ fitted, reach, len(loads)


def _clusters_by_size(cluster: np.ndarray, n_columns: int, n_topics: int) -> Iterator[np.ndarray]:
    """Tables of rows, one line a cluster, so that clusters of one size are solved together."""
    sizes = np.bincount(cluster)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        firsts = starts[sizes == size]
        for batch in gen_batches(len(firsts), _BATCH_CELLS // (n_columns * (size + n_topics)) + 1):
            yield firsts[batch, None] + np.arange(size)


def _shifts(influence: np.ndarray, weighted: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """How far the coefficients move without each cluster, by the smaller of two equal systems."""
    (_, n_rows, n_columns), across = influence.shape, influence.mT
    identity = (1 + _RIDGE) * np.eye(min(n_rows, n_columns))
    if n_rows < n_columns:
        return across @ np.linalg.solve(identity - weighted @ across, residuals)
    return np.linalg.solve(identity - across @ weighted, across @ residuals)
