"""Compiling kernels and running them on several cores. Knows nothing of topics or threads."""

from skthread._runtime.compile import kernel
from skthread._runtime.workers import (
    Workers,
    count_cores,
    run_tasks,
    split_evenly,
    stop_if_abandoned,
)

__all__ = ["Workers", "count_cores", "kernel", "run_tasks", "split_evenly", "stop_if_abandoned"]
