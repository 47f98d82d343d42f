"""A sample of whole threads from a Dask table."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from skthread._runtime.estimators import make_rng
from skthread._runtime.workers import reduce_in_tree
from skthread._table.columns import THREAD_COLUMNS, close_name, find_thread_column, has_column
from skthread.distributed._columns import Links, empty_table, find_column, is_reddits, thread_labels


def sample_threads(
    table: Any,
    n_messages: int,
    *,
    thread: str | None = None,
    id: str = "id",
    parent: str = "parent_id",
    random_state: int | np.random.RandomState | None = None,
) -> Any:
    """Draw whole threads from a Dask DataFrame, to fit a model on.

    Threads are drawn with equal chances until they hold `n_messages`. The table is read twice and
    never shuffled, and only the sample is collected.

    Parameters
    ----------
    table : dask.dataframe.DataFrame
        One row a message. A thread may be spread over any partitions.
    n_messages : int
        The size of the sample. The last thread drawn may take it past this, and a smaller table is
        returned whole.
    thread : str, optional
        The column of thread ids, by default ``thread_id`` or else ``link_id``. It must have no
        gaps, except that posts need no ``link_id``.
    id, parent : str, default="id" and "parent_id"
        The columns of ids and parent ids. Read only beside ``link_id``, to place the posts.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same sample on every call, however the table is partitioned.

    Returns
    -------
    sample : pandas.DataFrame
        The threads in the order drawn, each with its rows in the table's order, and a new index.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from skthread.datasets import make_threads
    >>> forum = make_threads(100, thread_size=8, random_state=0)
    >>> comments = dd.from_dict({**forum.table, "thread_id": forum.threads}, npartitions=3)
    >>> sample_threads(comments, 20, random_state=0).groupby("thread_id").size().tolist()
    [8, 8, 8]
    """
    empty = empty_table(table)
    if thread is None:
        thread = find_thread_column(empty) or THREAD_COLUMNS[0]
    if isinstance(thread, str) and not (has_column(empty, thread) or close_name(thread, empty)):
        raise ValueError(
            f"The table has no column {thread!r} of thread ids; its columns are {list(empty)}. If "
            "one of them holds those, name it with thread=. Otherwise add one: with only the ids "
            "and parent ids in memory, skthread.reply_links(ids, parent_ids)['thread'] gives each "
            "row's thread."
        )
    links = Links(id, parent, find_column(empty, thread, "thread"))
    used = [links.thread]
    if is_reddits(links.thread):
        links = Links(find_column(empty, id, "id"), find_column(empty, parent, "parent"), *used)
        used = list(dict.fromkeys(links))
    check_scalar(n_messages, "n_messages", Integral, min_val=1)
    from dask import compute, delayed

    seed = make_rng(random_state).bytes(8).hex()
    sizes = [delayed(_count)(part, links, seed, n_messages) for part in table[used].to_delayed()]
    drawn = reduce_in_tree(partial(_first_threads, n_messages), sizes)
    if drawn.empty:
        return empty.reset_index(drop=True)
    last = drawn.index[-1]
    return _join(compute(*(delayed(_take)(part, links, seed, last) for part in table.to_delayed())))


def _tickets(part: Any, links: Links, seed: str) -> Any:
    """A random number for each row, the same throughout a thread. The lowest are drawn first."""
    import pandas as pd

    labels = thread_labels(part, links)
    return pd.Index(pd.util.hash_array(labels, hash_key=seed))


def _count(part: Any, links: Links, seed: str, n_messages: int) -> Any:
    return _first_threads(n_messages, _tickets(part, links, seed).value_counts())


def _first_threads(n_messages: int, *sizes: Any) -> Any:
    """Rows by ticket, up to the ticket that fills the sample. More rows can only lower that one."""
    import pandas as pd

    total = pd.concat(sizes).groupby(level=0).sum()
    return total[total.cumsum() - total < n_messages]


def _take(part: Any, links: Links, seed: str, last_ticket: np.uint64) -> Any:
    tickets = _tickets(part, links, seed)
    return part.set_axis(tickets)[tickets <= last_ticket]


def _join(pieces: tuple[Any, ...]) -> Any:
    import pandas as pd

    filled = [piece for piece in pieces if len(piece)]
    # pandas would join integers and floats as floats, which loses the last digits of a long id.
    mixed = [name for name in filled[0] if len({piece[name].dtype.kind for piece in filled}) > 1]
    joined = pd.concat([piece.astype(dict.fromkeys(mixed, object)) for piece in filled])
    return joined.sort_index(kind="stable").reset_index(drop=True)
