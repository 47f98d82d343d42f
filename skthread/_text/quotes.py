"""Quotations that a message marks as such."""

import re
from numbers import Number
from typing import Any

from skthread._forest.columns import is_missing
from skthread._text.mail import (
    with_plain_quotes,
    without_history,
    without_senders,
    without_signature,
)
from skthread._text.markup import FENCED_CODE, markup_to_text

_TOMBSTONE = re.compile(
    r"""\[\s*+(?:(?:comment|message|post)\ )?(?:deleted|removed|flagged|dead|unavailable)
        (?:\s++(?:by|for|in|on|due|at)\b(?:[^\[\]]|\[[^\[\]]*+\])*+)?\s*+\]
      | \(post\ (?:deleted|withdrawn)\ by\ [^()]*+\) | this\ message\ was\ deleted\.?
      | [转轉][发發]微博。?  # what Weibo puts in a repost with no comment
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A text with none of these, as most are, only needs trimming.
_HOOK = re.compile(r"[<>&\[(\n\\@博]|eleted")
_SAVED_BREAK = re.compile(r"(?:\\r)?\\n")
_OTHER_BACKSLASH = re.compile(r"\\(?![nrt])\w|\b[A-Za-z]:\\|[\s$]\\n[a-z]")  # paths and TeX
_LONGEST_ATTRIBUTION = 250
_JOIN_THE_PARTS = (
    "Join the parts of each message into one string; for a Telegram export, that is "
    "''.join(part if isinstance(part, str) else part['text'] for part in cell)."
)

_FENCED_CODE = re.compile(f"({FENCED_CODE})", re.MULTILINE)
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_MARKER = re.compile(r" {0,3}(?:[-*+] ++|\d{1,3}[.)] ++)?(>|\|>|[A-Za-z]{1,4}>|[|:](?=[\s>]|\w\w))")
# Starts with ">", yet may be the author's: a spoiler, a comparison, a face, a Python prompt,
# or a "From" that an mbox file has escaped.
_DOUBTFUL = re.compile(r">!|>+[$€£~]?\d|>=|>[._-]*+<|>[._]++>|>[:;]|>>> |>From ")

_SAYS = re.compile(
    r"\b(?:wrote|writes|said|says|a [é?]crit|escribió|escriure|ha escrit|ha scritto|escreveu)\b"
    r"(?:[^:]{0,25}:|\.\.\.)$|\b(?:schrieb|schreef|skrev)\b.*:$|^From article .*:$"
)
_MAIL_OPENING = re.compile(
    r"(?:In|From) (?:article |message )?<|In article ++\S*[@\[]"
    r"|(?:On|Le|Am|El|Il|Op|Em|Den) (?:(?:dia|giorno) )?(?:\w{2,10}\.?,? )?"
    r"(?:\d{1,4}[./-]\d\d?[./-]\d|(?:\d\d?\.? (?:de )?\w{3,10}|\w{3,9} \d\d?)\.?,? (?:de )?\d\d)"
)
_SENDER = re.compile(
    r"""(?:[^\s@]++@\S++|\[\w++\]|\S++(?=\ \())(?:\ ++\([^()]*+\))?\ ++\w++:$
      | (?:"?[A-Z][\w.'?-]*+,?"?\ ){1,4}(?:[<(][^<>()]++[>)]\ )?(?:wrote|writes):$""",
    re.VERBOSE,
)


def strip_quotes(text: Any) -> str:
    """Remove what a message quotes from others, and its HTML or BBCode markup.

    A quote makes a reply look like its parent whatever its author has to say. This removes lines
    that start with ``>`` (escaped or not), ``<blockquote>`` and ``[quote]`` elements, the italic
    paragraphs of Hacker News and the ``//@`` chains of Weibo. From mail it also removes the "On
    ..., ... wrote:" line, the history under a block of headers, and a signature under ``--``.

    What may be the author's own stays: code, spoilers, ``>50%``, ``a < b``, emphasis, and whatever
    follows a quote tag that is never closed. :func:`strip_copied_runs` finds unmarked quotes. Time
    is linear in the length of the text.

    Parameters
    ----------
    text : str or None
        One message.

    Returns
    -------
    str
        The author's own text. Empty for a missing value, or a notice such as ``[removed]``.

    Examples
    --------
    >>> strip_quotes("&gt; Trams are slow.\\nNot on their own lanes.")
    'Not on their own lanes.'
    >>> strip_quotes("<blockquote>Trams are slow.</blockquote><p>Not <b>here</b>.</p>")
    'Not here.'
    """
    if not isinstance(text, str):
        text = as_text(text)
    if not _HOOK.search(text):
        return text.strip()
    if "\\n" in text and "\n" not in text and not _OTHER_BACKSLASH.search(text):
        text = _SAVED_BREAK.sub("\n", text)
    text = markup_to_text(text)
    if "//@" in text and not text.isascii():
        text = text.partition("//@")[0]
    if ">" in text or "\n" in text.strip():
        text = with_plain_quotes(text)
        parts = _FENCED_CODE.split(text) if "```" in text or "~~~" in text else [text]
        parts[::2] = map(_strip_quoted_lines, map(without_history, parts[::2]))
        text = without_signature(without_senders("".join(parts)))
    return "" if is_blank(text) else text.strip()


def as_text(value: Any) -> str:
    """A table's cell as a string: empty if missing, and digits if it was read as a number."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, Number):
        return str(value)
    remedy = "Decode it first." if isinstance(value, bytes) else _JOIN_THE_PARTS
    raise TypeError(
        f"A message must be a string or a missing value, not {type(value).__name__}. {remedy}"
    )


def as_texts(cells: list[Any]) -> list[str]:
    """`as_text` of each cell. An error names the row."""
    texts = list(cells)
    for row in [row for row, cell in enumerate(cells) if type(cell) is not str]:
        try:
            texts[row] = as_text(cells[row])
        except TypeError as error:
            raise TypeError(
                f"The text in row {row} (counting from 0) is unusable. {error}"
            ) from None
    return texts


def join_texts(*parts: Any) -> str:
    """A post's title and body, say, as one text. A removed post keeps its title."""
    return "\n\n".join(str(part) for part in parts if not is_blank(part))


def is_blank(text: Any) -> bool:
    """Whether `text` is missing, or only says that the message was deleted."""
    text = str(text or "").strip()
    return not text or _TOMBSTONE.fullmatch(text) is not None


def _strip_quoted_lines(text: str) -> str:
    if ">" not in text and "\n:" not in text and "\n|" not in text:
        return text
    kept: list[str] = []
    introduced = set()  # markers that an attribution has shown to be quotes in this message
    doubtful_from = None  # where the lines since the last quoted one start, if all have a marker
    in_block = False
    for line in _LINE.findall(text):
        if not (marker := _MARKER.match(line)):
            kept.append(line)
            doubtful_from, in_block = None, False
            continue
        if not in_block and _pop_attribution(kept):
            introduced.add(marker[1])
        in_block = True
        if marker[1] in introduced or _is_plain_quote(line, marker):
            if doubtful_from is not None:
                del kept[doubtful_from:]
            doubtful_from = len(kept)
        else:
            kept.append(line)
    return "".join(kept)


def _is_plain_quote(line: str, marker: re.Match[str]) -> bool:
    return marker[1] == ">" and not _DOUBTFUL.match(line, marker.start(1))


def _pop_attribution(lines: list[str]) -> bool:
    """Remove a closing "Somebody wrote:", which may be wrapped or followed by blank lines."""
    end = len(lines)
    while end > max(len(lines) - 2, 0) and lines[end - 1].isspace():
        end -= 1
    for start in range(max(end - 2, 0), end):
        if sum(map(len, lines[start:end])) <= _LONGEST_ATTRIBUTION and _is_attribution(
            [line.strip() for line in lines[start:end]]
        ):
            del lines[start:]
            return True
    return False


def _is_attribution(lines: list[str]) -> bool:
    """A verb is not enough: "But the judge wrote:" is the author speaking."""
    line = " ".join(lines)
    if not line.endswith((":", "...")) or not _SAYS.search(line):
        return False
    return bool(_MAIL_OPENING.match(line) or (len(lines) == 1 and _SENDER.match(line)))
