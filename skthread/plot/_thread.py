"""The display of one thread."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skthread._forest import Forest
from skthread._table.lookup import Located
from skthread._table.topics import largest
from skthread.plot._canvas import (
    FAINT,
    INK,
    OTHER_COLOUR,
    TOPIC_COLOURS,
    Display,
    add_legend,
    check_count,
    get_axes,
)
from skthread.plot._lettering import LITERAL, n_lines, one_line, wrapped
from skthread.plot._reading import take_thread
from skthread.plot._words import headings_of

# Across the page, in inches of a figure of the default size.
_BAR, _GAP, _TOKENS, _INDENT, _MAX_TREE, _TEXT, _LETTER = 2.1, 0.2, 0.6, 0.16, 1.7, 3.4, 0.071
_NAME_WIDTH = 36
_LEAST_SHARE = 0.1  # of some message, for a topic to be worth a colour


class ThreadDisplay(Display):
    """One thread as a tree, with each message's topic mix before and after smoothing.

    "Before" is the model's output for a message read alone, with no links; "after" is its output
    in the thread. Both are on the model's final topics, so they differ by just what the
    conversation adds. "Before" is not the base's mix: it already leans on the corpus and on any
    semantic neighbours, and with `refine` the base has other topics.

    Parameters
    ----------
    parents : array-like of shape (n_messages,)
        The position of each message's parent, or -1.
    before, after : array-like of shape (n_messages, n_topics)
        The mixes.
    lengths : array-like of shape (n_messages,)
        The number of tokens that the model counts in each message.
    texts : list of str, default=None
        The messages, whose beginnings are shown.
    names : list of str, default=None
        The topics' names.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    shown_ : ndarray of int
        The messages drawn, from the top down, as positions in `parents`.
    topics_ : ndarray of int
        The topics with a colour: up to nine, the largest in those messages. The rest are grey.

    Examples
    --------
    >>> before, after = [[0.9, 0.1], [0.5, 0.5]], [[0.9, 0.1], [0.8, 0.2]]
    >>> ThreadDisplay([-1, 0], before, after, lengths=[40, 2]).plot().topics_.tolist()
    [0, 1]
    """

    def __init__(
        self,
        parents: Any,
        before: Any,
        after: Any,
        *,
        lengths: Any,
        texts: Any = None,
        names: Any = None,
    ) -> None:
        self.parents = parents
        self.before = before
        self.after = after
        self.lengths = lengths
        self.texts = texts
        self.names = names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        row: int | None = None,
        parents: Any = None,
        texts: Any = None,
        names: Any = None,
        vocabulary: Any = None,
        max_messages: int = 30,
        ax: Any = None,
        **params: Any,
    ) -> Self:
        """Draw one of the threads in `X`.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`~skthread.ThreadTopicModel` or
            :class:`~skthread.ThreadSmoothingTransformer`, alone or in a pipeline.
        X : table, texts or counts
            Whatever `estimator` transforms.
        row : int, default=None
            The position in `X` of a message to show, with its thread. By default, the thread that
            is nearest to 20 messages long.
        parents : array-like of shape (n_messages,), default=None
            The links, for a :class:`~skthread.ThreadSmoothingTransformer`.
        texts : list of str, default=None
            What to write beside each row of `X`; by default its text, if `X` has texts.
        names : list of str, default=None
            The topics' names; by default the model's, or their numbers and top words.
        vocabulary : array-like of str, default=None
            The word of each column, where neither model nor pipeline knows them.
        max_messages : int, default=30
            Of a longer thread, only this many messages around `row` are drawn. The model still
            reads all of it.
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        **params : dict
            The transformer's other metadata, such as `communities`, with one entry a row.

        Returns
        -------
        display : ThreadDisplay
            The drawn display. It holds the whole thread, in the order of `X`.
        """
        fitted = Located.within(estimator)
        thread = take_thread(fitted, X, row, texts, {"parents": parents, **params})
        names = getattr(fitted.model, "topic_names_", None) if names is None else names
        if names is None and (words := fitted.vocabulary(vocabulary)) is not None:
            top_words = words[largest(fitted.model.components_, 3)]
            names = [f"{k}: {', '.join(map(str, top))}" for k, top in enumerate(top_words)]
        counts = thread.counts if hasattr(thread.counts, "tocsr") else np.asarray(thread.counts)
        lengths = np.asarray(counts.sum(axis=1)).ravel()
        parents, texts = thread.forest.parent, thread.texts
        display = cls(
            parents, thread.alone, thread.linked, lengths=lengths, texts=texts, names=names
        )
        return display.plot(ax, around=thread.focus, max_messages=max_messages)

    def plot(self, ax: Any = None, *, around: int | None = None, max_messages: int = 30) -> Self:
        """Draw the messages in reading order, each reply below its parent and indented.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        around : int, default=None
            The position of a message to keep in view; by default the first to be read.
        max_messages : int, default=30
            The most messages to draw. Lines run off the edge toward the others.
        """
        forest = Forest.from_parents(self.parents)
        mixes = [np.asarray(self.before, float), np.asarray(self.after, float)]
        if mixes[0].ndim != 2 or {m.shape for m in mixes} != {(forest.n_rows, mixes[0].shape[1])}:
            raise ValueError("before and after must both have the shape (messages, topics).")
        names = headings_of(self.names, mixes[0].shape[1])
        place = np.argsort(forest.order)
        first = _first_shown(place, around, max_messages)
        shown = forest.order[first : first + max_messages]
        mixes = [mix[shown] for mix in mixes]
        x, elbows = _lay_out(forest, place - first, shown)
        text_edge = max(x.max() + (0.3 if self.texts is None else _TEXT), 2.6)
        lefts = text_edge + _TOKENS + _GAP + np.array([0, _BAR + _GAP])
        self.topics_ = _main_topics(np.concatenate(mixes))
        legend = 0.5 * n_lines([wrapped(names[k], _NAME_WIDTH) for k in self.topics_])
        ax = get_axes(ax, lefts[1] + _BAR + 0.3, 0.24 * len(shown) + 0.8 + legend)
        ax.set(xlim=(-0.12, lefts[1] + _BAR), ylim=(len(shown) - 0.4, -0.6))
        ax.set_axis_off()
        ax.plot(*elbows, color=FAINT, linewidth=0.8)
        ax.plot(x, np.arange(len(shown)), "o", color=INK, markersize=4)
        self._write_messages(ax, shown, x, text_edge)
        _draw_mixes(ax, mixes, lefts, self.topics_, names)
        _write_heading(ax, -0.04, _extent(first, len(shown), forest.n_rows))
        self.shown_ = shown
        return self._finish(ax)

    def _write_messages(self, ax: Any, shown: np.ndarray, x: np.ndarray, edge: float) -> None:
        from matplotlib.patches import Rectangle

        style = {"va": "center_baseline", "fontsize": 8.5, "color": INK, **LITERAL}
        column = Rectangle((0, -1), edge + 0.2, len(shown) + 1, transform=ax.transData)
        _write_heading(ax, edge + _TOKENS, "Tokens", ha="right")
        for y, length in enumerate(np.asarray(self.lengths)[shown]):
            ax.text(edge + _TOKENS, y, f"{length:,.0f}", ha="right", **style)
        texts = [] if self.texts is None else np.asarray(self.texts, dtype=object)[shown]
        for y, text in enumerate(texts):
            line = one_line(text, int((edge - x[y]) / _LETTER))
            look = style if line else style | {"color": FAINT, "fontstyle": "italic"}
            written = ax.text(x[y] + 0.09, y, line or "no text", clip_on=True, **look)
            written.set_clip_path(column)  # wide letters, or narrow axes, must not reach the bars


def _first_shown(place: np.ndarray, around: int | None, n_shown: int) -> int:
    check_count(n_shown, "max_messages")
    if around is None:
        return 0
    check_scalar(around, "around", Integral, min_val=0, max_val=len(place) - 1)
    return int(max(min(place[around] - n_shown // 2, len(place) - n_shown), 0))


def _lay_out(forest: Forest, y: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x of each shown message, and the x and y of every link in view, parted by NaN."""
    parent, n_shown = forest.parent, len(shown)
    replies = np.flatnonzero((parent >= 0) & (y >= 0) & (y[parent] < n_shown))
    # A link that only passes by says nothing of these messages, and thousands may.
    replies = replies[(y[replies] < n_shown) | (y[parent[replies]] >= 0)]
    depths = np.unique(np.append(forest.depth[shown], forest.depth[parent[replies]]))
    x = np.searchsorted(depths, forest.depth) * min(_INDENT, _MAX_TREE / len(depths))
    ends = [x[parent[replies]], x[replies], y[parent[replies]], y[replies]]
    ends[2:] = np.clip(ends[2:], -1, n_shown)
    left, right, top, bottom = np.unique(ends, axis=1)
    gap = np.full(len(left), np.nan)
    elbows = np.array([[left, left, right, gap], [top, bottom, bottom, gap]])
    return x[shown], elbows.transpose(0, 2, 1).reshape(2, -1)


