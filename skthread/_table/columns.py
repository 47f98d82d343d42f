"""Reading a user's table, from any library that narwhals knows."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_dask_dataframe

from skthread._forest.columns import as_array
from skthread._forest.labels import Labels
from skthread._forest.times import holds_times, is_text
from skthread._runtime.estimators import warn_user

REDDIT_THREAD_COLUMN = "link_id"
THREAD_COLUMNS = ("thread_id", REDDIT_THREAD_COLUMN)
MAX_LEVELS = 500
_N_COLUMNS_SHOWN = 30
# A year of two digits needs slashes, or versions such as 1.2.10 would be dates.
_OTHER_DATE = re.compile(
    r"(\d\d?[/.-]\d\d?[/.-]\d{4}|\d\d?/\d\d?/\d\d|\d{4}[/.]\d\d?[/.]\d\d?)($|[ T,])"
)


class Rows:
    """The rows of a call: any earlier ones that serve as `context`, then those of `X`."""

    def __init__(self, X: Any, context: Any = None) -> None:
        self.main = as_table(X)
        if not len(self.main):
            raise ValueError("X has no rows; at least one message is needed.")
        parts = [] if context is None else [as_table(context, "context")]
        self.parts = [*filter(len, parts), self.main]
        self.n_context = len(self) - len(self.main)
        self.names = [name for part in self.parts for name in part.columns]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def has(self, name: Any) -> bool:
        """Whether there is such a column."""
        return has_column(self.names, name)

    def series(self, name: Any, parameter: str) -> list[nw.Series[Any]]:
        """The column in each part."""
        return [self._get(part, name, parameter) for part in self.parts]

    def cells(self, name: Any, parameter: str) -> list[Any]:
        """The column as a list."""
        return [cell for part in self.series(name, parameter) for cell in part.to_list()]

    def column(self, name: Any, parameter: str, owner: str = "", *, gaps: bool = False) -> Any:
        """The whole column, whatever its type in each part. With `gaps`, a part may lack it."""
        if len(self.parts) == 1:
            return get_column(self.main, name, parameter, owner).to_native()
        columns = [
            np.full(len(part), None)
            if gaps and self.has(name) and not has_column(part.columns, name)
            else as_array(self._get(part, name, parameter, owner).to_native(), parameter)
            for part in self.parts
        ]
        return np.concatenate(columns, dtype=object)

    def _get(self, part: nw.DataFrame[Any], name: Any, parameter: str, owner: str = "") -> Any:
        if part is not self.main and not has_column(part.columns, name) and self.has(name):
            raise ValueError(f"context has no column {name!r}. Give it the same columns as X.")
        return get_column(part, name, parameter, owner)


def as_table(X: Any, name: str = "X") -> nw.DataFrame[Any]:
    """`X` as a narwhals table, or an error that says what to pass instead."""
    if is_dask_dataframe(nw.to_native(X, pass_through=True)):
        raise TypeError(
            f"{name} is a lazy Dask table. Call its compute() first or, if it is too large, take "
            "whole threads from it with skthread.distributed.sample_threads. A fitted model "
            "transforms all of it with skthread.distributed.transform_partitions."
        )
    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy table. Call its collect() or compute() first.")
    if not isinstance(table, nw.DataFrame):
        raise TypeError(
            "Expected a pandas or polars table with columns of texts, ids and parent ids, but "
            f"{name} is a {type(X).__name__}. Put the columns in a DataFrame or, for a count "
            "matrix, use ThreadSmoothingTransformer. A lone comment takes any id, and None as its "
            "parent."
        )
    return table


def header_of(X: Any) -> nw.DataFrame[Any]:
    """A table with the columns of `X`, by which to check names before Dask computes anything."""
    if is_dask_dataframe(X):
        from dask.dataframe.utils import make_meta

        X = make_meta(X)
    return as_table(X)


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


def has_column(names: Iterable[Any], name: Any) -> bool:
    """Whether one of these is spelled like `name`."""
    return _plain(name) in map(_plain, names)


def close_name(name: Any, names: Iterable[Any]) -> Any:
    """The one of `names` that may have been meant, or None."""
    by_lower_case = {str(found).lower(): found for found in names}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def find_thread_column(names: Iterable[str | int]) -> str | None:
    """The first of `THREAD_COLUMNS` that `get_column` would find among these."""
    present = set(map(_plain, names))
    return next((name for name in THREAD_COLUMNS if name in present), None)


def labels_of(column: nw.Series[Any]) -> Labels:
    """The column as labels."""
    return Labels.read(column.to_list(), len(column), f"The column {column.name!r}")


def in_declared_order(column: nw.Series[Any], values: Iterable[Any]) -> list[Any]:
    """The `values` of a column in the order that its type declares, if it declares one."""
    if column.dtype == nw.Enum or (
        column.dtype == nw.Categorical and column.implementation.is_pandas_like()
    ):
        place = {label: k for k, label in enumerate(column.cat.get_categories().to_list())}
        return sorted(values, key=lambda label: place.get(label, len(place)))
    return list(values)


def levels_of(column: nw.Series[Any]) -> list[Any] | None:
    """A covariate's categories; None if it holds numbers, flags or times."""
    if column.dtype.is_numeric() or column.dtype == nw.Boolean or holds_times(column):
        return None
    levels = in_declared_order(column, labels_of(column).values)
    warn_of_dates(column, levels)
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"The column {column.name!r} has too many categories, such as {levels[0]!r}; the limit "
            f"is {MAX_LEVELS}. If it holds numbers or dates, convert it; otherwise merge the rare "
            "categories."
        )
    return levels


def warn_of_dates(column: nw.Series[Any], levels: Sequence[Any]) -> None:
    """Warn if the `levels` of a column of text are mostly dates in a form that is not read."""
    dates = [x for x in levels if _OTHER_DATE.match(str(x).strip())] if is_text(column) else []
    if dates and 2 * len(dates) >= len(levels):
        warn_user(
            f"The column {column.name!r} is taken as categories, not as times: in text such as "
            f"{dates[0]!r}, the order of day and month is ambiguous. Convert it, for example with "
            "pandas.to_datetime(..., format=...), or make the column categorical if you mean that."
        )


def _plain(name: str | int) -> str:
    return "_".join(str(name).lower().split())


def _remedy(name: str | int, parameter: str, names: list[str], owner: str) -> str:
    if len(names) == 1 and (separators := [mark for mark in ";\t|," if mark in str(names[0])]):
        return f"The file may not have been split into columns: read it with sep={separators[0]!r}."
    close = close_name(name, names)
    setting = f"{parameter}={close!r}" if close else f"{parameter}=..."
    setting = f"{owner}({setting})" if owner else setting
    if close:
        return f"Did you mean {setting}?"
    then = "" if parameter in ("by", "covariates", "cluster", "columns") else " and fit"
    return (
        f"Set {setting} to one of them{then}, or rename the column. If the column is the "
        "index, call reset_index(); if these are not the headers, skip the file's first lines."
    )
