"""Sentence embeddings of rows of counts, each distinct row encoded once."""

import threading
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.preprocessing import normalize

from skthread._runtime import stop_if_abandoned
from skthread._runtime.random import scramble

_TEXTS_PER_CALL = 2048


def fingerprints(counts: sp.csr_array) -> np.ndarray:
    """A 64-bit hash of each row's words and counts; 0 for an empty row."""
    words = scramble(counts.indices.astype(np.uint64) + np.uint64(1))
    cells = scramble(words ^ counts.data.astype(np.float64).view(np.uint64))
    running = np.zeros(len(cells) + 1, np.uint64)
    np.cumsum(cells * (counts.data != 0), out=running[1:])
    return scramble(np.diff(running[counts.indptr]))


def find_sorted(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)


class Embedder:
    """Embeds rows of counts, and remembers the vectors by fingerprint. It keeps no text.

    Threads may share one. Its cache only grows, and is pickled with it, so use one for a job and
    let it go.

    Parameters
    ----------
    encoder : callable or object with `encode`
        Takes a list of texts, and returns one vector for each.
    vocabulary : array-like of str
        The word of each column.
    """

    def __init__(self, encoder: Any, vocabulary: ArrayLike) -> None:
        _encoding_function(encoder)
        self._encoder = encoder
        self._words = np.array(vocabulary, dtype=object)
        if self._words.ndim != 1 or not all(isinstance(word, str) for word in self._words):
            raise ValueError("vocabulary must list the word of each column of X, as text.")
        self._keys = np.empty(0, np.uint64)
        self._vectors = np.empty((0, 0), np.float32)
        # Held while encoding too: tokenizers are often unsafe to call from two threads.
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def embed(self, counts: sp.csr_array) -> np.ndarray:
        """A float32 unit vector for each row's tokens joined by spaces; zeros for an empty row.

        Until some row has had a token, the dimension is unknown and the result has no columns.
        """
        if counts.shape[1] != len(self._words):
            raise ValueError(
                f"vocabulary has {len(self._words):,} words, but X has {counts.shape[1]:,} "
                "columns. Pass the word of each column, as get_feature_names_out() gives them."
            )
        keys, has_tokens = fingerprints(counts), counts.sum(axis=1) > 0
        with self._lock:
            unseen = np.flatnonzero(has_tokens & (find_sorted(self._keys, keys) < 0))
            new_keys, first = np.unique(keys[unseen], return_index=True)
            if len(new_keys):
                self._remember(new_keys, counts[unseen[first]])
            known_keys, known = self._keys, self._vectors
        if not len(known):
            return np.zeros((len(keys), 0), np.float32)
        vectors = known[find_sorted(known_keys, keys)]
        vectors[~has_tokens] = 0
        return vectors

    def _remember(self, keys: np.ndarray, counts: sp.csr_array) -> None:
        encode = _encoding_function(self._encoder)
        blocks = [self._vectors] if len(self._vectors) else []
        for start in range(0, len(keys), _TEXTS_PER_CALL):
            stop_if_abandoned()
            texts = _join_tokens(counts[start : start + _TEXTS_PER_CALL], self._words)
            blocks.append(_unit_vectors(encode(texts), len(texts)))
            if blocks[-1].shape[1] != blocks[0].shape[1]:
                raise ValueError(
                    "The encoder must return vectors of one fixed dimension, but gave "
                    f"{blocks[0].shape[1]} and then {blocks[-1].shape[1]}."
                )
        keys, vectors = np.concatenate([self._keys, keys]), np.concatenate(blocks)
        blocks.clear()
        order = np.argsort(keys)
        self._keys, self._vectors = keys[order], vectors[order]


def _encoding_function(encoder: Any) -> Callable[[list[str]], Any]:
    function = getattr(encoder, "encode", encoder)
    if isinstance(encoder, str | type) or not callable(function):
        raise TypeError(
            "encoder must be a function from a list of texts to their vectors, or an object with "
            f"such an encode method, like SentenceTransformer(name); got {encoder!r}."
        )
    return function


def _join_tokens(counts: sp.csr_array, words: np.ndarray) -> list[str]:
    tokens = np.repeat(words[counts.indices], counts.data.astype(np.int64)).tolist()
    ends = np.cumsum(counts.sum(axis=1)).astype(np.int64).tolist()
    return [" ".join(tokens[start:end]) for start, end in pairwise([0, *ends])]


def _unit_vectors(output: Any, n_texts: int) -> np.ndarray:
    if hasattr(output, "detach"):  # a torch tensor, on any device and of any precision
        output = output.detach().cpu().float()
    try:
        vectors = np.asarray(output, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "The encoder must return a dense array of numbers, with vectors of one fixed "
            f"dimension; its {type(output).__name__} cannot be read as one: {error}"
        ) from error
    if vectors.ndim != 2 or len(vectors) != n_texts or not vectors.size:
        raise ValueError(
            f"The encoder must return one row for each text: an array of shape ({n_texts}, "
            f"dimension), not {vectors.shape}."
        )
    if not np.isfinite(vectors).all():
        raise ValueError("The encoder must return finite vectors, but gave NaN or infinity.")
    return normalize(vectors).astype(np.float32)
