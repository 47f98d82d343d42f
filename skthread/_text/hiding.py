"""Sentences less the words that a calibration has hidden, so that an encoder cannot see them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from skthread._text.pieces import split_and_number

_MOST_ROUNDS = 10
_PIECE_AND_SPACE = re.compile(r"(\S++)(\s*+)")


def without_words(texts: Sequence[str], hidden: Any, vectorizer: Any) -> list[str]:
    """Each text less the first occurrences of its `hidden` words, and otherwise as it was.

    `hidden` has a row of counts for each text, over the columns of the fitted `vectorizer`. That
    counts at most the other words in the result. Where tokens overlap, as n-grams and pairs of
    Chinese characters do, a hidden one takes its neighbours with it.
    """
    hidden = sp.csr_array(hidden)
    names = [str(name) for name in vectorizer.get_feature_names_out()]
    if hidden.shape != (len(texts), len(names)):
        raise ValueError(
            f"hidden has shape {hidden.shape}, but needs a row for each of the {len(texts)} texts "
            f"and a column for each of the vectorizer's {len(names)} words."
        )
    result = list(texts)
    rows = np.unique(hidden.nonzero()[0])
    if not len(rows):
        return result
    excess = hidden[rows]
    allowed = (_count([result[row] for row in rows], vectorizer) - excess).maximum(0)
    # A cut can make a new token of what it brings together, so count again until none is over.
    for _ in range(_MOST_ROUNDS):
        shorter = _cut([result[row] for row in rows], excess, vectorizer, names)
        for row, text in zip(rows, shorter, strict=True):
            result[row] = text
        excess = (_count(shorter, vectorizer) - allowed).maximum(0)
        over = np.unique(excess.nonzero()[0])
        if not len(over):
            return result
        rows, excess, allowed = rows[over], excess[over], allowed[over]
    for row in rows:
        result[row] = ""
    return result


def _count(texts: list[str], vectorizer: Any) -> sp.csr_array:
    return sp.csr_array(vectorizer.transform(texts))


def _cut(texts: list[str], excess: sp.csr_array, vectorizer: Any, names: list[str]) -> list[str]:
    """`texts` less their `excess`. Counting each piece alone finds words that were stemmed."""
    pieces = split_and_number(texts)
    in_pieces = _count([*pieces.distinct, ""], vectorizer)
    columns, starts = in_pieces.indices.tolist(), in_pieces.indptr.tolist()
    result = []
    for row, text in enumerate(texts):
        cells = slice(*excess.indptr[row : row + 2])
        amounts = np.ceil(excess.data[cells]).astype(int).tolist()
        wanted = Counter(dict(zip(excess.indices[cells].tolist(), amounts, strict=True)))
        codes = pieces.codes[pieces.offsets[row] : pieces.offsets[row + 1]].tolist()
        kept = []
        for code, (piece, space) in zip(codes, _PIECE_AND_SPACE.findall(text), strict=True):
            own = columns[starts[code] : starts[code + 1]]
            for column in own:
                if wanted[column] > 0:
                    wanted[column] -= 1
                    piece = _without(piece, names[column]) if len(own) > 1 else _ending(piece)
            kept.append(piece + space if piece or "\n" in space else "")
        shorter = "".join(kept)
        if shorter == text.lstrip():  # no piece holds them: they span several, or need context
            for column in wanted:
                shorter = _without(
                    shorter, names[column].split()[0] if names[column].strip() else " "
                )
        result.append(shorter.strip())
    return result


def _without(text: str, word: str) -> str:
    """`text` less `word`, whole if it can be found so. Empty if it is spelt some other way."""
    lower = text.lower()
    if len(lower) != len(text) or (start := lower.find(word.lower())) < 0:
        return ""
    if word.isascii() and (whole := re.search(rf"\b{re.escape(word.lower())}\b", lower)):
        start = whole.start()
    return f"{text[:start]} {text[start + len(word) :]}".strip()


def _ending(piece: str) -> str:
    """The punctuation that closes `piece`."""
    return piece[len(piece.rstrip(".!?")) :]
