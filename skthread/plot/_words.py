"""The display of each topic's top words."""

from typing import Any, Self

import numpy as np

from skthread._table.lookup import Located
from skthread._table.topics import largest
from skthread.plot._canvas import (
    FAINT,
    INK,
    PAGE_HEIGHT,
    Display,
    check_count,
    choose_topics,
    get_axes,
    write_note,
)
from skthread.plot._lettering import LITERAL, n_lines, one_line, width_of, wrapped

_BAR_COLOUR = "#BBDDF2"
_BAR_WIDTH, _PANEL_WIDTH = 0.68, 0.88  # of a column: the longest bar, and that with its number
_WORD_WIDTH, _NAME_WIDTH = 18, 22
_LINE, _NAME_LINE = 0.2, 0.8  # a word's height in inches, and that of a heading's line in words


class TopWordsDisplay(Display):
    """Each topic's most probable words, over bars that share one scale.

    Parameters
    ----------
    words : array-like of shape (n_topics, n_words)
        Each topic's words, from the top down.
    probabilities : array-like of shape (n_topics, n_words)
        The probability of each word in its topic.
    names : list of str, default=None
        The topics' headings; by default "Topic 0", "Topic 1" and so on.
    sizes : array-like of shape (n_topics,), default=None
        Each topic's share of the words in the fit, to write under its name. Long messages count for
        more in it than in the shares of :func:`~skthread.inspection.topic_table`.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    bars_ : matplotlib BarContainer
        The words' bars, topic by topic.

    Examples
    --------
    >>> display = TopWordsDisplay([["oven", "salt"]], [[0.2, 0.1]], names=["Cooking"]).plot()
    >>> len(display.bars_)
    2
    """

    def __init__(
        self, words: Any, probabilities: Any, *, names: Any = None, sizes: Any = None
    ) -> None:
        self.words = words
        self.probabilities = probabilities
        self.names = names
        self.sizes = sizes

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
        topics : list of int or str, default=None
            The topics to draw, in order. By default all or, if they do not fit on a page, the
            largest.
        names : list of str, default=None
            A name for each of the model's topics, drawn or not; by default the model's own.
        vocabulary : array-like of str, default=None
            The word of each column. Needed only where neither model nor pipeline knows them.
        n_columns : int, default=5
            The number of topics side by side.
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        """
        check_count(n_words, "n_words")
        fitted = Located.within(estimator)
        if (vocabulary := fitted.vocabulary(vocabulary)) is None:
            raise ValueError(
                "This model saw only counts, so it does not know its words. Pass "
                "vocabulary=vectorizer.get_feature_names_out(), or the whole pipeline."
            )
        components, model = fitted.model.components_, fitted.smoother.model_
        names = getattr(fitted.model, "topic_names_", None) if names is None else names
        names, sizes = headings_of(names, len(components)), model.shares @ model.membership
        if topics is None:
            n_rows = int((PAGE_HEIGHT / _LINE - 3) / _panel_height(names, n_words, 1)) or 1
            rows = np.sort(largest(sizes[None], n_rows * check_count(n_columns, "n_columns"))[0])
        else:
            rows = choose_topics(topics, range(len(names)), names)
        best = largest(components[rows], n_words)
        shown = {"names": [names[row] for row in rows], "sizes": sizes[rows] / sizes.sum()}
        display = cls(vocabulary[best], components[rows[:, None], best], **shown)
        display.plot(ax, n_columns=n_columns)
        if topics is None and len(rows) < len(names):
            write_note(display.ax_, f"{len(rows)} of {len(names):,} topics: the largest.", 6)
        return display

    def plot(self, ax: Any = None, *, n_columns: int = 5) -> Self:
        """Draw the topics in a grid.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        n_columns : int, default=5
            The number of topics side by side.
        """
        words, shares = np.asarray(self.words, dtype=object), np.asarray(self.probabilities, float)
        if words.ndim != 2 or words.shape != shares.shape or not words.size:
            raise ValueError("words and probabilities must both have the shape (topics, words).")
        n_topics, n_words = words.shape
        names = headings_of(self.names, n_topics)
        n_columns = min(check_count(n_columns, "n_columns"), n_topics)
        row, left = np.divmod(np.arange(n_topics), n_columns)
        height = _panel_height(names, n_words, self.sizes is not None)
        top = (row + 1) * height - n_words - 1  # where the words begin
        x, y = np.repeat(left, n_words), (top[:, None] + 0.5 + np.arange(n_words)).ravel()
        ax = get_axes(ax, 2.0 * n_columns, _LINE * (y.max() + 2))
        widths = _BAR_WIDTH * shares.ravel() / shares.max()
        self.bars_ = ax.barh(y, widths, 0.86, left=x, color=_BAR_COLOUR, linewidth=0)
        style = {"va": "center_baseline", "color": INK, **LITERAL}
        faint = style | {"color": FAINT, "fontsize": 8}
        for k, (name, start, end) in enumerate(zip(names, left, top, strict=True)):
            if self.sizes is not None:
                label = f"{np.asarray(self.sizes)[k]:.1%} of words in the fit"
                ax.text(start, end - 0.55, label, **faint)
            heading = style | {"fontweight": "bold", "fontsize": 9, "va": "bottom"}
            ax.text(
                start, end - 0.1 - (self.sizes is not None), wrapped(name, _NAME_WIDTH), **heading
            )
        for word, share, start, level in zip(words.flat, shares.flat, x, y, strict=True):
            line = one_line(word, 2 * _WORD_WIDTH)
            size = 9 * _WORD_WIDTH / max(width_of(line), _WORD_WIDTH)
            ax.text(start + 0.015, level, line, fontsize=size, **style)
            ax.text(start + _PANEL_WIDTH - 0.01, level, f"{share:.1%}", ha="right", **faint)
        ax.set(xlim=(-0.02, n_columns - 0.98 + _PANEL_WIDTH), ylim=(y.max() + 0.7, -0.2))
        ax.set_axis_off()
        return self._finish(ax)


def _panel_height(names: list[str], n_words: int, n_size_lines: int) -> float:
    """In lines, with one to spare."""
    heading = _NAME_LINE * n_lines([wrapped(name, _NAME_WIDTH) for name in names])
    return heading + n_size_lines + n_words + 1


def headings_of(names: Any, n_topics: int) -> list[str]:
    """The given `names`, or else the topics' numbers."""
    if names is None:
        return [f"Topic {topic}" for topic in range(n_topics)]
    if np.shape(names) != (n_topics,):
        raise ValueError(f"names must be a list of {n_topics} names, one for each topic.")
    return [str(name) for name in names]
