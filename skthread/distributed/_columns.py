"""Reading a Dask table's columns so that no row's reading depends on its partition."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw

from skthread._forest.columns import IdColumn, read_ids
from skthread._table.columns import REDDIT_THREAD_COLUMN, find_thread_column, get_column

IN_THREAD = " in thread "


class Links(NamedTuple):
    """The names of the columns that link a table's rows."""

    id: str
    parent: str
    thread: str


def empty_table(table: Any) -> Any:
    """A pandas table with the columns and types that the Dask `table` declares."""
    try:
        import dask.dataframe as dd
    except ImportError as error:
        raise ImportError(
            "skthread.distributed needs Dask: pip install 'skthread[dask]'"
        ) from error
    if not isinstance(table, dd.DataFrame):
        raise TypeError(
            f"Expected a Dask DataFrame, not a {type(table).__name__}. A table that fits in memory "
            "can go straight to the model; otherwise read it with dask.dataframe."
        )
    return dd.utils.make_meta(table)


def find_column(empty: Any, name: Any, parameter: str) -> str:
    """The table's own spelling of a column's name, or an error before anything is computed."""
    return get_column(nw.from_native(empty), name, parameter).name


def is_reddits(thread: str) -> bool:
    """Whether this thread column holds each post's id, and so may be empty for the post itself."""
    return find_thread_column([thread]) == REDDIT_THREAD_COLUMN


def thread_labels(part: Any, links: Links) -> Any:
    """Each row's thread as text, in which `12`, `12.0`, `"12"` and `"t3_12"` are one."""
    labels = read_ids(part[links.thread], f"The thread column {links.thread!r}")
    texts, is_gap = _bare(labels), labels.looks_like_gap
    if is_gap.any() and is_reddits(links.thread):
        ids, parents = (read_ids(part[name], f"The column {name!r}") for name in links[:2])
        own = _bare(ids)
        is_post = parents.looks_like_gap | parents.looks_like_root_marker
        is_post |= (own == _bare(parents)).to_numpy(bool)
        texts, is_gap = texts.mask(is_gap, own), is_gap & ~is_post
    if is_gap.any():
        raise ValueError(
            f"The thread column {links.thread!r} is missing in some rows, so they cannot be kept "
            "with their threads. Fill it in: a post with no thread id usually takes its own id."
        )
    return texts


def root_markers(table: Any, links: Links) -> Any:
    """A delayed set of the parent ids, such as "0", that mark roots in the table as a whole.

    As in `reply_links`, they do if no row has that id and there is no other root. No partition
    can tell that from its own rows.
    """
    from dask import delayed

    parts = table[list(dict.fromkeys(links[:2]))].to_delayed()
    return delayed(_decide_markers)([delayed(_find_markers)(part, links) for part in parts])


class _Markers(NamedTuple):
    """What one partition says about how roots are marked."""

    has_root: bool  # by a null, or by its own id
    gaps: set[str]
    markers: set[str]
    ids: set[str]  # those that look like either


def _find_markers(part: Any, links: Links) -> _Markers:
    ids, parents = (read_ids(part[name], f"The column {name!r}") for name in links[:2])
    own, above = _spell(ids, has_floats=False), _spell(parents, has_floats=False)
    return _Markers(
        bool(parents.is_null.any() or (own == above).any()),
        set(above[parents.looks_like_gap]),
        set(above[parents.looks_like_root_marker]),
        set(own[ids.looks_like_gap | ids.looks_like_root_marker]),
    )


def _decide_markers(found: list[_Markers]) -> set[str]:
    ids = set().union(*(part.ids for part in found))
    if any(part.has_root or part.gaps - ids for part in found):
        return set()
    return set().union(*(part.markers for part in found)) - ids


def ids_in_threads(column: Any, labels: Any, *, has_floats: bool) -> Any:
    """Ids as text that names their thread, so that none matches an id of another thread.

    Whether a bare Reddit id is a post's or a comment's depends on the other ids that match it.
    Those must not be whichever threads happen to share its partition.
    """
    ids = read_ids(column, f"The column {column.name!r}")
    texts = _spell(ids, has_floats=has_floats)
    return texts.where(ids.looks_like_gap, texts + IN_THREAD + labels).mask(ids.is_null)


def _bare(ids: IdColumn) -> Any:
    return _spell(ids, has_floats=True).str.replace(r"^t[13]_", "", regex=True)


def _spell(ids: IdColumn, *, has_floats: bool) -> Any:
    """Where some ids are floats, a fraction has lost its trailing zeros, so all fractions must."""
    import pandas as pd

    texts = pd.Series(ids.as_text().values, dtype="string")
    texts = texts.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return texts.str.replace(r"^(-?\d+\.\d*[1-9])0+$", r"\1", regex=True) if has_floats else texts
