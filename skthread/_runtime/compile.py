"""The one way in which this package calls numba."""

import functools
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

# Enough for reductions to vectorise, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
# Unless it is inlined, a kernel that another calls has two copies, optimised apart: its own runs
# after compiling and its caller's after loading the cache, and their sums may differ.
_OPTIONS: Any = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "forceinline": True}
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(
    r"^ *(?:from|import) skthread\.([\w.]+)(?: import (\([^)]*|.*))?", re.MULTILINE
)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, as a serial kernel that releases the GIL.

    numba's own `parallel=True` aborts when two threads call it and hangs after a fork. Kernels
    check no bounds, so callers validate what they pass.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _refusal(function)
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no writable folder or no source: compile each time
        compiled._cache = _Cache(function)
    return compiled


def _refusal(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def refuse(*_: Any) -> None:
        raise RuntimeError(
            "NUMBA_DISABLE_JIT is set, but skthread's kernels use vector instructions and run only "
            "when compiled. Unset it, or set it to 0, before Python starts."
        )

    return refuse


class _Cache(FunctionCache):
    """numba's cache, but tied to all the source behind a kernel, and never a cause of failure.

    numba watches only the kernel's own file, though what that imports is compiled into it too.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _fingerprint(Path(function.__code__.co_filename))
        checks = "-checked" if numba.config.BOUNDSCHECK else ""  # type: ignore[attr-defined]
        # In the name, since numba lists a file before it writes it: under a name that is reused,
        # another process could load the old code in between.
        name = f"{self._impl.filename_base}-{stamp}{checks}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(sig, data)


@functools.cache
def _fingerprint(file: Path) -> str:
    """A hash of `file` and of this package's modules that it imports, directly or not."""
    sources: dict[Path, str] = {}
    waiting = [file]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path] = path.read_text("utf-8")
            waiting += _imported_files(sources[path])
    return hashlib.sha256("".join(sources.values()).encode()).hexdigest()[:12]


@functools.cache
def _imported_files(source: str) -> list[Path]:
    modules = [
        _PACKAGE.joinpath(*module.split("."), name)
        for module, names in _IMPORT.findall(source)
        for name in ("", *re.findall(r"\w+", names))  # a name may itself be a module
    ]
    files = (file for each in modules for file in (each.with_suffix(".py"), each / "__init__.py"))
    return [file for file in files if file.is_file()]
