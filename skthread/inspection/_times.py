"""Columns of times, and the calendar periods in which they fall."""

import re
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.times import (
    PERIODS,
    SECONDS_IN_A_YEAR,
    holds_times,
    is_text,
    mostly_match,
    read_dates,
    read_seconds,
)

_SECONDS = re.compile(r"([3-9]|[12]\d)\d{8}(\.\d*)?$")  # from 1979 to 2065
_MOST_PERIODS = 60


def looks_like_times(column: nw.Series[Any]) -> bool:
    """Whether it has dates, or numbers that are likely to be seconds since 1970."""
    if is_text(column):
        return holds_times(column) or mostly_match(_SECONDS, column)
    cells = column.head(100).to_list()
    return holds_times(column) or (bool(cells) and all(_SECONDS.match(str(x)) for x in cells))


def local_seconds(column: nw.Series[Any]) -> np.ndarray:
    """Seconds since 1970 in the column's zone, so that days end at its midnight. Text is in UTC."""
    if getattr(column.dtype, "time_zone", None):
        column = column.dt.replace_time_zone(None)
    name, has_dates = f"The column {column.name!r}", holds_times(column)
    seconds = read_dates(column, name) if has_dates else read_seconds(column.to_native(), name)
    if np.isnan(seconds).any():
        raise ValueError(f"{name} has blank times. Make them missing values, or fill them in.")
    # Years and dates such as 20240131 would all fall in 1970.
    is_calendar = not has_dates and ((seconds > 1000) & (seconds < 3e7)).all()
    is_far = np.abs(seconds) >= 1000 * SECONDS_IN_A_YEAR
    if has_dates and is_far.any():
        cell = column[int(is_far.argmax())]
        raise ValueError(f"{name} holds {cell!r} among its dates. Correct it, or leave it out.")
    if (is_calendar and len(seconds)) or is_far.any():
        raise ValueError(
            f"{name} has values that are not seconds since 1970. "
            "Convert it to datetimes, for example with pandas.to_datetime(..., unit='ms'), or "
            "leave out freq= to take its values as groups."
        )
    return seconds


def period_named(freq: Any) -> str:
    """The period that `freq` names, in full or as pandas or polars abbreviate it."""
    for name in PERIODS:
        letter = name[0].upper()
        if freq in (name, letter, f"{letter}S", f"{letter}E", f"1{name[0]}".replace("m", "mo")):
            return name
    if freq == "h":
        return "hour"
    raise ValueError(f"freq must be one of {list(PERIODS)}, not {freq!r}.")


def period_for(span: float, most: float = _MOST_PERIODS) -> str:
    """The shortest period of which `span` seconds do not hold too many to read."""
    return next((k for k, v in PERIODS.items() if span <= most * v[-1]), "year")


def as_datetimes(seconds: Any) -> np.ndarray:
    """Whole seconds since 1970, in a type that every library of tables takes."""
    return np.asarray(seconds, np.int64).astype("M8[s]").astype("M8[us]")
