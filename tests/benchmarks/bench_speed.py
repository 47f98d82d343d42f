"""Wall time of skthread beside its peers, on the same counts.

    python tests/benchmarks/bench_speed.py comments.parquet --only fit --peers topica_threadtm
    python tests/benchmarks/bench_speed.py comments.parquet --only reach --topics 500

fit          a whole refined fit and transform on one core and two, beside ThreadTM
gibbs        GibbsLDA's fit and transform, beside topica's LDA and tomotopy at 1,000 sweeps
switch       a default fit with the switch, beside one without
calibration  all but the base's fit, beside topica's ThreadSmoother, on --calibration-rows
transform    the refined transform of unseen threads, beside scikit-learn's LDA transform
reach        how soon GibbsLDA has the held-out completion likelihood that tomotopy has after 1,000
             sweeps: one fit and transform at each of a doubling series of max_iter, until one
             does. Beside it, tomotopy's training time to its first figure within 0.005 of that one

Everything has one core unless its name says otherwise. Our kernels are loaded first. Each time
is the best of --repeats, or of as many as start within ten seconds. Peers run if installed.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from _corpus import add_table_arguments, link_rows, load_corpus
from _harness import PEERS, add_selection, make_parser, show, timed
from _scoring import halve_leaves
from _systems import (
    PEER_SWEEPS,
    SYSTEMS,
    available,
    is_installed,
    load_topica,
    read_tomotopy,
    start_tomotopy,
)
from scipy.stats import gmean
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from skthread import GibbsLDA, ThreadSmoothingTransformer
from skthread.model_selection import ThreadKFold

PATIENCE = 10  # seconds
THREAD_SIZE = 50
CLOSE = 0.005  # nats
SWEEPS_BETWEEN_SCORES = 10
MAX_ITERS = [5 << n for n in range(10)]
TIMED_PEERS = [
    *("topica_threadtm", "topica_threadtm_warp", "topica_threadtm_2_cores"),
    *("topica_lda", "topica_lda_warp", "topica_threadsmoother", "tomotopy_lda"),
]


class GivenTopics(TransformerMixin, BaseEstimator):
    """A base that learns nothing: each word votes for the topics in which it is likely."""

    def __init__(self, topics=None):
        self.topics = topics

    def fit(self, X, y=None):
        self.components_ = self.topics
        self.votes_ = normalize(self.topics.T, "l1")
        return self

    def transform(self, X):
        return normalize(X @ self.votes_ + 0.01, "l1")


def whole_fits(corpus, n_topics, ours, others):
    """Calls of `ours` and of `others`, two dicts of systems."""
    fits = {**ours, **others}
    if is_installed("topica") or is_installed("tomotopy"):
        _ = corpus.token_lists  # made here, so that no peer is timed making them
    return {name: partial(fits[name], corpus, n_topics, 0) for name in available(fits)}


def named(*names):
    return {name: SYSTEMS[name] for name in names}


def refined_fit(corpus, n_topics):
    ours = {"refined_2_cores": partial(SYSTEMS["refined"], n_jobs=2), **named("refined")}
    peers = named("topica_threadtm", "topica_threadtm_warp")
    peers["topica_threadtm_2_cores"] = partial(SYSTEMS["topica_threadtm"], num_threads=2)
    yield "fit", ours, whole_fits(corpus, n_topics, ours, peers)


def gibbs_fit(corpus, n_topics):
    ours, peers = named("gibbs"), named("topica_lda", "topica_lda_warp", "tomotopy_lda")
    yield "gibbs", ours, whole_fits(corpus, n_topics, ours, peers)


def switch_fit(corpus, n_topics):
    ours = named("smoothed")
    yield "switch", ours, whole_fits(corpus, n_topics, ours, named("switch"))


def calibration(corpus, n_topics):
    base = GivenTopics(SYSTEMS["gibbs"](corpus, n_topics, 0)[1]).fit(corpus.counts)
    mixes, columns = base.transform(corpus.counts), pd.Index(corpus.vocabulary)
    model = ThreadSmoothingTransformer(base, random_state=0)
    calls = {"calibration": partial(model.fit_transform, corpus.counts, parents=corpus.links)}

    def look_up(documents):
        topics = base.components_[:, columns.get_indexer(documents.vocabulary)]
        return SimpleNamespace(doc_topic=mixes[documents.kept_indices], topic_word=topics)

    for name in available(["topica_threadsmoother"]):
        smoother = load_topica().threads.ThreadSmoother()
        calls[name] = partial(smoother.fit, corpus.token_lists, corpus.parents, base=look_up)
    yield "calibration", ["calibration"], calls


def transform(corpus, n_topics):
    counts, links = corpus.counts, corpus.links
    seen, unseen = next(ThreadKFold(2).split(counts, parents=links))
    ours = ThreadSmoothingTransformer(GibbsLDA(n_topics), refine=True, random_state=0)
    ours.fit(counts[seen], parents=links[seen])
    theirs = LatentDirichletAllocation(n_topics, random_state=0).fit(counts[seen])
    batches = {
        "transform, one thread": one_thread(corpus, unseen),
        "transform, bulk": (counts[unseen], links[unseen]),
    }
    for title, (rows, parents) in batches.items():
        calls = {
            "refined": partial(ours.transform, rows, parents=parents),
            "sklearn_lda": partial(theirs.transform, rows),
        }
        yield title, ["refined"], calls


def one_thread(corpus, rows):
    """The counts and links of 50 messages among `rows`, from as few threads as hold that many.

    A longer thread is cut short. Any message left without a parent replies to the first.
    """
    threads = corpus.links["thread"][rows]
    rows = rows[np.lexsort((threads, -np.bincount(threads)[threads]))[:THREAD_SIZE]]
    parents = pd.Index(rows).get_indexer(corpus.parents[rows])
    tops = np.flatnonzero(parents < 0)
    parents[tops[1:]] = tops[0]
    return corpus.counts[rows], link_rows(parents)


PARTS = {
    "fit": refined_fit,
    "gibbs": gibbs_fit,
    "switch": switch_fit,
    "calibration": calibration,
    "transform": transform,
}


def best_time(name, call, n_repeats):
    if not name.startswith(PEERS):
        call()
    times = [timed(call)[1]]
    while len(times) < n_repeats and sum(times) < PATIENCE:
        times.append(timed(call)[1])
    return min(times)


def compare(ours, calls, n_repeats):
    """Each call's time, alone and as a multiple of the time of each of `ours`."""
    seconds = pd.Series({name: best_time(name, call, n_repeats) for name, call in calls.items()})
    ratios = {f"/ {name}": seconds / seconds[name] for name in ours}
    return pd.DataFrame({"ms": 1000 * seconds, **ratios})


