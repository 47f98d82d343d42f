"""Text that a reply copies, unmarked, from its parent or grandparent."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
import regex
from sklearn.utils import check_scalar

from skthread._forest import resolve_forest
from skthread._runtime import kernel, split_evenly
from skthread.text._pieces import (
    HAN,
    UNSPACED,
    Pieces,
    check_documents,
    number_pieces,
)
from skthread.text._quotes import as_text

# How much of a word a piece is. Unspaced scripts are compared by character.
_WORD, _HAN_CHARACTER, _OTHER_CHARACTER = 4, 2, 1
_LONGEST_RUN = 100
_STEPS_IN_A_CALL = 25_000_000

_UNSPACED = re.compile(f"[{UNSPACED}]")
_HAN = re.compile(f"[{HAN}]")
_PIECE = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_PIECE_AND_SPACE = re.compile(rf"(?:{_PIECE.pattern})\s*")
_NOT_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}\n]+")


def strip_copied_runs(documents: Iterable[Any], parents: Any, n: int = 5) -> list[Any]:
    """Remove each run of `n` or more words that a message shares with its parent or grandparent.

    This catches the quotes that carry no marker, in any language: wrapped lines, pasted sentences
    and the history under a mail. Case, punctuation and line breaks are ignored. In scripts without
    spaces, two Chinese characters or four others count as a word. Call it before stop words are
    dropped. Time is linear in the total length of the text.

    Parameters
    ----------
    documents : list of str, or list of lists of str
        The messages, as texts or as tokens. A missing value is an empty message.
    parents : array-like
        The result of :func:`~skthread.reply_links`, or anything else that
        :class:`~skthread.ThreadSmoothingTransformer` takes as `parents`.
    n : int, default=5
        The shortest run that counts as copied, up to 100.

    Returns
    -------
    list
        The messages in the same order and form, without the copied runs.

    Examples
    --------
    >>> texts = ["The bridge will close in May.", "the bridge will close in May? Says who?"]
    >>> strip_copied_runs(texts, [-1, 0])
    ['The bridge will close in May.', 'Says who?']
    """
    n = check_run_length(n, "n")
    documents = [
        list(document) if isinstance(document, list | tuple | np.ndarray) else as_text(document)
        for document in check_documents(documents)
    ]
    return without_copied_runs(documents, resolve_forest(parents, len(documents)).parent, n)


def check_run_length(n: Any, name: str) -> int:
    return int(check_scalar(n, name, Integral, min_val=1, max_val=_LONGEST_RUN))


def without_copied_runs(documents: Sequence[Any], parent: np.ndarray, n: int) -> list[Any]:
    """`strip_copied_runs` for checked input; `parent` holds row numbers, negative for roots."""
    pieces = number_pieces(map(_split, documents))
    copied = _find_copies(pieces, parent, n)
    offsets = pieces.offsets
    result = list(documents)
    for row in np.unique(np.searchsorted(offsets, np.flatnonzero(copied), side="right") - 1):
        result[row] = _without(documents[row], copied[offsets[row] : offsets[row + 1]])
    return result


def _split(document: Any) -> Sequence[str]:
    if not isinstance(document, str):
        return document
    if document.isascii() or not _UNSPACED.search(document):
        return document.split()
    return _PIECE.findall(document)


def _without(document: Any, copied: np.ndarray) -> Any:
    if not isinstance(document, str):
        return list(compress(document, (~copied).tolist()))
    pieces = _PIECE_AND_SPACE.findall(document)
    edges = np.flatnonzero(np.diff(copied, prepend=True, append=True)).reshape(-1, 2).tolist()
    return " ".join("".join(pieces[start:stop]).rstrip() for start, stop in edges)


def _find_copies(pieces: Pieces, parent: np.ndarray, n: int) -> np.ndarray:
    """Whether each piece is part of a copied run."""
    word_of_piece, size_of_word = _words(pieces.distinct)
    words = word_of_piece[pieces.codes]
    copied = np.zeros(len(words), dtype=np.bool_)
    sources, replies = _ancestor_pairs(parent)
    lengths = np.diff(pieces.offsets)
    is_new_source = np.diff(sources, prepend=-1) > 0
    work = np.cumsum(np.r_[0, lengths[replies] + is_new_source * lengths[sources]])
    for start, stop in split_evenly(work, 1 + int(work[-1]) * n // _STEPS_IN_A_CALL):
        pairs = sources[start:stop], replies[start:stop]
        _mark_copies(words, size_of_word, pieces.offsets, *pairs, n * _WORD, copied)
    return copied


def _words(distinct: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's word, without case or punctuation, and each word's size (0 if it is empty)."""
    lines = "\n".join([str(piece).replace("\n", "") for piece in distinct]).casefold()
    words = number_pieces([_NOT_A_WORD.sub("", lines).split("\n")])
    sizes = [_WORD if len(word) > 1 else _size_of_character(word) for word in words.distinct]
    return words.codes, np.array(sizes, dtype=np.int8)


def _size_of_character(word: str) -> int:
    if _UNSPACED.match(word):
        return _HAN_CHARACTER if _HAN.match(word) else _OTHER_CHARACTER
    return _WORD if word else 0


def _ancestor_pairs(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each (parent or grandparent, reply), sorted so that a source is indexed only once."""
    children = np.flatnonzero(parent >= 0)
    grandchildren = children[parent[parent[children]] >= 0]
    sources = np.concatenate([parent[children], parent[parent[grandchildren]]])
    order = np.argsort(sources, kind="stable")
    return sources[order], np.concatenate([children, grandchildren])[order]


@kernel
def _mark_copies(
    words: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    replies: np.ndarray,
    run_size: int,
    copied: np.ndarray,
) -> None:
    table = np.zeros(1, np.uint64)
    for pair in range(len(sources)):
        source, reply = sources[pair], replies[pair]
        if pair == 0 or source != sources[pair - 1]:
            capacity = 2
            while capacity < 3 * (offsets[source + 1] - offsets[source]):
                capacity *= 2
            table = np.zeros(capacity, np.uint64)
            for start in range(offsets[source], offsets[source + 1]):
                key, stop = _hash_run(words, sizes, start, offsets[source + 1], run_size)
                if stop > start:
                    table[_slot(table, key)] = key
        for start in range(offsets[reply], offsets[reply + 1]):
            key, stop = _hash_run(words, sizes, start, offsets[reply + 1], run_size)
            if stop > start and table[_slot(table, key)] == key:
                for position in range(start, stop):
                    copied[position] = True


@kernel
def _hash_run(
    words: np.ndarray, sizes: np.ndarray, start: int, end: int, run_size: int
) -> tuple[np.uint64, int]:
    """A non-zero hash of the run that begins at `start`, and its end; `start` if there is none."""
    key = np.uint64(1)
    if sizes[words[start]]:
        for position in range(start, end):
            word = words[position]
            if sizes[word]:
                key = (key + np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
                key ^= key >> np.uint64(29)
                run_size -= sizes[word]
                if run_size <= 0:
                    return key | np.uint64(1), position + 1
    return key, start


@kernel
def _slot(table: np.ndarray, key: np.uint64) -> np.int64:
    """Where `key` is in an open-addressed table, or the free place where it belongs."""
    slot = np.int64(key >> np.uint64(8)) & (len(table) - 1)
    while table[slot] and table[slot] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot
