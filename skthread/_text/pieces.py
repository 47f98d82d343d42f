"""A corpus as numbered pieces, so that slow work is done once for each distinct piece."""

import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

# Scripts that put no spaces between words, as ranges for a regular expression's character class.
HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HIRAGANA = "\u3041-\u309f"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
THAI_LIKE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
UNSPACED = HAN + HIRAGANA + KATAKANA + THAI_LIKE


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
    for first, last in re.findall("(.)(?:-(.))?", ranges):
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
