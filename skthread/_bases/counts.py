"""The one form in which kernels see a document-term matrix."""

from copy import copy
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
    """scipy trusts the indices when it converts a matrix, and its own checks change the matrix."""
    try:
        if X.format == "lil":
            if list(map(len, X.rows)) != list(map(len, X.data)):
                raise ValueError("its rows do not match its values")
            X.tocsr().check_format()
        elif hasattr(X, "check_format"):
            copy(X).check_format()
            if (X.indptr[:-1] > X.indptr[1:]).any():  # which scipy lets pass if the last is 0
                raise ValueError("its index pointers fall")
        elif X.format != "dok":
            type(X)((X.data, X.coords if X.format == "coo" else X.offsets), shape=X.shape)
    except ValueError as error:
        raise ValueError(
            f"X is a malformed {X.format.upper()} matrix: {error}. Check the code that built it."
        ) from None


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
