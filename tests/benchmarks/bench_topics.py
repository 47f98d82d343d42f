"""Topics as users see them, from raw text and with the defaults, beside those of the peers.

"quality" fits each system three times, each with a new seed on a new 80% of the threads:

    agreement   adjusted mutual information of each message's main topic with its label
    strays      accuracy on leaves that were moved to other threads; a topic stands for its
                commonest label
    coherence   mean NPMI, within messages, of each topic's ten top words
    diversity   the share of those words that are distinct
    stability   the share of them that the matching topic of another fit shows
    topics      how many were found, since HDBSCAN may find fewer than were asked for
    seconds     the median processor time of a fit, without encoding

Peers run if they are installed, and BERTopic needs --encoder. Of skthread alone, "warm" refits on
25% more threads, and "seeds" asks whether --seed-words get a topic.

python tests/benchmarks/bench_topics.py comments.parquet --label community
python tests/benchmarks/bench_topics.py comments.parquet --parts seeds --seed-words wifi wireless

A table can have its own columns, encoder and languages:

python tests/benchmarks/bench_topics.py a.csv b.csv:label=topic:languages=ca,es --cache kept
"""

import re
import time
import warnings
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from _corpus import add_table_arguments, each_table, own_words, read_table, sample_threads
from _encoding import add_encoder_arguments, make_encoder
from _from_text import WITH_ENCODER, WORKFLOWS, stop_words
from _harness import add_cache, add_selection, make_parser, recall, show, show_means, timed
from _systems import available
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_mutual_info_score, f1_score
from threadpoolctl import threadpool_limits

from skthread import ThreadTopicModel, reply_links

N_WORDS, WORD = 10, r"[^\W\d_]{2,}"


def make_model(options):
    return ThreadTopicModel(options.topics, encoder=options.encode, random_state=0)


def timed_without_encoding(options, function, *arguments):
    def clock():
        return time.process_time() - getattr(options.encode, "seconds", 0)

    return timed(function, *arguments, clock=clock)


def draw_by_thread(table, rng):
    thread = reply_links(table["id"], table["parent_id"])["thread"]
    return rng.random(thread.max() + 1)[thread]


def run_workflow(name, table, seed, options):
    """The main topics, the top terms and the seconds."""
    inputs = [table.astype("string").fillna("").to_dict("list"), seed, options.topics]
    inputs += [list(map(own_words, table["text"])), stop_words(options)]
    if name in WITH_ENCODER:
        inputs += [options.encoder, options.max_tokens]
    call = partial(timed_without_encoding, options, WORKFLOWS[name], table, seed, options)
    (main, terms), seconds = recall(options.cache, name, inputs, call)
    return main, terms, seconds


def quality(table, options):
    reader = CountVectorizer(token_pattern=WORD, binary=True)
    present = reader.fit_transform(map(own_words, table["text"])).tocsc()
    names = [name for name in options.systems if options.encoder or name not in WITH_ENCODER]
    return {name: judge(name, table, present, reader.vocabulary_, options) for name in names}


