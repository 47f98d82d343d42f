"""A forest plot: one line for each estimate, with its interval drawn and written out."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from skthread._calibration.results import Effect
from skthread.plot._canvas import FAINT, FIT_COLOURS, INK, LITERAL, RULE, get_axes, one_line

Estimates = Mapping[Any, Mapping[str, Effect]]
_LABEL_WIDTH = 48


class _Line(NamedTuple):
    """An estimate or, without one, the heading of those below."""

    y: float
    label: str
    effect: Effect | None = None
    colour: str = FIT_COLOURS[0]


class IntervalDisplay:
    """Draws `estimates[fit][quantity]`. A subclass says what they measure."""

    _axis_label: ClassVar[str]
    _number_format: ClassVar[str]

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates

    def plot(self, ax: Any = None) -> Self:
        """Draw the estimates.

        An arrow ends an interval that has no bound, and a hollow dot is an estimate with no
        interval. A quantity that could not be measured gets words, and no dot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.

        Returns
        -------
        display : object
            This display, with `ax_` and `figure_`.
        """
        lines = _arrange(self.estimates)
        ax = get_axes(ax, 7.5, 1.3 + 0.3 * lines[-1].y)
        effects = [line.effect for line in lines if line.effect is not None]
        ends = np.array([0, *(end for e in effects for end in (e.estimate, e.low, e.high))])
        ax.set_xlabel(self._axis_label)
        self._scale(ax, ends[np.isfinite(ends)])
        self._frame(ax, lines)
        for line in lines:
            if line.effect is not None:
                _draw(ax, line.y, line.effect, line.colour)
                _write_beside(ax, line.y, _in_words(line.effect, self._number_format))
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _scale(self, ax: Any, values: np.ndarray) -> None:
        margin = 0.07 * (np.ptp(values) or 1)
        ax.set_xlim(values.min() - margin, values.max() + margin)
        ax.locator_params(axis="x", nbins=7)

    def _frame(self, ax: Any, lines: list[_Line]) -> None:
        ax.set_yticks([line.y for line in lines], [line.label for line in lines], **LITERAL)
        for text, line in zip(ax.get_yticklabels(), lines, strict=True):
            text.set(color=INK, fontweight="bold" if line.effect is None else "normal")
        ax.set_ylim(lines[-1].y + 0.7, -0.7)
        ax.tick_params(axis="y", length=0)
        ax.spines[["left", "right", "top"]].set_visible(False)
        ax.set_axisbelow(True)
        ax.grid(axis="x", color=RULE, alpha=0.35, linewidth=0.6)
        ax.axvline(0, color=FAINT, linewidth=0.8, zorder=1)
        _write_beside(ax, -0.9, "estimate [95% interval]", fontstyle="italic")


def _arrange(estimates: Estimates) -> list[_Line]:
    """One fit has a line for each quantity; several have a group of lines for each."""
    quantities = dict.fromkeys(name for effects in estimates.values() for name in effects)
    if not quantities:
        raise ValueError("There are no estimates to draw.")
    if len(estimates) == 1:
        (effects,) = estimates.values()
        return [_Line(y, name, effects[name]) for y, name in enumerate(quantities)]
    lines: list[_Line] = []
    for name in quantities:
        lines.append(_Line(lines[-1].y + 1.2 if lines else 0, name))
        for number, (fit, effects) in enumerate(estimates.items()):
            if name in effects:
                label, colour = one_line(fit, _LABEL_WIDTH), FIT_COLOURS[number % len(FIT_COLOURS)]
                lines.append(_Line(lines[-1].y + 0.8, label, effects[name], colour))
    return lines


def _draw(ax: Any, y: float, effect: Effect, colour: str) -> None:
    if np.isnan(effect.estimate):
        return
    has_interval = not np.isnan([effect.low, effect.high]).any()
    if has_interval:
        ends = np.clip([effect.low, effect.high], *ax.get_xlim())
        ax.plot(ends, [y, y], color=colour, linewidth=2, solid_capstyle="butt")
        for end, edge, arrow in zip((effect.low, effect.high), ends, "<>", strict=True):
            if np.isinf(end):
                ax.plot(edge, y, arrow, color=colour, markersize=7, clip_on=False)
    fill = colour if has_interval else "white"
    ax.plot(effect.estimate, y, "o", color=colour, markerfacecolor=fill, markersize=6, zorder=3)


def _in_words(effect: Effect, spec: str) -> str:
    if np.isnan(effect.estimate):
        return "not identified"
    if np.isnan([effect.low, effect.high]).any():
        words = f"{effect.estimate:{spec}}, no interval"
    else:
        words = format(effect, spec)
    return words.replace("inf", "∞").replace("-", "\N{MINUS SIGN}")


def _write_beside(ax: Any, y: float, text: str, **style: Any) -> None:
    place = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    style |= {"va": "center", "fontsize": "small", "color": INK, **LITERAL}
    ax.annotate(text, (1, y), (10, 0), annotation_clip=False, **place, **style)
