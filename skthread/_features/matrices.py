"""Arithmetic on rows of float32 vectors, dense or sparse, in which sparse rows stay short."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from skthread._runtime import kernel

Matrix = Any  # an ndarray, or a csr_array with sorted indices

_DENSE_SPEED = 300  # multiplications by BLAS in the time of one by a sparse product


def squared_norms(matrix: Matrix) -> np.ndarray:
    """Of each row."""
    return row_dots(matrix, matrix)


def row_dots(first: Matrix, second: Matrix) -> np.ndarray:
    """The dot product of each row with its counterpart."""
    if not sp.issparse(first):
        return np.einsum("ij,ij->i", first, second, dtype=np.float64)
    dots = np.zeros(first.shape[0])
    _sparse_dots(*_arrays(first), *_arrays(second), dots)
    return dots


def scaled(matrix: Matrix, factors: Any) -> Matrix:
    """Each row times its factor, or all times one."""
    factors = np.full(matrix.shape[0], factors, np.float32)
    if not sp.issparse(matrix):
        return matrix * factors[:, None]
    return _with_data(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def scaled_columns(matrix: sp.csr_array, factors: np.ndarray) -> sp.csr_array:
    """Each column times its factor."""
    return _with_data(matrix, matrix.data * factors[matrix.indices])


def unit(matrix: Matrix) -> Matrix:
    """Rows of length 1; zeros stay zeros."""
    norms = np.sqrt(squared_norms(matrix))
    return scaled(matrix, 1 / np.where(norms > 0, norms, 1))


def picked(matrix: Matrix, at: np.ndarray, factors: Any = 1) -> Matrix:
    """The rows `at` times `factors`, with zeros for -1."""
    factors = np.where(at < 0, 0, factors).astype(np.float32)
    if not sp.issparse(matrix):
        return matrix[at] * factors[:, None]
    sizes = np.where(factors == 0, 0, matrix.indptr[at + 1] - matrix.indptr[at])
    ends = np.cumsum(sizes)
    cells = np.repeat(matrix.indptr[at] - ends + sizes, sizes) + np.arange(ends[-1])
    data = matrix.data[cells] * np.repeat(factors, sizes)
    return _csr(data, matrix.indices[cells], np.append(0, ends), matrix.shape[1])


def added(matrices: Sequence[Matrix]) -> Matrix:
    """The sum of one or more."""
    return sum(matrices[1:], matrices[0])


def ordered(matrix: Matrix) -> Matrix:
    """The same matrix, with any sparse rows' columns sorted in place."""
    if sp.issparse(matrix):
        matrix.sort_indices()
    return matrix


def shortened(matrix: Matrix, limit: int) -> Matrix:
    """Sparse rows cut to their `limit` largest entries."""
    if not sp.issparse(matrix) or np.diff(matrix.indptr).max(initial=0) <= limit:
        return matrix
    rows = np.arange(matrix.shape[0] + 1)
    return chained_sums(matrix, rows, rows, np.ones(len(rows)), np.full(len(rows) - 1, -1), limit)


