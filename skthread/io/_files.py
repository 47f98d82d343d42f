"""The files of an export, whether loose, in a folder, zipped or compressed."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FilePath = str | os.PathLike[str]
File = Path | zipfile.Path

_DAMAGED = (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, zstd.ZstdError)
_DOWNLOAD_AGAIN = "Download it again, and check that its suffix names its compression."


def _open_zstd(stream: Any) -> Any:
    # Reddit dumps declare a 2 GiB window, which is over the decoder's default limit.
    return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31})


_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".zst": _open_zstd,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def existing_paths(given: FilePath | Iterable[FilePath] | None) -> list[Path]:
    names = [given] if isinstance(given, str | os.PathLike) else given or ()
    paths = [Path(name).expanduser() for name in names]
    for path in paths:
        path.stat()  # fail now, not after an hour spent on the other files
    return paths


@contextmanager
def files_in(paths: list[Path], suffixes: str | tuple[str, ...] = "") -> Iterator[list[File]]:
    """`paths`, with each folder or zip replaced by its visible files that have such a suffix."""
    if not paths:
        raise ValueError("There are no files to read. If you used a glob, it matched nothing.")

    def is_wanted(name: str) -> bool:
        is_hidden = any(part.startswith(".") for part in PurePosixPath(name).parts)
        return not is_hidden and plain_name(name).lower().endswith(suffixes)

    files: list[File] = []
    with ExitStack() as archives:
        for path in paths:
            if path.is_dir():
                names = (file.relative_to(path).as_posix() for file in path.rglob("*"))
                root: File = path.resolve()
            elif path.suffix.lower() == ".zip":
                archive = archives.enter_context(_open_zip(path))
                names, root = (name for name in archive.namelist()), zipfile.Path(archive)
            else:
                files.append(path)
                continue
            found = (root / name for name in sorted(names) if is_wanted(name))
            files += [file for file in found if not file.is_dir()]
        yield files


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise ValueError(f"{path} is truncated or damaged ({error}). {_DOWNLOAD_AGAIN}") from None


def plain_name(name: str) -> str:
    """A file's name without the suffix of its compression."""
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in _DECOMPRESSORS else name


def folder_name(file: File) -> str:
    return Path(str(file)).absolute().parent.name


def numbered_lines(file: File) -> Generator[tuple[int, bytes]]:
    """The lines of `file`, decompressed and streamed."""
    decompress = _DECOMPRESSORS.get(file.suffix.lower(), nullcontext)
    number = 0
    with file.open("rb") as raw, decompress(raw) as stream:
        try:
            for number, line in enumerate(io.BufferedReader(stream, 2**18), 1):
                yield number, line if number > 1 else line.removeprefix(BOM_UTF8)
        except _DAMAGED as error:
            raise ValueError(
                f"{file} is truncated or damaged after line {number} ({error}). {_DOWNLOAD_AGAIN}"
            ) from error
