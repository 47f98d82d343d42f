"""Time cleaning and tokenising beside a bare CountVectorizer.

python tests/benchmarks/bench_text.py comments.parquet --rows 60000
"""

import time
from functools import partial

import pandas as pd
from _corpus import add_table_arguments, read_table
from _harness import make_parser, show, timed
from sklearn.feature_extraction.text import CountVectorizer

from skthread import reply_links
from skthread.text import ForumVectorizer, strip_copied_runs, strip_quotes

cpu_timed = partial(timed, clock=time.process_time)


def measure(texts, links):
    """CPU seconds of the bare vectorizer, then of each of our three steps."""
    _, bare = cpu_timed(CountVectorizer().fit_transform, texts)
    unquoted, quotes = cpu_timed(lambda: [strip_quotes(text) for text in texts])
    cleaned, copies = cpu_timed(strip_copied_runs, unquoted, links)
    _, tokens = cpu_timed(ForumVectorizer().fit_transform, cleaned)
    return {"bare": bare, "quotes": quotes, "copies": copies, "tokens": tokens}


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser, n_rows=60_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    strip_copied_runs(["compile", "first"], [-1, 0])
    results = {}
    for path in options.tables:
        table = read_table(path, options).head(options.rows)
        texts, links = table["text"].tolist(), reply_links(table["id"], table["parent_id"])
        best = pd.DataFrame([measure(texts, links) for _ in range(options.repeats)]).min()
        ratio = best.drop("bare").sum() / best["bare"]
        results[f"{path.stem} ({len(table):,})"] = {**best, "ours / bare": ratio}
    show(f"CPU seconds, best of {options.repeats}", results, 2)


if __name__ == "__main__":
    main()