def trace_tomotopy(split, n_topics):
    """Its likelihood as it trains. The clock stops while its mixes are read and scored."""
    _ = split.train.token_lists
    model, seconds = timed(start_tomotopy, split.train, n_topics, 0)
    for sweeps in range(SWEEPS_BETWEEN_SCORES, PEER_SWEEPS + 1, SWEEPS_BETWEEN_SCORES):
        seconds += timed(partial(model.train, SWEEPS_BETWEEN_SCORES, workers=1))[1]
        nats = split.log_likelihood(*read_tomotopy(model, split.train))
        yield {"sweeps": sweeps, "completion": nats, "seconds": seconds}


def reach(name, corpus, n_topics):
    """Tomotopy's two times as multiples of ours, which are 0 if no max_iter is enough."""
    split = halve_leaves(corpus)
    trace = list(trace_tomotopy(split, n_topics))
    goal = trace[-1]["completion"]
    close = next(row for row in trace if row["completion"] >= goal - CLOSE)
    theirs, ours = {"tomotopy, at the end": trace[-1], f"tomotopy, within {CLOSE}": close}, {}

    def fit(max_iter):
        return SYSTEMS["gibbs"](split.train, n_topics, 0, partial(GibbsLDA, max_iter=max_iter))

    fit(MAX_ITERS[0])  # loads the kernels
    for max_iter in MAX_ITERS:
        found, seconds = timed(fit, max_iter)
        nats = split.log_likelihood(*found)
        ours[f"gibbs, max_iter={max_iter}"] = {"completion": nats, "seconds": seconds}
        if nats >= goal:
            break
    show(f"reach: {name}, {corpus}; K={n_topics}", theirs | ours)
    return {label: (nats >= goal) * row["seconds"] / seconds for label, row in theirs.items()}


def report_reach(options):
    rows = {p.stem: reach(p.stem, load_corpus(p, options), options.topics) for p in options.tables}
    if len(rows) > 1:
        rows["geometric mean"] = pd.DataFrame(rows).apply(gmean, axis=1).to_dict()
    show("reach: how many times sooner GibbsLDA gets there (0 if it never does)", rows, 2)


def report_times(part, options):
    n_rows, results = options.calibration_rows if part == "calibration" else options.rows, {}
    for path in options.tables:
        corpus = load_corpus(path, options, n_rows=n_rows)
        for title, ours, calls in PARTS[part](corpus, options.topics):
            chosen = [name for name in calls if name in options.peers or name not in TIMED_PEERS]
            table = compare(ours, {name: calls[name] for name in chosen}, options.repeats)
            show(f"{title}: {path.stem}, {corpus}", table.to_dict("index"), 2)
            results.setdefault(title, []).append(table)
    for title, tables in results.items():
        if len(tables) > 1:
            means = pd.concat(tables).groupby(level=0, sort=False).agg(gmean)
            show(f"{title}: geometric mean of {len(tables)} tables", means.to_dict("index"), 2)


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    add_selection(parser, "--only", [*PARTS, "reach"], default=list(PARTS))
    add_selection(parser, "--peers", TIMED_PEERS)
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--calibration-rows", type=int, default=70_000)
    options = parser.parse_args()
    threadpool_limits(1)
    for part in options.only:
        if part != "reach":
            report_times(part, options)
        elif available(["tomotopy_lda"]):
            report_reach(options)


if __name__ == "__main__":
    main()
