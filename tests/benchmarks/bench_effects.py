"""The bias, coverage and level of skthread.inspection, and its speed.

    python tests/benchmarks/bench_effects.py planted --runs 100 [--cases ...] [--threads ...]
    python tests/benchmarks/bench_effects.py real --tables a.parquet b.parquet
    python tests/benchmarks/bench_effects.py scan --runs 24
    python tests/benchmarks/bench_effects.py speed --messages 1000000

planted  effects of a message's and a thread's covariate, with threads of very unequal size
real     covariates drawn at random, and transitions with the texts shuffled over the table
scan     how often scan_n_topics is within one of the planted number, from 4 to 15
speed    the processor time of each function, as a multiple of that of transform
"""

import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import add_selection, make_parser, show, timed

sys.path.append(str(Path(__file__).parents[1]))

from forums import match_topics
from planted import N_TOPICS, TRUTH, bare_model, knowing, plant

from skthread import ThreadTopicModel, inspection
from skthread._table.columns import Rows
from skthread._table.schema import Schema
from skthread.datasets import make_threads

CASES = {
    "known": {},
    "background": {"background": 0.45},
    "repeats": {"background": 0.45, "repeats": 0.5},
    "alike": {"background": 0.45, "likeness": 0.8},
    "fitted": {},
    "fitted-background": {"background": 0.45, "repeats": 0.2},
}
NULLS = [name for name in TRUTH if name.endswith("null")]


def excludes(table, value=0):
    return ((table.low > value) | (table.high < value)).to_numpy()


def planted_run(case, n_threads, seed):
    forum = plant(n_threads, seed, **CASES[case])
    if case.startswith("fitted"):
        model = bare_model(forum.words, n_components=N_TOPICS, random_state=seed).fit(forum.table)
    else:
        model = knowing(forum)
    order, found = match_topics(model.components_, forum.topics[:N_TOPICS]), {}
    for name, truth in TRUTH.items():
        effects = inspection.topic_effects(model, forum.table, name).iloc[order]
        if name in NULLS:
            found[name] = excludes(effects).mean()
        else:
            found[f"{name} ratio"] = (effects.estimate @ truth) / (truth @ truth)
            found[f"{name} cover"] = 1 - excludes(effects, truth)[truth != 0].mean()
            found[f"{name} power"] = excludes(effects)[truth != 0].mean()
    mixes, is_marked = model.transform(forum.table)[:, order], forum.table.message
    naive = mixes[is_marked].mean(axis=0) - mixes[~is_marked].mean(axis=0)
    found["ratio by transform"] = (naive @ TRUTH["message"]) / (TRUTH["message"] ** 2).sum()
    shares = inspection.topic_shares(model, forum.table).iloc[order]
    moved = np.abs(TRUTH["message"] + TRUTH["thread"]) / 2
    found["share cover"] = 1 - excludes(shares, moved + (1 - moved.sum()) / N_TOPICS).mean()
    return found


def planted(options):
    for case in options.cases:
        rows = {}
        for n_threads in options.threads:
            runs = [planted_run(case, n_threads, seed) for seed in range(options.runs)]
            rows[f"{n_threads} threads"] = pd.DataFrame(runs).mean().to_dict()
        show(f"{case}: {CASES[case]}", rows, 3)


def random_covariates(table, thread, n_draws, rng):
    """Each draw's columns, which know nothing of the texts."""
    n_threads = thread.max() + 1
    for _ in range(n_draws):
        yield {
            "message_null": rng.random(len(table)) < 0.5,
            "thread_null": (rng.permutation(n_threads) < n_threads / 2)[thread],
            "rare_null": (rng.permutation(n_threads) < max(n_threads / 10, 2))[thread],
            "slope_null": rng.lognormal(0, 1, n_threads)[thread],
        }


def agreement(mixes, parent):
    """How often a reply has its parent's main topic."""
    main = mixes.argmax(axis=1)
    return (main == main[parent])[parent >= 0].mean()


