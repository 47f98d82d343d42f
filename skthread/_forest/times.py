"""When messages were written, and the order in which they can have seen one another."""

import re
from datetime import UTC, date, datetime, time
from itertools import filterfalse
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.columns import as_array, is_missing
from skthread._forest.forest import Forest
from skthread._runtime import kernel

SECONDS_IN_A_YEAR = 365.25 * 24 * 3600
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d($|[ T]\d)")
_N_CELLS_JUDGED = 200
_DAY = 24 * 3600
# By name: numpy's unit, how many make a period, where periods start, and the length in seconds.
PERIODS = {
    "hour": ("h", 1, 0, 3600),
    "day": ("D", 1, 0, _DAY),
    "week": ("D", 7, 4, 7 * _DAY),  # 5 January 1970 was a Monday
    "month": ("M", 1, 0, SECONDS_IN_A_YEAR / 12),
    "quarter": ("M", 3, 0, SECONDS_IN_A_YEAR / 4),
    "year": ("Y", 1, 0, SECONDS_IN_A_YEAR),
}


def holds_times(column: nw.Series[Any]) -> bool:
    """Whether it has dates, be it as ISO 8601 text in most of the cells that are filled."""
    if column.dtype in (nw.Date, nw.Datetime):
        return True
    return is_text(column) and mostly_match(_ISO_DATE, column)


def is_text(column: nw.Series[Any]) -> bool:
    """Whether its type leaves open what the cells mean, unlike that of declared categories."""
    return column.dtype in (nw.String, nw.Object)


def blanks_in(column: nw.Series[Any]) -> np.ndarray:
    """Which cells are missing, empty or only spaces."""
    return np.fromiter(map(_is_blank, column.to_list()), bool, len(column))


def mostly_match(pattern: re.Pattern[str], column: nw.Series[Any]) -> bool:
    """Whether most filled cells match, judged by some from all over the column."""
    spaced = column.gather_every(len(column) // _N_CELLS_JUDGED + 1).to_list()
    cells = [*filterfalse(_is_blank, spaced)] or [*filterfalse(_is_blank, column.to_list())]
    return 2 * sum(bool(pattern.match(str(cell).strip())) for cell in cells) > len(cells)


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def read_dates(column: nw.Series[Any], name: str) -> np.ndarray:
    """As `read_seconds` where `holds_times`, but a stray "0" or "2018" is no moment of 1970."""
    seconds = read_seconds(column.to_native(), name)
    for row in np.flatnonzero(np.abs(seconds) < SECONDS_IN_A_YEAR).tolist():
        if not _ISO_DATE.match(str(cell := column[row]).strip()):
            raise ValueError(f"{name} holds {cell!r} among its dates. Correct it, or leave it out.")
    return seconds


def read_times(column: Any, name: str, n_rows: int) -> np.ndarray:
    """Seconds since 1970, from datetimes, ISO text or such seconds. No zone means UTC."""
    seconds = read_seconds(column, name)
    if len(seconds) != n_rows:
        raise ValueError(f"{name} has {len(seconds):,} rows, but X has {n_rows:,}.")
    if not np.isfinite(seconds).all():
        rows = np.flatnonzero(~np.isfinite(seconds))
        raise ValueError(
            f"{name} is missing in {len(rows):,} rows, first at position {rows[0]}. Fill those in, "
            "or give no times, so that each message sees only its ancestors."
        )
    return seconds


def read_seconds(column: Any, name: str) -> np.ndarray:
    """As `read_times`, with NaN where a time is missing."""
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        column = series.to_numpy() if series.dtype in (nw.Datetime, nw.Date) else series.to_native()
    values = as_array(column, name)
    if values.ndim != 1:
        raise ValueError(f"{name} must be one column, but has shape {values.shape}.")
    if values.dtype.kind == "M":
        return (values.astype("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if values.dtype.kind in "iuf":
        return values.astype(np.float64)
    return np.fromiter((_seconds(value, name) for value in values.tolist()), np.float64)


def _seconds(value: Any, name: str) -> float:
    if _is_blank(value):
        return np.nan
    try:
        if isinstance(value, str) and not value.strip().replace(".", "").isdecimal():
            value = datetime.fromisoformat(value.strip().removesuffix(" UTC"))
        if isinstance(value, datetime):
            return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
        if isinstance(value, date):
            return datetime.combine(value, time(), UTC).timestamp()
        if isinstance(value, np.datetime64):
            return float(read_seconds(np.array([value]), name)[0])
        return float(value)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} holds {value!r}, which is no datetime, ISO 8601 text or number of seconds. "
            "Convert it first, for example with pandas.to_datetime(..., format=...)."
        ) from None


def period_starts(seconds: np.ndarray, period: str) -> np.ndarray:
    """When the period of each time began, in whole seconds."""
    unit, step, first, _ = PERIODS[period]
    ticks = np.floor(seconds).astype("int64").astype("M8[s]").astype(f"M8[{unit}]").astype("int64")
    return (ticks - (ticks - first) % step).astype(f"M8[{unit}]").astype("M8[s]").astype("int64")


def skips_periods(seconds: np.ndarray) -> np.ndarray:
    """For rising starts of periods, whether an empty one lies between each and the next."""
    for period in reversed(PERIODS):
        if (period_starts(seconds, period) == seconds).all():
            return np.diff(seconds) > 1.5 * PERIODS[period][-1]
    return np.zeros(len(seconds) - 1, bool)


def rank_in_time(forest: Forest, times: np.ndarray) -> np.ndarray:
    """Ranks that rise with time, equal for messages of the same time.

    A reply that is dated no later than its parent counts as written just after it.
    """
    moments, steps = times.copy(), np.zeros(len(times), np.int64)
    _follow_parents(forest.order, forest.parent, moments, steps)
    keys = np.unique(moments, return_inverse=True)[1] * len(times) + steps
    return np.unique(keys, return_inverse=True)[1]


@kernel
def _follow_parents(
    order: np.ndarray, parent: np.ndarray, moments: np.ndarray, steps: np.ndarray
) -> None:
    for row in order:
        if parent[row] >= 0 and moments[row] <= moments[parent[row]]:
            moments[row], steps[row] = moments[parent[row]], steps[parent[row]] + 1
