"""How large a sample of threads gives as good a model as the whole table.

    python tests/benchmarks/bench_sample.py comments.parquet --thread thread_id
    python tests/benchmarks/bench_sample.py --rows 200000    # a simulated forum

Whole threads are set aside, up to --unseen rows or a fifth of the table. The default
ThreadTopicModel is fitted on samples of the others that double in size from --smallest, and on all
of them. Each seed draws its own samples. "score" is in nats per hidden word of the unseen threads,
"sd" is its spread over the seeds, and "gap" is what the full fit scores more.
"""

import time
import warnings

import numpy as np
import pandas as pd
from _corpus import add_table_arguments, read_table, simulate_forum
from _harness import make_parser, show, timed

from skthread import ThreadTopicModel, reply_links


def rows_before(threads, seed):
    """For each row, how many rows come before its thread when the threads are shuffled."""
    places = np.random.default_rng(seed).permutation(threads.max() + 1)[threads]
    sizes = np.bincount(places)
    return (sizes.cumsum() - sizes)[places]


def measure(train, unseen, seed, options):
    model = ThreadTopicModel(options.topics, thread=options.thread, random_state=seed)
    _, seconds = timed(model.fit, train, clock=time.process_time)
    return {"rows": len(train), "score": model.score(unseen), "seconds": seconds}


def report(name, table, options):
    if options.thread:
        threads = pd.factorize(table[options.thread], use_na_sentinel=False)[0]
    else:
        threads = reply_links(table["id"], table["parent_id"])["thread"]
    before = rows_before(threads, 0)
    n_rows = min(len(table), options.rows or len(table))
    is_unseen = before < min(options.unseen, n_rows // 5)
    is_seen = ~is_unseen & (before < n_rows)
    unseen, seen, threads = table[is_unseen], table[is_seen], threads[is_seen]
    sizes = [options.smallest << n for n in range(32) if options.smallest << n < len(seen)]
    rows = {}
    for size in [*sizes, len(seen)]:
        runs = pd.DataFrame(
            measure(seen[rows_before(threads, seed + 1) < size], unseen, seed, options)
            for seed in range(options.seeds)
        )
        rows[size] = {
            **runs.mean(),
            "rows": f"{runs['rows'].mean():,.0f}",
            "sd": runs["score"].std(),
        }
        print(f"{size:,} rows: {rows[size]['score']:.4f}", flush=True)
    for row in rows.values():
        row["gap"] = rows[len(seen)]["score"] - row["score"]
    show(f"{name}: {len(unseen):,} unseen rows, K={options.topics}, {options.seeds} seed(s)", rows)
    too_small = max((size for size in rows if rows[size]["gap"] > options.within), default=0)
    if enough := [size for size in sizes if size > too_small]:
        print(f"From {enough[0]:,} of {len(seen):,} rows up, every gap is within {options.within}.")
    else:
        print(f"The largest sample does not come within {options.within} of the full fit.")


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser, n_rows=None, nargs="*")
    parser.add_argument("--thread", help="a column of thread ids; by default, follow the links")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--smallest", type=int, default=2500)
    parser.add_argument("--unseen", type=int, default=50_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--within", type=float, default=0.01, help="the gap that is close enough")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    ThreadTopicModel(options.topics).fit(pd.DataFrame(simulate_forum(2000).table))  # loads kernels
    for path in options.tables:
        extra = [options.thread] if options.thread else []
        report(path.stem, read_table(path, options, extra), options)
    if not options.tables:
        report("simulated", pd.DataFrame(simulate_forum(options.rows or 200_000).table), options)


if __name__ == "__main__":
    main()
