"""Sentence embeddings, each distinct text encoded once."""

import threading
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from tqdm.auto import tqdm

from skthread._runtime import stop_if_abandoned
from skthread._runtime.optional import import_optional
from skthread._runtime.random import scramble

_TEXTS_PER_CALL = 1024


def fingerprints(counts: sp.csr_array) -> np.ndarray:
    """A 64-bit hash of each row's words and counts; 0 for an empty row."""
    words = scramble(counts.indices.astype(np.uint64) + np.uint64(1))
    cells = scramble(words ^ counts.data.astype(np.float64).view(np.uint64))
    running = np.zeros(len(cells) + 1, np.uint64)
    np.cumsum(cells * (counts.data != 0), out=running[1:])
    return scramble(np.diff(running[counts.indptr]))


class Embedder:
    """Embeds texts, and remembers their vectors.

    Threads may share one. Its cache only grows, so use one for a job and let it go.

    Parameters
    ----------
    encoder : str, callable or object with `encode`
        Takes a list of texts, and returns one vector for each; or a sentence-transformers name.
    show_progress : bool or None
        Whether to show a bar. None shows one if the encoding lasts over two seconds.
    """

    def __init__(self, encoder: Any, show_progress: bool | None = None) -> None:
        if not isinstance(encoder, str):
            _encoding_function(encoder)
        self._encoder, self._show_progress = encoder, show_progress
        self._vectors: dict[str, np.ndarray] = {}
        # Held while encoding too: tokenizers are often unsafe to call from two threads.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedder, (self._encoder, self._show_progress), {"_vectors": self._vectors.copy()}

    def embed(self, texts: list[str]) -> np.ndarray:
        """A float32 unit vector for each text; zeros for an empty one.

        Until some text has not been empty, the dimension is unknown and the result has no columns.
        """
        with self._lock:
            # By length, so that an encoder's batches need little padding.
            new = dict.fromkeys(text for text in texts if text and text not in self._vectors)
            self._remember(sorted(new, key=len))
            empty = np.zeros_like(next(iter(self._vectors.values()), np.zeros(0, np.float32)))
            return np.array([self._vectors.get(text, empty) for text in texts])

    def _remember(self, texts: list[str]) -> None:
        is_hidden, delay = self._show_progress is False, 0 if self._show_progress else 2
        with tqdm(desc="Encoding", total=len(texts), disable=is_hidden, delay=delay) as bar:
            for start in range(0, len(texts), _TEXTS_PER_CALL):
                stop_if_abandoned()
                batch = texts[start : start + _TEXTS_PER_CALL]
                vectors = _unit_vectors(_encoding_function(self._encoder)(batch), len(batch))
                dimension = len(next(iter(self._vectors.values()), vectors[0]))
                if vectors.shape[1] != dimension:
                    raise ValueError(
                        "The encoder must return vectors of one fixed dimension, but gave "
                        f"{dimension} and then {vectors.shape[1]}."
                    )
                self._vectors.update(zip(batch, vectors, strict=True))
                bar.update(len(batch))


def join_words(counts: sp.csr_array, words: np.ndarray) -> list[str]:
    """Each row's tokens in column order, for an encoder that can be given no sentences."""
    tokens = np.repeat(words[counts.indices], counts.data.astype(np.int64)).tolist()
    ends = np.cumsum(counts.sum(axis=1)).astype(np.int64).tolist()
    return [" ".join(tokens[start:end]) for start, end in pairwise([0, *ends])]


def check_dimension(vectors: np.ndarray, fitted: np.ndarray) -> None:
    """Refuse the vectors of another encoder than the one that gave those `fitted`."""
    if vectors.shape[1] not in (0, fitted.shape[1]) and fitted.shape[1]:
        raise ValueError(
            f"The encoder's vectors have dimension {vectors.shape[1]}, but had {fitted.shape[1]} "
            "when the model was fitted. Use the same encoder, or fit again."
        )


def _encoding_function(encoder: Any) -> Callable[[list[str]], Any]:
    if isinstance(encoder, str):
        return _load(encoder).encode
    function = getattr(encoder, "encode", encoder)
    if isinstance(encoder, type) or not callable(function):
        raise TypeError(
            "encoder must be a sentence-transformers model, its name, or a function from a list of "
            f"texts to their vectors; got {encoder!r}."
        )
    return function


@lru_cache(maxsize=2)
def _load(name: str) -> Any:
    library = import_optional("sentence_transformers", f"encoder={name!r}", "sentence-transformers")
    return library.SentenceTransformer(name)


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