def real_run(table, n_runs, rng):
    model = ThreadTopicModel(random_state=0).fit(table)
    forest, found = model.schema_.forest(Rows(table)), defaultdict(list)
    for columns in random_covariates(table, forest.thread, n_runs, rng):
        effects = inspection.topic_effects(model, table.assign(**columns), NULLS)
        for name in NULLS:
            found[name].append(excludes(effects[effects.term == name]).mean())
    whole = inspection.topic_shares(model, table).estimate.to_numpy()
    for _ in range(5):
        groups = rng.permutation(forest.n_threads)[forest.thread] // 30
        shares = inspection.topic_shares(model, table.assign(group=groups), "group")
        found["share of 30"].append(excludes(shares, whole[shares.topic]).mean())
    for name, refit in [("shuffled", False)] * 5 + [("refitted", True)]:
        shuffled = table.assign(text=rng.permutation(table.text))
        reader = ThreadTopicModel(random_state=0).fit(shuffled) if refit else model
        found[name].append(excludes(inspection.topic_transitions(reader, shuffled)).mean())
    kept = inspection.topic_transitions(model, table).query("parent_topic == reply_topic")
    return {
        "threads": forest.n_threads,
        **{name: np.mean(shares) for name, shares in found.items()},
        "persist": (kept.low > 0).mean(),
        "over threads": ((kept.low > 0) & (kept.unit == "thread")).mean(),
        "same by transform": agreement(model.transform(shuffled), forest.parent),
        "same alone": agreement(model.transform_alone(shuffled), forest.parent),
    }


def real(options):
    rows, rng = {}, np.random.default_rng(0)
    for path in options.tables:
        table = pd.read_parquet(path)
        columns = Schema("", "id", "parent_id", None)
        thread = columns.resolve(Rows(table))[1].thread
        order = rng.permutation(thread.max() + 1)
        drawn = order[np.bincount(thread)[order].cumsum() <= options.messages]
        rows[Path(path).stem] = real_run(table[np.isin(thread, drawn)], options.runs, rng)
    show("The share of 95% intervals that miss; then of topics, and of shuffled replies", rows, 3)


def scan(options):
    errors = []
    for seed in range(options.first, options.first + options.runs):
        n_topics = 4 + seed % 12
        table = pd.DataFrame(make_threads(200, n_topics=n_topics, random_state=seed).table)
        found = inspection.scan_n_topics(ThreadTopicModel(), table, range(2, 19), random_state=seed)
        errors.append(found.n_topics[found.recommended].item() - n_topics)
        print(f"planted {n_topics}, recommended {n_topics + errors[-1]}", flush=True)
    print(f"Within one: {np.mean(np.abs(errors) <= 1):.0%}")


def speed(options):
    forum, rng = make_threads(options.messages // 15, n_topics=20), np.random.default_rng(0)
    table = pd.DataFrame(forum.table).assign(
        community=np.char.add("c", (forum.threads % 10).astype(str)),
        score=rng.poisson(3, len(forum.threads)),
        date=pd.to_datetime(forum.threads * 600, unit="s"),
    )
    model = ThreadTopicModel(random_state=0).fit(table.head(20_000))
    calls = {
        "transform": model.transform,
        "effects": lambda X: inspection.topic_effects(
            model, X, "community + np.log1p(score) + bs(date, df=5)"
        ),
        "shares": lambda X: inspection.topic_shares(model, X, "date", "day"),
        "transitions": lambda X: inspection.topic_transitions(model, X),
    }
    seconds = {name: timed(call, table, clock=time.process_time)[1] for name, call in calls.items()}
    rows = {name: {"seconds": s, "ratio": s / seconds["transform"]} for name, s in seconds.items()}
    show(f"{len(table):,} messages", rows, 2)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (planted, real, scan, speed)}
    parser = make_parser(__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the scan's first seed")
    parser.add_argument("--threads", type=int, nargs="+", default=[10, 50, 200])
    parser.add_argument("--tables", nargs="+", default=[], help="Parquet files of comments")
    parser.add_argument("--messages", type=int, default=1_000_000, help="the most to read")
    add_selection(parser, "--cases", CASES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    studies[options.study](options)
