"""The command line, clocks and printed tables that the benchmarks share."""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import pandas as pd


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


def timed(function, *arguments, clock=time.perf_counter):
    """What the call returns, and the seconds that it took."""
    start = clock()
    return function(*arguments), clock() - start


def in_new_process(function, *arguments):
    """Call `function` in a fresh interpreter, which shares no memory or kernels with this one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def show(title, rows, digits=4):
    """Print `rows`, a dict of dicts, as a table."""
    table = pd.DataFrame(list(rows.values()), index=list(rows))
    text = table.to_string(float_format=f"{{:.{digits}f}}".format, na_rep="-")
    print(f"\n{title}\n{text}", flush=True)
