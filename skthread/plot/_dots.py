"""Displays of topics' shares by group, and of covariates' effects on them."""

import re
from typing import Any, Self

import numpy as np

from skthread._table.columns import as_table
from skthread.inspection import topic_effects, topic_shares
from skthread.plot._canvas import (
    FAINT,
    FIT_COLOURS,
    PAGE_HEIGHT,
    PAGE_WIDTH,
    RULE,
    Display,
    add_legend,
    divide,
    draw_interval,
    get_axes,
    tidy,
    write_note,
)
from skthread.plot._lettering import LITERAL, n_lines, wrapped
from skthread.plot._results import Q_LEVEL, Results, in_percent, view_of

_LABEL_WIDTH, _TITLE_WIDTH = 42, 16
_MOST_SERIES, _MOST_PANELS = 4, 5
_MARGINS, _LINE = 1.7, 0.15  # inches


class TopicSharesDisplay(Display):
    """Each topic's share in each group, with intervals.

    Up to four groups are drawn side by side on each topic's line. With more, each topic has a
    panel with a line for each group.

    Parameters
    ----------
    shares : table
        What :func:`~skthread.inspection.topic_shares` returns, or some of its rows.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    axes_ : ndarray of matplotlib Axes
        The panels, which take the place of `ax_` if there are several.
    topics_ : list of int
        The topics drawn, in order.

    Examples
    --------
    >>> import pandas as pd
    >>> shares = {"topic": [0, 1], "name": ["guns", "tax"], "group": "all", "n_messages": 900}
    >>> numbers = {"estimate": [0.3, 0.7], "low": [0.2, 0.6], "high": [0.4, 0.8]}
    >>> TopicSharesDisplay(pd.DataFrame(shares | numbers)).plot().topics_
    [1, 0]
    """

    def __init__(self, shares: Any) -> None:
        self.shares = shares

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        by: Any = None,
        *,
        topics: Any = None,
        ax: Any = None,
        **kw: Any,
    ) -> Self:
        """Draw ``topic_shares(estimator, X, by, **kw)``. See :meth:`plot` for the rest."""
        return cls(topic_shares(estimator, X, by, **kw)).plot(ax, topics=topics)

    def plot(self, ax: Any = None, *, topics: Any = None) -> Self:
        """Draw the shares. An arrow ends an interval that runs past the axes.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        topics : list of int or str, default=None
            The topics to draw, in order. By default the largest, as many as fit on a page.
        """
        found = Results.read(self.shares, "topic_shares", "group", "n_messages")
        if (n_groups := len(found.items)) <= _MOST_SERIES:
            room = _room(found.names, n_groups)
            found = found.with_topics(topics, found.sizes(), room, "the largest")
            ax, self.axes_ = _draw(ax, found.names, [""], found.cells[None], found, found.items)
        else:
            found = found.with_topics(topics, found.sizes(), _MOST_PANELS, "the largest")
            n_messages = np.nansum(found.cells[..., 3], axis=0)
            found = found.with_items(n_messages, _room(found.items), "groups", "the largest")
            ax, self.axes_ = _draw(ax, found.items, found.names, found.cells[:, :, None], found)
        for panel in self.axes_:
            in_percent(panel.xaxis)
            panel.set_xlabel("Share")
        self.topics_ = found.topics
        return self._finish(ax, *self.axes_)


