"""ThreadFeatures against the usual recipes, on the labels of your own table.

    python tests/benchmarks/bench_classifier.py comments.parquet --label subreddit
    python tests/benchmarks/bench_classifier.py a.csv:label=subreddit b.csv:label=stance

The score is the macro-F1 of one linear SVM on unseen threads. Every recipe starts from the same
vectors: TF-IDF, or those of --encoder. A row with no label is context, and is not scored. With
--past-only, a message's thread is the message and its ancestors. "fit" and "SVM" are the processor
seconds of one fold's features and classifier. Under each table is the time to serve one reply with
200 rows of context, beside the time that the vectors of those rows take. The last table is the lead
over the recipe that turns out best on each task.
"""

import time
import timeit

import numpy as np
import pandas as pd
import scipy.sparse as sp
from _corpus import add_table_arguments, each_table, load_corpus, own_words
from _encoding import add_encoder_arguments, load_model, make_encoder
from _harness import add_cache, make_parser, show, timed
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.preprocessing import FunctionTransformer, normalize
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from skthread import ThreadFeatures
from skthread.model_selection import ThreadKFold

N_CONTEXT = 200


def make_transformer(options, texts):
    if options.encoder is None:
        return TfidfVectorizer(min_df=2, sublinear_tf=True, token_pattern=r"\w+|[?!]")
    encode = make_encoder(options)
    encode(texts)  # so that no fold is timed encoding
    return FunctionTransformer(encode)


def relatives(corpus, past_only):
    """Matrices that pick each row's parent, and that add up its thread."""
    rows, replies = np.arange(len(corpus.parents)), np.flatnonzero(corpus.parents >= 0)
    parent = sp.csr_matrix(
        (np.ones(len(replies)), (replies, corpus.parents[replies])), (len(rows),) * 2
    )
    if not past_only:
        members = sp.csr_matrix((np.ones(len(rows)), (corpus.links["thread"], rows)))
        return parent, lambda vectors: members.T @ (members @ vectors)
    path = step = sp.identity(len(rows), format="csr")
    while (step := step @ parent).nnz:
        path = path + step
    return parent, lambda vectors: path @ vectors


def usual_recipes(vectors, parent, pool):
    own = sp.csr_matrix(vectors)
    thread = normalize(sp.csr_matrix(pool(own)))
    return {
        "own text": own,
        "own and parent": sp.hstack([own, parent @ own], "csr"),
        "pooled thread": thread,
        "own and thread": sp.hstack([own, thread], "csr"),
    }


def score(seen, seen_labels, unseen, unseen_labels):
    has, lacks = seen_labels.notna().to_numpy(), unseen_labels.isna().to_numpy()
    svm = LinearSVC(C=0.3, class_weight="balanced", max_iter=300, dual=True, random_state=0)
    _, seconds = timed(svm.fit, seen[has], seen_labels[has].tolist(), clock=time.process_time)
    f1 = f1_score(unseen_labels[~lacks].tolist(), svm.predict(unseen[~lacks]), average="macro")
    return {"macro-F1": f1, "SVM": seconds}


def time_serving(features, texts):
    """Of a thread in which each message answers one halfway back."""
    texts, rows = np.resize(np.array(texts, object), N_CONTEXT + 1), np.arange(N_CONTEXT + 1)
    thread = pd.DataFrame({"id": rows, "parent_id": (rows - 1) // 2, "text": texts})
    reply, context = thread[-1:], thread[:-1]
    ours, theirs = (
        1000 * np.median(timeit.repeat(call, repeat=15, number=1))
        for call in (
            lambda: features.transform(reply, context=context),
            lambda: features.transformer_.transform(list(texts)),
        )
    )
    print(f"One reply takes {ours:.1f} ms, {ours / theirs:.1f} times its vectors' {theirs:.1f} ms.")


def report(path, options):
    corpus = load_corpus(path, options, extra=[options.label])
    labels = corpus.table[options.label].astype("string").replace("", None)
    if labels.nunique() < 2:
        raise SystemExit(f"{options.label!r} has fewer than two classes in the sample of {path}.")
    texts = list(map(own_words, corpus.table["text"]))
    table = pd.DataFrame({"id": range(len(texts)), "parent_id": corpus.parents, "text": texts})
    transformer = make_transformer(options, texts)
    features = ThreadFeatures(transformer, past_only=options.past_only, random_state=0)
    links, results = relatives(corpus, options.past_only), {}
    for train, test in ThreadKFold(options.folds).split(table):
        known, unknown = labels.iloc[train], labels.iloc[test]
        vectors = clone(transformer).fit([texts[row] for row in train]).transform(texts)
        for name, X in usual_recipes(vectors, *links).items():
            results.setdefault(name, []).append(score(X[train], known, X[test], unknown))
        seen, fit = timed(features.fit_transform, table.iloc[train], known, clock=time.process_time)
        ours = score(seen, known, features.transform(table.iloc[test]), unknown)
        results.setdefault("ThreadFeatures", []).append({**ours, "fit": fit})
    means = {name: pd.DataFrame(folds).mean() for name, folds in results.items()}
    show(f"{path.stem}: {corpus}, {labels.nunique()} classes, {options.folds} folds", means, 3)
    if options.encoder:
        features.transformer_.set_params(
            func=load_model(options.encoder, options.max_tokens).encode
        )
    time_serving(features, texts)
    f1 = pd.Series({name: mean["macro-F1"] for name, mean in means.items()})
    ours = f1.pop("ThreadFeatures")
    return {
        "best recipe": f1.idxmax(),
        "its macro-F1": f1.max(),
        "ours": ours,
        "lead": ours - f1.max(),
    }


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    parser.add_argument("--label", default="label", help="the column to predict")
    add_encoder_arguments(parser, "in place of TF-IDF")
    add_cache(parser)
    parser.add_argument("--past-only", action="store_true")
    parser.add_argument("--folds", type=int, default=3)
    options = parser.parse_args()
    threadpool_limits(1)
    leads = {f"{path.stem}: {own.label}": report(path, own) for path, own in each_table(options)}
    mean = {"lead": np.mean([task["lead"] for task in leads.values()])}
    show("The lead of ThreadFeatures", {**leads, "mean": mean}, 3)


if __name__ == "__main__":
    main()
