"""Users' text in a figure: as it is, whole, and in a font that has its characters."""

import re
import unicodedata
from functools import cache
from itertools import accumulate
from typing import Any

# Text properties under which "$", "_" and "\" mean themselves.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def width_of(text: str) -> int:
    """In Latin letters, two of which a Chinese character takes."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def one_line(text: Any, width: int | None = None) -> str:
    """`text` on one line, cut short if it is wider than `width`."""
    printable = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in str(text))
    line = " ".join(printable.split())
    return line if width is None or width_of(line) <= width else _head(line, width - 1) + "…"


def wrapped(text: Any, width: int) -> str:
    """All of `text`, on lines of at most `width`."""
    rest, lines = one_line(text), []
    while width_of(rest) > width:
        head = _head(rest, width)
        if rest[len(head)] != " " and (words := re.match(r".{4,}(?: |[:,_/-])", head)):
            head = words[0]
        lines.append(head.rstrip())
        rest = rest[len(head) :].lstrip()
    return "\n".join([*lines, rest])


def n_lines(labels: Any) -> int:
    """The height of the tallest."""
    return 1 + max(label.count("\n") for label in labels)


def _head(line: str, width: int) -> str:
    return line[: sum(total <= width for total in accumulate(map(width_of, line)))].rstrip()


def choose_fonts(*artists: Any) -> None:
    """Let each text in them fall back on installed fonts, for characters that its own lacks."""
    from matplotlib.font_manager import findfont
    from matplotlib.text import Text

    for text in (text for artist in artists for text in artist.findobj(Text)):
        if not text.get_text().isascii():
            own = _characters(findfont(text.get_fontproperties()))
            lacking = [c for c in text.get_text() if c.isprintable() and ord(c) not in own]
            families = dict.fromkeys(filter(None, map(_family_with, lacking)))
            text.set_fontfamily([*text.get_fontfamily(), *families])


@cache
def _characters(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # a damaged file, or one of bitmaps such as emoji
        return frozenset()
    is_usable = font.scalable and "lastresort" not in font.family_name.lower().replace(" ", "")
    return frozenset(font.get_charmap() if is_usable else ())


@cache
def _family_with(character: str) -> str | None:
    from matplotlib.font_manager import fontManager, get_font

    for path in _installed():
        if ord(character) in _characters(path):
            # matplotlib lists the fonts once, and does not notice those installed since.
            unlisted = set(_installed()) - {entry.fname for entry in fontManager.ttflist}
            for weight in sorted(unlisted):
                if weight.rsplit("-", 1)[0] == path.rsplit("-", 1)[0] and _characters(weight):
                    fontManager.addfont(weight)
            return str(get_font(path).family_name)
    return None


@cache
def _installed() -> list[str]:
    """The files of fonts, plain sans-serif ones first."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    paths = {*findSystemFonts(), *(entry.fname for entry in fontManager.ttflist)}
    return sorted(paths, key=lambda p: ("sans" not in p.lower(), "regular" not in p.lower(), p))
