"""The model file: a zip of `model.json`, `.npy` arrays, and other libraries' objects by skops."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from skthread._storage.state import FORMAT_VERSION, Encoder, decode, encode, upgrade

_INDEX = "model.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, AttributeError)


class _NeedsArgument(ValueError):
    """The file is sound, but `load` must be given more."""


def write_archive(model: Any, path: str | os.PathLike[str]) -> None:
    """Write beside `path`, and take its place only when whole."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                _write(model, archive)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except FileNotFoundError:
        raise FileNotFoundError(f"There is no folder {target.parent} to save in.") from None
    finally:
        draft.unlink(missing_ok=True)


def read_archive(path: Path, encoder: Any, trusted: Sequence[str]) -> Any:
    """The model in a file of `write_archive`."""
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(_INDEX))
            try:
                tree = upgrade(index["model"], index["format_version"])
            except ValueError as error:
                raise _NeedsArgument(f"{path}: {error}") from None
            return decode(tree, lambda entry: _read_leaf(entry, archive, encoder, trusted))
    except _NeedsArgument as error:
        raise ValueError(*error.args) from None
    except (*_DAMAGE, ValueError) as error:
        raise ValueError(
            f"{path} is truncated or damaged, or is no skthread model ({error}). Copy it again "
            "from where it was saved."
        ) from error


def _write(model: Any, archive: zipfile.ZipFile) -> None:
    written: dict[int, tuple[Any, dict[str, Any]]] = {}  # the object is kept, so its id is too

    def leaf(value: Any) -> dict[str, Any]:
        if id(value) not in written:
            written[id(value)] = value, _write_leaf(value, archive, len(written))
        return written[id(value)][1]

    header = {"format_version": FORMAT_VERSION, "skthread_version": version("skthread")}
    index = json.dumps({**header, "model": encode(model, leaf)}, allow_nan=False)
    archive.writestr(_INDEX, index, zipfile.ZIP_DEFLATED)


def _write_leaf(value: Any, archive: zipfile.ZipFile, number: int) -> dict[str, Any]:
    if isinstance(value, Encoder):
        return {"encoder": getattr(value.function, "__name__", type(value.function).__name__)}
    if isinstance(value, np.ndarray):
        with archive.open(name := f"{number}.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array(file, value, allow_pickle=False)
        return {"array": name, "shape": list(value.shape), "dtype": value.dtype.str}
    import skops.io

    try:
        content = skops.io.dumps(value)
        skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))
    except Exception as error:  # skops has no one class for them
        raise TypeError(
            f"{value!r} cannot be saved so that it loads again ({error}). Give it functions and "
            "classes that can be imported by name, and no lambdas; or pickle the model."
        ) from error
    archive.writestr(name := f"{number}.skops", content, zipfile.ZIP_DEFLATED)
    return {"skops": name}


def _read_leaf(
    entry: dict[str, Any], archive: zipfile.ZipFile, encoder: Any, trusted: Sequence[str]
) -> Any:
    if "encoder" in entry:
        if encoder is None:
            raise _NeedsArgument(
                f"This model needs its encoder ({entry['encoder']}), which a file does not hold. "
                "Pass the same one again, as load(path, encoder=...)."
            )
        return encoder
    if "array" in entry:
        with archive.open(entry["array"]) as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
        if (list(array.shape), array.dtype.str) != (entry["shape"], entry["dtype"]):
            raise ValueError(f"{entry['array']} has shape {array.shape}, not {entry['shape']}")
        return array
    import skops.io

    content = archive.read(entry["skops"])
    if unknown := sorted(set(skops.io.get_untrusted_types(data=content)) - set(trusted)):
        raise _NeedsArgument(
            f"This model refers to code that is not known to be safe: {unknown}. If you trust "
            f"it, call load(path, trusted={[*trusted, *unknown]})."
        )
    return skops.io.loads(content, trusted=list(trusted))
