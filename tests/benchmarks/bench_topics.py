"""Topics as users see them, from raw text and with the defaults.

"quality" fits three times, each with a new seed on a new 80% of the threads:

    agreement   adjusted mutual information of each message's main topic with its label
    strays      accuracy on leaves that were moved to other threads; a topic stands for its
                commonest label
    coherence   mean NPMI, within messages, of each topic's ten top words
    diversity   the share of those words that are distinct
    stability   the share of them that the matching topic of another fit shows

"warm" refits on 25% more threads, and "seeds" asks whether --seed-words get a topic.

python tests/benchmarks/bench_topics.py comments.parquet --label community
python tests/benchmarks/bench_topics.py comments.parquet --parts seeds --seed-words wifi wireless
"""

import re
import time
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from _corpus import add_table_arguments, read_table, sample_threads
from _harness import add_selection, make_parser, show, timed
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_mutual_info_score, f1_score

from skthread import ThreadTopicModel, reply_links

N_WORDS, WORD = 10, r"[^\W\d_]{2,}"


def fit(model, table):
    mixes, seconds = timed(model.fit_transform, table, clock=time.process_time)
    return np.asarray(mixes), seconds


def draw_by_thread(table, rng):
    thread = reply_links(table["id"], table["parent_id"])["thread"]
    return rng.random(thread.max() + 1)[thread]


def quality(table, make_model, options):
    reader = CountVectorizer(token_pattern=WORD, binary=True)
    present = reader.fit_transform(table["text"]).tocsc()
    is_leaf = table["parent_id"].notna() & ~table["id"].isin(table["parent_id"])
    can_stray = is_leaf.to_numpy(bool) & (present.getnnz(axis=1) >= 15) & bool(options.label)
    shown, runs = [], []
    for seed in range(3):
        rng, model = np.random.default_rng(seed), make_model(seed)
        places = np.flatnonzero(draw_by_thread(table, rng) < 0.8)
        moved = np.flatnonzero(can_stray[places] & (rng.random(len(places)) < 0.15))
        rows = places.copy()
        rows[moved] = rng.permutation(rows[moved])
        mixes, seconds = fit(model, table.iloc[places].assign(text=table["text"].to_numpy()[rows]))
        shown.append([columns(terms, reader.vocabulary_) for terms in model.top_words(20)])
        run = {
            "coherence": np.mean([npmi(present[:, words]) for words in shown[-1]]),
            "diversity": len(set().union(*shown[-1])) / (N_WORDS * options.topics),
            "seconds": seconds,
        }
        if options.label:
            labels = table[options.label].astype("string").fillna("").to_numpy(str)[rows]
            run = against_labels(mixes.argmax(axis=1), labels, moved) | run
        runs.append(run)
    stability = np.mean([overlap(a, b) for a, b in combinations(shown, 2)])
    return {**pd.DataFrame(runs).mean(), "stability": stability}


def columns(terms, column):
    words = dict.fromkeys(re.findall(WORD, " ".join(terms)))
    return [column[word] for word in words if word in column][:N_WORDS]


def npmi(present):
    together = (present.T @ present).toarray() / present.shape[0]
    first, second = np.triu_indices(len(together), 1)
    joint, alone = np.maximum(together[first, second], 1e-300), together.diagonal()
    scores = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    return np.where(joint > 1e-300, scores, -1).mean()


def overlap(topics, others):
    shared = np.array([[len({*a} & {*b}) for b in others] for a in topics])
    return shared[linear_sum_assignment(shared, maximize=True)].mean() / N_WORDS


def against_labels(main, labels, moved):
    known = labels != ""
    stands_for = pd.crosstab(main[known], labels[known]).idxmax(axis=1)
    moved = moved[known[moved]]
    return {
        "agreement": adjusted_mutual_info_score(labels[known], main[known]),
        "strays": np.mean(stands_for[main[moved]].to_numpy() == labels[moved]),
    }


def warm(table, make_model, options):
    """A quarter of the threads test the classifier; a fifth of the others are new."""
    draw = draw_by_thread(table, np.random.default_rng(0))
    old, everything, test = table[draw < 0.6], table[draw < 0.75], table[draw >= 0.75]
    model = make_model(0).set_params(warm_start=True)
    before, test_before = fit(model, old)[0], model.transform(test)
    after, seconds = fit(model, everything)
    found = {
        "kept topic": np.mean(before.argmax(1) == after[draw[draw < 0.75] < 0.6].argmax(1)),
        "share of a cold fit's time": seconds / fit(make_model(0), everything)[1],
    }
    if options.label:
        known, asked = (part[options.label].notna().to_numpy() for part in (old, test))
        classifier = LogisticRegression(C=10, max_iter=500)
        classifier.fit(before[known], old[options.label][known].astype(str))
        for name, mixes in {"F1 before": test_before, "F1 after": model.transform(test)}.items():
            truth = test[options.label][asked].astype(str)
            found[name] = f1_score(truth, classifier.predict(mixes[asked]), average="macro")
    return found


def seeds(table, make_model, options):
    plain = make_model(0).fit(table).top_words(N_WORDS)
    seeded = make_model(0).set_params(seed_words={"seeded": options.seed_words}).fit(table)
    return {
        "seeds shown by the plain fit": np.isin(options.seed_words, plain).sum(),
        "the seeded topic": " ".join(seeded.top_words(N_WORDS)[0]),
    }


def main():
    parts = {"quality": quality, "warm": warm, "seeds": seeds}
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    add_selection(parser, "--parts", parts, default=["quality", "warm"])
    parser.add_argument("--label", help="a column of subjects that people gave")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--encoder", help="the name of a sentence-transformers model")
    parser.add_argument("--seed-words", nargs="+", default=[])
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    def make_model(seed):
        return ThreadTopicModel(options.topics, encoder=options.encoder, random_state=seed)

    for path in options.tables:
        table = read_table(path, options, [options.label] if options.label else [])
        table = sample_threads(table, options.rows)
        ThreadTopicModel(2).fit(table.head(2000))  # loads the kernels
        for part in options.parts:
            show(part, {path.stem: parts[part](table, make_model, options)}, digits=3)


if __name__ == "__main__":
    main()
