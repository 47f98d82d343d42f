"""Covariates, by name or in a formula, as one design that every block is encoded by."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.labels import Labels
from skthread._forest.times import SECONDS_IN_A_YEAR, holds_times
from skthread._table.columns import MAX_LEVELS, get_column, has_column, labels_of, levels_of
from skthread.inspection._blocks import Block
from skthread.inspection._sums import Blocks
from skthread.inspection._times import as_datetimes, local_seconds

_SAMPLE_ROWS, _AVERAGED_ROWS, _CHECKED_ROWS, _CURVE_POINTS = 100_000, 5_000, 20, 50
# In backticks, or a word that is no function, attribute, keyword or quoted text.
_NAME = re.compile(r"""`([^`]*)`|'[^']*'|"[^"]*"|(?<![\w.])([^\W\d]\w*)\b(?!\(|\s*=[^=])""")


def parse(covariates: Any, table: nw.DataFrame[Any], also: Any = None) -> tuple[Any, list[Any]]:
    """The formula that `covariates` stand for, and the columns of `table` that it reads.

    The column `also` is added if it is not among them.
    """
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    text = covariates
    if not isinstance(covariates, str) or has_column(table.columns, covariates):
        listed = covariates if isinstance(covariates, list | tuple) else [covariates]
        if not (text := " + ".join(f"`{get_column(table, x, 'covariates').name}`" for x in listed)):
            raise ValueError("covariates must name at least one column.")
    try:
        formula = Formula(text)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"covariates={text!r} is neither a column of X nor a formula: {error}"
        ) from None
    if hasattr(formula, "lhs"):
        raise ValueError(
            f"The outcome is each topic's share: give only what follows ~ in {text!r}."
        )
    # formulaic cuts a name at its first dot.
    stems = {stem for name in map(str, table.columns) for stem in (name, name.partition(".")[0])}
    for name in sorted(set(map(str, formula.required_variables)) - stems):
        found = get_column(table, name, "covariates").name
        raise ValueError(f"A formula must spell {name!r} as the table does: `{found}`.")
    # formulaic does not list the columns inside its stateful functions, such as bs(date).
    words = {"".join(match) for match in _NAME.findall(text)}
    if not (names := [name for name in table.columns if str(name) in words]):
        raise ValueError(f"The formula {text!r} names no column of X.")
    return (formula, names) if also in (None, *names) else parse(f"{text} + `{also}`", table)


@dataclass(frozen=True)
class Design:
    """A formula with what it has learned from the table: levels, knots and the first dates.

    Columns are encoded less their `centre`, which keeps large numbers from costing digits.
    `typical` is a sample of the rows, and `grids` has the values at which to show each covariate.
    """

    columns: list[Any]
    levels: dict[Any, list[Any]]
    origins: dict[Any, float]
    spec: Any = None
    centre: Any = 0.0
    typical: Any = None
    grids: Any = None

    @classmethod
    def learn(cls, formula: Any, columns: list[Any], blocks: Blocks) -> Self:
        """From evenly spaced rows, with every level and the extremes."""
        from formulaic.errors import FormulaicError

        step = -(-blocks.n_rows // _SAMPLE_ROWS)
        spaced, marked = map(nw.concat, zip(*blocks.map(_sample, columns, step), strict=True))
        rows, levels, origins = spaced if step == 1 else nw.concat([spaced, marked]), {}, {}
        for column in map(rows.get_column, columns):
            if holds_times(column):
                origins[column.name] = local_seconds(column).min()
            elif found := levels_of(column):
                if len(found) < 2:
                    raise ValueError(
                        f"The column {column.name!r} is {found[0]!r} in every message that counts, "
                        "so it can have no effect. Leave it out."
                    )
                levels[column.name] = found
        design = cls(columns, levels, origins)
        frame = design._frame(rows)
        try:
            matrix = formula.get_model_matrix(
                frame, context={}, output="sparse", na_action="ignore"
            )
        except (FormulaicError, ValueError) as error:
            raise ValueError(f"The covariates could not be encoded: {error}") from None
        # Sorted first, so that the draw does not depend on the order of the table.
        typical = frame[: len(spaced)].sort_values(list(frame))
        first = typical[:_CHECKED_ROWS]
        typical = typical.sample(min(len(spaced), _AVERAGED_ROWS), random_state=0)
        grids = {name: levels.get(name) or _grid(frame[str(name)]) for name in columns}
        design = replace(design, spec=matrix.model_spec, typical=typical, grids=grids)
        is_same = np.isclose(design._encode(first), matrix.tocsr()[first.index].toarray())
        if not (is_rowwise := is_same.all(axis=0)).all():
            raise ValueError(
                f"The term {design.names[is_rowwise.argmin()]} depends on other rows, but messages "
                "are encoded some at a time. Make it a column of X, or use center() or scale()."
            )
        if "Intercept" not in design.names:
            return design
        centre = design._encode(typical).mean(axis=0) * (np.array(design.names) != "Intercept")
        return replace(design, centre=centre)

    @property
    def names(self) -> list[str]:
        """The name of each column of the matrix."""
        return list(map(str, self.spec.column_names))

    @property
    def per_year(self) -> list[bool]:
        """Whether each column is a plain date, or that times some other covariates."""
        dates = set(map(str, self.origins))
        return [
            sum(factor.expr in dates for factor in term.factors) == 1
            for term, columns in self.spec.term_indices.items()
            for _ in columns
        ]

    def matrix(self, table: nw.DataFrame[Any]) -> np.ndarray:
        """One row a message."""
        return self._encode(self._frame(table))

    def margins(self, name: Any) -> tuple[Any, np.ndarray]:
        """Values of a covariate, and for each the mean row if every message had it."""
        values, frame, means = self.grids[name], self.typical.copy(), []
        for value in values:
            frame[str(name)] = self._typed(name, [value] * len(frame))
            means.append(self._encode(frame).mean(axis=0))
        if name in self.origins:
            values = as_datetimes(
                np.rint(self.origins[name] + np.array(values) * SECONDS_IN_A_YEAR)
            )
        return values, np.array(means)

    def _encode(self, frame: Any) -> np.ndarray:
        matrix = self.spec.get_model_matrix(frame, context={}).toarray()
        if not (is_finite := np.isfinite(matrix).all(axis=0)).all():
            raise ValueError(
                f"The term {self.names[is_finite.argmin()]} is not a finite number in every row. "
                "Leave those rows out, or use a function that suits them, as np.log1p does zeros."
            )
        return matrix - self.centre

    def _frame(self, table: nw.DataFrame[Any]) -> Any:
        import pandas as pd

        cells: dict[Any, Any] = {}
        for name, column in zip(self.columns, map(table.get_column, self.columns), strict=True):
            if name in self.origins:
                cells[name] = (local_seconds(column) - self.origins[name]) / SECONDS_IN_A_YEAR
            elif name in self.levels:
                cells[name] = column.to_list()
            else:  # widened, since small integers overflow in a formula's arithmetic
                is_whole = column.dtype.is_integer() or column.dtype == nw.Boolean
                cells[name] = column.to_numpy().astype(np.int64 if is_whole else np.float64)
        return pd.DataFrame({str(name): self._typed(name, x) for name, x in cells.items()})

    def _typed(self, name: Any, cells: Any) -> Any:
        import pandas as pd

        if name not in self.levels:
            return cells
        labels = Labels.read(cells, len(cells), f"The column {name!r}").among(self.levels[name])
        return pd.Categorical.from_codes(labels.codes, self.levels[name])


def _grid(numbers: Any) -> list[float]:
    values = np.unique(numbers)
    is_few = len(values) <= _CURVE_POINTS
    return list((values if is_few else np.linspace(values[0], values[-1], _CURVE_POINTS)).tolist())


def _sample(block: Block, names: list[Any], step: int) -> tuple[Any, Any]:
    table, marked = block.table.select(map(nw.col, names)), []
    for name in names:
        column = table.get_column(name)
        if holds_times(column):
            keys = local_seconds(column)
        else:
            keys = column.to_numpy() if column.dtype.is_numeric() else labels_of(column).codes
        firsts = np.unique(keys, return_index=True)[1]
        marked += [*firsts[: MAX_LEVELS + 1], firsts[-1]]
    return table[::step], table[np.unique(marked)]
