"""Columns of times, and the calendar periods in which they fall."""

import re
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.times import read_seconds

_DAY = 24 * 3600
SECONDS_IN_A_YEAR = 365.25 * _DAY
# By name: numpy's unit, how many make a period, where periods start, and the length in seconds.
_PERIODS = {
    "hour": ("h", 1, 0, 3600),
    "day": ("D", 1, 0, _DAY),
    "week": ("D", 7, 4, 7 * _DAY),  # 5 January 1970 was a Monday
    "month": ("M", 1, 0, SECONDS_IN_A_YEAR / 12),
    "quarter": ("M", 3, 0, SECONDS_IN_A_YEAR / 4),
    "year": ("Y", 1, 0, SECONDS_IN_A_YEAR),
}
_MOST_PERIODS = 60


def holds_times(column: nw.Series[Any]) -> bool:
    """Whether it has dates, be it as ISO 8601 text."""
    if column.dtype in (nw.Date, nw.Datetime):
        return True
    cells = column.head(100).to_list() if column.dtype in (nw.String, nw.Object) else []
    return bool(cells) and all(re.match(r"\d{4}-\d\d-\d\d($|[ T]\d)", str(cell)) for cell in cells)


def local_seconds(column: nw.Series[Any]) -> np.ndarray:
    """Seconds since 1970 on the column's own clock, so that its days end at its midnight."""
    if getattr(column.dtype, "time_zone", None):
        column = column.dt.replace_time_zone(None)
    seconds = read_seconds(column.to_native(), f"The column {column.name!r}")
    if not (np.abs(seconds) < 1000 * SECONDS_IN_A_YEAR).all():
        raise ValueError(
            f"The column {column.name!r} has values that are blank, or not seconds since 1970. "
            "Convert it to datetimes, for example with pandas.to_datetime(..., unit='ms')."
        )
    return seconds


def period_named(freq: Any) -> str:
    """The period that `freq` names, in full or as pandas or polars abbreviate it."""
    for name in _PERIODS:
        letter = name[0].upper()
        if freq in (name, letter, f"{letter}S", f"{letter}E", f"1{name[0]}".replace("m", "mo")):
            return name
    if freq == "h":
        return "hour"
    raise ValueError(f"freq must be one of {list(_PERIODS)}, not {freq!r}.")


def period_for(span: float, most: float = _MOST_PERIODS) -> str:
    """The shortest period of which `span` seconds do not hold too many to read."""
    return next((k for k, v in _PERIODS.items() if span <= most * v[-1]), "year")


def period_starts(seconds: np.ndarray, period: str) -> np.ndarray:
    """When the period of each time began, in whole seconds."""
    unit, step, first, _ = _PERIODS[period]
    ticks = np.floor(seconds).astype("int64").astype("M8[s]").astype(f"M8[{unit}]").astype("int64")
    return (ticks - (ticks - first) % step).astype(f"M8[{unit}]").astype("M8[s]").astype("int64")


def as_datetimes(seconds: Any) -> np.ndarray:
    """Whole seconds since 1970, in a type that every library of tables takes."""
    return np.asarray(seconds, np.int64).astype("M8[s]").astype("M8[us]")
