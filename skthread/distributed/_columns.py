"""Reading a Dask table's columns so that no row's reading depends on its partition."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.columns import read_ids
from skthread._forest.keys import bare_ids
from skthread._runtime.optional import import_optional
from skthread._table.columns import REDDIT_THREAD_COLUMN, find_thread_column, get_column, header_of


class Links(NamedTuple):
    """The names of the columns that link a table's rows."""

    id: str
    parent: str
    thread: str


def empty_table(table: Any) -> Any:
    """A pandas table with the columns and types that the Dask `table` declares."""
    dd = import_optional("dask.dataframe", "skthread.distributed", "skthread[dask]")
    if not isinstance(table, dd.DataFrame):
        raise TypeError(
            f"Expected a Dask DataFrame, not a {type(table).__name__}. A table that fits in memory "
            "can go straight to the model; otherwise read it with dask.dataframe."
        )
    return header_of(table).to_native()


def find_column(empty: Any, name: Any, parameter: str) -> str:
    """The table's own spelling of a column's name, or an error before anything is computed."""
    return get_column(nw.from_native(empty), name, parameter).name


def is_reddits(thread: str) -> bool:
    """Whether this thread column holds each post's id, and so may be empty for the post itself."""
    return find_thread_column([thread]) == REDDIT_THREAD_COLUMN


def thread_labels(part: Any, links: Links) -> np.ndarray:
    """Each row's thread as text, in which `12`, `12.0`, `"12"` and `"t3_12"` are one."""
    labels = read_ids(part[links.thread], f"The thread column {links.thread!r}")
    texts, is_gap = bare_ids(labels), labels.looks_like_gap
    if is_gap.any() and is_reddits(links.thread):
        ids, parents = (read_ids(part[name], f"The column {name!r}") for name in links[:2])
        own = bare_ids(ids)
        is_post = parents.looks_like_root_marker | (own == bare_ids(parents))
        texts, is_gap = np.where(is_gap, own, texts), is_gap & ~is_post
    if is_gap.any():
        raise ValueError(
            f"The thread column {links.thread!r} is missing in some rows, so they cannot be kept "
            "with their threads. Fill it in: a post with no thread id usually takes its own id."
        )
    return texts
