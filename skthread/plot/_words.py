"""The display of each topic's top words."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skthread._table.lookup import Located
from skthread._table.topics import largest
from skthread.plot._canvas import FAINT, INK, LITERAL, get_axes, one_line

_BAR_COLOUR = "#BBDDF2"
_BAR_WIDTH, _PANEL_WIDTH = 0.68, 0.88  # of a column: the longest bar, and that with its number
_WORD_WIDTH, _NAME_WIDTH = 18, 20


class TopWordsDisplay:
    """Each topic's most probable words, over bars that share one scale.

    Parameters
    ----------
    words : array-like of shape (n_topics, n_words)
        Each topic's words, from the top down.
    probabilities : array-like of shape (n_topics, n_words)
        The probability of each word in its topic.
    names : list of str, default=None
        The topics' headings; by default "Topic 0", "Topic 1" and so on.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    bars_ : matplotlib BarContainer
        The words' bars, topic by topic.

    Examples
    --------
    >>> display = TopWordsDisplay([["oven", "salt"]], [[0.2, 0.1]], names=["Cooking"]).plot()
    >>> len(display.bars_)
    2
    """

    def __init__(self, words: Any, probabilities: Any, *, names: Any = None) -> None:
        self.words = words
        self.probabilities = probabilities
        self.names = names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_words: int = 8,
        topics: Any = None,
        names: Any = None,
        vocabulary: Any = None,
        n_columns: int = 5,
        ax: Any = None,
    ) -> Self:
        """Draw the topics that a model's output refers to.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`~skthread.ThreadTopicModel` or
            :class:`~skthread.ThreadSmoothingTransformer`, alone or in a pipeline.
        n_words : int, default=8
            The number of words for each topic.
        topics : list of int, default=None
            The topics to draw, in order; by default all.
        names : list of str, default=None
            A name for each of the model's topics, drawn or not.
        vocabulary : array-like of str, default=None
            The word of each column. Needed only where neither model nor pipeline knows them.
        n_columns : int, default=5
            The number of topics side by side.
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.

        Returns
        -------
        display : TopWordsDisplay
            The drawn display.
        """
        check_scalar(n_words, "n_words", Integral, min_val=1)
        fitted = Located.within(estimator)
        if (vocabulary := fitted.vocabulary(vocabulary)) is None:
            raise ValueError(
                "This model saw only counts, so it does not know its words. Pass "
                "vocabulary=vectorizer.get_feature_names_out(), or the whole pipeline."
            )
        components = fitted.model.components_
        names, topics = name_topics(names, len(components)), _check_topics(topics, len(components))
        best = largest(components[topics], n_words)
        probabilities = components[topics[:, None], best]
        display = cls(vocabulary[best], probabilities, names=[names[topic] for topic in topics])
        return display.plot(ax, n_columns=n_columns)

    def plot(self, ax: Any = None, *, n_columns: int = 5) -> Self:
        """Draw the topics in a grid.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        n_columns : int, default=5
            The number of topics side by side.

        Returns
        -------
        display : TopWordsDisplay
            This display, with `ax_` and `figure_`.
        """
        words, shares = np.asarray(self.words, dtype=object), np.asarray(self.probabilities, float)
        if words.ndim != 2 or words.shape != shares.shape or not words.size:
            raise ValueError("words and probabilities must both have the shape (topics, words).")
        n_topics, n_words = words.shape
        names = name_topics(self.names, n_topics)
        n_columns = min(check_scalar(n_columns, "n_columns", Integral, min_val=1), n_topics)
        row, left = np.divmod(np.arange(n_topics), n_columns)
        top = row * (n_words + 2.0)
        x, y = np.repeat(left, n_words), (top[:, None] + 1.15 + np.arange(n_words)).ravel()
        ax = get_axes(ax, 2.0 * n_columns, 0.2 * (y.max() + 2))
        widths = _BAR_WIDTH * shares.ravel() / shares.max()
        self.bars_ = ax.barh(y, widths, 0.86, left=x, color=_BAR_COLOUR, linewidth=0)
        style = {"va": "center_baseline", "color": INK, **LITERAL}
        for name, start, height in zip(names, left, top, strict=True):
            ax.text(start, height, one_line(name, _NAME_WIDTH), fontweight="bold", **style)
        for word, share, start, height in zip(words.flat, shares.flat, x, y, strict=True):
            ax.text(start + 0.015, height, one_line(word, _WORD_WIDTH), fontsize=9, **style)
            faint = style | {"color": FAINT, "fontsize": 8, "ha": "right"}
            ax.text(start + _PANEL_WIDTH - 0.01, height, f"{share:.1%}", **faint)
        ax.set(xlim=(-0.02, n_columns - 0.98 + _PANEL_WIDTH), ylim=(y.max() + 0.7, -0.7))
        ax.set_axis_off()
        self.ax_, self.figure_ = ax, ax.figure
        return self


def name_topics(names: Any, n_topics: int) -> list[str]:
    """The given `names`, or else the topics' numbers."""
    if names is None:
        return [f"Topic {topic}" for topic in range(n_topics)]
    if np.shape(names) != (n_topics,):
        raise ValueError(f"names must be a list of {n_topics} names, one for each topic.")
    return [str(name) for name in names]


def _check_topics(topics: Any, n_topics: int) -> np.ndarray:
    chosen = np.arange(n_topics) if topics is None else np.atleast_1d(topics)
    if (
        chosen.ndim != 1
        or chosen.dtype.kind not in "iu"
        or not np.isin(chosen, range(n_topics)).all()
    ):
        raise ValueError(
            f"topics must be a list of numbers from 0 to {n_topics - 1}; got {topics}."
        )
    return chosen
