"""Threads for the short, repeated steps inside one fit."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
from joblib import effective_n_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """A context manager that maps kernels over shards of shared arrays, on `n_jobs` threads.

    Whole fits go to joblib. These steps cannot: they write to shared memory, and last about a
    millisecond where joblib polls for results every ten.
    """

    def __init__(self, n_jobs: int | None) -> None:
        self._n_threads = effective_n_jobs(n_jobs)
        self._pool = ThreadPoolExecutor(max(self._n_threads - 1, 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`function` of each item, in order. The caller works too, so it sees Ctrl-C promptly."""
        results: dict[int, Result] = {}
        waiting = list(enumerate(items))[::-1]

        def work() -> None:
            try:
                while job := _take(waiting):
                    results[job[0]] = function(job[1])
            finally:
                waiting.clear()  # after an error, the other threads stop too

        others = [self._pool.submit(work) for _ in range(min(self._n_threads, len(items)) - 1)]
        work()
        for other in others:
            other.result()
        return [results[position] for position in range(len(items))]


def _take(waiting: list[Item]) -> Item | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def split_evenly(offsets: np.ndarray, n_parts: int) -> list[tuple[int, int]]:
    """Up to `n_parts` ranges of items with about equal work, given its running total `offsets`."""
    inner = np.searchsorted(offsets, np.linspace(0, offsets[-1], n_parts + 1)[1:-1])
    return list(pairwise(np.unique([0, *inner, len(offsets) - 1]).tolist()))
