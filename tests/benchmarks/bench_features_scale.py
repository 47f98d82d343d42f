"""Processor time and peak memory of ThreadFeatures with TF-IDF, as a table grows.

    python tests/benchmarks/bench_features_scale.py comments.parquet --sizes 100000 1000000

The table's texts are drawn at random into a forum with threads of 20, one thread in which each
message answers any earlier one, or one chain. Each case is a `fit_transform` with labels, in a new
process, with every block of the output kept: the most that any labels can ask for. The peak is
that process's resident memory, with the interpreter and the table.
"""

import time
from itertools import product

import numpy as np
import pandas as pd
from _corpus import add_table_arguments, own_words, read_table
from _harness import add_selection, in_new_process, make_parser, peak_memory, show, timed
from threadpoolctl import threadpool_limits

from skthread import ThreadFeatures
from skthread._features import choice

SEES = {"ancestors": {}, "earlier": {"time": "id"}, "all": {"past_only": False}}


def earlier(rows, n_earlier, rng):
    return np.where(n_earlier > 0, rows - 1 - rng.integers(np.maximum(n_earlier, 1)), -1)


SHAPES = {
    "forum": lambda rows, rng: earlier(rows, rows % 20, rng),
    "thread": lambda rows, rng: earlier(rows, rows, rng),
    "chain": lambda rows, rng: rows - 1,
}


def run(texts, size, shape, sees):
    threadpool_limits(1)
    search = choice._Trial.search
    choice._Trial.search = lambda self, start: search(self, start) + start
    for n_rows in (200, size):  # the first loads the kernels
        rng, rows = np.random.default_rng(0), np.arange(n_rows)
        table = pd.DataFrame({"id": rows, "parent_id": SHAPES[shape](rows, rng)})
        table["text"] = texts.take(rng.integers(len(texts), size=n_rows)).array
        features, labels = (
            ThreadFeatures(random_state=0, **SEES[sees]),
            rng.integers(5, size=n_rows),
        )
        output, seconds = timed(features.fit_transform, table, labels, clock=time.process_time)
    return {"seconds": seconds, "GiB": peak_memory() / 1024, "entries a row": output.nnz / size}


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser, n_rows=100_000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[25_000, 100_000])
    add_selection(parser, "--shapes", SHAPES)
    add_selection(parser, "--sees", SEES)
    options = parser.parse_args()
    for path in options.tables:
        texts = read_table(path, options)["text"][: options.rows].map(own_words)
        cases = product(options.sizes, options.shapes, options.sees)
        results = {"{:,} {} {}".format(*case): in_new_process(run, texts, *case) for case in cases}
        show(path.stem, results, 1)


if __name__ == "__main__":
    main()
