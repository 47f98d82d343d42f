"""A table larger than its workers' memory, through every call that takes a Dask table.

    python tests/benchmarks/bench_dask.py
    python tests/benchmarks/bench_dask.py --messages 20000000 --quoted 0 --partitions 400

The workers are processes on loopback, with one thread each and Dask's default settings. The forum
is simulated, with 15 words a message and each thread scattered over the Parquet files. To be large
without being slow, each text also opens with a quote of --quoted bytes. That is read and shuffled
with the text, and then stripped, so a table of as many bytes of people's own words takes longer.

Every column is one that the steps read. "peak" is the most resident memory that any worker has had
so far. The models are fitted on the sample, in this process. The script fails if a worker restarts,
if an output lacks a row, or if some threads' output differs from their `transform` in memory.
Dask pauses a worker at 80% of its limit, so with too low a --limit the script waits for ever.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import scipy.sparse as sp
from _corpus import simulate_forum
from _harness import in_new_process, make_parser, peak_memory, show, timed
from distributed import Client
from sklearn.feature_extraction.text import TfidfVectorizer

from skthread import ThreadFeatures, ThreadTopicModel
from skthread.distributed import sample_threads, transform_partitions
from skthread.inspection import topic_effects
from skthread.text import strip_quotes

N_TOPICS, N_CHECKED_THREADS = 20, 100
MODELS = {
    "mixes": ThreadTopicModel(N_TOPICS, random_state=0),
    "past_only": ThreadTopicModel(N_TOPICS, past_only=True, random_state=0),
    "features": ThreadFeatures(TfidfVectorizer(preprocessor=strip_quotes), random_state=0),
}


def write_table(folder, options):
    """Returns its number of rows, and its MiB in memory."""
    forum, rng = simulate_forum(options.messages), np.random.default_rng(0)
    table = pd.DataFrame({**forum.table, "thread_id": forum.threads, "group": forum.threads % 3})
    talk, n_bytes = " ".join(forum.texts[:10_000]), 0
    folder.mkdir()
    for number, rows in enumerate(np.array_split(rng.permutation(len(table)), options.partitions)):
        part = table.iloc[rows].reset_index(drop=True)
        if options.quoted:
            starts = rng.integers(len(talk), size=len(rows))
            part["text"] = [f"> {talk[at : at + options.quoted]}\n" for at in starts] + part["text"]
        part.to_parquet(folder / f"{number:05}.parquet")
        n_bytes += part.memory_usage(deep=True).sum()
    return len(table), n_bytes / 2**20


def check_output(folder, model, some, n_rows):
    ids = pq.read_table(folder, columns=["id"])["id"].to_pandas()
    if not len(ids) == ids.nunique() == n_rows:
        raise SystemExit(f"{len(ids):,} rows with {ids.nunique():,} ids came out of {n_rows:,}.")
    chosen = [("id", "in", some["id"].tolist())]
    found = pd.concat(
        pq.read_table(file, filters=chosen).to_pandas(ignore_metadata=True)
        for file in folder.iterdir()
    )
    found, expected = found.set_index("id").loc[some["id"]], model.transform(some)
    if sp.issparse(expected):
        cells = (np.concatenate(found[name].tolist()) for name in ("values", "indices"))
        found = sp.csr_matrix((*cells, np.cumsum([0, *map(len, found["values"])])), expected.shape)
    else:
        found = found[model.get_feature_names_out()].to_numpy()
    if not (difference := abs(found - expected).max()) < 1e-6:
        raise SystemExit(f"The output differs from that in memory by {difference}.")


def run_steps(client, root, n_rows, options):
    rows, started = {}, set(client.run(os.getpid).values())

    def step(name, function, *arguments):
        result, seconds = timed(function, *arguments)
        client.wait_for_workers(options.workers, timeout=60)
        rows[name] = {
            "seconds": seconds,
            "peak MiB": round(max(client.run(peak_memory).values())),
            "restarts": len(set(client.run(os.getpid).values()) - started),
        }
        print(name, rows[name], flush=True)
        if rows[name]["restarts"]:
            raise SystemExit("A worker was restarted.")
        return result

    table = dd.read_parquet(root / "table")
    some = table[table["thread_id"] < N_CHECKED_THREADS].compute()
    sample = step("sample_threads", partial(sample_threads, random_state=0), table, options.sample)
    for name, model in MODELS.items():
        step(f"{name}: fit", model.fit, sample)
        model.transform(some)  # any compiling happens here, and not in a worker's memory
        step(f"{name}: to_parquet", transform_partitions(model, table).to_parquet, root / name)
        check_output(root / name, model, some, n_rows)
    topic_effects(MODELS["mixes"], some, "group")
    step("topic_effects", topic_effects, MODELS["mixes"], table, "group")
    return rows


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--quoted", type=int, default=3000)
    parser.add_argument("--partitions", type=int, default=400)
    parser.add_argument("--sample", type=int, default=20_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--limit", type=int, default=900, help="each worker's memory, in MiB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        n_rows, size = in_new_process(write_table, Path(root, "table"), options)
        title = (
            f"{n_rows:,} messages, {size:,.0f} MiB in memory, in {options.partitions} partitions: "
            f"{size / (options.workers * options.limit):.1f} times the limits of "
            f"{options.workers} workers at {options.limit:,} MiB"
        )
        print(title, flush=True)
        with Client(
            host="127.0.0.1",
            dashboard_address=None,
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit=options.limit * 2**20,
            local_directory=root,
        ) as client:
            show(title, run_steps(client, Path(root), n_rows, options), 1)
    print(f"No row was lost, and {N_CHECKED_THREADS} threads equal their transform in memory.")


if __name__ == "__main__":
    main()
