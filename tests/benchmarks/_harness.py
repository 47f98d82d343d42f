"""The command line, clocks and printed tables that the benchmarks share."""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import joblib
import pandas as pd

PEERS = ("bertopic", "tomotopy", "topica")  # a peer's name starts with that of its package


def make_parser(description):
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def add_selection(parser, flag, names, default=None):
    """An option that takes some of `names`; by default, all."""
    parser.add_argument(
        flag,
        nargs="+",
        choices=list(names),
        default=list(names) if default is None else default,
        metavar="NAME",
        help=f"any of: {', '.join(names)}",
    )


def add_cache(parser):
    parser.add_argument(
        "--cache", type=Path, help="a folder of your own, to keep vectors and peers' fits in"
    )


def recall(cache, name, inputs, call):
    """`call()`. A peer's result is kept under its name, its version and `inputs`; ours never is.

    Delete the folder after changing how a peer is called.
    """
    if cache is None or not name.startswith(PEERS):
        return call()
    key = name, version(name.partition("_")[0]), joblib.hash(inputs)
    if not (path := cache / "-".join(key)).exists():
        cache.mkdir(parents=True, exist_ok=True)
        joblib.dump(call(), unfinished := path.with_name(f"{path.name}.part"))
        unfinished.replace(path)
    return joblib.load(path)


def timed(function, *arguments, clock=time.perf_counter):
    """What the call returns, and the seconds that it took."""
    start = clock()
    return function(*arguments), clock() - start


def peak_memory():
    """The most resident memory that this process has had, in MiB."""
    import resource  # which Windows lacks

    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 2**20


def in_new_process(function, *arguments):
    """Call `function` in a fresh interpreter, which shares no memory or kernels with this one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def show(title, rows, digits=4):
    """Print `rows`, a dict of dicts, as a table."""
    table = pd.DataFrame(list(rows.values()), index=list(rows))
    text = table.to_string(float_format=f"{{:.{digits}f}}".format, na_rep="-")
    print(f"\n{title}\n{text}", flush=True)


def show_means(title, tables, digits=4):
    """Print each cell's mean over those of `tables`, dicts of dicts, that have it."""
    if len(tables) > 1:
        rows = pd.concat(pd.DataFrame(list(t.values()), index=list(t)) for t in tables)
        means = rows.groupby(level=0, sort=False).mean()
        show(f"{title}: mean of {len(tables)} tables", means.to_dict("index"), digits)
