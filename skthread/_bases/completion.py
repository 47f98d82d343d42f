"""Document completion: hide some of a message's tokens, and score a mix on them."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from skthread._runtime import kernel
from skthread._runtime.random import next_state

# Limits as multiples of what 95% of the messages stay under, and their least values.
_LENGTH_LIMIT, _REPEAT_LIMIT, _WEIGHT_LIMIT = (8, 200), (3, 10), (2, 25)


def row_lengths(counts: sp.csr_array) -> np.ndarray:
    """The number of tokens in each row."""
    return counts @ np.ones(counts.shape[1])


def hide_tokens(
    counts: sp.csr_array, n_hidden: np.ndarray, rng: np.random.Generator
) -> tuple[sp.csr_array, sp.csr_array]:
    """The kept and the hidden counts, after hiding `n_hidden[row]` random tokens of each row."""
    hidden = np.zeros(counts.nnz)
    seed = int(rng.integers(2**63))
    _choose_tokens(counts.indptr, counts.data, n_hidden.astype(np.float64), seed, hidden)
    return _with_values(counts, counts.data - hidden), _with_values(counts, hidden)


def hide_half(
    counts: sp.csr_array, eligible: np.ndarray | bool = True, row_weights: Any = None
) -> tuple[sp.csr_array, sp.csr_array]:
    """The kept and the weighted hidden counts of a `score`, which depend on the data alone."""
    whole = _with_values(counts, np.ceil(counts.data))
    lengths = row_lengths(whole)
    n_hidden = np.maximum(lengths // 2, lengths > 0) * eligible
    kept, hidden = hide_tokens(whole, n_hidden, np.random.default_rng(0))
    weights = outlier_weights(n_hidden)
    if row_weights is not None:
        given = column_or_1d(check_array(row_weights, ensure_2d=False, ensure_non_negative=True))
        check_consistent_length(given, lengths)
        weights = weights * given
    return kept, weigh_rows(hidden, weights)


def trim_outliers(counts: sp.csr_array) -> sp.csr_array:
    """`counts` with a pasted log or a chant cut down to a long message; itself if there is none."""
    has_words = np.diff(counts.indptr) > 0
    if not has_words.any():
        return counts
    repeats = np.maximum.reduceat(counts.data, counts.indptr[:-1][has_words])
    most_tokens = _limit(row_lengths(counts), *_LENGTH_LIMIT)
    if repeats.max() > (most_repeats := _limit(repeats, *_REPEAT_LIMIT)):
        counts = _with_values(counts, np.minimum(counts.data, most_repeats))
    excess = np.maximum(row_lengths(counts) - most_tokens, 0)
    return hide_tokens(counts, excess, np.random.default_rng(0))[0] if excess.any() else counts


def outlier_weights(n_hidden: np.ndarray) -> np.ndarray:
    """A weight for each row's hidden tokens: 1, or less where they would outweigh many rows'."""
    return np.minimum(_limit(n_hidden, *_WEIGHT_LIMIT) / np.maximum(n_hidden, 1e-12), 1)


def weigh_rows(counts: sp.csr_array, weights: np.ndarray) -> sp.csr_array:
    """Each row times its weight."""
    return _with_values(counts, counts.data * np.repeat(weights, np.diff(counts.indptr)))


def _limit(sizes: np.ndarray, multiple: int, least: int) -> float:
    usual = np.quantile(sizes[sizes > 0], 0.95, method="lower") if sizes.any() else 0
    return max(np.ceil(multiple * usual), least)


def token_probabilities(
    counts: sp.csr_array, mixes: np.ndarray, mix_of_row: np.ndarray, word_topics: np.ndarray
) -> np.ndarray:
    """Each stored cell's word probability under `mixes[mix_of_row[row]]`; 0 where that is -1."""
    probabilities = np.zeros(counts.nnz)
    _dot_cells(counts.indptr, counts.indices, mixes, mix_of_row, word_topics, probabilities)
    return probabilities


def log_likelihood(hidden: sp.csr_array, mixes: np.ndarray, topics: np.ndarray) -> float:
    """The mean log probability of the `hidden` tokens, in nats."""
    if not hidden.data.any():
        raise ValueError("X has no tokens to score. Pass messages that use the fitted words.")
    rows, word_topics = np.arange(len(mixes)), np.ascontiguousarray(topics.T)
    probabilities = token_probabilities(hidden, mixes, rows, word_topics)
    return float(xlogy(hidden.data, probabilities).sum() / hidden.data.sum())


def _with_values(counts: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    result = sp.csr_array((values, counts.indices.copy(), counts.indptr.copy()), shape=counts.shape)
    result.eliminate_zeros()
    return result


@kernel
def _choose_tokens(
    offsets: np.ndarray, counts: np.ndarray, n_hidden: np.ndarray, seed: int, hidden: np.ndarray
) -> None:
    """Selection sampling: take each token with probability (still wanted) / (still to come)."""
    state = np.uint64(seed)
    for row in range(len(n_hidden)):
        wanted, to_come = n_hidden[row], 0.0
        if wanted <= 0:
            continue
        for cell in range(offsets[row], offsets[row + 1]):
            to_come += int(counts[cell])
        for cell in range(offsets[row], offsets[row + 1]):
            for _ in range(int(counts[cell])):
                state = next_state(state)
                taken = np.float64((state >> np.uint64(11)) * 2.0**-53 * to_come < wanted)
                hidden[cell] += taken
                wanted -= taken
                to_come -= 1


@kernel
def _dot_cells(
    offsets: np.ndarray,
    words: np.ndarray,
    mixes: np.ndarray,
    mix_of_row: np.ndarray,
    word_topics: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(mix_of_row)):
        if mix_of_row[row] < 0:
            continue
        mix = np.uint64(mix_of_row[row])
        for cell in range(offsets[row], offsets[row + 1]):
            word, probability = np.uint64(words[cell]), 0.0
            for k in range(mixes.shape[1]):
                probability += mixes[mix, k] * word_topics[word, k]
            out[cell] = probability
