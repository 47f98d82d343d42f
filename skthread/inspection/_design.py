"""Covariates, by name or in a formula, as one design that every block is encoded by."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.labels import Labels
from skthread._table.columns import get_column, has_column
from skthread._table.prevalence import MAX_LEVELS
from skthread.inspection._blocks import Block, Blocks
from skthread.inspection._times import SECONDS_IN_A_YEAR, holds_times, local_seconds

_SAMPLE_ROWS = 100_000


def parse(covariates: Any, table: nw.DataFrame[Any]) -> tuple[Any, list[Any]]:
    """The formula that `covariates` stand for, and the columns of `table` that it reads."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    if not isinstance(covariates, str) or has_column(table.columns, covariates):
        listed = covariates if isinstance(covariates, list | tuple) else [covariates]
        names = list(dict.fromkeys(get_column(table, x, "covariates").name for x in listed))
        if not names:
            raise ValueError("covariates must name at least one column.")
        return Formula(" + ".join(f"`{name}`" for name in names)), names
    try:
        formula = Formula(covariates)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"covariates={covariates!r} is neither a column of X nor a formula: {error}"
        ) from None
    if hasattr(formula, "lhs"):
        raise ValueError(
            f"The outcome is each topic's share, so give only what follows ~ in {covariates!r}."
        )
    for name in sorted(set(map(str, formula.required_variables)) - set(table.columns)):
        found = get_column(table, name, "covariates").name
        raise ValueError(f"A formula must spell {name!r} as the table does: `{found}`.")
    # formulaic does not list the columns inside its stateful functions, such as bs(date).
    words = {"".join(match) for match in re.findall(r"`([^`]*)`|(\w+)", covariates)}
    if not (names := [name for name in table.columns if name in words]):
        raise ValueError(f"The formula {covariates!r} names no column of X.")
    return formula, names


def levels_of(column: nw.Series[Any], values: Any) -> list[Any]:
    """The `values` of a column in the order that its type declares, if it declares one."""
    if column.dtype == nw.Enum or (
        column.dtype == nw.Categorical and column.implementation.is_pandas_like()
    ):
        place = {label: k for k, label in enumerate(column.cat.get_categories().to_list())}
        return sorted(values, key=lambda label: place.get(label, len(place)))
    return list(values)


@dataclass(frozen=True)
class Design:
    """A formula with what it has learned from the table: levels, knots and the first dates.

    Columns are encoded less their `centre`, which keeps large numbers from costing digits.
    """

    levels: dict[Any, list[Any]]
    origins: dict[Any, float]
    sample: nw.DataFrame[Any]
    spec: Any = None
    centre: Any = 0.0

    @classmethod
    def learn(cls, formula: Any, names: list[Any], blocks: Blocks) -> Self:
        """From every level, the extremes, and evenly spaced rows."""
        from formulaic.errors import FormulaicError

        step = -(-blocks.n_rows // _SAMPLE_ROWS)
        spaced, marked = (
            nw.concat(parts) for parts in zip(*blocks.map(_sample, names, step), strict=True)
        )
        rows, levels, origins = spaced if step == 1 else nw.concat([spaced, marked]), {}, {}
        for column in rows.iter_columns():
            if holds_times(column):
                origins[column.name] = local_seconds(column).min()
            elif not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
                levels[column.name] = _checked_levels(column)
        design = cls(levels, origins, spaced)
        try:
            matrix = formula.get_model_matrix(design._frame(rows), context={}, **_OPTIONS)
        except (FormulaicError, ValueError) as error:
            raise ValueError(f"The covariates could not be encoded: {error}") from None
        design = replace(design, spec=matrix.model_spec)
        if "Intercept" not in design.names:
            return design
        centre = design.matrix(spaced[:: len(spaced) // 1000 + 1]).mean(axis=0)
        return replace(design, centre=centre * (np.array(design.names) != "Intercept"))

    @property
    def names(self) -> list[str]:
        """The name of each column."""
        return list(map(str, self.spec.column_names))

    def matrix(self, table: nw.DataFrame[Any]) -> np.ndarray:
        """One row a message."""
        matrix = self.spec.get_model_matrix(self._frame(table), context={}).toarray()
        if not (is_finite := np.isfinite(matrix).all(axis=0)).all():
            raise ValueError(
                f"The term {self.names[is_finite.argmin()]} is not a finite number in every row. "
                "Leave those rows out, or use a function that suits them, as np.log1p does zeros."
            )
        return matrix - self.centre

    def _frame(self, table: nw.DataFrame[Any]) -> Any:
        import pandas as pd

        columns = {}
        for name in self.sample.columns:
            column = table.get_column(name)
            if name in self.origins:
                values = (local_seconds(column) - self.origins[name]) / SECONDS_IN_A_YEAR
            elif name in self.levels:
                codes = labels_of(column).among(self.levels[name]).codes
                values = pd.Categorical.from_codes(codes, self.levels[name])
            else:
                values = column.cast(nw.Int64 if column.dtype.is_integer() else nw.Float64)
                values = np.array(values.to_numpy())
            columns[str(name)] = values
        return pd.DataFrame(columns)


_OPTIONS = {"output": "sparse", "na_action": "ignore"}


def labels_of(column: nw.Series[Any]) -> Labels:
    """The column as labels."""
    return Labels.read(column.to_list(), len(column), f"The column {column.name!r}")


def _sample(block: Block, names: list[Any], step: int) -> tuple[Any, Any]:
    table, marked = block.table.select(map(nw.col, names)), []
    for name in names:
        codes = labels_of(table.get_column(name)).codes
        firsts = np.unique(codes, return_index=True)[1]
        marked += [*firsts[: MAX_LEVELS + 1], firsts[-1]]
    return table[::step], table[np.unique(marked)]


def _checked_levels(column: nw.Series[Any]) -> list[Any]:
    levels = levels_of(column, labels_of(column).values)
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"The column {column.name!r} has more than {MAX_LEVELS} categories, such as "
            f"{levels[0]!r}. If it holds numbers or dates, convert it; otherwise merge the rare "
            "categories."
        )
    if len(levels) < 2:
        raise ValueError(
            f"The column {column.name!r} is {levels[0]!r} in every message that counts, so it can "
            "have no effect. Leave it out."
        )
    return levels
