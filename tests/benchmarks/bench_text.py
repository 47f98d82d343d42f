"""Time cleaning and tokenising beside a bare CountVectorizer.

Usage: python tests/benchmarks/bench_text.py COMMENTS.csv|COMMENTS.parquet ... [--rows 60000]
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from skthread import reply_links
from skthread.text import ForumVectorizer, strip_copied_runs, strip_quotes


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def measure(texts, links):
    """CPU seconds of the bare vectorizer, then of each of our three steps."""
    _, bare = timed(CountVectorizer().fit_transform, texts)
    unquoted, quotes = timed(lambda: [strip_quotes(text) for text in texts])
    cleaned, copies = timed(strip_copied_runs, unquoted, links)
    _, tokens = timed(ForumVectorizer().fit_transform, cleaned)
    return {"bare": bare, "quotes": quotes, "copies": copies, "tokens": tokens}


def read_table(path, n_rows):
    if path.suffix == ".parquet":
        return pd.read_parquet(path).head(n_rows)
    return pd.read_csv(path, dtype=str, nrows=n_rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=60_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--text", default="text")
    parser.add_argument("--id", default="id")
    parser.add_argument("--parent", default="parent_id")
    options = parser.parse_args()
    strip_copied_runs(["compile", "first"], [-1, 0])
    results = {}
    for path in options.tables:
        table = read_table(path, options.rows)
        texts = table[options.text].fillna("").tolist()
        links = reply_links(table[options.id], table[options.parent])
        best = pd.DataFrame([measure(texts, links) for _ in range(options.repeats)]).min()
        ratio = best.drop("bare").sum() / best["bare"]
        results[f"{path.stem} ({len(table):,})"] = {**best, "ours / bare": ratio}
    print(f"CPU seconds, best of {options.repeats}")
    print(pd.DataFrame(results).T.round(2).to_string())


if __name__ == "__main__":
    main()
