"""Reading a user's table, from any library that narwhals knows."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest import Forest, reply_links, resolve_forest

THREAD_COLUMN = "thread_id"
_N_COLUMNS_SHOWN = 30


def as_table(X: Any) -> nw.DataFrame[Any]:
    """`X` as a narwhals table, or an error that says what to pass instead."""
    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError("X is a lazy table. Call its collect() or compute() first.")
    if not isinstance(table, nw.DataFrame):
        raise TypeError(
            "Expected a pandas or polars table with columns of texts, ids and parent ids, but X is "
            f"a {type(X).__name__}. Put the columns in a DataFrame or, for a count matrix, use "
            "ThreadSmoothingTransformer."
        )
    if not len(table):
        raise ValueError("X has no rows; at least one message is needed.")
    return table


def get_column(table: nw.DataFrame[Any], name: Any, parameter: str) -> nw.Series[Any]:
    """The column that `parameter` names: exactly, or else the only one like "Parent Id"."""
    names = table.columns
    if isinstance(name, str | int) and name in names:
        return table.get_column(name)
    if not isinstance(name, str | int):
        raise TypeError(f"{parameter}= takes a column's name, not a {type(name).__name__}.")
    if len(alike := [found for found in names if _plain(found) == _plain(name)]) == 1:
        return table.get_column(alike[0])
    shown = f"{names[:_N_COLUMNS_SHOWN]}{' and more' if len(names) > _N_COLUMNS_SHOWN else ''}"
    raise ValueError(
        f"X has no column {name!r}; its columns are {shown}. {_remedy(name, parameter, names)}"
    )


def has_thread_column(names: Iterable[str | int]) -> bool:
    """Whether `get_column` would find `THREAD_COLUMN` among these."""
    return THREAD_COLUMN in map(_plain, names)


def _plain(name: str | int) -> str:
    return "_".join(str(name).lower().split())


def _remedy(name: str | int, parameter: str, names: list[str]) -> str:
    if len(names) == 1 and (separators := [mark for mark in ";\t|," if mark in str(names[0])]):
        return f"The file may not have been split into columns: read it with sep={separators[0]!r}."
    by_lower_case = {str(found).lower(): found for found in names}
    if close := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {parameter}={by_lower_case[close[0]]!r}?"
    return (
        f"Set {parameter}= to one of them. If the column is the index, call reset_index(); if "
        "these are not the headers, skip the file's first lines when reading it."
    )


def read_links(
    table: nw.DataFrame[Any], id: str, parent: str, thread: str | bool | None, *, fitting: bool
) -> tuple[np.ndarray, Forest]:
    """The table's reply links, and their forest. `thread=None` finds a `thread_id` column."""
    ids = get_column(table, id, "id").to_native()
    parent_ids = get_column(table, parent, "parent").to_native()
    is_guessed = thread is None and has_thread_column(table.columns)
    name = THREAD_COLUMN if is_guessed else thread
    threads = (
        None if name is None or name is False else get_column(table, name, "thread").to_native()
    )
    try:
        links = reply_links(ids, parent_ids, threads=threads)
        forest = resolve_forest(links, len(table), require_links=fitting)
        if fitting and is_guessed and _nothing_matches(forest, parent_ids, threads):
            # A thread column that the user never named must not excuse a wrong parent column.
            resolve_forest(reply_links(ids, parent_ids), len(table), require_links=True)
    except ValueError as error:
        raise ValueError(
            f"{error} (In this table, ids are the column id={id!r}, parent ids are "
            f"parent={parent!r}, and thread= names a column of threads.)"
        ) from None
    return links, forest


def _nothing_matches(forest: Forest, parent_ids: Any, threads: Any) -> bool:
    """Whether no parent id is a row's id, nor the id of a thread whose post is absent."""
    return bool((forest.parent < 0).all()) and set(map(str, parent_ids)).isdisjoint(
        map(str, threads)
    )
