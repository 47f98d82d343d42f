"""Macro-F1 of a logistic regression on the topic mixes of unseen threads.

    python tests/benchmarks/bench_classifier.py comments.parquet --label subreddit

Folds hold whole threads. The vocabulary, the topic model and the classifier are all fitted on the
training folds. A row with no label is context for the others, and is not scored. "short" is the
replies of five tokens or fewer. "score" is the model's own `score` of the unseen threads, in nats
per token over a unigram model, averaged over the folds.
"""

from functools import partial

import numpy as np
import pandas as pd
from _corpus import MIN_MESSAGES_PER_WORD, add_table_arguments, load_corpus, pool_threads
from _harness import make_parser, show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from skthread import GibbsLDA, ThreadSmoothingTransformer
from skthread.model_selection import ThreadKFold

SHORT = 5  # tokens


def threaded_features(counts, links, train, test, base, **settings):
    """The mixes of the training rows and of the test rows, and the score of the test rows."""
    model = ThreadSmoothingTransformer(base, random_state=base.random_state, **settings)
    return (
        model.fit_transform(counts[train], parents=links[train]),
        model.transform(counts[test], parents=links[test]),
        model.score(counts[test], parents=links[test]),
    )


def pooled_features(counts, links, train, test, base):
    documents, threads = pool_threads(counts, links)
    mixes = base.fit(documents[np.unique(threads[train])]).transform(documents)[threads]
    return mixes[train], mixes[test], np.nan


FEATURES = {
    "base": partial(threaded_features, contexts=()),
    "smoothed": threaded_features,
    "refined": partial(threaded_features, refine=True),
    "pooled threads": pooled_features,
}


def cross_validate(features, corpus, labels, options, seed):
    """Each row's label as predicted from the other folds, and the mean score of the folds."""
    predicted, scores = np.empty_like(labels), []
    folds = ThreadKFold(options.folds, shuffle=True, random_state=seed)
    for train, test in folds.split(corpus.counts, parents=corpus.links):
        is_known = (corpus.counts[train] > 0).sum(axis=0) >= MIN_MESSAGES_PER_WORD
        base = GibbsLDA(options.topics, random_state=seed)
        seen, unseen, score = features(corpus.counts[:, is_known], corpus.links, train, test, base)
        has_label = labels[train] >= 0
        classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        predicted[test] = classifier.fit(seen[has_label], labels[train][has_label]).predict(unseen)
        scores.append(score)
    return predicted, np.mean(scores)


def macro_f1(labels, predicted):
    if not len(labels):
        return np.nan
    # Over the classes that these rows have, so that every system averages over the same ones.
    return f1_score(labels, predicted, labels=np.unique(labels), average="macro")


def report(path, options):
    corpus = load_corpus(path, options, extra=[options.label])
    labels, classes = pd.factorize(corpus.table[options.label].astype("string").replace("", None))
    if len(classes) < 2:
        raise SystemExit(f"{options.label!r} has fewer than two classes in the sample of {path}.")
    is_short = (corpus.parents >= 0) & (corpus.lengths <= SHORT)
    subsets = {"all": labels >= 0, "short": (labels >= 0) & is_short}

    def evaluate(features, seed):
        predicted, score = cross_validate(features, corpus, labels, options, seed)
        f1 = {
            f"F1 {name} ({rows.sum():,})": macro_f1(labels[rows], predicted[rows])
            for name, rows in subsets.items()
        }
        return {**f1, "score": score}

    results = {
        name: pd.DataFrame([evaluate(features, seed) for seed in range(options.seeds)]).mean()
        for name, features in FEATURES.items()
    }
    method = f"K={options.topics}, {options.folds} folds, mean of {options.seeds} seed(s)"
    show(f"{path.stem}: {corpus}, {len(classes)} classes; {method}", results)


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    parser.add_argument("--label", default="label", help="the column to predict")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    threadpool_limits(1)
    for path in options.tables:
        report(path, options)


if __name__ == "__main__":
    main()
