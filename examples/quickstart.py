"""
Quickstart
==========

Find the topics of a forum, and measure what its replies take from the conversation. With no
arguments this runs on a simulated forum. It also takes a table with one row a message, or an export
of Reddit, Slack, Discourse, ConvoKit or a mailing list, and can write a report on it::

    python quickstart.py comments.csv --text body --id id --parent parent_id --topics 20
    python quickstart.py slack_export.zip --report report.html
"""

# %%
import argparse
import csv
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from skthread import GibbsLDA, ThreadSmoothingTransformer, ThreadTopicModel, io, reply_links
from skthread.datasets import make_threads
from skthread.inspection import TopicReport
from skthread.text import ForumVectorizer

EXPORTS = ("discourse", "slack", "reddit", "mbox", "convokit")

parser = argparse.ArgumentParser(description="Find the topics of threaded conversations.")
parser.add_argument("files", nargs="*", type=Path, help="a table or an export (default: simulate)")
parser.add_argument("--format", choices=["table", *EXPORTS], help="(default: the first that fits)")
parser.add_argument("--text", default="text", help="the column of texts (default: text)")
parser.add_argument("--id", default="id", help="the column of ids (default: id)")
parser.add_argument("--parent", default="parent_id", help="of parents, or '' (default: parent_id)")
parser.add_argument("--thread", help="of thread ids (default: any thread_id or link_id)")
parser.add_argument("--topics", type=int, help="how many (default: 20, or 5 in the simulation)")
parser.add_argument("--encoding", default="utf-8-sig", help="of a CSV file (default: UTF-8)")
parser.add_argument("--skip-rows", type=int, default=0, help="lines above a CSV file's header")
parser.add_argument("--report", type=Path, help="write an HTML report to this file")
parser.add_argument("--by", action="append", help="a column of groups or times for the report")
parser.add_argument("--author", help="a column of authors for the report (default: show none)")
parser.add_argument("--messages", type=int, default=2000, help="the most in the report; may be 0")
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
# From a file
# -----------
# pandas reads tables, and :mod:`skthread.io` reads exports. Read ids as text: as numbers, ``007``
# would become ``7`` and long ids would be rounded.
AS_TEXT = {"dtype": str, "keep_default_na": False, "na_values": [""]}


def read_csv(path):
    layout = {"sep": None, "engine": "python", "skipinitialspace": True, "index_col": False}
    given = {"encoding": options.encoding, "skiprows": options.skip_rows}
    csv.field_size_limit(2**31 - 1)  # mail can be long
    try:
        return pd.read_csv(path, **AS_TEXT, **layout, **given)
    except UnicodeError as error:
        raise ValueError(
            f"{path}: {error}. Save it as UTF-8, or pass --encoding (cp1252, utf-16)."
        ) from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"{path} is empty or malformed: {error}. To pass over a title, use --skip-rows."
        ) from None


def read_table(path):
    kinds = {suffix.lower().lstrip(".") for suffix in path.suffixes[-2:]}
    binary = {"parquet": "parquet", "pq": "parquet", "feather": "feather", "arrow": "feather"}
    if found := kinds & {*binary, "orc"}:
        read = getattr(pd, f"read_{binary.get(found.pop(), 'orc')}")
        table = read(path, dtype_backend="pyarrow")  # keeps ids with gaps exact
    elif found := kinds & {"dta", "sav"}:
        table = pd.read_stata(path) if "dta" in found else pd.read_spss(path)
    elif kinds & {"xlsx", "xlsm", "xls", "ods"}:
        table = pd.read_excel(path, **AS_TEXT, skiprows=options.skip_rows)
    elif kinds & {"json", "jsonl", "ndjson"}:
        read = partial(pd.read_json, path, dtype=False, encoding=options.encoding)
        try:
            table = read(lines="json" not in kinds)
        except ValueError:  # either layout goes by either suffix
            table = read(lines="json" in kinds)
    else:
        table = read_csv(path)
    table = table.reset_index(drop=table.index.name in (None, *table.columns))
    return table.dropna(how="all")  # spreadsheets leave empty rows


def read_export(kind, paths):
    if kind == "reddit":
        paths = [x for path in paths for x in (sorted(path.iterdir()) if path.is_dir() else [path])]
    return getattr(io, f"read_{kind}")(paths[0] if len(paths) == 1 else paths)


def read_files(paths):
    """A table if the files are one with the columns named, and else an export if they are one."""
    if not paths:
        return pd.DataFrame(make_threads(300, random_state=0).table)
    if options.format in EXPORTS:
        return read_export(options.format, paths)
    table = failure = None
    try:
        table = pd.concat([read_table(path) for path in paths], ignore_index=True)
    except FileNotFoundError:
        raise
    except (ImportError, OSError, ValueError) as error:
        failure = error
    is_named = table is not None and {options.text, options.parent or options.text} <= set(table)
    for kind in () if is_named or options.format else EXPORTS:
        with suppress(OSError, TypeError, ValueError):
            export = read_export(kind, paths)
            # Any records with an id and a text pass for ConvoKit's, but would lose their links.
            if export["parent_id" if kind == "convokit" else "text"].notna().any():
                print(f"Read by io.read_{kind}.")
                return export
    if failure:
        sys.exit(f"{failure}\nIf it is an export, --format shows why its reader refused it.")
    return table


# %%
# From a table
# ------------
# :class:`~skthread.ThreadTopicModel` fits a data frame, and first removes quotes and markup.
def fit_table(table):
    columns = {name: getattr(options, name) or None for name in ("text", "id", "parent", "thread")}
    n_topics = 5 if options.topics is None and not options.files else options.topics
    model = ThreadTopicModel(n_topics, random_state=0, **columns)
    mixes = model.fit_transform(table)
    return model, mixes, model.top_words(8)


try:
    table = read_files(options.files) if options.files or options.report else None
    fitted = fit_simulated_forum() if table is None else fit_table(table)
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
print(replace(model.summary(), topics=()))  # they are listed above

# %%
# A report to send
# ----------------
# :class:`~skthread.inspection.TopicReport` is one HTML file, which opens offline.
if options.report:
    shown = {"by": options.by, "author": options.author, "n_messages": options.messages}
    try:
        TopicReport(model, table, **shown).write_html(options.report)
    except (ImportError, OSError, ValueError) as error:
        sys.exit(f"The report was not written: {error}")
    print(f"\nWrote {options.report}, which holds up to {options.messages:,} of the messages.")
