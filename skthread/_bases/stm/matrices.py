"""Symmetric matrices of `WIDTH` messages at once: lower triangles, with messages on the last axis.

They are too small to vectorise one by one, so each instruction works on the same cell of several.
"""

from typing import Any

import numpy as np

from skthread._runtime import kernel
from skthread._runtime.lanes import load, store
from skthread._runtime.padding import WIDTH

_PANEL = 8  # pivots swept in one pass over the matrices; `_load_panel` spells them out


@kernel
def vector_table(n_rows: int, n_columns: int) -> np.ndarray:
    """A table of vectors of zeros, none of which splits a cache line."""
    size = n_rows * n_columns * WIDTH
    memory = np.zeros(size + WIDTH)
    start = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[start : start + size].reshape((n_rows, n_columns, WIDTH))


@kernel
def invert_curvatures(
    precision: np.ndarray, mixes: np.ndarray, lengths: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """Fill the lower triangles of `out` with `inv(precision + length * (diag(mix) - mix mix'))`.

    `out` has a spare row and column. Uses the sweep operator, and returns its pivots, whose product
    is the determinant inverted. The updates of `_PANEL` pivots are held back and made together,
    since a pass for each would wait on memory.
    """
    n_topics, size = len(mixes), len(out)
    spread = np.empty((n_topics, WIDTH))
    for i in range(n_topics):  # negated, as sweeping every pivot negates the inverse
        for j in range(i + 1):
            for b in range(WIDTH):
                out[i, j, b] = -precision[i, j]
        for b in range(WIDTH):
            spread[i, b] = lengths[b] * mixes[i, b]
        for b in range(WIDTH):
            out[i, i, b] -= spread[i, b]

    columns, ratios = vector_table(size, _PANEL), vector_table(size, _PANEL)
    for i in range(n_topics):  # the term in mix mix' is the first update that is held back
        store(columns, i * _PANEL * WIDTH, load(spread, i * WIDTH))
        store(ratios, i * _PANEL * WIDTH, load(mixes, i * WIDTH))
    pivots = np.empty((n_topics, WIDTH))
    for k in range(n_topics):
        slot = (k + 1) % _PANEL
        _hold_back(out, k, slot, columns, ratios, pivots)
        if slot == _PANEL - 1 or k == n_topics - 1:
            _update(out, columns, ratios)
    return pivots


@kernel
def _hold_back(
    out: np.ndarray, k: int, slot: int, columns: np.ndarray, ratios: np.ndarray, pivots: np.ndarray
) -> None:
    """Put the update for pivot `k` in `slot`, and clear its line, in `out` and in the other slots.

    With -1 in the pivot's place and its line cleared, one update serves every cell.
    """
    size, stride = len(out), _PANEL * WIDTH
    zero, own = load(columns, (size - 1) * stride), _load_panel(ratios, k)
    for i in range(size - 1):
        cell = (max(i, k) * size + min(i, k)) * WIDTH
        value = _add_products(load(out, cell), _load_panel(columns, i), own)
        store(columns, i * stride + slot * WIDTH, value)
        store(out, cell, zero)
    inverse = np.empty(WIDTH)
    for b in range(WIDTH):
        pivots[k, b] = -columns[k, slot, b]
        inverse[b] = 1.0 / pivots[k, b]
    for other in range(slot):
        store(columns, k * stride + other * WIDTH, zero)
        store(ratios, k * stride + other * WIDTH, zero)
    for b in range(WIDTH):
        columns[k, slot, b] = -1.0
    scale = load(inverse, 0)
    for at in range(slot * WIDTH, (size - 1) * stride, stride):
        store(ratios, at, load(columns, at) * scale)


@kernel
def _update(out: np.ndarray, columns: np.ndarray, ratios: np.ndarray) -> None:
    """Add `columns @ ratios.T` to `out`, two rows at a time, and empty both."""
    size = len(out)
    for i in range(0, size - 1, 2):
        upper, lower = _load_panel(columns, i), _load_panel(columns, i + 1)
        for j in range(i + 2):
            right, cell = _load_panel(ratios, j), (i * size + j) * WIDTH
            below = cell + size * WIDTH
            store(out, cell, _add_products(load(out, cell), upper, right))
            store(out, below, _add_products(load(out, below), lower, right))
    zero = load(columns, (size - 1) * _PANEL * WIDTH)
    for at in range(0, columns.size, WIDTH):
        store(columns, at, zero)
        store(ratios, at, zero)


@kernel
def _load_panel(table: np.ndarray, row: int) -> tuple[Any, ...]:
    """A tuple, which stays in registers."""
    at = row * _PANEL * WIDTH
    return (
        load(table, at), load(table, at + WIDTH),
        load(table, at + 2 * WIDTH), load(table, at + 3 * WIDTH),
        load(table, at + 4 * WIDTH), load(table, at + 5 * WIDTH),
        load(table, at + 6 * WIDTH), load(table, at + 7 * WIDTH),
    )  # fmt: skip


@kernel
def _add_products(total: Any, left: tuple[Any, ...], right: tuple[Any, ...]) -> Any:
    for slot in range(_PANEL):
        total = total + left[slot] * right[slot]
    return total


@kernel
def multiply_symmetric(lower: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each matrix times its vector."""
    products = np.empty(vectors.shape)
    for i in range(len(vectors)):
        start, own = i * len(lower) * WIDTH, load(vectors, i * WIDTH)
        total = load(lower, start + i * WIDTH) * own
        for at in range(0, i * WIDTH, WIDTH):
            cell = load(lower, start + at)
            total = total + cell * load(vectors, at)
            store(products, at, load(products, at) + cell * own)
        store(products, i * WIDTH, total)
    return products


@kernel
def add_matrices(lower: np.ndarray, n_used: int, total: np.ndarray) -> None:
    """Add the first `n_used` matrices to the lower triangle of `total`."""
    for i in range(len(total)):
        for b in range(n_used):
            for j in range(i + 1):
                total[i, j] += lower[i, j, b]
