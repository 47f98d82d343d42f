"""The one form in which kernels see a document-term matrix."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_non_negative, validate_data

# The sampler counts in float32, which holds whole numbers exactly up to 2**24.
MAX_TOKENS_IN_A_LINE = 2**24
MAX_TOKENS = 1_000_000_000
MAX_MESSAGES = 1_000_000_000
MAX_WORDS = 2**24


def check_counts(estimator: BaseEstimator, X: Any, *, reset: bool) -> sp.csr_array:
    """`X` as CSR of float64 with sorted int32 indices and no stored zeros. Never changes `X`."""
    name = type(estimator).__name__
    if sp.issparse(X) and X.ndim == 2:
        _check_shape(X.shape, name)
        _check_structure(X)
    X = validate_data(estimator, X, accept_sparse="csr", dtype="numeric", reset=reset)
    _check_shape(X.shape, name)
    check_non_negative(X, f"{name}, which needs word counts")
    counts = sp.csr_array(X, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    _check_size(counts, name)
    counts.indices = counts.indices.astype(np.int32, copy=False)
    counts.indptr = counts.indptr.astype(np.int32, copy=False)
    return counts


def _check_shape(shape: tuple[int, int], name: str) -> None:
    if shape[0] > MAX_MESSAGES or shape[1] > MAX_WORDS:
        raise ValueError(
            f"{name} takes up to {MAX_MESSAGES:,} messages and {MAX_WORDS:,} words; X has "
            f"{shape[0]:,} rows and {shape[1]:,} columns. Fit on a sample of whole threads, or "
            "limit the vectorizer's vocabulary."
        )


def _check_structure(X: Any) -> None:
    """scipy trusts the indices when it converts a matrix, and its own check changes the matrix."""
    if not _is_well_formed(X):
        raise ValueError(
            f"X is a malformed {X.format.upper()} matrix: its indices are out of range for its "
            f"shape {X.shape}, or do not match its values. Check the code that built it."
        )


def _is_well_formed(X: Any) -> bool:
    n_rows, n_columns = X.shape
    match X.format:
        case "csr":
            return _is_compressed(X, n_rows, n_columns)
        case "csc":
            return _is_compressed(X, n_columns, n_rows)
        case "bsr":
            return _is_compressed(X, n_rows // X.blocksize[0], n_columns // X.blocksize[1])
        case "coo":
            is_aligned = X.row.shape == X.col.shape == X.data.shape
            return is_aligned and _is_below(X.row, n_rows) and _is_below(X.col, n_columns)
        case "lil":
            lengths = list(map(len, X.rows))
            is_aligned = len(lengths) == n_rows and lengths == list(map(len, X.data))
            return is_aligned and _is_below(X.tocsr().indices, n_columns)
        case "dia":
            return len(X.offsets) == len(X.data)
    return True  # a DOK matrix is checked as scipy converts it


def _is_compressed(X: Any, n_lines: int, line_length: int) -> bool:
    offsets = X.indptr
    return (
        offsets.shape == (n_lines + 1,)
        and offsets[0] == 0
        and (offsets[:-1] <= offsets[1:]).all()
        and offsets[-1] <= len(X.indices) == len(X.data)
        and _is_below(X.indices[: offsets[-1]], line_length)
    )


def _is_below(indices: np.ndarray, size: int) -> bool:
    return not indices.size or bool(0 <= indices.min() <= indices.max() < size)


def _check_size(counts: sp.csr_array, name: str) -> None:
    total = counts.data.sum()
    if total <= MAX_TOKENS_IN_A_LINE:
        return
    longest = max(counts.sum(axis=0).max(), counts.sum(axis=1).max())
    if total > MAX_TOKENS or longest > MAX_TOKENS_IN_A_LINE:
        raise ValueError(
            f"{name} takes up to {MAX_TOKENS:,} tokens, and up to {MAX_TOKENS_IN_A_LINE:,} in one "
            f"message or of one word; X has {total:,.0f}, with {longest:,.0f} in one row or "
            "column. Check that X holds word counts, or fit on a sample of whole threads."
        )
