"""What every figure shares: its axes, its colours and the size of a page."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skthread._runtime.optional import import_optional
from skthread.plot._lettering import LITERAL, choose_fonts

INK, FAINT, RULE = "#222222", "#666666", "#BBBBBB"
# Both palettes stay distinct under colour blindness: Okabe and Ito's, and Paul Tol's "muted".
FIT_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
TOPIC_COLOURS = (
    *("#332288", "#DDCC77", "#44AA99", "#CC6677", "#88CCEE"),
    *("#882255", "#999933", "#AA4499", "#117733"),
)
OTHER_COLOUR = "#DDDDDD"
PAGE_WIDTH, PAGE_HEIGHT = 10.0, 11.0  # inches


class Display:
    """The end of every `plot`."""

    ax_: Any
    figure_: Any

    def _finish(self, ax: Any, *panels: Any) -> Self:
        choose_fonts(ax, *panels)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def get_axes(ax: Any, width: float, height: float) -> Any:
    """`ax`, or else the axes of a new figure of this size in inches."""
    if ax is not None:
        if not hasattr(ax, "barh"):
            raise TypeError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
        return ax
    pyplot = import_optional("matplotlib.pyplot", "skthread.plot", "skthread[plot]")
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def divide(ax: Any, n_panels: int, n_columns: int) -> np.ndarray:
    """Axes in a grid that take the place of `ax`; or `ax` itself, for one."""
    if n_panels == 1:
        return np.array([ax])
    if ax.get_subplotspec() is None:
        raise ValueError("This figure has several panels, so ax must be a subplot to divide.")
    grid = ax.get_subplotspec().subgridspec(-(-n_panels // n_columns), min(n_columns, n_panels))
    ax.set_visible(False)
    return np.array([ax.figure.add_subplot(grid[place]) for place in range(n_panels)])


def tidy(ax: Any, grid: str) -> None:
    """Faint lines along the `grid` axis, and no frame."""
    ax.spines[["right", "top", *["left"] * (grid == "x")]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis=grid, color=RULE, alpha=0.35, linewidth=0.6)


def write_note(ax: Any, text: str, below: float, side: str = "left") -> None:
    """A remark this many points under `ax`, flush with that `side` of it."""
    place = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top", "ha": side}
    style = {"fontsize": 8, "color": FAINT, "annotation_clip": False, **LITERAL}
    ax.annotate(text, (float(side == "right"), 0), (0, -below), **place, **style)


def add_legend(ax: Any, handles: list[Any], labels: list[str], **options: Any) -> Any:
    """A legend that shows `labels` as they are."""
    # Labels are set afterwards, since matplotlib may drop one that starts with an underscore.
    legend = ax.legend(handles, ["label"] * len(labels), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
    return legend


def draw_interval(ax: Any, y: float, numbers: Any, colour: str, size: float = 6) -> None:
    """An estimate with its two ends. An arrow is an end beyond the axes; a hollow dot, none."""
    estimate, *bounds = numbers
    if np.isnan(estimate):
        return
    has_interval = not np.isnan(bounds).any()
    if has_interval:
        ends = np.clip(bounds, *ax.get_xlim())
        ax.plot(ends, [y, y], color=colour, linewidth=size / 3, solid_capstyle="butt")
        for end, edge, arrow in zip(bounds, ends, "<>", strict=True):
            if end != edge:
                ax.plot(edge, y, arrow, color=colour, markersize=size + 1, clip_on=False)
    fill = colour if has_interval else "white"
    ax.plot(estimate, y, "o", color=colour, markerfacecolor=fill, markersize=size, zorder=3)


def choose_topics(topics: Any, numbers: Any, names: list[str]) -> np.ndarray:
    """The places of `topics`, each a number or a name, among those of a model or a table."""
    place = {key: at for keys in (names, list(numbers)) for at, key in enumerate(keys)}
    listed = [topics] if np.isscalar(topics) else list(topics)
    if not listed or not all(isinstance(k, str | Integral) and k in place for k in listed):
        raise ValueError(
            f"topics must be a list of names, or of numbers from {min(numbers)} to "
            f"{max(numbers)}; got {topics}."
        )
    return np.array([place[key] for key in listed])


def check_count(value: Any, name: str) -> int:
    """`value`, which must be 1 or more."""
    return int(check_scalar(value, name, Integral, min_val=1))
