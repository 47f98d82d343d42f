"""Reading a user's table, from any library that narwhals knows."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest import Forest, reply_links, resolve_forest
from skthread._forest.columns import read_ids

REDDIT_THREAD_COLUMN = "link_id"
THREAD_COLUMNS = ("thread_id", REDDIT_THREAD_COLUMN)
_LONE_COMMENT = (
    " Even a lone comment needs the id and parent columns: give it any id, and None as its parent, "
    "as in DataFrame({'text': texts, 'id': range(len(texts)), 'parent_id': None})."
)
_N_COLUMNS_SHOWN = 30


def as_table(X: Any, *, fitting: bool = False) -> nw.DataFrame[Any]:
    """`X` as a narwhals table, or an error that says what to pass instead."""
    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError("X is a lazy table. Call its collect() or compute() first.")
    if not isinstance(table, nw.DataFrame):
        raise TypeError(
            "Expected a pandas or polars table with columns of texts, ids and parent ids, but X is "
            f"a {type(X).__name__}. Put the columns in a DataFrame or, for a count matrix, use "
            f"ThreadSmoothingTransformer.{'' if fitting else _LONE_COMMENT}"
        )
    if not len(table):
        raise ValueError("X has no rows; at least one message is needed.")
    return table


def get_column(
    table: nw.DataFrame[Any], name: Any, parameter: str, owner: str = ""
) -> nw.Series[Any]:
    """The column that `parameter` names: exactly, or else the only one like "Parent Id".

    `owner` is the class that has the parameter, where the user might take it for the model's.
    """
    names = table.columns
    if isinstance(name, str | int) and name in names:
        return table.get_column(name)
    if not isinstance(name, str | int):
        raise TypeError(f"{parameter}= takes a column's name, not a {type(name).__name__}.")
    if len(alike := [found for found in names if _plain(found) == _plain(name)]) == 1:
        return table.get_column(alike[0])
    shown = f"{names[:_N_COLUMNS_SHOWN]}{' and more' if len(names) > _N_COLUMNS_SHOWN else ''}"
    remedy = _remedy(name, parameter, names, owner)
    raise ValueError(f"X has no column {name!r}; its columns are {shown}. {remedy}")


def find_thread_column(names: Iterable[str | int]) -> str | None:
    """The first of `THREAD_COLUMNS` that `get_column` would find among these."""
    present = set(map(_plain, names))
    return next((name for name in THREAD_COLUMNS if name in present), None)


def _plain(name: str | int) -> str:
    return "_".join(str(name).lower().split())


def _remedy(name: str | int, parameter: str, names: list[str], owner: str) -> str:
    if len(names) == 1 and (separators := [mark for mark in ";\t|," if mark in str(names[0])]):
        return f"The file may not have been split into columns: read it with sep={separators[0]!r}."
    by_lower_case = {str(found).lower(): found for found in names}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    setting = f"{parameter}={by_lower_case[close[0]]!r}" if close else f"{parameter}=..."
    setting = f"{owner}({setting})" if owner else setting
    if close:
        return f"Did you mean {setting}?"
    return (
        f"Set {setting} to one of them. If the column is the index, call reset_index(); if "
        "these are not the headers, skip the file's first lines when reading it."
    )


def read_links(
    table: nw.DataFrame[Any],
    id: str,
    parent: str,
    thread: str | bool | None,
    *,
    fitting: bool,
    owner: str = "",
) -> tuple[np.ndarray, Forest]:
    """The table's reply links, and their forest. `thread=None` finds one of `THREAD_COLUMNS`."""
    try:
        ids = get_column(table, id, "id", owner).to_native()
        parent_ids = get_column(table, parent, "parent", owner).to_native()
    except ValueError as error:
        raise ValueError(f"{error}{'' if fitting else _LONE_COMMENT}") from None
    name = find_thread_column(table.columns) if thread is None else thread
    has_threads = name is not None and name is not False
    threads = get_column(table, name, "thread", owner).to_native() if has_threads else None
    try:
        links = reply_links(ids, parent_ids, threads=threads)
        forest = resolve_forest(links, len(table), require_links=fitting)
        is_guessed = has_threads and thread is None
        if fitting and is_guessed and _nothing_matches(forest, parent_ids, threads):
            # A thread column that the user never named must not excuse a wrong parent column.
            resolve_forest(reply_links(ids, parent_ids), len(table), require_links=True)
    except ValueError as error:
        where = f"ids are the column id={id!r} and parent ids are parent={parent!r}"
        if "threads" in str(error):
            where += "; thread= names a column of threads"
            where += f", now {name!r}, and thread=False uses none" if has_threads else ""
        raise ValueError(f"{error} (For {owner or 'this table'}, {where}.)") from None
    return links, forest


def _nothing_matches(forest: Forest, parent_ids: Any, threads: Any) -> bool:
    """Whether no parent id is a row's id, nor the id of a thread whose post is absent."""
    return bool((forest.parent < 0).all()) and _bare_ids(parent_ids).isdisjoint(_bare_ids(threads))


def _bare_ids(column: Any) -> set[str]:
    ids = read_ids(column, "ids")
    return {text.removeprefix("t3_") for text in ids.as_text().values[~ids.looks_like_gap]}