def judge(name, table, present, column, options):
    is_leaf = table["parent_id"].notna() & ~table["id"].isin(table["parent_id"])
    can_stray = is_leaf.to_numpy(bool) & (present.getnnz(axis=1) >= 15) & bool(options.label)
    shown, runs, times = [], [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        places = np.flatnonzero(draw_by_thread(table, rng) < 0.8)
        moved = np.flatnonzero(can_stray[places] & (rng.random(len(places)) < 0.15))
        rows = places.copy()
        rows[moved] = rng.permutation(rows[moved])
        part = table[["id", "parent_id"]].iloc[places].assign(text=table["text"].to_numpy()[rows])
        main, topics, seconds = run_workflow(name, part, seed, options)
        shown.append([columns(terms, column) for terms in topics])
        run = {
            "coherence": np.mean([npmi(present[:, words]) for words in shown[-1]]),
            "diversity": len(set().union(*shown[-1])) / (N_WORDS * len(topics)),
        }
        if options.label:
            labels = table[options.label].astype("string").fillna("").to_numpy(str)[rows]
            run = against_labels(main, labels, moved) | run
        runs.append(run)
        times.append(seconds)
    return {
        **pd.DataFrame(runs).mean(),
        "stability": np.mean([overlap(a, b) for a, b in combinations(shown, 2)]),
        "topics": np.mean(list(map(len, shown))),
        "seconds": np.median(times),  # which leaves out the first fit's compiling
    }


def columns(terms, column):
    words = dict.fromkeys(re.findall(WORD, " ".join(terms)))
    return [column[word] for word in words if word in column][:N_WORDS]


def npmi(present):
    together = (present.T @ present).toarray() / present.shape[0]
    first, second = np.triu_indices(len(together), 1)
    joint, alone = np.maximum(together[first, second], 1e-300), together.diagonal()
    scores = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    return np.where(joint > 1e-300, scores, -1).mean() if len(joint) else -1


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


def warm(table, options):
    """A quarter of the threads test the classifier; a fifth of the others are new."""
    draw = draw_by_thread(table, np.random.default_rng(0))
    old, everything, test = table[draw < 0.6], table[draw < 0.75], table[draw >= 0.75]
    model = make_model(options).set_params(warm_start=True)
    fit = partial(timed_without_encoding, options, ThreadTopicModel.fit_transform)
    before, test_before = fit(model, old)[0], model.transform(test)
    after, seconds = fit(model, everything)
    found = {
        "kept topic": np.mean(before.argmax(1) == after[draw[draw < 0.75] < 0.6].argmax(1)),
        "share of a cold fit's time": seconds / fit(make_model(options), everything)[1],
    }
    if options.label:
        known, asked = (part[options.label].notna().to_numpy() for part in (old, test))
        classifier = LogisticRegression(C=10, max_iter=500)
        classifier.fit(before[known], old[options.label][known].astype(str))
        for name, mixes in {"F1 before": test_before, "F1 after": model.transform(test)}.items():
            truth = test[options.label][asked].astype(str)
            found[name] = f1_score(truth, classifier.predict(mixes[asked]), average="macro")
    return {"skthread": found}


def seeds(table, options):
    plain = make_model(options).fit(table).top_words(N_WORDS)
    seeded = make_model(options).set_params(seed_words={"seeded": options.seed_words}).fit(table)
    found = {
        "seeds shown by the plain fit": np.isin(options.seed_words, plain).sum(),
        "the seeded topic": " ".join(seeded.top_words(N_WORDS)[0]),
    }
    return {"skthread": found}


def main():
    parts = {"quality": quality, "warm": warm, "seeds": seeds}
    parser = make_parser(__doc__)
    add_table_arguments(parser)
    add_selection(parser, "--parts", parts, default=["quality", "warm"])
    add_selection(parser, "--systems", WORKFLOWS)
    add_encoder_arguments(parser, "for skthread and BERTopic")
    add_cache(parser)
    parser.add_argument("--label", help="a column of subjects that people gave")
    parser.add_argument("--languages", help="those besides English, for peers' stop words: ca,es")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--seed-words", nargs="+", default=[])
    shared = parser.parse_args()
    shared.systems, qualities = available(shared.systems), []
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for path, options in each_table(shared):
        table = read_table(path, options, [options.label] if options.label else [])
        table = sample_threads(table, options.rows)
        options.encode = make_encoder(options) if options.encoder else None
        ThreadTopicModel(options.topics).fit(table.head(2000))  # loads the kernels
        for part in options.parts:
            show(f"{part}: {path.stem}", rows := parts[part](table, options), digits=3)
            if part == "quality":
                qualities.append(rows)
    show_means("quality", qualities, digits=3)


if __name__ == "__main__":
    main()
