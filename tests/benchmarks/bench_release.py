"""The default table model from raw text, beside that of another version of skthread.

    git worktree add ../earlier 3b643c2
    python tests/benchmarks/bench_release.py comments.parquet --against ../earlier

Each fit runs in a new process, after a small one that loads the kernels, and the two versions take
turns. A tenth of the threads, up to 30,000 messages, is kept unseen. This version's `score` judges
both models on those. Several tables with --join are fitted as one.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _corpus import add_table_arguments, read_table
from _harness import make_parser, show

import skthread

UNSEEN_SHARE, MOST_UNSEEN = 0.1, 30_000
FIT = """
import pickle, sys, time, warnings
import pandas, skthread
warnings.simplefilter("ignore")
folder, n_topics, n_jobs, seed = sys.argv[1], *map(int, sys.argv[2:])
table = pandas.read_parquet(f"{folder}/seen.parquet")
model = skthread.ThreadTopicModel(n_topics, n_jobs=n_jobs, random_state=seed)
model.fit_transform(table.head(2500))
start = time.perf_counter()
model.fit_transform(table)
print(time.perf_counter() - start)
with open(f"{folder}/model.pickle", "wb") as file:
    pickle.dump(model, file)
"""


def joined(tables):
    """Ids get their table's number, so that they cannot clash."""
    return pd.concat(
        table.assign(
            **{name: f"{i}x" + table[name].astype("string") for name in ("id", "parent_id")}
        )
        for i, table in enumerate(tables)
    )


def run(source, folder, unseen, *settings):
    command = [sys.executable, "-c", FIT, folder, *map(str, settings)]
    environment = os.environ | {"PYTHONPATH": str(source.resolve())}
    seconds = float(subprocess.check_output(command, env=environment, cwd=folder))
    model = skthread.load(Path(folder, "model.pickle"), trust_pickle=True)
    return {"seconds": seconds, "score": model.score(unseen)}


def compare(title, table, options):
    threads = skthread.reply_links(table["id"], table["parent_id"], threads=table.get("thread_id"))
    draws = np.random.default_rng(0).random(threads["thread"].max() + 1)[threads["thread"]]
    is_unseen = draws < min(UNSEEN_SHARE, MOST_UNSEEN / len(table))
    sources = {"this": Path(skthread.__file__).parents[1], "other": options.against}
    runs = {name: [] for name in sources}
    with tempfile.TemporaryDirectory() as folder:
        table[~is_unseen].to_parquet(Path(folder, "seen.parquet"))
        for seed in range(options.seeds):
            for name, source in sources.items():
                settings = options.topics, options.jobs, seed
                runs[name].append(run(source, folder, table[is_unseen], *settings))
    means = {name: pd.DataFrame(found).mean() for name, found in runs.items()}
    show(f"{title}: {np.count_nonzero(~is_unseen):,} messages, {options.topics} topics", means)
    print(f"{means['other']['seconds'] / means['this']['seconds']:.2f} times as fast")


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser, n_rows=None)
    parser.add_argument("--against", type=Path, required=True, help="a checkout of that version")
    parser.add_argument("--join", action="store_true")
    parser.add_argument("--threads", action="store_true", help="use the column thread_id")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    extra = ["thread_id"] * options.threads
    tables = {
        path.stem: read_table(path, options, extra)[: options.rows] for path in options.tables
    }
    if options.join:
        tables = {" + ".join(tables): joined(tables.values())}
    for title, table in tables.items():
        compare(title, table, options)


if __name__ == "__main__":
    main()
