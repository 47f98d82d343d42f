"""Displays of what a calibration measured."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skthread._calibration.results import Effect
from skthread._calibration.space import MAX_PSEUDO_COUNT
from skthread._smoothing.relations import RELATIONS
from skthread._summary.report import Report
from skthread._table.lookup import reports_by_name
from skthread.plot._intervals import IntervalDisplay

_COUNT_TICKS = (0, 1, 3, 10, 30, 100, 300, 1000)
_MAX_LINEAR_COUNT = 30


class EffectsDisplay(IntervalDisplay):
    """The held-out effects with their 95% intervals, for one fit or several.

    Parameters
    ----------
    estimates : dict of dict of Effect
        By the name of the fit, and then of the effect.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skthread import Effect
    >>> display = EffectsDisplay({"forum": {"Edge effect": Effect(0.05, 0.03, 0.07)}}).plot()
    >>> display.ax_.get_xlabel()
    'Held-out gain (nats per token)'
    """

    _axis_label = "Held-out gain (nats per token)"
    _number_format = "+.4f"

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw the completion, context and edge effects, and the original post's if it has one.

        Parameters
        ----------
        estimator : estimator, or dict or list of estimators
            A calibrated :class:`~skthread.ThreadTopicModel` or
            :class:`~skthread.ThreadSmoothingTransformer`, alone or in a pipeline. A dict's keys
            name the fits. To test a difference, use :func:`~skthread.compare_fits`.
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        """
        return cls({name: _effects(fit) for name, fit in _calibrated(estimator).items()}).plot(ax)


class GainByLengthDisplay(IntervalDisplay):
    """The held-out gain over the base in the shortest, middle and longest thirds of the replies.

    Each fit has the thirds of its own replies.

    Parameters
    ----------
    estimates : dict of dict of Effect
        By the name of the fit, and then of the third.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skthread import Effect
    >>> gains = {"Short replies": Effect(0.2, 0.1, 0.3), "Long replies": Effect(0.1, 0.0, 0.2)}
    >>> len(GainByLengthDisplay({"forum": gains}).plot().ax_.get_yticks())
    2
    """

    _axis_label = "Held-out gain over the base (nats per token)"
    _number_format = "+.4f"

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw `completion_by_length_`, as :class:`EffectsDisplay` does the whole gains."""
        return cls({name: _gains(fit) for name, fit in _calibrated(estimator).items()}).plot(ax)


class ParentShareDisplay(IntervalDisplay):
    """The parent's part of what replies borrow, with 95% intervals, for one fit or several.

    Only the share net of a shuffled parent's says that talk is dyadic.

    Parameters
    ----------
    estimates : dict of dict of Effect
        By the name of the fit, and then of the share.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skthread import Effect
    >>> display = ParentShareDisplay({"forum": {"Parent share": Effect(0.6, 0.5, 0.7)}}).plot()
    >>> display.ax_.get_xlabel()
    'Share of the pseudo-counts'
    """

    _axis_label = "Share of the pseudo-counts"
    _number_format = ".2f"

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw `parent_share_` and `net_parent_share_`, as :class:`EffectsDisplay` does gains."""
        return cls({name: _shares(fit) for name, fit in _calibrated(estimator).items()}).plot(ax)


