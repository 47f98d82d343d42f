"""
Quickstart
==========

Find the topics of a forum, and measure what its replies take from the conversation. With no
arguments this runs on a simulated forum. It also takes a table with one row a message::

    python quickstart.py comments.csv --text body --id id --parent parent_id --topics 20
"""

# %%
import argparse
import csv
import sys
from pathlib import Path

import numpy as np

from skthread import GibbsLDA, ThreadSmoothingTransformer, ThreadTopicModel, reply_links
from skthread.datasets import make_threads
from skthread.text import ForumVectorizer

parser = argparse.ArgumentParser(description="Find the topics of threaded conversations.")
parser.add_argument("file", nargs="?", type=Path, help="CSV or Parquet (default: simulate a forum)")
parser.add_argument("--text", default="text", help="the column of texts (default: text)")
parser.add_argument("--id", default="id", help="the column of ids (default: id)")
parser.add_argument("--parent", default="parent_id", help="of parent ids (default: parent_id)")
parser.add_argument("--thread", help="of thread ids (default: any thread_id or link_id)")
parser.add_argument("--topics", type=int, help="how many (default: 20, or 5 in the simulation)")
parser.add_argument("--encoding", default="utf-8-sig", help="of a CSV file (default: UTF-8)")
parser.add_argument("--skip-rows", type=int, default=0, help="lines above a CSV file's header")
options = parser.parse_args()


# %%
# From texts and ids
# ------------------
# The model needs word counts, and who replies to whom. In the simulated forum, each reply takes its
# topics from the message that it answers.
def fit_simulated_forum():
    forum = make_threads(300, follows="parent", concentration=4, random_state=0)
    vectorizer = ForumVectorizer()
    counts = vectorizer.fit_transform(forum.texts)
    base = GibbsLDA(5 if options.topics is None else options.topics)
    model = ThreadSmoothingTransformer(base, refine=True, random_state=0)
    mixes = model.fit_transform(counts, parents=reply_links(forum.ids, forum.parent_ids))
    top_words = vectorizer.get_feature_names_out()[np.argsort(-model.components_)[:, :8]]
    return model, mixes, top_words


# %%
# From a table
# ------------
# :class:`~skthread.ThreadTopicModel` does the same from a data frame, and first removes quotes and
# markup. Read ids as text: as numbers, ``007`` would become ``7`` and long ids would be rounded.
def read_table(path):
    try:
        import pandas as pd
    except ImportError:
        sys.exit('Reading a file needs pandas: pip install "skthread[io]"')
    if path.suffix.lower() in (".parquet", ".pq"):
        table = pd.read_parquet(path, dtype_backend="pyarrow")  # keeps ids with gaps exact
        return table.reset_index(drop=table.index.name in (None, *table.columns))
    layout = {"sep": None, "engine": "python", "skipinitialspace": True, "index_col": False}
    given = {"encoding": options.encoding, "skiprows": options.skip_rows}
    csv.field_size_limit(2**31 - 1)  # mail can be long
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, **layout, **given)
    except UnicodeError as error:
        sys.exit(f"{path}: {error}. Save it as UTF-8, or pass --encoding (cp1252, utf-16).")
    except (csv.Error, pd.errors.ParserError) as error:
        sys.exit(f"{path} is empty or malformed: {error}. To pass over a title, use --skip-rows.")
    return table[table.fillna("").ne("").any(axis=1)]  # spreadsheets leave empty rows


def fit_table(table):
    columns = {name: getattr(options, name) for name in ("text", "id", "parent", "thread")}
    model = ThreadTopicModel(options.topics, random_state=0, **columns)
    mixes = model.fit_transform(table)
    return model, mixes, model.top_words(8)


try:
    fitted = fit_table(read_table(options.file)) if options.file else fit_simulated_forum()
except (ImportError, OSError, ValueError) as error:
    sys.exit(f"{error}\nSee --help for the options.")
model, mixes, top_words = fitted

# %%
# The topics
# ----------
# ``mixes`` has one row for each message, and each row sums to 1.
print(f"{len(mixes):,} messages, {len(top_words)} topics")
for topic, (share, words) in enumerate(zip(mixes.mean(axis=0), top_words, strict=True)):
    print(f"{topic:3} {share:4.0%}  {' '.join(words)}")

# %%
# What replies borrow
# -------------------
# A pseudo-count says how many of a reply's own words a context is worth. In the simulated forum the
# parent's is the largest, and the edge effect is above zero: the true parent predicts a reply
# better than another comment does.
print()
print(model.summary())
