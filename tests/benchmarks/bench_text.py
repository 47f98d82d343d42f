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
from skthread._forest import resolve_forest
from skthread._table.cleaning import Cleaner
from skthread.text import ForumVectorizer

cpu_timed = partial(timed, clock=time.process_time)


def measure(texts, forest):
    """CPU seconds of the bare vectorizer, and of all that ThreadTopicModel does to texts."""
    _, bare = cpu_timed(CountVectorizer().fit_transform, texts)
    vectorizer = ForumVectorizer()
    (cleaner, _), fit = cpu_timed(Cleaner().fit, texts, forest, vectorizer)
    _, transform = cpu_timed(cleaner.apply, texts, forest, vectorizer)
    return {"bare": bare, "fit": fit, "transform": transform}


def main():
    parser = make_parser(__doc__)
    add_table_arguments(parser, n_rows=60_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    measure(["compile these kernels before any timing"] * 2, resolve_forest([-1, 0], 2))
    results = {}
    for path in options.tables:
        table = read_table(path, options).head(options.rows)
        texts = table["text"].tolist()
        forest = resolve_forest(reply_links(table["id"], table["parent_id"]), len(texts))
        best = pd.DataFrame([measure(texts, forest) for _ in range(options.repeats)]).min()
        ratio = best["fit"] / best["bare"]
        results[f"{path.stem} ({len(table):,})"] = {**best, "fit / bare": ratio}
    show(f"CPU seconds, best of {options.repeats}", results, 2)


if __name__ == "__main__":
    main()
