"""Files with one JSON record a line, streamed and checked."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Record = TypeVar("Record")
FilePath = str | os.PathLike[str]

_DAMAGED_ARCHIVE = (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError)
# Whole pairs and escaped backslashes come first, so only half an emoji reaches the last branch.
_SURROGATE_ESCAPE = re.compile(
    rb"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)


def _open_zstd(path: Path, mode: Literal["rb"]) -> Any:
    # Reddit dumps declare a 2 GiB window, which is over the decoder's default limit.
    return zstd.ZstdFile(path, mode, options={zstd.DecompressionParameter.window_log_max: 31})


_OPENERS: dict[str, Callable[..., Any]] = {
    ".zst": _open_zstd,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def read_records(path: FilePath, kind: type[Record], description: str) -> Iterator[Record]:
    """Each line of `path` as a `kind`. Any other line, or a damaged archive, is an error."""
    decoder = msgspec.json.Decoder(kind)
    n_records = 0
    for number, line in _numbered_lines(Path(path).expanduser()):
        if line.isspace():
            continue
        try:
            record = decode(decoder, line)
        except ValueError as error:
            raise ValueError(
                f"{path}, line {number}: not {description} ({error}). The line starts with "
                f"{line[:60]!r}; the file must be UTF-8, with one JSON object a line."
            ) from None
        n_records += 1
        yield record
    if not n_records:
        raise ValueError(f"{path} is empty: expected {description} on each line.")


def decode(decoder: Any, data: bytes) -> Any:
    """The JSON in `data`, also as Python writes it: with NaN, or with half an emoji."""
    try:
        return decoder.decode(data)
    except msgspec.DecodeError:
        mended = _SURROGATE_ESCAPE.sub(lambda match: match[1] or rb"\ufffd", data)
        content = json.loads(mended.decode("utf-8-sig"), parse_constant=lambda _: None)
        return msgspec.convert(content, decoder.type)


def _numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    opener = _OPENERS.get(path.suffix.lower(), io.FileIO)
    number = 0
    with io.BufferedReader(opener(path, "rb"), 2**18) as stream:
        try:
            for number, line in enumerate(stream, 1):
                yield number, line
        except _DAMAGED_ARCHIVE as error:
            raise ValueError(
                f"{path} is truncated or damaged after line {number} ({error}). Download it "
                "again, and check that its suffix names its compression."
            ) from error
