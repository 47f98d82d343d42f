"""The one way in which this package calls numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

# Enough for reductions to vectorise, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, as a serial kernel that releases the GIL.

    numba's own `parallel=True` aborts when two threads call it and hangs after a fork. Kernels
    check no bounds, so callers validate what they pass.
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable directory: each process compiles for itself
        compiled.enable_caching()
    return compiled
