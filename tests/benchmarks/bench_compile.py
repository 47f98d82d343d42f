"""The seconds that a first fit spends compiling the kernels, and a later process loading them.

    python tests/benchmarks/bench_compile.py

Each kind of fit starts from an empty NUMBA_CACHE_DIR. A process fits and transforms a small
simulated forum twice on one core, and the figure is how much longer the first time took.
"""

import os
import tempfile
import time

from _harness import add_selection, in_new_process, make_parser, show, timed

FITS = {"default": {}, "refined": {"refine": True}}


def first_call_cost(settings):
    """The wall seconds and the CPU seconds that only the first fit of this process spends."""
    from skthread import ThreadSmoothingTransformer
    from skthread.datasets import make_threads

    def fit():
        # The simulator is timed too, since it runs the kernels that link messages.
        forum = make_threads(150, with_texts=False, random_state=0)
        model = ThreadSmoothingTransformer(random_state=0, **settings)
        model.fit(forum.counts, parents=forum.links).transform(forum.counts, parents=forum.links)

    def clocks():
        (_, cpu), wall = timed(lambda: timed(fit, clock=time.process_time))
        return wall, cpu

    return [first - second for first, second in zip(clocks(), clocks(), strict=True)]


def main():
    parser = make_parser(__doc__)
    add_selection(parser, "--only", FITS)
    results = {}
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as cache:
            os.environ["NUMBA_CACHE_DIR"] = cache
            results[name] = {}
            for stage in ("compile", "load"):
                wall, cpu = in_new_process(first_call_cost, FITS[name])
                results[name] |= {f"{stage}, wall": wall, f"{stage}, CPU": cpu}
    show("Seconds", results, 2)


if __name__ == "__main__":
    main()
