"""A corpus as numbered pieces, so that slow work is done once for each distinct piece."""

import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from skthread._runtime import kernel, split_evenly
from skthread._runtime.random import scramble

# Scripts that put no spaces between words, as ranges for a regular expression's character class.
HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HIRAGANA = "\u3041-\u309f"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
THAI_LIKE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
UNSPACED = HAN + HIRAGANA + KATAKANA + THAI_LIKE
_SPACES = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # as str.split
_CHARACTERS_IN_A_CALL = 500_000


class Pieces(NamedTuple):
    """Document `i` is `distinct[code]` for each code in `codes[offsets[i] : offsets[i + 1]]`."""

    distinct: list[Any]
    codes: np.ndarray
    offsets: np.ndarray


def number_pieces(documents: Iterable[Sequence[Hashable]]) -> Pieces:
    """Number the pieces of `documents` in order of first appearance, in one pass."""
    numbers: defaultdict[Hashable, int] = defaultdict(count().__next__)
    lengths = array("q", [0])

    def measured(document: Sequence[Hashable]) -> Sequence[Hashable]:
        lengths.append(len(document))
        return document

    pieces = chain.from_iterable(map(measured, documents))
    codes = np.fromiter(map(numbers.__getitem__, pieces), np.int32)
    return Pieces(list(numbers), codes, np.cumsum(lengths))


def split_and_number(texts: Sequence[str]) -> Pieces:
    """`number_pieces(map(str.split, texts))`, with a string made only for each distinct piece."""
    distinct: list[str] = []
    table, codes, lengths = np.zeros((1024, 2), np.uint64), [], []
    for joined, points, ends in in_blocks(texts):
        hashes, spans = np.empty(len(points), np.uint64), np.empty((len(points), 2), np.int32)
        lengths.append(np.zeros(len(ends) - 1, np.int64))
        _hash_pieces(points, ends, in_ranges(_SPACES), hashes, spans, lengths[-1])
        codes.append(np.empty(lengths[-1].sum(), np.int32))
        table = _number(hashes, table, len(distinct), codes[-1])
        seen = np.maximum.accumulate(np.append(len(distinct) - 1, codes[-1]))
        firsts = spans[np.flatnonzero(np.diff(seen))].T.tolist()
        distinct += map(joined.__getitem__, map(slice, *firsts))
    return Pieces(distinct, np.concatenate(codes), np.cumsum(np.concatenate([[0], *lengths])))


def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct uint64 `keys` in order of first appearance, and the place of each among them."""
    codes = np.empty(len(keys), np.int32)
    _number(scramble(keys), np.zeros((1024, 2), np.uint64), 0, codes)
    distinct = np.empty(codes.max(initial=-1) + 1, np.uint64)
    distinct[codes] = keys
    return distinct, codes


def in_blocks(texts: Sequence[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Some of `texts` at a time: joined, as code points, and where each begins and ends."""
    ends = np.cumsum(np.r_[0, np.fromiter(map(len, texts), np.int64, len(texts))])
    for first, last in split_evenly(ends, 1 + int(ends[-1]) // _CHARACTERS_IN_A_CALL) or [(0, 0)]:
        joined = "".join(texts[first:last])
        yield joined, as_code_points(joined), ends[first : last + 1] - ends[first]


def as_code_points(text: str) -> np.ndarray:
    """One number for each character of `text`."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def is_han(points: np.ndarray) -> np.ndarray:
    """Whether each code point is a Chinese character."""
    return in_ranges(HAN)[points]


@cache
def in_ranges(ranges: str) -> np.ndarray:
    """Whether each code point is in a character class such as `HAN`."""
    found = np.zeros(sys.maxunicode + 1, bool)
    for first, last in re.findall("(.)(?:-(.))?", ranges, re.DOTALL):
        found[ord(first) : ord(last or first) + 1] = True
    return found


def check_documents(documents: Any) -> list[Any]:
    """`documents` as a list. A lone string or a table would iterate, but not over messages."""
    if isinstance(documents, str | bytes) or len(getattr(documents, "shape", ())) > 1:
        raise TypeError(
            f"Expected a list or one column of messages, got a {type(documents).__name__}. Pass a "
            "table's text column alone, or give the whole table to ThreadTopicModel."
        )
    return list(documents)


@kernel
def _hash_pieces(
    points: np.ndarray,
    ends: np.ndarray,
    is_space: np.ndarray,
    hashes: np.ndarray,
    spans: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """With 64 bits, two of ten million distinct pieces collide once in 370,000 corpora."""
    piece = 0
    for row in range(len(lengths)):
        place, end = np.uint64(ends[row]), np.uint64(ends[row + 1])
        while place < end:
            start, key = place, np.uint64(1)
            while place < end and not is_space[points[place]]:
                key = (key + points[place]) * np.uint64(0x9E3779B97F4A7C15)
                key ^= key >> np.uint64(32)
                place += np.uint64(1)
            if place > start:
                hashes[piece], spans[piece, 0], spans[piece, 1] = key, start, place
                lengths[row] += 1
                piece += 1
            place += np.uint64(1)


@kernel
def _number(hashes: np.ndarray, table: np.ndarray, n_known: int, codes: np.ndarray) -> np.ndarray:
    """`table` has each known hash beside its code plus one. Returns it, grown as needed."""
    for piece in range(len(codes)):
        if 2 * n_known >= len(table):
            old, table = table, np.zeros((4 * len(table), 2), np.uint64)
            for entry in range(len(old)):
                if old[entry, 1]:
                    slot = _slot(table, old[entry, 0])
                    table[slot, 0], table[slot, 1] = old[entry, 0], old[entry, 1]
        slot = _slot(table, hashes[piece])
        if not table[slot, 1]:
            n_known += 1
            table[slot, 0], table[slot, 1] = hashes[piece], n_known
        codes[piece] = np.int32(table[slot, 1]) - 1
    return table


@kernel
def _slot(table: np.ndarray, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot = key & mask
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot
