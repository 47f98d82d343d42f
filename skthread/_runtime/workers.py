"""Running work on several cores: whole fits through joblib, their inner steps on threads."""

import operator
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from joblib import cpu_count
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()
_abandoned: set[uuid.UUID] = set()


def count_cores(n_jobs: int | None) -> int:
    """How many threads of this process `n_jobs` stands for, whatever joblib's backend is."""
    if n_jobs is None:
        return 1
    if check_scalar(n_jobs, "n_jobs", Integral) == 0:
        raise ValueError("n_jobs=0 has no meaning. Use 1 for one core, or -1 for all of them.")
    return max(n_jobs if n_jobs > 0 else cpu_count() + 1 + n_jobs, 1)


def run_tasks(
    tasks: Sequence[Callable[[], Any]],
    n_jobs: int | None,
    *,
    prefer: str | None = "threads",
    bar: str | None = None,
) -> list[Any]:
    """The results of independent `tasks`, from whichever joblib backend is active.

    `bar` is the title of a progress bar, if one is wanted.

    joblib cannot stop its threads after Ctrl-C or an error, so those stop themselves before
    their next task, or the next item of a `Workers.map`.
    """
    if len(tasks) == 1:
        return [tasks[0]()]
    if n_jobs is not None and n_jobs > len(tasks):
        n_jobs = max(len(tasks), 1)  # joblib starts every worker, with or without a task for it
    batch = uuid.uuid4()
    batches = (*_current_batches(), batch)
    calls = (delayed(_run)(task, batches) for task in tasks)
    try:
        if not bar:
            return Parallel(n_jobs, prefer=prefer)(calls)
        results = _stream(n_jobs, prefer)(calls)
        return list(tqdm(results, bar, len(tasks), leave=False, mininterval=0))
    except BaseException:
        _abandoned.add(batch)
        raise


def _stream(n_jobs: int | None, prefer: str | None) -> Parallel:
    """Hands back results one by one, unless the backend cannot, as "multiprocessing" cannot."""
    try:
        return Parallel(n_jobs, prefer=prefer, return_as="generator")
    except ValueError:
        return Parallel(n_jobs, prefer=prefer)


def _run(task: Callable[[], Result], batches: tuple[uuid.UUID, ...]) -> Result:
    outer, _this_thread.batches = _current_batches(), batches
    try:
        stop_if_abandoned()
        return task()
    finally:
        _this_thread.batches = outer


def _current_batches() -> tuple[uuid.UUID, ...]:
    """The calls of `run_tasks` that this thread is working for, the outermost first."""
    return getattr(_this_thread, "batches", ())


def stop_if_abandoned() -> None:
    """End a task whose caller has gone. Long loops that use no `Workers.map` must call this."""
    if not _abandoned.isdisjoint(_current_batches()):
        raise CancelledError


class Workers:
    """A context manager that maps kernels over shards of shared arrays, on `n_jobs` threads.

    These steps cannot go to joblib: they write to shared memory, and last about a millisecond
    where joblib polls for results every ten.
    """

    def __init__(self, n_jobs: int | None) -> None:
        self.n_cores = count_cores(n_jobs)
        self._is_closed = False
        self._pool = ThreadPoolExecutor(max(self.n_cores - 1, 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`function` of each item, in order. The caller works too, so it sees Ctrl-C promptly.

        It takes the first item. If that maps again, the other threads help once they are free.
        """
        results: dict[int, Result] = {}
        waiting = list(enumerate(items))[::-1]

        def work(job: tuple[int, Item] | None = None) -> None:
            try:
                while job := job or _take(waiting):
                    stop_if_abandoned()
                    if self._is_closed:
                        raise CancelledError
                    results[job[0]] = function(job[1])
                    job = None
            finally:
                waiting.clear()  # after an error, the other threads stop too

        first = _take(waiting)
        others = [self._pool.submit(work) for _ in range(min(self.n_cores, len(items)) - 1)]
        work(first)
        for other in others:
            if not other.cancel():  # a thread that is busy with an outer `map` never came
                other.result()
        return [results[position] for position in range(len(items))]

    def add_up(self, function: Callable[[Item], np.ndarray], items: Sequence[Item]) -> np.ndarray:
        """The sum of `function` of each item, in order, added to the first."""
        size = 4 * self.n_cores
        groups = (items[first : first + size] for first in range(0, len(items), size))
        return reduce(operator.iadd, (term for each in groups for term in self.map(function, each)))


def _take(waiting: list[Item]) -> Item | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def split_evenly(offsets: np.ndarray, n_parts: int) -> list[tuple[int, int]]:
    """Up to `n_parts` ranges of items with about equal work, given its running total `offsets`."""
    inner = np.searchsorted(offsets, np.linspace(0, offsets[-1], n_parts + 1)[1:-1])
    return list(pairwise(np.unique([0, *inner, len(offsets) - 1]).tolist()))


def reduce_in_tree(combine: Callable[..., Any], tasks: list[Any]) -> Any:
    """Compute Dask's delayed `tasks`, combined a few at a time so that no worker holds them all."""
    from dask import delayed

    while len(tasks) > 1:
        tasks = [delayed(combine)(*tasks[at : at + 8]) for at in range(0, len(tasks), 8)]
    return tasks[0].compute()