class TopicEffectsDisplay(Display):
    """Covariates' effects on each topic's share, with intervals: a panel for each term.

    Effects with a q-value below 0.05 are in colour.

    Parameters
    ----------
    effects : table
        What :func:`~skthread.inspection.topic_effects` returns, or some of its rows.

    Attributes
    ----------
    ax_, figure_, axes_, topics_
        As for :class:`TopicSharesDisplay`.

    Examples
    --------
    >>> import pandas as pd
    >>> effects = {"topic": [0, 1], "name": ["guns", "tax"], "term": "year", "q_value": 0.01}
    >>> numbers = {"estimate": [0.2, -0.2], "low": [0.1, -0.3], "high": [0.3, -0.1]}
    >>> TopicEffectsDisplay(pd.DataFrame(effects | numbers)).plot().ax_.get_title()
    'year'
    """

    def __init__(self, effects: Any) -> None:
        self.effects = effects

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        covariates: Any,
        *,
        topics: Any = None,
        ax: Any = None,
        **kw: Any,
    ) -> Self:
        """Draw ``topic_effects(estimator, X, covariates, **kw)``. See :meth:`plot` for the rest."""
        return cls(topic_effects(estimator, X, covariates, **kw)).plot(ax, topics=topics)

    def plot(self, ax: Any = None, *, topics: Any = None) -> Self:
        """Draw the first five terms. For others, pass the display only their rows.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        topics : list of int or str, default=None
            The topics to draw, in order. By default they are sorted by the first term's effect,
            and if they do not fit on a page, those with the smallest q-values are kept.
        """
        found = Results.read(self.effects, "topic_effects", "term", "q_value")
        found = found.with_items(np.zeros(len(found.items)), _MOST_PANELS, "terms", "the first")
        room = _room(found.names)
        found = found.with_topics(topics, found.clarities(), room, "the smallest q-values")
        found = found.with_topics(topics, found.cells[:, 0, 0], len(found.topics), "")
        cells = found.cells.transpose(1, 0, 2)[:, :, None]
        titles = _term_titles(self.effects, found.items)
        is_faint = cells[..., 3] >= Q_LEVEL
        ax, self.axes_ = _draw(ax, found.names, titles, cells, found, is_faint=is_faint)
        for panel in self.axes_:
            in_percent(panel.xaxis, "")
            panel.set_xlabel("Points of share")
        self.topics_ = found.topics
        return self._finish(ax, *self.axes_)


def _term_titles(effects: Any, terms: list[Any]) -> list[str]:
    table = as_table(effects)
    per = dict(table.select("term", "per").iter_rows()) if "per" in table.columns else {}
    return [
        re.sub(r"\[T\.(.*?)\]", r" = \1", str(term)) + ", per year" * (str(per.get(term)) == "year")
        for term in terms
    ]


def _line_height(labels: list[Any], n_series: int) -> float:
    n_text_lines = n_lines([wrapped(label, _LABEL_WIDTH) for label in labels])
    return 0.09 + max(_LINE * n_text_lines, 0.09 * n_series)


def _room(labels: list[Any], n_series: int = 1) -> int:
    return max(int((PAGE_HEIGHT - _MARGINS) / _line_height(labels, n_series)), 1)


def _draw(
    ax: Any,
    labels: list[Any],
    titles: list[str],
    cells: np.ndarray,
    found: Results,
    series: Any = (),
    is_faint: Any = None,
) -> tuple[Any, np.ndarray]:
    """`cells` by panel, line and series. Each panel has a title, and each line a label."""
    n_panels, n_labels, n_series, _ = cells.shape
    height = _MARGINS + n_labels * _line_height(labels, n_series)
    ax = get_axes(ax, min(5 + 2 * n_panels, PAGE_WIDTH), height)
    panels, offsets = divide(ax, n_panels, n_panels), np.arange(n_series) - (n_series - 1) / 2
    for number, (panel, title) in enumerate(zip(panels, titles, strict=True)):
        panel.set(xlim=view_of(cells[number]), ylim=(n_labels - 0.4, -0.6), yticks=[])
        panel.set_title(wrapped(title, _TITLE_WIDTH * _MOST_PANELS // n_panels), size=9, **LITERAL)
        panel.locator_params(axis="x", nbins=7 if n_panels < 3 else 3)
        panel.tick_params(labelsize=9, left=False)
        panel.axvline(0, color=FAINT, linewidth=0.8, zorder=1)
        tidy(panel, "x")
        for y in range(0, n_labels, 2):
            panel.axhspan(y - 0.5, y + 0.5, color=RULE, alpha=0.14, linewidth=0)
        for y, k in np.ndindex(n_labels, n_series):
            is_grey = is_faint is not None and is_faint[number, y, k]
            colour = "#999999" if is_grey else FIT_COLOURS[k]
            place = y + 0.8 * offsets[k] / n_series
            draw_interval(panel, place, cells[number, y, k, :3], colour, 4.5)
    panels[0].set_yticks(range(n_labels), [wrapped(x, _LABEL_WIDTH) for x in labels], **LITERAL)
    if len(series) > 1:
        keys = [ax.plot([], [], "o-", color=c, markersize=4.5)[0] for c in FIT_COLOURS[:n_series]]
        place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "fontsize": 9}
        add_legend(ax, keys, [wrapped(name, 26) for name in series], **place)
    key = [] if is_faint is None else [f"Grey: q ≥ {Q_LEVEL}."]
    if notes := [*key, *found.notes]:
        write_note(panels[0], "\n".join(notes), 38, "right")
    return ax, panels
