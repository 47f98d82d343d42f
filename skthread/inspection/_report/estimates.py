"""The results of `inspection`, cut down to what the page shows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.times import blanks_in, is_text
from skthread._messages import Messages
from skthread._runtime.estimators import warn_user
from skthread._table import ThreadTopicModel
from skthread._table.columns import get_column, has_column
from skthread._table.schema import as_names
from skthread.inspection._blocks import Request
from skthread.inspection._shares import shares_by_group
from skthread.inspection._stability import topic_stability
from skthread.inspection._sums import Blocks
from skthread.inspection._times import local_seconds, looks_like_times, period_for, period_named
from skthread.inspection._transitions import NoTransitionsError, transition_tables
from skthread.inspection._unmixing import unmixing_scores

_MOST_REFITTED, _MIN_THREADS = 20_000, 10
_MOST_GROUPS, _MOST_PERIODS, _N_NEXT = 30, 400, 6
_FALSE_DISCOVERIES = 0.05
_INTERVAL = ("estimate", "low", "high")
_THREADS_A_PERIOD, _N_PERIODS = 15, (12, 60)
_FORMS = (
    "Groups must be labels that recur, and times must be datetimes, text such as 2024-12-31, or "
    "seconds since 1970."
)


def find_columns(
    model: ThreadTopicModel, table: nw.DataFrame[Any], by: Any, freq: str | None
) -> list[tuple[Any, str | None]]:
    """Each column to go by, with its period if it holds times."""
    period = None if freq is None else period_named(freq)
    # Periods of a few threads each would show nothing but their intervals.
    most = np.clip(model.smoother_.report_.census.n_threads / _THREADS_A_PERIOD, *_N_PERIODS)
    columns = []
    for name in _usual_columns(model, table) if by is None else as_names(by):
        column = get_column(table, name, "by")
        seconds = _seconds(column.drop_nulls())
        if seconds is None and not _holds_groups(column):
            raise ValueError(f"Most rows have a value of their own in by={name!r}. {_FORMS}")
        own = None if seconds is None else period or period_for(np.ptp(seconds), most)
        columns.append((column.name, own))
    if period and not any(own for _, own in columns):
        raise ValueError(f"freq= needs a column of times: name it with by=. {_FORMS}")
    return columns


def _usual_columns(model: ThreadTopicModel, table: nw.DataFrame[Any]) -> Iterator[Any]:
    """Nobody asked for these, so one that is unfit must not fail the report."""
    time = model.time or "timestamp"
    for name in (model.community or "community", time):
        if not has_column(table.columns, name):
            continue
        with suppress(TypeError, ValueError):
            known = get_column(table, name, "by").drop_nulls()
            if known.n_unique() < 2:
                continue
            if _seconds(known) is not None or (name != time and _holds_groups(known)):
                yield name
                continue
        warn_user(
            f"The report shows no shares by the column {name!r}, which it cannot read. {_FORMS} "
            "Convert the column, or choose others with by=."
        )


def _holds_groups(column: nw.Series[Any]) -> bool:
    return column.n_unique() <= max(len(column) / 2, _MOST_GROUPS)


def _seconds(column: nw.Series[Any]) -> np.ndarray | None:
    """Its times, if it holds dates or what look like seconds since 1970."""
    if not looks_like_times(column):
        return None
    return local_seconds(column[np.flatnonzero(~blanks_in(column))] if is_text(column) else column)


def estimate(
    model: ThreadTopicModel,
    messages: Messages,
    table: nw.DataFrame[Any],
    columns: list[tuple[Any, str | None]],
) -> dict[str, Any]:
    """The shares overall and by each of `columns`, and the transitions, from one reading."""
    scores = unmixing_scores(model)

    def blocks(*names: Any) -> Blocks:
        return Blocks.of(Request(model, scores, [*names]), messages, table)

    return {
        "shares": rounded(_intervals(shares_by_group(blocks()))[:, 0]),
        "breakdowns": [_breakdown(blocks(name), name, period) for name, period in columns],
        "transitions": _transitions(messages, scores),
    }


def _intervals(shares: dict[str, Any]) -> np.ndarray:
    """By topic and group: the estimate and its two ends."""
    return np.transpose([shares[name] for name in _INTERVAL])


def _breakdown(blocks: Blocks, name: Any, period: str | None) -> dict[str, Any]:
    """The shares by topic and group, for the groups with the most messages."""
    shares = shares_by_group(blocks, name, period=period)
    sizes, groups = shares["n_messages"], shares["group"]
    kept = np.sort(np.argsort(-sizes, kind="stable")[: _MOST_PERIODS if period else _MOST_GROUPS])
    return {
        "name": str(name),
        "period": period,
        "n_groups": len(groups),
        "labels": [groups[k].item().isoformat() if period else str(groups[k]) for k in kept],
        "sizes": sizes[kept].tolist(),
        "shares": rounded(_intervals(shares)[:, kept]),
    }


def _transitions(messages: Messages, scores: np.ndarray) -> list[list[dict[str, Any]]] | None:
    """For each topic: itself, those that it clearly leads to, then those that replies most take."""
    try:
        tables = transition_tables(messages, scores)
    except NoTransitionsError:
        return None
    is_clear = tables["q_value"] < _FALSE_DISCOVERIES
    leads = is_clear & (tables["estimate"] > 0)

    def cell(parent: int, reply: int) -> dict[str, Any]:
        numbers = {x: rounded(tables[x][parent, reply]) for x in ("share", "expected", *_INTERVAL)}
        unit, is_bold = str(tables["unit"][parent, reply]), bool(is_clear[parent, reply])
        return {"topic": reply, "unit": unit, **numbers, "is_clear": is_bold}

    found = []
    for parent, shares in enumerate(tables["share"]):
        order = np.lexsort((-shares, ~leads[parent])).tolist()
        others = [reply for reply in order if reply != parent and shares[reply] > 0]
        found.append([cell(parent, reply) for reply in [parent, *others][:_N_NEXT]])
    return found


def stability_of(
    model: ThreadTopicModel, table: nw.DataFrame[Any], asked: Any, random_state: Any
) -> list[float] | None:
    """Each topic's stability, from the table given or from refits, or None if not measured."""
    if isinstance(asked, str) and asked == "auto":
        census = model.smoother_.report_.census
        is_quick = len(table) <= _MOST_REFITTED and model.smoother_.encoder is None
        asked = is_quick and len(table) == census.n_messages and census.n_threads >= _MIN_THREADS
    if isinstance(asked, bool | np.bool_):
        if not asked:
            return None
        asked = topic_stability(model, table.to_native(), random_state=random_state)
    given = nw.from_native(asked, pass_through=True)
    if isinstance(given, nw.DataFrame) and {"topic", "stability"} <= set(given.columns):
        given = given.sort("topic")
        names = given["name"].to_list() if "name" in given.columns else model.topic_names_
        if len(given) == len(names) and names == model.topic_names_:
            return rounded(given["stability"].to_numpy())
    raise ValueError(
        "stability must be 'auto', True, False, or the whole table that topic_stability returned "
        "for this model, with its topics' present names."
    )


def rounded(values: Any) -> Any:
    """Nested lists of short numbers, with None for those that JSON cannot hold."""
    values = np.asarray(values, float)
    return np.where(np.isfinite(values), values.round(5), np.array(None)).tolist()
