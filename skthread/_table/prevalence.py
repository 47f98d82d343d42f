"""Columns of covariates as a numeric design."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.preprocessing import OneHotEncoder

from skthread._bases.stm.design import series_values
from skthread._forest.times import SECONDS_IN_A_YEAR
from skthread._storage import stored
from skthread._table.columns import get_column
from skthread._table.schema import as_names

MAX_LEVELS = 500


@stored("prevalence_design")
@dataclass(frozen=True)
class PrevalenceDesign:
    """Numbers as they are, dates in years, and an indicator for each category."""

    levels: dict[str, list[Any] | None]  # by column; None for a column of numbers

    @classmethod
    def learn(cls, table: nw.DataFrame[Any], names: Any) -> Self:
        """The design for the columns `names`, with the categories that `table` has."""
        return cls({name: _levels(_complete_column(table, name)) for name in as_names(names)})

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
    values = series_values(column)
    if column.dtype in (nw.Date, nw.Datetime):
        return 1970 + values / SECONDS_IN_A_YEAR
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
    encoder = OneHotEncoder(categories=[levels], handle_unknown="ignore", sparse_output=False)
    cells = np.fromiter(column.to_list(), object)[:, None]
    indicators = np.asarray(encoder.fit_transform(cells))
    return np.where(indicators.any(axis=1, keepdims=True), indicators, 1 / len(levels))
