"""Add a templated bot to real tables, and compare the findings with those of the clean table.

A quarter of the threads are held out for `score` and for the classifier, which is trained and
tested on people's messages. "kept" is strip_boilerplate=False.

python tests/benchmarks/bench_boilerplate.py comments.parquet --label community
"""

import warnings

import numpy as np
import pandas as pd
from _corpus import add_table_arguments, read_table
from _harness import make_parser, show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from skthread import ThreadTopicModel, reply_links

TEMPLATE = (
    "Hello {name}! Your submission is waiting in the moderation queue. Please read the posting "
    "guidelines at {link} and choose a flair, {name}, or it may be locked.\n\n"
    "I am a bot, and this action was performed automatically."
)


def take_threads(table, n_rows):
    """Whole threads, about `n_rows` in all, with a column that marks the held-out ones."""
    thread = reply_links(table["id"], table["parent_id"])["thread"]
    sampled, held_out = np.random.default_rng(0).random((2, thread.max() + 1))[:, thread]
    table = table.assign(thread=thread, is_test=held_out < 0.25, is_bot=False)
    table = table.astype({"id": "string", "parent_id": "string"})
    return table[sampled < n_rows / len(table)]


def with_bot(table, share):
    """`table` and a bot that makes up `share` of the rows: under each post, then anywhere."""
    rng = np.random.default_rng(0)
    shuffled = table.iloc[rng.permutation(len(table))]
    posts_first = shuffled.sort_values("parent_id", key=pd.Series.notna, kind="stable")
    answered = posts_first.head(round(len(table) * share / (1 - share)))
    names = ["".join(rng.choice(list("abcdefghij"), 7)) for _ in range(50)]
    texts = [
        TEMPLATE.format(name=rng.choice(names), link=f"https://example.org/{id}")
        for id in answered["id"]
    ]
    bot = answered.assign(id="bot" + answered["id"], parent_id=answered["id"], text=texts)
    return pd.concat([table, bot.assign(is_bot=True)], ignore_index=True)


def measure(table, label, seed, strip_boilerplate):
    train, test = table[~table["is_test"]], table[table["is_test"]]
    model = ThreadTopicModel(strip_boilerplate=strip_boilerplate, random_state=seed, n_jobs=1)
    mixes = model.fit_transform(train)
    found = {
        "context effect": model.smoother_.context_effect_.estimate,
        "parent share": model.smoother_.parent_share_,
        "score": model.score(test),
    }
    if label:
        known, asked = (~part["is_bot"] & part[label].notna() for part in (train, test))
        classifier = LogisticRegression(C=10, max_iter=500)
        classifier.fit(mixes[known.to_numpy(bool)], train[label][known].astype(str))
        guesses = classifier.predict(model.transform(test)[asked.to_numpy(bool)])
        found["macro-F1"] = f1_score(test[label][asked].astype(str), guesses, average="macro")
    return found


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser, n_rows=8_000)
    parser.add_argument("--label", help="the column for the classifier to predict")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--shares", type=float, nargs="*", default=[0.01, 0.05, 0.1])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for path in options.tables:
        table = read_table(path, options, [options.label] if options.label else [])
        table = take_threads(table, options.rows)
        cases = {"clean": (table, True), "clean, kept": (table, False)}
        cases |= {f"bot {share:.0%}": (with_bot(table, share), True) for share in options.shares}
        results = {}
        for name, (rows, strip) in cases.items():
            runs = [measure(rows, options.label, seed, strip) for seed in range(options.seeds)]
            results[name] = {
                column: f"{values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"
                for column, values in pd.DataFrame(runs).items()
            }
        show(f"{path.stem}, {len(table):,} rows: mean (range) of {options.seeds} seeds", results)


if __name__ == "__main__":
    main()