def chained_sums(
    matrix: sp.csr_array,
    starts: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    before: np.ndarray,
    limit: int,
) -> sp.csr_array:
    """Weighted sums of runs of `members`, each added to an earlier sum and then shortened.

    Run i is `members[starts[i]:starts[i + 1]]`, and continues sum `before[i]`, or none for -1.
    No row may be a member twice.
    Columns stay in the order in which they first appear, so sums of several rows need `ordered`.
    """
    n_sums, width = len(before), matrix.shape[1]
    room = n_sums * min(limit, width)  # memory that is never written to costs nothing
    if (before < 0).all():
        room = min(room, matrix.nnz)
    out = np.zeros(n_sums + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    scratch = (np.zeros(width, kind) for kind in (np.float64, bool, np.int32, np.int64))
    _chain(*_arrays(matrix), starts, members, weights, before, limit, *out, *scratch)
    return _csr(out[2][: out[0][-1]], out[1][: out[0][-1]], out[0], width)


def side_by_side(blocks: Sequence[Matrix], *, sparse: bool) -> Matrix:
    """The blocks' columns joined."""
    if not sparse:
        return np.hstack(blocks)
    return sp.hstack([each if sp.issparse(each) else _as_sparse(each) for each in blocks], "csr")


def stacked(chunks: Iterator[Matrix]) -> Matrix:
    """The chunks' rows joined as they come, so that the result is never held twice."""
    first = next(chunks)
    if (second := next(chunks, None)) is None:
        return first
    chunks = chain([second], chunks)
    if not sp.issparse(first):
        whole = first.copy()
        for chunk in chunks:
            _extend(whole, chunk)
        return whole
    data, indices, ends = first.data.copy(), first.indices.copy(), first.indptr.astype(np.int64)
    for chunk in chunks:
        _extend(ends, chunk.indptr[1:] + ends[-1])
        _extend(data, chunk.data)
        _extend(indices, chunk.indices)
    return _csr(data, indices, ends, first.shape[1])


def gram(first: Matrix, second: Matrix) -> np.ndarray:
    """The dot product of every row with every row of the other."""
    if not sp.issparse(first):
        return first @ second.T
    # A few common words cause most of the work, and BLAS does theirs far faster.
    uses = [np.bincount(each.indices, minlength=each.shape[1]) for each in (first, second)]
    is_common = uses[0] * uses[1] * _DENSE_SPEED > first.shape[0] * second.shape[0]
    products = first[:, is_common].toarray() @ second[:, is_common].toarray().T
    products += (first[:, ~is_common] @ second[:, ~is_common].T).toarray()
    return products


def _extend(array: np.ndarray, more: np.ndarray) -> None:
    """In place: the system moves a large array without copying it. It must have no views."""
    n_rows = len(array)
    array.resize((n_rows + len(more), *array.shape[1:]), refcheck=False)
    array[n_rows:] = more


def _csr(data: np.ndarray, indices: np.ndarray, ends: np.ndarray, width: int) -> sp.csr_array:
    """With 32-bit indices where they suffice, as many of scikit-learn's solvers need."""
    kind = np.int32 if ends[-1] < 2**31 else np.int64
    cells = data, indices.astype(kind, copy=False), ends.astype(kind, copy=False)
    return sp.csr_array(cells, shape=(len(ends) - 1, width))


def _as_sparse(block: np.ndarray) -> sp.csr_array:
    n_rows, width = block.shape
    columns = np.tile(np.arange(width, dtype=np.int32), n_rows)
    return _csr(block.ravel(), columns, width * np.arange(n_rows + 1), width)


def _with_data(matrix: sp.csr_array, data: np.ndarray) -> sp.csr_array:
    """Without scipy's checks, which would be much of the time that one reply takes."""
    twin = copy(matrix)
    twin.data = data
    return twin


def _arrays(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr, matrix.indices, matrix.data


@kernel
def _sparse_dots(
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    other_ends: np.ndarray,
    other_columns: np.ndarray,
    other_values: np.ndarray,
    dots: np.ndarray,
) -> None:
    for row in range(len(dots)):
        here, there, dot = ends[row], other_ends[row], 0.0
        while here < ends[row + 1] and there < other_ends[row + 1]:
            gap = columns[here] - other_columns[there]
            if gap == 0:
                dot += np.float64(values[here]) * other_values[there]
            here += gap <= 0
            there += gap >= 0
        dots[row] = dot


@kernel
def _chain(
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    before: np.ndarray,
    limit: int,
    out_ends: np.ndarray,
    out_columns: np.ndarray,
    out_values: np.ndarray,
    total: np.ndarray,
    is_used: np.ndarray,
    used: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for run in range(len(before)):
        n_used = 0
        if before[run] >= 0:
            for cell in range(out_ends[before[run]], out_ends[before[run] + 1]):
                column = used[n_used] = out_columns[cell]
                total[column], is_used[column] = out_values[cell], True
                n_used += 1
        for step in range(starts[run], starts[run + 1]):
            row = members[step]
            for cell in range(ends[row], ends[row + 1]):
                column = columns[cell]
                if not is_used[column]:
                    total[column], is_used[column], used[n_used] = 0.0, True, column
                    n_used += 1
                total[column] += weights[row] * values[cell]
        for place in range(n_used):
            sizes[place] = _size(total[used[place]], used[place])
        least = _select(sizes, n_used, n_used - limit) if n_used > limit else 0
        end = out_ends[run]
        for place in range(n_used):
            column = used[place]
            is_used[column] = False
            if _size(total[column], column) >= least:
                out_columns[end], out_values[end] = column, total[column]
                end += 1
        out_ends[run + 1] = end


@kernel
def _size(value: float, column: int) -> np.int64:
    """An integer that rises with the magnitude, and is distinct for each column."""
    return np.int64(np.float32(abs(value)).view(np.int32)) << 32 | column


@kernel
def _select(values: np.ndarray, n_values: int, rank: int) -> int:
    """Quickselect among the first `n_values`, which are distinct, and which it reorders."""
    low, high = 0, n_values - 1
    while low < high:
        middle = (low + high) // 2
        pivot, values[middle], border = values[middle], values[high], low
        for place in range(low, high):
            value = values[place]
            values[place], values[border] = values[border], value
            border += value < pivot
        values[high], values[border] = values[border], pivot
        if border <= rank:
            low = border + 1
        if border >= rank:
            high = border - 1
    return values[rank]
