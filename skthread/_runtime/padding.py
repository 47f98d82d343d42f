"""Tables of float32 whose rows are whole vectors, as the kernels over topics take them."""

import math
import threading

import numpy as np

WIDTH = 8  # lanes in the narrowest vector
WHOLE_ROW = 4 * WIDTH  # the widest row that is one vector; wider ones are read in spans of 16


def padded_zeros(*shape: int) -> np.ndarray:
    """float32 zeros, with the last axis rounded up to whole vectors that split no cache line."""
    unit = WIDTH if shape[-1] <= WHOLE_ROW else 2 * WIDTH
    shape = (*shape[:-1], -(-shape[-1] // unit) * unit)
    size = math.prod(shape)
    memory = np.zeros(size + 16, np.float32)
    start = -memory.__array_interface__["data"][0] % 64 // 4
    return memory[start : start + size].reshape(shape)


def padded(table: np.ndarray) -> np.ndarray:
    """A copy of `table` in the layout of `padded_zeros`."""
    copy = padded_zeros(*table.shape)
    copy[..., : table.shape[-1]] = table
    return copy


class Scratch:
    """Memory that each thread uses again and again, since fresh pages cost more than a sweep.

    Not a `threading.local`: in Python 3.11, collecting one can deadlock with a sampling profiler,
    such as Dask's.
    """

    def __init__(self) -> None:
        self._by_thread: dict[int, np.ndarray] = {}

    def table(self, n_rows: int, width: int) -> np.ndarray:
        """A padded table with any contents, good until this thread asks for another."""
        thread, size = threading.get_ident(), n_rows * width
        if len(self._by_thread.get(thread, ())) <= size:
            self._by_thread[thread] = padded_zeros(size + size // 8 + 1)
        return self._by_thread[thread][:size].reshape(n_rows, width)
