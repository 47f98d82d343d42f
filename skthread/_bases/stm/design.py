"""Covariates as users bring them, and as the regression wants them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from skthread._forest.times import read_seconds
from skthread._storage import check_table, stored

MAX_COVARIATES = 2_000
_ROUNDING = 1e-14  # a column whose relative range is below this is a constant
_FARTHEST = 1e6  # in standard units; mixes are saturated long before


class Covariates(NamedTuple):
    values: np.ndarray  # messages by columns, finite float64; no columns without prevalence
    names: list[str] | None


def read_covariates(prevalence: Any, n_rows: int) -> Covariates:
    """Validate `prevalence`. Dates and times become seconds since 1970, whatever their unit."""
    if prevalence is None:
        return Covariates(np.empty((n_rows, 0)), None)
    if hasattr(prevalence, "shape"):
        _check_width(prevalence.shape, n_rows)  # before a sparse table is made dense
    table, names = nw.from_native(prevalence, pass_through=True, allow_series=True), None
    if isinstance(table, nw.DataFrame) and table.columns:
        values = np.column_stack([_series_values(column) for column in table.iter_columns()])
        if all(isinstance(name, str) for name in table.columns):
            names = table.columns
    elif isinstance(table, nw.Series):
        values = _series_values(table)
    else:
        values = _as_floats(prevalence.toarray() if sp.issparse(prevalence) else prevalence)

    if values.ndim not in (1, 2) or len(values) != n_rows or not values.size:
        raise ValueError(
            f"prevalence has shape {values.shape}, but X has {n_rows} rows. Pass one value, or one "
            "row of covariates, for each row of X."
        )
    values = np.ascontiguousarray(values.reshape(n_rows, -1))
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"prevalence has a missing or infinite value in row {row} of column "
            f"{names[column] if names else int(column)!r}. Fill such values first, for instance "
            "with sklearn.impute.SimpleImputer."
        )
    return Covariates(values, names)


def _check_width(shape: tuple[int, ...], n_rows: int) -> None:
    if len(shape) == 2 and shape[0] == n_rows and shape[1] > MAX_COVARIATES:
        raise ValueError(
            f"prevalence takes up to {MAX_COVARIATES:,} columns, but has {shape[1]:,}. Merge rare "
            "categories, for instance with OneHotEncoder(max_categories=...)."
        )


def _series_values(series: Any) -> np.ndarray:
    """A column of numbers, flags or dates as floats, with NaN for gaps."""
    if series.dtype in (nw.Categorical, nw.Enum, nw.String):
        raise _not_numeric(f"column {series.name!r} is of type {series.dtype}")
    if series.dtype in (nw.Datetime, nw.Date):
        return read_seconds(series.to_native(), "prevalence")
    if series.null_count():
        return np.where(series.is_null().to_numpy(), np.nan, 0.0)  # only there to be refused
    return _as_floats(series.to_numpy())


def _as_floats(values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "M":
            array = array - np.datetime64(0, "s")
        if array.dtype.kind == "m":
            return array / np.timedelta64(1, "s")
        is_text = array.dtype.kind == "O" and any(isinstance(cell, str) for cell in array.flat)
        if array.dtype.kind in "biufO" and not is_text:
            return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise _not_numeric(f"this {type(values).__name__} is not a table of numbers") from error
    raise _not_numeric(f"it holds values such as {array.ravel()[:1].tolist()}")


def _not_numeric(cause: str) -> ValueError:
    return ValueError(
        f"prevalence must be numeric, but {cause}. Encode categories first, for instance with "
        "sklearn.preprocessing.OneHotEncoder."
    )


@stored("standardiser")
@dataclass(frozen=True)
class Standardiser:
    """Puts covariates on one scale, so that one penalty suits them all and units do not matter.

    A column of two values is divided by their gap, so that a rare category is shrunk by its few
    messages. Any other is divided by two standard deviations, the gap of a balanced indicator.
    """

    sizes: np.ndarray  # divided out first, so that no sum overflows
    centres: np.ndarray
    factors: np.ndarray  # zero for a constant
    names: list[str] | None

    @classmethod
    def fit(cls, values: np.ndarray, names: list[str] | None) -> Self:
        # A power of two divides without rounding.
        sizes = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])
        values = values / sizes
        low, high = values.min(axis=0), values.max(axis=0)
        two_valued = ((values == low) | (values == high)).all(axis=0)
        spreads = np.where(two_valued, high - low, 2 * values.std(axis=0))
        factors = 1 / np.where(high - low > _ROUNDING, spreads, np.inf)
        return cls(sizes, values.mean(axis=0), factors, names)

    def __skthread_check__(self) -> None:
        for table in (self.centres, self.factors):
            check_table(table, "the covariates' scales", len(self.sizes))

    def design(self, values: np.ndarray) -> np.ndarray:
        """An intercept, then the standardised columns."""
        with np.errstate(over="ignore"):
            scaled = (np.nan_to_num(values / self.sizes) - self.centres) * self.factors
        return np.column_stack([np.ones(len(values)), scaled.clip(-_FARTHEST, _FARTHEST)])

    def in_original_units(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The intercepts, and the slopes as topics by columns, of coefficients on the design."""
        slopes = coef[1:].T * self.factors
        return coef[0] - slopes @ self.centres, slopes / self.sizes

    def check_same_columns(self, covariates: Covariates) -> None:
        n_given, n_fitted = covariates.values.shape[1], len(self.sizes)
        if n_fitted and not n_given:
            raise ValueError(
                "This model was fitted with prevalence, so it needs prevalence= here too. Inside a "
                "Pipeline or a search, turn on sklearn.set_config(enable_metadata_routing=True) "
                "and score with skthread.model_selection.threaded_scorer, or use ThreadTopicModel."
            )
        if n_given and not n_fitted:
            raise ValueError(
                "This model was fitted without prevalence, so it cannot use it. Leave it out, or "
                "pass it to fit too."
            )
        if n_given != n_fitted:
            raise ValueError(
                f"prevalence has {n_given} columns, but had {n_fitted} in fit. Encode it with the "
                "encoder that was fitted on the training rows."
            )
        if self.names and covariates.names and self.names != covariates.names:
            raise ValueError(
                f"prevalence has the columns {covariates.names}, but had {self.names} in fit. "
                "Pass the same columns in the same order."
            )
