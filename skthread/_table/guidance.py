"""What the table model adds to a fit: seed words, and the vocabulary of an earlier one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skthread._refinement.seeds import Seeds
from skthread._runtime.estimators import warn_user
from skthread.text import ForumVectorizer


def check_seed_words(seed_words: Any) -> list[tuple[str | None, list[str]]]:
    """Each seeded topic's name, if it has one, and its words."""
    if seed_words is None:
        return []
    is_named = isinstance(seed_words, Mapping)
    topics = list(seed_words.items() if is_named else ((None, words) for words in seed_words))
    if isinstance(seed_words, str) or not all(
        np.ndim(list(words)) == 1 and len(words) and not isinstance(words, str)
        for _, words in topics
    ):
        raise TypeError(
            "seed_words takes a list of words for each topic, as in [['gun', 'ammo']], or by name, "
            f"as in {{'guns': ['gun', 'ammo']}}; got {seed_words!r}."
        )
    return [(None if name is None else str(name), list(map(str, words))) for name, words in topics]


def find_seeds(
    topics: list[tuple[str | None, list[str]]], vectorizer: Any
) -> tuple[Seeds, dict[int, str], list[str]]:
    """The seeds' columns, their topics' names, and the words that are not in the vocabulary."""
    columns: list[np.ndarray] = []
    names, unknown = {}, []
    for name, words in topics:
        counts = vectorizer.transform(words).tocsr()
        unknown += [word for word, n in zip(words, np.diff(counts.indptr), strict=True) if not n]
        if not counts.nnz:
            raise ValueError(
                f"None of the seed words {words} is in the vocabulary: they are absent, rare or "
                "stop words. Choose others, or add them to keep_words."
            )
        if name is not None:
            names[len(columns)] = name
        columns.append(np.unique(counts.indices))
    if unknown:
        warn_user(describe_unknown(unknown))
    return Seeds(tuple(columns)), names, unknown


def describe_unknown(words: list[str]) -> str:
    """For the warning and the summary."""
    return (
        f"The seed words {words} are not in the vocabulary, and seeded nothing. They are absent, "
        "rare or stop words; keep_words keeps any that occur."
    )


def lasting_words(earlier: Any, vectorizer: ForumVectorizer) -> list[str]:
    """The next vectorizer's own `keep_words`, and the `earlier` one's words, however rare now."""
    kept = [] if vectorizer.keep_words is None else [*vectorizer.keep_words]
    if not isinstance(earlier, ForumVectorizer):
        return kept
    unwanted = set(map(str.lower, () if vectorizer.stop_words is None else vectorizer.stop_words))
    unwanted.update(earlier.homographs_.words if earlier.homographs_ else ())
    return kept + [word for word in earlier.vocabulary_ if word not in unwanted]


def earlier_columns(vocabulary: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Each word's column in the `earlier` vocabulary, or -1."""
    column = {word: number for number, word in enumerate(earlier)}
    return np.array([column.get(word, -1) for word in vocabulary], np.int64)