class PseudoCountDisplay(IntervalDisplay):
    """How many tokens each context is worth, with 95% intervals, for one fit or several.

    Parameters
    ----------
    estimates : dict of dict of Effect
        By the name of the fit or community, and then of the context.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skthread import Effect
    >>> display = PseudoCountDisplay({"forum": {"Parent": Effect(8.0, 5.0, 12.0)}}).plot()
    >>> display.ax_.get_xlabel()
    'Pseudo-count (tokens)'
    """

    _axis_label = "Pseudo-count (tokens)"
    _number_format = ",.1f"

    @classmethod
    def from_estimator(cls, estimator: Any, *, communities: Any = True, ax: Any = None) -> Self:
        """Draw `alpha_` and `alpha_by_community_`.

        An interval that reaches the top of the searched range is drawn with no upper bound, since
        larger values were never tried. A context that no held-out reply had is not identified.
        With `refine`, these are the counts over the base, not `applied_alpha_`.

        Parameters
        ----------
        estimator : estimator, or dict or list of estimators
            As for :meth:`EffectsDisplay.from_estimator`; a fixed `alpha` is drawn too.
        communities : bool or list, default=True
            Whether to draw each community's counts below the shared ones, or the labels of those
            to draw.
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.
        """
        fits, estimates = reports_by_name(estimator), {}
        shown = _choose_communities(communities, fits)
        for name, fit in fits.items():
            labels = [label for label in shown if label in fit.alpha_by_community]
            prefix = f"{name}: " if name != "" else ""
            shared = f"{prefix}(all communities)" if labels else name
            estimates[shared] = _counts(fit.alpha, fit.alpha_ci, fit.coverage)
            for label in labels:
                counts = fit.alpha_by_community[label], fit.alpha_by_community_ci[label]
                estimates[f"{prefix}{label}"] = _counts(*counts, fit.coverage)
        if not any(estimates.values()):
            raise ValueError("This model has no pseudo-counts. Fit it with contexts and links.")
        return cls(estimates).plot(ax)

    def _scale(self, ax: Any, values: np.ndarray) -> None:
        if values.max() <= _MAX_LINEAR_COUNT:
            super()._scale(ax, values)
            return
        ax.set_xscale("asinh", linear_width=1)
        ticks = [tick for tick in _COUNT_TICKS if tick <= 1.5 * values.max()]
        ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        ax.set_xticks([], minor=True)
        ax.set_xlim(-0.3, 1.5 * values.max())
        ax.set_xlabel("Pseudo-count (tokens; logarithmic above 1)")


def _calibrated(estimator: Any) -> dict[str, Report]:
    fits = reports_by_name(estimator)
    for name, fit in fits.items():
        if fit.sample is None:
            raise ValueError(
                f"{'This model' if name == '' else repr(name)} was not calibrated, so it has no "
                "held-out gains. Fit it with contexts and links, and without alpha=."
            )
    return fits


def _effects(fit: Report) -> dict[str, Effect]:
    effects = {"Completion": fit.completion, "Context effect": fit.context_effect}
    placebos = {RELATIONS[name].placebo for name in fit.alpha if fit.setup.n_placebo}
    if "edge" in placebos:
        effects["Edge effect"] = fit.edge_effect
    if "op" in placebos:
        effects["Original-post effect"] = fit.op_effect
    return effects


def _gains(fit: Report) -> dict[str, Effect]:
    names = {"short": "Short replies", "middle": "Medium replies", "long": "Long replies"}
    return {names[third]: gain for third, gain in fit.completion_by_length.items()}


def _shares(fit: Report) -> dict[str, Effect]:
    share = fit.effect("parent_share")
    return {"Parent share": share, "Net of a shuffled parent's": fit.net_parent_share}


def _counts(
    alpha: Mapping[str, float], intervals: Mapping[str, Any], coverage: Mapping[str, float]
) -> dict[str, Effect]:
    counts = {}
    for context, count in alpha.items():
        low, high = intervals[context]
        name = RELATIONS[context].label
        high = np.inf if high > 0.99 * MAX_PSEUDO_COUNT else high
        counts[name] = Effect() if coverage.get(context) == 0 else Effect(count, low, high)
    return counts


def _choose_communities(communities: Any, fits: dict[str, Report]) -> list[Any]:
    known = dict.fromkeys(label for fit in fits.values() for label in fit.alpha_by_community)
    if isinstance(communities, bool | np.bool_):
        return list(known) if communities else []
    labels = [communities] if np.isscalar(communities) else list(communities)
    if unknown := [label for label in labels if label not in known]:
        raise ValueError(f"No fit has the communities {unknown}. Choose among {list(known)}.")
    return labels
