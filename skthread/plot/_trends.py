"""The display of topics' shares over time, or along a number."""

from datetime import date, datetime
from numbers import Real
from typing import Any, Self

import numpy as np

from skthread._forest.times import read_seconds, skips_periods
from skthread.inspection import topic_shares
from skthread.plot._canvas import (
    FIT_COLOURS,
    PAGE_HEIGHT,
    PAGE_WIDTH,
    Display,
    check_count,
    divide,
    get_axes,
    tidy,
    write_note,
)
from skthread.plot._lettering import LITERAL, n_lines, wrapped
from skthread.plot._results import Results, in_percent, view_of

_PANEL_HEIGHT, _LINE, _MARGINS = 1.65, 0.15, 0.5  # inches
_LETTERS_ACROSS = 104
_MOST_DOTS = 30
_HOLLOW = "Hollow: no interval.\nTriangle: off the scale."


class TopicTrendsDisplay(Display):
    """Each topic's share over time or along a number, in a band of its intervals.

    The line breaks at empty periods. A period with no bounds is a hollow point by itself, or a
    triangle at the edge if it lies off the scale of the others.

    Parameters
    ----------
    shares : table
        What :func:`~skthread.inspection.topic_shares` returns by a time or a number.

    Attributes
    ----------
    ax_, figure_, axes_, topics_
        As for :class:`TopicSharesDisplay`.

    Examples
    --------
    >>> import pandas as pd
    >>> shares = {"topic": 0, "name": "guns", "group": [2020, 2021], "n_messages": 900}
    >>> numbers = {"estimate": [0.3, 0.5], "low": [0.2, 0.4], "high": [0.4, 0.6]}
    >>> TopicTrendsDisplay(pd.DataFrame(shares | numbers)).plot().ax_.get_title("left")
    'guns'
    """

    def __init__(self, shares: Any) -> None:
        self.shares = shares

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        by: Any,
        freq: str | None = None,
        *,
        topics: Any = None,
        n_columns: int = 4,
        ax: Any = None,
        **kw: Any,
    ) -> Self:
        """Draw ``topic_shares(estimator, X, by, freq, **kw)``. See :meth:`plot` for the rest."""
        display = cls(topic_shares(estimator, X, by, freq, **kw))
        return display.plot(ax, topics=topics, n_columns=n_columns)

    def plot(self, ax: Any = None, *, topics: Any = None, n_columns: int = 4) -> Self:
        """Draw a panel for each topic, on a scale of its own that includes zero.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        topics : list of int or str, default=None
            The topics to draw, in order. By default the largest, as many as fit on a page.
        n_columns : int, default=4
            The number of panels side by side.
        """
        found = Results.read(self.shares, "topic_shares", "group", "n_messages")
        x = list(map(_time_or_number, found.items))
        letters = _LETTERS_ACROSS // max(check_count(n_columns, "n_columns"), 2)
        height = _PANEL_HEIGHT + _LINE * n_lines([wrapped(name, letters) for name in found.names])
        room = n_columns * max(int((PAGE_HEIGHT - _MARGINS) / height), 1)
        found = found.with_topics(topics, found.sizes(), room, "the largest")
        n_columns = min(n_columns, n_panels := len(found.topics))
        n_rows = -(-n_panels // n_columns)
        ax = get_axes(
            ax, min(3 + 2.5 * n_columns, PAGE_WIDTH), _MARGINS + max(n_rows * height, 2.5)
        )
        self.axes_, self.topics_ = divide(ax, n_panels, n_columns), found.topics
        order = np.argsort(x)
        x, is_break = [x[k] for k in order], np.zeros(len(x) - 1, bool)
        # A regression's curve has no periods: each of its points rests on all the messages.
        is_curve = len(x) > 2 and (found.cells[..., 3] == found.cells[0, 0, 3]).all()
        if isinstance(x[0], date) and not is_curve:
            is_break = skips_periods(read_seconds(np.array(x, object), "group"))
        for panel, name, cells in zip(self.axes_, found.names, found.cells[:, order], strict=True):
            _draw_trend(panel, np.array(x, object), cells, np.flatnonzero(is_break) + 1)
            panel.set_title(wrapped(name, letters), size=9, loc="left", **LITERAL)
        for panel in self.axes_[::n_columns]:
            panel.set_ylabel("Share", size=9)
        is_hollow = np.isfinite(found.cells[..., 0]) & ~np.isfinite(found.cells[..., 2])
        if notes := [*found.notes, *[_HOLLOW] * bool(is_hollow.any())]:
            write_note(self.axes_[(n_rows - 1) * n_columns], "\n".join(notes), 30)
        return self._finish(ax, *self.axes_)


def _time_or_number(group: Any) -> Any:
    """Times come back from a CSV file as text."""
    try:
        return group if isinstance(group, date | Real) else datetime.fromisoformat(group)
    except (TypeError, ValueError):
        raise ValueError(
            f"A trend needs shares by times or numbers, but these are by groups such as {group!r}. "
            "Use TopicSharesDisplay."
        ) from None


def _draw_trend(ax: Any, x: np.ndarray, cells: np.ndarray, breaks: np.ndarray) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    # A period with one thread has no bounds, and its estimate must not set the scale.
    is_bounded = np.isfinite(cells[:, 2])
    ax.set_ylim(limits := view_of(cells[is_bounded] if is_bounded.any() else cells))
    _draw_line(ax, x, np.where(is_bounded[:, None], cells, np.nan), breaks)
    shown = np.clip(cells[:, 0], *limits)
    for marker, side in (("v", -1), ("o", 0), ("^", 1)):
        if (at := ~is_bounded & (np.sign(cells[:, 0] - shown) == side)).any():
            style = {"facecolor": "white", "edgecolor": FIT_COLOURS[0], "linewidth": 0.8}
            ax.scatter(list(x[at]), shown[at], 12, marker=marker, clip_on=False, zorder=3, **style)
    if isinstance(x[0], date):
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        ax.xaxis.get_offset_text().set_size(8)
    else:
        ax.locator_params(axis="x", nbins=4, integer=True)
    ax.margins(x=0.02)
    ax.locator_params(axis="y", nbins=4)
    ax.tick_params(labelsize=8)
    in_percent(ax.yaxis)
    tidy(ax, "y")


def _draw_line(ax: Any, x: np.ndarray, cells: np.ndarray, breaks: np.ndarray) -> None:
    """Broken at NaN and before `breaks`. A point with no neighbour has a bar for its band."""
    marker, colour = "o" if len(x) <= _MOST_DOTS else "", FIT_COLOURS[0]
    x, cells = np.insert(x, breaks, x[breaks]), np.insert(cells, breaks, np.nan, axis=0)
    low, high = np.clip(cells[:, 1:3].T, *ax.get_ylim())
    ax.fill_between(list(x), low, high, color=colour, alpha=0.2, linewidth=0)
    ax.plot(list(x), cells[:, 0], marker=marker, color=colour, linewidth=1.3, markersize=2.5)
    is_drawn = np.pad(np.isfinite(cells[:, 0]), 1)
    if (at := is_drawn[1:-1] & ~is_drawn[:-2] & ~is_drawn[2:]).any():
        ax.vlines(list(x[at]), low[at], high[at], color=colour, alpha=0.2, linewidth=3)
        ax.scatter(list(x[at]), cells[at, 0], 2.5**2, color=colour)
