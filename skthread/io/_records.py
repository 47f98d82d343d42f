"""Checked records from JSON files: one a line, in an array, or inside an API's response."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

import msgspec

from skthread.io._files import File, numbered_lines

Record = TypeVar("Record")
Unwrap = Callable[[dict[str, Any]], list[Any] | None]

# NUL bytes are what an interrupted write leaves between the lines of a dump.
_PADDING = b"\0 \t\r\n"
_GAP = re.compile(r"[\0\s]*")
# Whole pairs and escaped backslashes come first, so only half an emoji reaches the last branch.
_SURROGATE_ESCAPE = re.compile(
    rb"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None)


class BadRecordError(ValueError):
    """A line, or an entry of an array, that is not the record expected."""


def _refuse(error: BadRecordError) -> None:
    raise error from None


def read_records(
    file: File,
    kind: type[Record],
    description: str,
    unwrap: Unwrap = lambda _: None,
    on_error: Callable[[BadRecordError], None] = _refuse,
) -> Iterator[Record]:
    """Each record of `file` as a `kind`. Anything else goes to `on_error`.

    `unwrap` gives the values inside an object that wraps records, and None for a record.
    """
    decoder = msgspec.json.Decoder(kind)

    def fault(place: str, error: Exception, content: object) -> BadRecordError:
        return BadRecordError(
            f"{file}, {place}: not {description} ({error}). It starts with "
            f"{str(content)[:60]}. The file must be JSON, in UTF-8."
        )

    for number, piece in _pieces(file, description):
        try:
            record = decoder.decode(piece)
        except ValueError:
            pass  # only a plain record takes the fast way
        else:
            yield record
            continue
        try:
            values = _parse(piece)
        except ValueError as error:
            offset = _line_of(error, piece)
            lines = piece.rstrip().split(b"\n")
            report = on_error if len(lines) == 1 else _refuse  # or a whole file would be skipped
            report(fault(f"line {number + offset}", error, lines[offset][:60]))
            continue
        entries = list(_entries(values, unwrap))
        for position, entry in enumerate(entries, 1):
            try:
                yield msgspec.convert(entry, kind, strict=False)
            except ValueError as error:
                within = f", entry {position}" if len(entries) > 1 else ""
                on_error(fault(f"line {number}{within}", error, entry))


def _pieces(file: File, description: str) -> Iterable[tuple[int, bytes]]:
    """The lines of a file with one value a line; or all of any other file, as one piece."""
    lines = numbered_lines(file)
    filled = ((number, line) for number, line in lines if line.strip(_PADDING))
    head = list(islice(filled, 10))
    if not head:
        raise ValueError(f"{file} is empty: expected {description}.")
    # In an object that is laid out over lines, none of the first lines is a whole object. Several
    # are tried because a dump's first may be broken.
    opening = head[0][1].lstrip()[:1]
    has_records = any(line.startswith((b"{", b"\0")) and _is_whole(line) for _, line in head)
    if (opening == b"[" or (opening == b"{" and not has_records)) and not _is_whole(head[0][1]):
        lines.close()
        return [(1, b"".join(line for _, line in numbered_lines(file)))]
    return chain(head, filled)


def _is_whole(line: bytes) -> bool:
    try:
        _parse(line)
    except ValueError:
        return False
    return True


def _parse(data: bytes) -> list[Any]:
    """The JSON values in `data`, also as Python writes them: with NaN, or with half an emoji."""
    text = _SURROGATE_ESCAPE.sub(lambda match: match[1] or rb"\ufffd", data).decode().rstrip()
    values, end = [], 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        value, end = _LENIENT.raw_decode(text, gap.end())
        values.append(value)
    return values


def _line_of(error: ValueError, piece: bytes) -> int:
    """How many lines of `piece` come before the one that `error` is about."""
    if isinstance(error, UnicodeDecodeError):
        return piece.count(b"\n", 0, error.start)
    return getattr(error, "lineno", 1) - 1


def _entries(values: list[Any], unwrap: Unwrap) -> Iterator[Any]:
    stack = values[::-1]
    while stack:
        value = stack.pop()
        inside = unwrap(value) if isinstance(value, dict) else value
        if isinstance(inside, list):
            stack += reversed(inside)
        else:
            yield value
