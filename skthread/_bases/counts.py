"""The one form in which kernels see a document-term matrix."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_non_negative, validate_data

# The sampler counts in float32, which holds whole numbers exactly up to 2**24.
MAX_TOKENS_IN_A_LINE = 2**24
MAX_TOKENS = 1_000_000_000


def check_counts(estimator: BaseEstimator, X: Any, *, reset: bool) -> sp.csr_array:
    """`X` as CSR of float64 with sorted int32 indices and no stored zeros. Never changes `X`."""
    name = type(estimator).__name__
    X = validate_data(estimator, X, accept_sparse="csr", dtype="numeric", reset=reset)
    check_non_negative(X, name)
    counts = sp.csr_array(X, dtype=np.float64, copy=True)
    counts.check_format(full_check=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    _check_size(counts, name)
    counts.indices = counts.indices.astype(np.int32, copy=False)
    counts.indptr = counts.indptr.astype(np.int32, copy=False)
    return counts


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
