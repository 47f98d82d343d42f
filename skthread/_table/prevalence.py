"""Columns of covariates as a numeric design."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skthread._table.columns import get_column

MAX_LEVELS = 500
_SECONDS_IN_A_YEAR = 365.25 * 24 * 3600


@dataclass(frozen=True)
class PrevalenceDesign:
    """Numbers as they are, dates in years, and an indicator for each category."""

    levels: dict[str, list[Any] | None]  # by column; None for a column of numbers

    @classmethod
    def learn(cls, table: nw.DataFrame[Any], names: Any) -> Self:
        """The design for the columns `names`, with the categories that `table` has."""
        if not isinstance(names, list | tuple):
            names = [] if names is None else [names]
        return cls({name: _levels(_complete_column(table, name)) for name in names})

    @property
    def names(self) -> list[str]:
        """The name of each column of the design."""
        return [
            label
            for name, levels in self.levels.items()
            for label in ([name] if levels is None else [f"{name}={x}" for x in levels])
        ]

    def encode(self, table: nw.DataFrame[Any]) -> np.ndarray:
        """One row a message."""
        columns = [(_complete_column(table, name), levels) for name, levels in self.levels.items()]
        return np.column_stack(
            [_numbers(x) if levels is None else _indicators(x, levels) for x, levels in columns]
        )


def _complete_column(table: nw.DataFrame[Any], name: str) -> nw.Series[Any]:
    column = get_column(table, name, "prevalence")
    if n_missing := column.null_count():
        raise ValueError(
            f"The prevalence column {name!r} is missing in {n_missing:,} rows. Fill them in, with "
            "a typical number or a category of their own."
        )
    return column


def _is_quantity(column: nw.Series[Any]) -> bool:
    return column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Date, nw.Datetime)


def _levels(column: nw.Series[Any]) -> list[Any] | None:
    if _is_quantity(column):
        return None
    levels = sorted(column.unique().to_list(), key=str)
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"The prevalence column {column.name!r} has {len(levels):,} categories, such as "
            f"{levels[0]!r}; the limit is {MAX_LEVELS}. If it holds numbers or dates, convert it; "
            "otherwise merge the rare categories."
        )
    return levels


def _numbers(column: nw.Series[Any]) -> np.ndarray:
    if not _is_quantity(column):
        raise ValueError(
            f"The prevalence column {column.name!r} held numbers in fit, but is now {column.dtype}."
        )
    if column.dtype in (nw.Date, nw.Datetime):
        return 1970 + column.dt.timestamp("ms").to_numpy() / (1000 * _SECONDS_IN_A_YEAR)
    values = column.cast(nw.Float64).to_numpy()
    if not np.isfinite(values).all():
        raise ValueError(
            f"The prevalence column {column.name!r} has missing or infinite values. Fill them in."
        )
    return values


def _indicators(column: nw.Series[Any], levels: list[Any]) -> np.ndarray:
    """A category that fit never saw is the average of those it did."""
    if _is_quantity(column) and isinstance(levels[0], str):
        raise ValueError(
            f"The prevalence column {column.name!r} held categories in fit, but is now "
            f"{column.dtype}. Convert it to text."
        )
    rows = np.vstack([np.eye(len(levels)), np.full(len(levels), 1 / len(levels))])
    row_of = {level: row for row, level in enumerate(levels)}
    return rows[np.fromiter(map(row_of.get, column.to_list(), repeat(-1)), np.intp)]
