"""The display of the topics that replies take."""

from typing import Any, Self

import numpy as np

from skthread.inspection import topic_transitions
from skthread.plot._canvas import INK, PAGE_HEIGHT, PAGE_WIDTH, Display, get_axes, write_note
from skthread.plot._lettering import LITERAL, n_lines, wrapped
from skthread.plot._results import Q_LEVEL, Results, in_percent, read_columns

_LABEL_WIDTH, _MOST_TOPICS = 46, 30
_SIDE, _LINE, _MARGINS = 5.5, 0.14, 1.3  # inches: the matrix at its widest, and a line of text


class TopicTransitionsDisplay(Display):
    """How much more, or less, the replies to each topic take up each other than their thread does.

    A dot marks a q-value below 0.05. It is hollow where that holds only for these threads.

    Parameters
    ----------
    transitions : table
        What :func:`~skthread.inspection.topic_transitions` returns.

    Attributes
    ----------
    ax_, figure_, topics_
        As for :class:`TopicSharesDisplay`.
    image_ : matplotlib AxesImage
        The matrix, with a row for each parent's topic.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> comments = pd.DataFrame(make_threads(60, n_topics=3, random_state=0).table)
    >>> model = ThreadTopicModel(3, random_state=0).fit(comments)
    >>> TopicTransitionsDisplay.from_estimator(model, comments).image_.get_array().shape
    (3, 3)
    """

    def __init__(self, transitions: Any) -> None:
        self.transitions = transitions

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, topics: Any = None, ax: Any = None, **kw: Any
    ) -> Self:
        """Draw ``topic_transitions(estimator, X, **kw)``. See :meth:`plot` for the rest."""
        return cls(topic_transitions(estimator, X, **kw)).plot(ax, topics=topics)

    def plot(self, ax: Any = None, *, topics: Any = None) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        topics : list of int or str, default=None
            The topics to draw, in order. By default all or, if they do not fit on a page, those
            with the smallest q-values.
        """
        table, source = self.transitions, "topic_transitions"
        found = Results.read(table, source, "reply_topic", "q_value", "parent_")
        unit_of = dict(zip(*read_columns(table, source, "parent_topic", "unit"), strict=True))
        line = 0.06 + _LINE * n_lines(_labels(found))
        room = int(np.clip((PAGE_HEIGHT - _MARGINS) / line, 1, _MOST_TOPICS))
        found = found.with_topics(topics, found.clarities(), room, "the smallest q-values")
        if topics is None:
            found = found.with_topics(None, -np.array(found.topics), room, "")
        if not set(found.topics) <= set(found.items):
            raise ValueError("The table lacks some replies' topics. Pass it whole, with topics=.")
        cells = found.cells[:, list(map(found.items.index, found.topics))]
        n_topics = len(found.topics)
        side = min(n_topics * max(line, 0.5), _SIDE)
        ax = get_axes(ax, PAGE_WIDTH - _SIDE + side, max(side, n_topics * line, 2.5) + _MARGINS)
        # One wild estimate with a wide interval must not wash out the others.
        sizes, is_clear = np.abs(np.nan_to_num(cells[..., 0])), cells[..., 3] < Q_LEVEL
        most = sizes.max(where=is_clear, initial=np.quantile(sizes, 0.9)) or 1
        self.image_ = ax.imshow(cells[..., 0], cmap="RdBu_r", vmin=-most, vmax=most, aspect="auto")
        is_general = np.array([unit_of[k] == "thread" for k in found.topics])
        for y, x in np.argwhere(is_clear):
            colour = "white" if sizes[y, x] > 0.6 * most else INK
            fill = colour if is_general[y] else "none"
            ax.plot(x, y, "o", color=colour, mfc=fill, markersize=4, markeredgewidth=0.8)
        ax.set_yticks(range(n_topics), _labels(found), **LITERAL)
        rotation = 90 * (max(found.topics) > 99)
        ax.set_xticks(range(n_topics), [*map(str, found.topics)], rotation=rotation)
        ax.set(xlabel="Topic of the reply", ylabel="Topic of the parent")
        ax.tick_params(length=0, labelsize=8.5 if n_topics <= 20 else 7)
        extend = "both" if sizes.max() > most else "neither"
        bar = ax.figure.colorbar(self.image_, ax=ax, shrink=0.7, aspect=28, pad=0.03, extend=extend)
        bar.set_label("Points of share, against\nthe thread's other replies", size=9)
        in_percent(bar.ax.yaxis, "")
        hollow = "" if is_general.all() else "; hollow, in these threads only"
        write_note(ax, "\n".join([f"Dots: q < {Q_LEVEL}{hollow}.", *found.notes]), 34)
        self.topics_ = found.topics
        return self._finish(ax)


def _labels(found: Results) -> list[str]:
    pairs = zip(found.topics, found.names, strict=True)
    return [wrapped(f"{topic}: {name}", _LABEL_WIDTH) for topic, name in pairs]
