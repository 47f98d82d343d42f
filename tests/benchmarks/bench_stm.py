"""Held-out likelihood and one-core time of StructuralTopicModel, beside topica's STM and CTM.

    python tests/benchmarks/bench_stm.py comments.parquet --covariate subreddit

Whole threads of two messages or more are sampled up to --rows. Half the tokens of every leaf
reply with five or more are held back, and scored under each model's mix for the other half. A
covariate that is not numeric is one-hot encoded. topica is run if it is installed, and is scored
with the better of its two kinds of mix. Its CTM has no restarts, so both CTMs are fitted once.
"""

import time
from functools import partial

import pandas as pd
from _corpus import add_table_arguments, load_corpus
from _harness import make_parser, show, timed
from _scoring import halve_leaves
from _systems import available, load_topica, restore_rows, restore_words
from threadpoolctl import threadpool_limits

from skthread import StructuralTopicModel


def encode(column):
    if pd.api.types.is_numeric_dtype(column):
        return ((column - column.mean()) / column.std()).fillna(0).to_numpy(float)[:, None]
    return pd.get_dummies(column.astype("string").fillna(""), drop_first=True).to_numpy(float)


def run_skthread(split, prevalence, n_topics, n_restarts, seed):
    model = StructuralTopicModel(n_topics, n_restarts=n_restarts, random_state=seed)
    fit = partial(model.fit_transform, split.train.counts, prevalence=prevalence)
    mixes, seconds = timed(fit, clock=time.process_time)
    return seconds, split.log_likelihood(mixes, model.components_)


def run_topica(split, prevalence, n_topics, n_restarts, seed):
    topica = load_topica()
    documents = topica.Corpus.from_documents(split.train.token_lists)
    kept = list(documents.kept_indices)

    def fit():
        if prevalence is None:
            model = topica.CTM(n_topics, seed=seed)
            model.fit(documents, num_threads=1)
            return model
        model = topica.STM(n_topics, seed=seed)
        return model.fit(documents, prevalence[kept], restarts=n_restarts, num_threads=1)

    model, seconds = timed(fit, clock=time.process_time)
    topics = restore_words(model.topic_word, documents.vocabulary, split.train)
    return seconds, max(
        split.log_likelihood(restore_rows(mixes, kept, split.train), topics)
        for mixes in (model.doc_topic, model.posterior_doc_topic())
    )


SYSTEMS = {"skthread": run_skthread, "topica": run_topica}


def report(path, systems, options):
    corpus = load_corpus(path, options, extra=[options.covariate] if options.covariate else [])
    split, models = halve_leaves(corpus), [("CTM", None, 1)]
    if options.covariate:
        models.append(("STM", encode(corpus.table[options.covariate]), options.restarts))
    StructuralTopicModel(2, n_restarts=1).fit_transform(corpus.counts[:200])  # loads the kernels
    results = {}
    for name, prevalence, n_restarts in models:
        for system in systems:
            run = SYSTEMS[system]
            seconds, score = run(split, prevalence, options.topics, n_restarts, options.seed)
            figures = {"restarts": n_restarts, "CPU s": f"{seconds:.2f}", "nats/token": score}
            results[f"{system} {name}"] = figures
    show(f"{path.stem}: {corpus}; {split.held.sum():,} tokens held back", results)


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    parser.add_argument("--covariate", help="a column; without it only the CTMs are run")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--restarts", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    threadpool_limits(1)
    systems = available(SYSTEMS)
    for path in options.tables:
        report(path, systems, options)


if __name__ == "__main__":
    main()