def _main_topics(mixes: np.ndarray) -> np.ndarray:
    ranked = np.argsort(-np.square(mixes).sum(axis=0), kind="stable")
    if len(ranked) <= len(TOPIC_COLOURS):
        return np.sort(ranked)  # so a topic has one colour in every thread
    peaks = mixes.max(axis=0)
    return ranked[peaks[ranked] >= min(_LEAST_SHARE, peaks.max())][: len(TOPIC_COLOURS)]


def _draw_mixes(
    ax: Any, mixes: list[np.ndarray], lefts: np.ndarray, topics: np.ndarray, names: list[str]
) -> None:
    labels = [wrapped(names[k], _NAME_WIDTH) for k in topics]
    colours = [*TOPIC_COLOURS[: len(topics)]]
    if n_others := len(names) - len(topics):
        labels.append(f"{n_others} other topic{'s' * (n_others > 1)}")
        colours.append(OTHER_COLOUR)
    headings, style = ("Before: read alone", "After: in its thread"), {"ec": "white", "lw": 0.4}
    for mix, left, heading in zip(mixes, lefts, headings, strict=True):
        widths = _BAR * np.vstack([mix.T[topics], np.delete(mix, topics, axis=1).sum(axis=1)])
        starts = left + np.cumsum(widths, axis=0) - widths
        bars = [
            ax.barh(range(len(mix)), width, 0.76, left=start, color=colour, **style)
            for width, start, colour in zip(widths, starts, colours, strict=False)
        ]
        _write_heading(ax, left, heading)
    n_columns = 5 if max(map(len, labels)) < 16 else int(ax.get_xlim()[1] // 2.7)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": n_columns}
    add_legend(ax, bars, labels, fontsize=8.5, handlelength=1.1, **place)


def _write_heading(ax: Any, x: float, text: str, **style: Any) -> None:
    ax.text(x, -0.85, text, fontsize=9, fontweight="bold", color=INK, **style)


def _extent(first: int, n_shown: int, n_messages: int) -> str:
    if n_shown == n_messages:
        return f"{n_messages:,} message{'s' * (n_messages > 1)}"
    return f"{first + 1:,}\N{EN DASH}{first + n_shown:,} of {n_messages:,} messages"
