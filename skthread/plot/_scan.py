"""The display of a scan over numbers of topics."""

from typing import Any, Self

import numpy as np

from skthread.inspection import scan_n_topics
from skthread.plot._canvas import FIT_COLOURS, Display, add_legend, divide, get_axes, tidy
from skthread.plot._results import read_columns

_TITLES = {
    "score": "Held-out score (nats per word)",
    "coherence": "Coherence (NPMI)",
    "stability": "Stability (top words that recur)",
}
_MOST_TICKS = 8


class TopicScanDisplay(Display):
    """Held-out score, coherence and stability by number of topics, with the one recommended.

    Parameters
    ----------
    scan : table
        What :func:`~skthread.inspection.scan_n_topics` returns.

    Attributes
    ----------
    ax_, figure_, axes_
        As for :class:`TopicSharesDisplay`.

    Examples
    --------
    >>> import pandas as pd
    >>> scan = {"n_topics": [5, 10], "score": [0.3, 0.4], "coherence": 0.1, "stability": [0.7, 0.6]}
    >>> len(TopicScanDisplay(pd.DataFrame(scan).assign(recommended=[False, True])).plot().axes_)
    3
    """

    def __init__(self, scan: Any) -> None:
        self.scan = scan

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, candidates: Any, *, ax: Any = None, **kw: Any
    ) -> Self:
        """Draw ``scan_n_topics(estimator, X, candidates, **kw)``, and keep it in `scan`."""
        return cls(scan_n_topics(estimator, X, candidates, **kw)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw three panels in the place of `ax`, or else in a new figure."""
        columns = read_columns(self.scan, "scan_n_topics", "n_topics", "recommended", *_TITLES)
        numbers, is_best, *curves = (np.array(x)[np.argsort(columns[0])] for x in columns)
        ax = get_axes(ax, 9, 3)
        self.axes_ = divide(ax, len(_TITLES), len(_TITLES))
        for panel, title, curve in zip(self.axes_, _TITLES.values(), curves, strict=True):
            panel.plot(numbers, curve, "o-", color=FIT_COLOURS[0], markersize=4)
            ring = {"color": FIT_COLOURS[1], "markersize": 11, "markerfacecolor": "none"}
            best = panel.plot(numbers[is_best], curve[is_best], "o", markeredgewidth=1.6, **ring)
            if numbers.max() >= 8 * numbers.min():
                panel.set_xscale("log")
                panel.minorticks_off()
            ticks = numbers[:: -(-len(numbers) // _MOST_TICKS)]
            panel.set_xticks(ticks, [*map(str, ticks)])
            panel.set_title(title, size=10)
            panel.set_xlabel("Number of topics")
            panel.margins(0.08, 0.12)
            tidy(panel, "y")
        self.axes_[-1].set_ylim(0, 1.06)
        if is_best.any():
            add_legend(self.axes_[-1], best, [f"Recommended: {numbers[is_best][0]}"], fontsize=9)
        return self._finish(ax)
