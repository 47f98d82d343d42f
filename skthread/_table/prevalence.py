"""Columns of covariates as a numeric design."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.times import SECONDS_IN_A_YEAR, blanks_in, holds_times, is_text, read_dates
from skthread._storage import stored
from skthread._table.columns import get_column, labels_of, levels_of
from skthread._table.schema import as_names


@stored("prevalence_design")
@dataclass(frozen=True)
class PrevalenceDesign:
    """Numbers as they are, dates in years, and an indicator for each category."""

    levels: dict[str, list[Any] | None]  # by column; None for a column of numbers or times

    @classmethod
    def learn(cls, table: nw.DataFrame[Any], names: Any) -> Self:
        """The design for the columns `names`, with the categories that `table` has."""
        return cls({name: levels_of(_complete_column(table, name)) for name in as_names(names)})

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


def _numbers(column: nw.Series[Any]) -> np.ndarray:
    source = f"The prevalence column {column.name!r}"
    if holds_times(column) or (is_text(column) and blanks_in(column).all()):
        values = 1970 + read_dates(column, source) / SECONDS_IN_A_YEAR
    elif column.dtype.is_numeric() or column.dtype == nw.Boolean:
        values = column.to_numpy().astype(np.float64)
    else:
        raise ValueError(f"{source} held numbers or dates in fit, but is now {column.dtype}.")
    if not np.isfinite(values).all():
        first = np.isfinite(values).argmin()
        raise ValueError(
            f"{source} has missing or infinite values, first at position {first}. Fill them in."
        )
    return values


def _indicators(column: nw.Series[Any], levels: list[Any]) -> np.ndarray:
    """A category that fit never saw is the average of those it did."""
    is_quantity = column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Date, nw.Datetime)
    if is_quantity and isinstance(levels[0], str):
        raise ValueError(
            f"The prevalence column {column.name!r} held categories in fit, but is now "
            f"{column.dtype}. Convert it to text."
        )
    # An exact match comes first, since a stored model may have both "a" and "a " as levels.
    exact = {level: code for code, level in enumerate(levels)}
    pairs = zip(column.to_list(), labels_of(column).among(levels).codes, strict=True)
    codes = [exact.get(cell, code) for cell, code in pairs]
    return np.vstack([np.eye(len(levels)), np.full(len(levels), 1 / len(levels))])[codes]
