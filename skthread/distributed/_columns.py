"""Reading a Dask table's columns so that no row's reading depends on its partition."""

from typing import Any

import narwhals.stable.v2 as nw

from skthread._forest.columns import IdColumn, read_ids
from skthread._table.columns import get_column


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


def thread_labels(part: Any, thread: str) -> Any:
    """Each row's thread as text, in which `12`, `12.0`, `"12"` and `"t3_12"` are one."""
    labels = read_ids(part[thread], f"The thread column {thread!r}")
    if (labels.is_null | labels.looks_like_gap).any():
        raise ValueError(
            f"The thread column {thread!r} is missing in some rows, so they cannot be kept with "
            "their threads. Fill it in: a post with no thread id usually takes its own id."
        )
    return _spell(labels, has_floats=True).str.replace(r"^t[13]_", "", regex=True)


def ids_in_threads(column: Any, labels: Any, *, has_floats: bool) -> Any:
    """Ids as text that names their thread, so that none matches an id of another thread.

    Whether a bare Reddit id is a post's or a comment's depends on the other ids that match it.
    Those must not be whichever threads happen to share its partition.
    """
    ids = read_ids(column, f"The column {column.name!r}")
    texts = _spell(ids, has_floats=has_floats)
    return texts.where(ids.looks_like_gap, texts + " in thread " + labels).mask(ids.is_null)


def _spell(ids: IdColumn, *, has_floats: bool) -> Any:
    """Where some ids are floats, a fraction has lost its trailing zeros, so all fractions must."""
    import pandas as pd

    texts = pd.Series(ids.as_text().values, dtype="string")
    texts = texts.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return texts.str.replace(r"^(-?\d+\.\d*[1-9])0+$", r"\1", regex=True) if has_floats else texts
