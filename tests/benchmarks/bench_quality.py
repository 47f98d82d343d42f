"""Held-out likelihood and coherence of skthread and its peers, on the same words.

    python tests/benchmarks/bench_quality.py comments.parquet
    python tests/benchmarks/bench_quality.py comments.csv --systems gibbs --encoder all-MiniLM-L6-v2

Whole threads of two messages or more are sampled up to --rows. "completion" holds back half the
tokens of each leaf reply with five or more, and "truncation" cuts a fifth of the replies with ten
or more down to three. Both are in nats per held-back token. NPMI is that of the completion fit's
ten top words a topic. Peers run if they are installed.
"""

from functools import partial
from itertools import pairwise

import pandas as pd
from _corpus import add_table_arguments, load_corpus
from _harness import add_selection, make_parser, show
from _scoring import coherence, halve_leaves, shorten_replies
from _systems import DEFAULT_CONTEXTS, SYSTEMS, available
from threadpoolctl import threadpool_limits

DEFAULT_SYSTEMS = [
    *("gibbs", "smoothed", "refined", "switch", "refined_sklearn_lda", "refined_nmf"),
    *("topica_lda", "topica_threadtm", "topica_pooled_threads"),
]
TASKS = {"completion": halve_leaves, "truncation": shorten_replies}
STEPS = {"topica_lda": None, "gibbs": "base", "smoothed": "smoothing", "refined": "refinement"}


def remembering(encode):
    """`encode`, called once for each text however many fits ask for it."""
    vectors = {}

    def encoder(texts):
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, encode(new), strict=True))
        return [vectors[text] for text in texts]

    return encoder


def semantic_systems(encode):
    """The smoothed fit and the switch, each without the semantic context and with it."""
    semantic = {"contexts": (*DEFAULT_CONTEXTS, "semantic"), "encoder": remembering(encode)}
    systems = {}
    for name in ("smoothed", "switch"):
        systems |= {name: SYSTEMS[name], f"{name}_semantic": partial(SYSTEMS[name], **semantic)}
    return systems


def evaluate(fit, corpus, splits, n_topics, seed):
    fits = {task: fit(split.train, n_topics, seed) for task, split in splits.items()}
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


def report(path, systems, options):
    corpus = load_corpus(path, options)
    splits = {task: hold_back(corpus) for task, hold_back in TASKS.items()}
    scores = {}
    for name, fit in systems.items():
        runs = [evaluate(fit, corpus, splits, options.topics, s) for s in range(options.seeds)]
        scores[name] = pd.DataFrame(runs).mean()
    show(f"{path.stem}: {corpus}; K={options.topics}, mean of {options.seeds} seed(s)", scores)
    if differences := gains(scores):
        show("Gains", differences)
    if {"refined", "topica_lda", "topica_threadtm"} <= scores.keys():
        ours, theirs = (scores[s] - scores["topica_lda"] for s in ("refined", "topica_threadtm"))
        ratios = (ours / theirs.where(theirs > 0))[list(TASKS)]
        show("Gain over topica's LDA, as a multiple of ThreadTM's (if any)", {"refined": ratios}, 2)


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    add_selection(parser, "--systems", SYSTEMS, DEFAULT_SYSTEMS)
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--encoder", help="a sentence-transformers model, for the semantic context")
    options = parser.parse_args()
    threadpool_limits(1)
    systems = {name: SYSTEMS[name] for name in available(options.systems)}
    if options.encoder:
        from sentence_transformers import SentenceTransformer

        systems |= semantic_systems(SentenceTransformer(options.encoder).encode)
    for path in options.tables:
        report(path, systems, options)


if __name__ == "__main__":
    main()
