"""Wall time and peak memory of each public entry point, as a simulated forum grows.

    python tests/benchmarks/bench_scale.py --sizes 10000 100000 --only refined transform

The forum has 20 topics, 20,000 words and 15 tokens a message. Each case runs in a new process,
which loads its input from a file and runs once on a small forum to load the kernels. The peak is
that process's resident memory, with the interpreter and the input. Cases have one core unless
their name says otherwise. "transform" and "score" are those of the refined model, and the options
("switch" to "semantic") are fits without refinement. ThreadTM runs if topica is installed.
"""

import inspect
import pickle
import tempfile
import warnings
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

from _harness import add_selection, in_new_process, make_parser, peak_memory, show, timed
from _scale_cases import CASES, INPUTS
from _systems import available
from threadpoolctl import threadpool_limits

STEPS = INPUTS | CASES
WARM_UP_SIZE = 1000


def needs(step):
    parameters = inspect.signature(STEPS[step]).parameters.values()
    return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]


class Store:
    """The saved results of the steps at one size. Only new processes ever load them."""

    def __init__(self, root, size):
        self.size, self.folder = size, Path(root, str(size))
        self.folder.mkdir(exist_ok=True)

    def prepare(self, step):
        """Run, each in a process of its own, the steps that `step` needs and that have not run."""
        for name in needs(step):
            if name in STEPS and not (self.folder / name).exists():
                self.prepare(name)
                in_new_process(run, name, self)

    def bind(self, step):
        return partial(STEPS[step], *map(self._load, needs(step)))

    def keep_if_needed(self, step, result):
        if any(step in needs(other) for other in STEPS):
            with (self.folder / step).open("wb") as file:
                pickle.dump(result, file)

    def _load(self, name):
        if name not in STEPS:
            return getattr(self, name)
        with (self.folder / name).open("rb") as file:
            return pickle.load(file)


def run(step, store, warm_up=None):
    """The seconds that `step` takes, and the peak of this process in MiB."""
    threadpool_limits(1)
    if warm_up:
        with warnings.catch_warnings(action="ignore"):
            warm_up.keep_if_needed(step, warm_up.bind(step)())
    result, seconds = timed(store.bind(step))
    peak = peak_memory()
    store.keep_if_needed(step, result)
    return seconds, peak


def measure(case, store, warm_up):
    store.prepare(case)
    if case.startswith("topica"):
        return in_new_process(run, case, store)
    warm_up.prepare(case)
    # Any compiling happens here, so that the compiler's memory is not counted.
    if not (marker := warm_up.folder / f"{case}.compiled").exists():
        in_new_process(run, case, warm_up)
        marker.touch()
    return in_new_process(run, case, store, warm_up)


def main():
    parser = make_parser(__doc__)
    add_selection(parser, "--only", CASES)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument(
        "--peer-limit", type=int, default=100_000, help="the largest size at which ThreadTM runs"
    )
    options = parser.parse_args()
    results = {case: {} for case in available(options.only)}
    with tempfile.TemporaryDirectory() as root:
        warm_up = Store(root, WARM_UP_SIZE)
        for size in options.sizes:
            store = Store(root, size)
            for case, row in results.items():
                if case.startswith("topica") and size > options.peer_limit:
                    continue
                try:
                    seconds, peak = measure(case, store, warm_up)
                except (BrokenProcessPool, MemoryError) as error:
                    print(f"{case} at {size:,} failed: {error!r}", flush=True)
                    continue
                print(f"{case} at {size:,}: {seconds:.2f} s, {peak:.0f} MiB", flush=True)
                row |= {f"{size:,}: s": seconds, f"{size:,}: MiB": f"{peak:.0f}"}
    show("Wall seconds and peak resident memory, by the number of messages", results, 2)


if __name__ == "__main__":
    main()
