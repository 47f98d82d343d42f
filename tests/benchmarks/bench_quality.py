"""Held-out likelihood and coherence of skthread and its peers, on the same words.

    python tests/benchmarks/bench_quality.py comments.parquet
    python tests/benchmarks/bench_quality.py comments.csv --systems gibbs --encoder all-MiniLM-L6-v2

Whole threads of two messages or more are sampled up to --rows. "completion" holds back half the
tokens of each leaf reply with five or more, and "truncation" cuts a fifth of the replies with ten
or more down to three. Both are in nats per held-back token. NPMI is that of the completion fit's
ten top words a topic. Peers run if they are installed. The last table has, for each corpus, the
refined fit's gain over topica's LDA as a multiple of ThreadTM's, and its lead over pooled threads.
"""

from functools import partial
from itertools import pairwise

import pandas as pd
from _corpus import add_table_arguments, load_corpus
from _encoding import add_encoder_arguments, make_encoder
from _harness import PEERS, add_cache, add_selection, make_parser, recall, show
from _scoring import coherence, halve_leaves, shorten_replies
from _systems import DEFAULT_CONTEXTS, SYSTEMS, available
from threadpoolctl import threadpool_limits

DEFAULT_SYSTEMS = [
    *("gibbs", "smoothed", "refined", "switch", "refined_sklearn_lda", "refined_nmf"),
    *("topica_lda", "topica_threadtm", "topica_pooled_threads"),
]
TASKS = {"completion": halve_leaves, "truncation": shorten_replies}
STEPS = {"topica_lda": None, "gibbs": "base", "smoothed": "smoothing", "refined": "refinement"}
COMPARED = ("refined", "topica_threadtm", "topica_pooled_threads")


def semantic_systems(encode):
    """The smoothed fit and the switch, each without the semantic context and with it."""
    semantic = {"contexts": (*DEFAULT_CONTEXTS, "semantic"), "encoder": encode}
    systems = {}
    for name in ("smoothed", "switch"):
        systems |= {name: SYSTEMS[name], f"{name}_semantic": partial(SYSTEMS[name], **semantic)}
    return systems


def evaluate(name, fit, corpus, splits, seed, options):
    fits = {}
    for task, split in splits.items():
        train = split.train
        inputs = train.token_lists, train.parents, options.topics, seed
        fits[task] = recall(options.cache, name, inputs, partial(fit, train, options.topics, seed))
    scores = {task: split.log_likelihood(*fits[task]) for task, split in splits.items()}
    unmasked = corpus.counts[
        :, pd.Index(corpus.vocabulary).isin(splits["completion"].train.vocabulary)
    ]
    return {**scores, "NPMI": coherence(unmasked, fits["completion"][1])}


def gains(scores):
    """What each step adds to the one before it, and what all add to topica's LDA."""
    pairs = {STEPS[after]: (before, after) for before, after in pairwise(STEPS)}
    pairs |= {
        "all three": ("topica_lda", "refined"),
        "ThreadTM": ("topica_lda", "topica_threadtm"),
        "semantic": ("smoothed", "smoothed_semantic"),
        "semantic, switch": ("switch", "switch_semantic"),
    }
    return {
        f"{label} ({after} - {before})": scores[after] - scores[before]
        for label, (before, after) in pairs.items()
        if before in scores and after in scores
    }


def headline(scores):
    """A multiple is left out where ThreadTM gains nothing."""
    ours, theirs, pooled = (scores[s] - scores["topica_lda"] for s in COMPARED)
    multiple, lead = ours / theirs.where(theirs > 0), ours - pooled
    return {
        "ThreadTM": theirs["completion"],
        "pooled": pooled["completion"],
        "ours": ours["completion"],
        "x ThreadTM": multiple["completion"],
        "lead": lead["completion"],
        "truncation: x ThreadTM": multiple["truncation"],
        "truncation: lead": lead["truncation"],
        "NPMI - ThreadTM's": (ours - theirs)["NPMI"],
    }


def report(path, systems, options):
    corpus = load_corpus(path, options)
    splits = {task: hold_back(corpus) for task, hold_back in TASKS.items()}
    scores = {}
    for name, fit in systems.items():
        n_seeds = (name.startswith(PEERS) and options.peer_seeds) or options.seeds
        runs = [evaluate(name, fit, corpus, splits, seed, options) for seed in range(n_seeds)]
        scores[name] = pd.DataFrame(runs).mean()
    seeds = f"{options.seeds} seed(s), and {options.peer_seeds or options.seeds} for peers"
    show(f"{path.stem}: {corpus}; K={options.topics}, mean of {seeds}", scores)
    if differences := gains(scores):
        show("Gains", differences)
    return scores


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    add_selection(parser, "--systems", SYSTEMS, DEFAULT_SYSTEMS)
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-seeds", type=int, help="by default, as many as --seeds")
    add_encoder_arguments(parser, "for the semantic context")
    add_cache(parser)
    options = parser.parse_args()
    threadpool_limits(1)
    systems = {name: SYSTEMS[name] for name in available(options.systems)}
    if options.encoder:
        systems |= semantic_systems(make_encoder(options))
    scores = {path: report(path, systems, options) for path in options.tables}
    if {"topica_lda", *COMPARED} <= systems.keys():
        rows = {path.stem: headline(found) for path, found in scores.items()}
        show("Gains in completion over topica's LDA, and our lead over pooled threads", rows, 3)


if __name__ == "__main__":
    main()
