"""A table of comments, as the word counts and reply tree that every system is given."""

import html
import re
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from skthread import reply_links
from skthread.datasets import make_threads
from skthread.text import strip_quotes

MIN_MESSAGES_PER_WORD = 5
_OWN_OPTIONS = ("id", "parent", "text", "label", "encoder", "languages")
_TAG_OR_URL = re.compile(r"<[^<>]*>|https?://\S+")


@dataclass(frozen=True)
class Corpus:
    counts: sp.csr_array
    parents: np.ndarray  # row numbers, -1 where there is no parent
    vocabulary: np.ndarray
    table: pd.DataFrame | None = field(default=None, repr=False)

    @cached_property
    def links(self):
        return link_rows(self.parents)

    @cached_property
    def lengths(self):
        return self.counts.sum(axis=1)

    @cached_property
    def token_lists(self):
        """Each message's words, shuffled: sorted ones would bias a peer that reads their order."""
        words = np.repeat(self.counts.indices, self.counts.data)
        rows = np.repeat(np.arange(len(self.lengths)), self.lengths)
        order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
        tokens = self.vocabulary.astype(object)[words[order]]
        return [message.tolist() for message in np.split(tokens, np.cumsum(self.lengths)[:-1])]

    def __str__(self):
        n_messages, n_words = self.counts.shape
        return (
            f"{n_messages:,} messages, {self.links['thread'].max() + 1:,} threads, "
            f"{self.lengths.sum():,} tokens, {n_words:,} words"
        )


def add_table_arguments(parser, n_rows=12_000, nargs="+"):
    parser.add_argument("tables", nargs=nargs, type=Path, help="CSV or Parquet files of comments")
    parser.add_argument("--rows", type=int, default=n_rows, help="the most rows to take of each")
    parser.add_argument("--id", default="id", help="the column of ids")
    parser.add_argument("--parent", default="parent_id", help="the column of parents' ids")
    parser.add_argument("--text", default="text", help="the column of texts")


def each_table(options):
    """Each table's path and options. `a.csv:label=stance:text=body` sets those for a.csv alone."""
    for table in options.tables:
        (path, *settings), own = re.split(r":(?=\w+=)", str(table)), copy(options)
        for name, _, value in (setting.partition("=") for setting in settings):
            if name not in _OWN_OPTIONS or name not in options:
                raise SystemExit(f"{name!r} cannot be set for one table, as in {table}.")
            setattr(own, name, value or None)
        yield Path(path), own


def read_table(path, options, extra=()):
    """The columns that `options` names, as id, parent_id and text; and the `extra` ones."""
    names = {"id": options.id, "parent_id": options.parent, "text": options.text}
    if path.suffix == ".parquet":
        table = pd.read_parquet(path, dtype_backend="numpy_nullable")
    else:
        as_text = dict.fromkeys(names.values(), "string")
        table = pd.read_csv(path, dtype=as_text, keep_default_na=False, na_values=[""])
    names |= {name: name for name in extra}
    if missing := [name for name in names.values() if name not in table]:
        raise SystemExit(f"{path} lacks the columns {missing}; it has {list(table.columns)}.")
    table = pd.DataFrame({new: table[old] for new, old in names.items()})
    return table.assign(text=table["text"].fillna("")).drop_duplicates("id")


def load_corpus(path, options, extra=(), n_rows=None):
    """Count the words of a sample of whole threads, each of two messages or more."""
    table = sample_threads(read_table(path, options, extra), n_rows or options.rows)
    if table.empty:
        raise SystemExit(
            f"{path} has no thread of two messages or more that fits in --rows. "
            "Do the parent ids match the ids?"
        )
    return count_words(table)


def make_vectorizer(stop_words, min_df=MIN_MESSAGES_PER_WORD):
    return CountVectorizer(token_pattern=r"[^\W\d_]{3,}", stop_words=stop_words, min_df=min_df)


def count_words(table, stop_words="english"):
    vectorizer = make_vectorizer(stop_words)
    counts = sp.csr_array(vectorizer.fit_transform(map(own_words, table["text"])))
    counts.sort_indices()
    return Corpus(counts, _find_parents(table), vectorizer.get_feature_names_out(), table)


def simulate_forum(n_messages, *, with_texts=True):
    """Threads of 20 messages, with 20 topics over 20,000 words."""
    return make_threads(
        max(n_messages // 20, 1),
        n_topics=20,
        n_words=20_000,
        thread_size=20,
        reply_length=(2, 24),
        root_length=53,  # so that a message has 15 tokens on average
        with_texts=with_texts,
        random_state=0,
    )


def link_rows(parents):
    return reply_links(np.arange(len(parents)), parents)


def pool_threads(counts, links):
    """The counts of each thread, and the thread of each row."""
    threads = np.unique(links["thread"], return_inverse=True)[1]
    membership = sp.csr_array((np.ones_like(threads), (threads, np.arange(len(threads)))))
    return membership @ counts, threads


def own_words(text):
    return _TAG_OR_URL.sub(" ", html.unescape(strip_quotes(text)))


def _find_parents(table):
    """Each parent's row. Peers take rows, and those in `reply_links` are private."""
    ids, wanted = (
        table[name].astype("string").str.replace(r"(?<=\d)\.0$", "", regex=True)
        for name in ("id", "parent_id")
    )
    if not ids.str.match(r"t[13]_").any():
        wanted = wanted.str.replace(r"^t[13]_", "", regex=True)
    parents = pd.Index(ids).get_indexer(wanted)
    parents[parents == np.arange(len(parents))] = -1
    return parents


def sample_threads(table, n_rows):
    """Whole threads, taken in random order while they fit in `n_rows`."""
    threads = link_rows(_find_parents(table))["thread"]
    sizes = np.bincount(threads)
    queue = np.random.default_rng(0).permutation(np.flatnonzero((sizes >= 2) & (sizes <= n_rows)))
    taken = queue[: np.searchsorted(sizes[queue].cumsum(), n_rows, "right")]
    return table[np.isin(threads, taken)]
