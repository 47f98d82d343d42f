"""A forest plot: one line for each estimate, with its interval drawn and written out."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from skthread._calibration.results import Effect
from skthread.plot._canvas import (
    FAINT,
    FIT_COLOURS,
    INK,
    PAGE_HEIGHT,
    Display,
    draw_interval,
    get_axes,
    tidy,
)
from skthread.plot._lettering import LITERAL, n_lines, wrapped

Estimates = Mapping[Any, Mapping[str, Effect]]
_LABEL_WIDTH = 40
_MARGINS, _UNIT = 1.3, 0.3  # inches
_STEP, _EXTRA_STEP, _HEADING_STEP = 0.8, 0.55, 1.2  # units: of a line, of its wrapping, of a group


class _Line(NamedTuple):
    """An estimate; or a `crowd` of them that have no room; or else the heading of those below."""

    y: float
    label: str
    effect: Effect | None = None
    colour: str = FIT_COLOURS[0]
    crowd: tuple[float, ...] = ()


class IntervalDisplay(Display):
    """Draws `estimates[fit][quantity]`. A subclass says what they measure."""

    _axis_label: ClassVar[str]
    _number_format: ClassVar[str]

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates

    def plot(self, ax: Any = None) -> Self:
        """Draw the estimates.

        An arrow ends an interval that has no bound, and a hollow dot is an estimate with no
        interval. A quantity that could not be measured gets words, and no dot. Where the fits or
        communities do not fit on a page, the first, the highest and the lowest get a line each, and
        the others a tick on one line between them.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        """
        lines = _arrange(self.estimates)
        ax = get_axes(ax, 7.5, _MARGINS + _UNIT * lines[-1].y)
        effects = [line.effect for line in lines if line.effect is not None]
        ends = np.array([0, *(end for e in effects for end in (e.estimate, e.low, e.high))])
        ax.set_xlabel(self._axis_label)
        self._scale(ax, ends[np.isfinite(ends)])
        self._frame(ax, lines)
        for line in lines:
            if line.effect is not None:
                numbers = line.effect.estimate, line.effect.low, line.effect.high
                draw_interval(ax, line.y, numbers, line.colour)
                _write_beside(ax, line.y, _in_words(line.effect, self._number_format))
            elif line.crowd:
                ax.plot(line.crowd, [line.y] * len(line.crowd), "|", color=FAINT, alpha=0.5)
        return self._finish(ax)

    def _scale(self, ax: Any, values: np.ndarray) -> None:
        margin = 0.07 * (np.ptp(values) or 1)
        ax.set_xlim(values.min() - margin, values.max() + margin)
        ax.locator_params(axis="x", nbins=7)

    def _frame(self, ax: Any, lines: list[_Line]) -> None:
        ax.set_yticks([line.y for line in lines], [line.label for line in lines], **LITERAL)
        for text, line in zip(ax.get_yticklabels(), lines, strict=True):
            text.set(color=INK, fontweight="normal" if line.effect or line.crowd else "bold")
        ax.set_ylim(lines[-1].y + 0.7, -0.7)
        ax.tick_params(axis="y", length=0)
        tidy(ax, "x")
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
    labels = {fit: wrapped(fit, _LABEL_WIDTH) for fit in estimates}
    step = _STEP + _EXTRA_STEP * (n_lines(labels.values()) - 1)
    room = int(((PAGE_HEIGHT - _MARGINS) / _UNIT / len(quantities) - _HEADING_STEP) / step)
    palette = FIT_COLOURS if len(estimates) <= len(FIT_COLOURS) else FIT_COLOURS[:1]
    colours = dict(zip(estimates, cycle(palette)))
    lines: list[_Line] = []
    for name in quantities:
        lines.append(_Line(lines[-1].y + _HEADING_STEP if lines else 0, name))
        group = [
            _Line(0, labels[fit], effects[name], colours[fit])
            for fit, effects in estimates.items()
            if name in effects
        ]
        for line in _thinned(group, max(room, 4)):
            lines.append(line._replace(y=lines[-1].y + step))
    return lines


def _thinned(lines: list[_Line], room: int) -> list[_Line]:
    if len(lines) <= room:
        return lines
    values = np.array([line.effect.estimate for line in lines[1:] if line.effect])
    order, n_ends = np.argsort(-np.nan_to_num(values), kind="stable"), (room - 2) // 2
    ranked, crowd = [lines[1 + k] for k in order], tuple(values[order[n_ends:-n_ends]])
    between = _Line(0, f"{len(crowd):,} others", crowd=crowd)
    return [lines[0], *ranked[:n_ends], between, *ranked[-n_ends:]]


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
