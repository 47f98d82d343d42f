"""Held-out likelihood and one-core time of StructuralTopicModel, beside topica's STM and CTM.

    python tests/benchmarks/bench_stm.py comments.parquet --covariate subreddit

The table (CSV or Parquet) has the columns id, parent_id and text. Half the tokens of every leaf
reply with five or more are held back, and scored under each model's mix for the other half. A
covariate that is not numeric is one-hot encoded. topica is run if it is installed, and is scored
with the better of its two kinds of mix. Its CTM has no restarts, so both CTMs are fitted once.
"""

import argparse
import importlib.util
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from skthread import StructuralTopicModel


@dataclass
class Split:
    train: sp.csr_array
    held: sp.coo_array

    def log_likelihood(self, mixes, topics):
        chances = np.einsum("ik,ki->i", mixes[self.held.row], topics[:, self.held.col])
        return np.average(np.log(chances), weights=self.held.data)


def read_table(path):
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype={"id": str, "parent_id": str, "text": str})


def hold_back(table):
    vectorizer = CountVectorizer(stop_words="english", min_df=5, token_pattern=r"[^\W\d_]{3,}")
    counts = sp.csr_array(vectorizer.fit_transform(table["text"].fillna("")))
    is_leaf = table["parent_id"].isin(table["id"]) & ~table["id"].isin(table["parent_id"])
    rng, held = np.random.default_rng(0), 0 * counts
    for row in np.flatnonzero(is_leaf.to_numpy() & (counts.sum(axis=1) >= 5)):
        cells = slice(*counts.indptr[row : row + 2])
        words = counts.data[cells]
        held.data[cells] = rng.multivariate_hypergeometric(words, words.sum() // 2)
    train = counts - held
    seen = np.flatnonzero(train.sum(axis=0))
    held.eliminate_zeros()
    if not held.nnz:
        raise SystemExit("No leaf reply has five tokens. Do the parent ids match the ids?")
    return Split(train[:, seen], held[:, seen].tocoo())


def encode(column):
    if pd.api.types.is_numeric_dtype(column):
        return ((column - column.mean()) / column.std()).fillna(0).to_numpy(float)[:, None]
    return pd.get_dummies(column.fillna(""), drop_first=True).to_numpy(float)


def run_skthread(split, prevalence, n_topics, n_restarts, seed):
    model = StructuralTopicModel(n_topics, n_restarts=n_restarts, random_state=seed)
    start = time.process_time()
    mixes = model.fit_transform(split.train, prevalence=prevalence)
    return time.process_time() - start, split.log_likelihood(mixes, model.components_)


def run_topica(split, prevalence, n_topics, n_restarts, seed):
    import topica

    docs = [
        [f"w{word}" for word in np.repeat(row.indices, row.data)]
        for row in sp.csr_matrix(split.train)
    ]
    corpus = topica.Corpus.from_documents(docs)
    kept = list(corpus.kept_indices)
    start = time.process_time()
    if prevalence is None:
        model = topica.CTM(n_topics, seed=seed)
        model.fit(corpus, num_threads=1)
    else:
        model = topica.STM(n_topics, seed=seed)
        model = model.fit(corpus, prevalence[kept], restarts=n_restarts, num_threads=1)
    seconds = time.process_time() - start

    topics = np.zeros((n_topics, split.train.shape[1]))
    topics[:, [int(word[1:]) for word in corpus.vocabulary]] = model.topic_word
    mixes, scores = np.full((len(docs), n_topics), 1 / n_topics), []
    for mixes[kept] in (model.doc_topic, model.posterior_doc_topic()):
        scores.append(split.log_likelihood(mixes, topics))
    return seconds, max(scores)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table")
    parser.add_argument("--covariate", help="a column; without it only the CTMs are run")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--restarts", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    table = read_table(args.table)
    needed = ["id", "parent_id", "text", *filter(None, [args.covariate])]
    if missing := [name for name in needed if name not in table]:
        parser.error(f"the table lacks {missing}; it has {list(table.columns)}")
    split = hold_back(table)
    models = [("CTM", None, 1)]
    if args.covariate:
        models.append(("STM", encode(table[args.covariate]), args.restarts))
    systems = {"skthread": run_skthread}
    if importlib.util.find_spec("topica"):
        systems["topica"] = run_topica

    StructuralTopicModel(2, n_restarts=1).fit_transform(split.train[:200])  # compiles the kernels
    print(f"{len(table):,} messages, {split.train.sum():,} tokens, {split.held.sum():,} held back")
    print(f"{'model':<14}{'restarts':>9}{'CPU s':>9}{'nats/token':>12}")
    for name, prevalence, n_restarts in models:
        for system, run in systems.items():
            with threadpool_limits(1):
                seconds, score = run(split, prevalence, args.topics, n_restarts, args.seed)
            print(f"{system + ' ' + name:<14}{n_restarts:>9}{seconds:>9.2f}{score:>12.4f}")


if __name__ == "__main__":
    main()
