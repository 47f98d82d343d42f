"""Texts as arrays of hashed words, in which to look for repeats.

A unit is what stands between spaces, or one character of a script that has no spaces. Its hash
ignores case and punctuation, and is the same in every process, so a fitted model can store it.
"""

import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from skthread._runtime import kernel
from skthread._text.pieces import HAN, UNSPACED, as_code_points, in_blocks, in_ranges

# The size of a word. A Chinese character is half of one, and a kana or a Thai letter a quarter.
WORD = 4
# A unit's flags. Numbers, links and mentions are variable: templates fill them in.
OPENS_LINE, OPENS_SENTENCE, VARIABLE = 1, 2, 4

_SPACE, _BREAK, _MARK, _STOP, _AT, _SLASH, _DIGIT, _LETTER, _HAN, _UNSPACED = range(10)
_N_CLASSIFIED = 0x1F000  # emoji and Chinese characters lie beyond


class Units(NamedTuple):
    """The units of text `i` are those from `offsets[i]` to `offsets[i + 1]`."""

    words: np.ndarray
    sizes: np.ndarray  # 0 for bare punctuation
    flags: np.ndarray
    starts: np.ndarray  # the place in its text
    offsets: np.ndarray


def read_units(texts: Sequence[str]) -> Units:
    """The units of `texts`."""
    blocks = []
    for _, points, ends in in_blocks(texts):
        block = [np.zeros(len(points), kind) for kind in (np.uint32, np.int8, np.int8, np.int32)]
        lengths = np.zeros(len(ends) - 1, np.int64)
        _scan(points, ends, *_tables(), *block, lengths)
        blocks.append([*(array[: lengths.sum()].copy() for array in block), lengths])
    words, sizes, flags, starts, lengths = map(np.concatenate, zip(*blocks, strict=True))
    return Units(words, sizes, flags, starts, np.cumsum(np.r_[0, lengths]))


def spans_of(units: Units, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, the first unit and the end of each stretch of `chosen` units within a text."""
    is_first = np.zeros(len(chosen) + 1, bool)
    is_first[units.offsets] = True
    firsts = np.flatnonzero(chosen & (is_first[:-1] | ~np.r_[False, chosen[:-1]]))
    ends = np.flatnonzero(chosen & (is_first[1:] | ~np.r_[chosen[1:], False])) + 1
    return np.searchsorted(units.offsets, firsts, side="right") - 1, firsts, ends


def texts_of(texts: Sequence[str], units: Units, *spans: np.ndarray) -> list[str]:
    """The text of each of the `spans_of` some units."""
    rows, firsts, ends = spans
    is_inner = ends < units.offsets[rows + 1]
    stops = np.where(is_inner, units.starts[ends * is_inner], np.iinfo(np.int32).max)
    places = zip(rows.tolist(), units.starts[firsts].tolist(), stops.tolist(), strict=True)
    return [texts[row][start:stop].rstrip() for row, start, stop in places]


def without_units(texts: Sequence[str], units: Units, removed: np.ndarray) -> list[str]:
    """`texts` less the `removed` units, and otherwise as they were."""
    is_changed = np.zeros(len(texts), bool)
    is_changed[spans_of(units, removed)[0]] = True
    spans = spans_of(units, np.repeat(is_changed, np.diff(units.offsets)) & ~removed)
    kept: dict[int, list[str]] = {row: [] for row in np.flatnonzero(is_changed).tolist()}
    for row, text in zip(spans[0].tolist(), texts_of(texts, units, *spans), strict=True):
        kept[row].append(text)
    result = list(texts)
    for row, parts in kept.items():
        result[row] = " ".join(parts)
    return result


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """The kind and the lower case of each code point."""
    characters = list(map(chr, range(_N_CLASSIFIED)))
    category = np.array(list(map(unicodedata.category, characters)), "U1")
    kinds = np.full(sys.maxunicode + 1, _MARK, np.uint8)
    kinds[np.flatnonzero(np.isin(category, ["L", "M"]))] = _LETTER
    kinds[np.flatnonzero(category == "N")] = _DIGIT
    kinds[np.flatnonzero(list(map(str.isspace, characters)))] = _SPACE
    kinds[in_ranges(UNSPACED)], kinds[in_ranges(HAN)] = _UNSPACED, _HAN
    marks = {_BREAK: "\n\r", _STOP: ".!?\u3002\uff01\uff1f\u0964", _AT: "@", _SLASH: "/"}
    for kind, members in {**marks, _MARK: "\ufe0f"}.items():
        kinds[as_code_points(members)] = kind
    lower = np.arange(len(kinds), dtype=np.uint32)
    lower[:_N_CLASSIFIED] = np.array(list(map(str.casefold, characters)), "<U1").view("<u4")
    return kinds, lower


@kernel
def _scan(
    points: np.ndarray,
    ends: np.ndarray,
    kinds: np.ndarray,
    lower: np.ndarray,
    words: np.ndarray,
    sizes: np.ndarray,
    flags: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> None:
    unit = -1
    for row in range(len(lengths)):
        opens, previous = OPENS_LINE | OPENS_SENTENCE, _SPACE
        for place in range(ends[row], ends[row + 1]):
            kind = kinds[points[place]]
            if kind == _BREAK:
                opens = OPENS_LINE | OPENS_SENTENCE
            elif kind != _SPACE:
                if previous <= _BREAK or previous >= _HAN or kind >= _HAN:
                    unit += 1
                    lengths[row] += 1
                    starts[unit], flags[unit], opens = place - ends[row], opens, 0
                if kind >= _DIGIT:
                    if kind == _DIGIT and not sizes[unit]:
                        flags[unit] |= VARIABLE
                    sizes[unit] = WORD >> max(kind - _LETTER, 0)
                    mixed = np.uint32((words[unit] + lower[points[place]]) * np.uint32(0x9E3779B1))
                    words[unit], opens = mixed ^ (mixed >> 15), 0
                elif kind == _STOP:
                    opens = OPENS_SENTENCE
                elif kind == _AT or (kind == _SLASH and previous == _SLASH):
                    flags[unit] |= VARIABLE
            previous = kind
