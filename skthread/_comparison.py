"""The difference between two fits, from their bootstrap draws."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skthread._calibration.results import Effect, percentile_interval
from skthread._runtime.estimators import warn_user
from skthread._summary.cautions import cautions_of
from skthread._summary.report import Report
from skthread._table.lookup import reports_by_name

_N_PAIRS = 20_000


@dataclass(frozen=True)
class Difference(Effect):
    """An :class:`Effect`, with the `cautions` of either fit that bear on it."""

    cautions: tuple[str, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return "\n- ".join([format(self), *self.cautions])


def compare_fits(first: Any, second: Any, quantity: str = "edge_effect") -> Difference:
    """How much larger a quantity is in one fit than in another, with a 95% interval.

    The fits are taken as independent, as those of two communities are. Each has its own topics, so
    only quantities of the tree can be compared. Draws in which the quantity has no value, such as
    the parent's share where nothing was borrowed, are left out.

    Parameters
    ----------
    first, second : ThreadSmoothingTransformer or ThreadTopicModel
        Calibrated fits, alone or in a pipeline or a fitted search.
    quantity : str, default="edge_effect"
        "completion", "context_effect", "edge_effect", "moved_edge_effect", "op_effect",
        "parent_share", "net_parent_share", "rho" or "decay"; or the name of a context, for its
        pseudo-count. To ask which talk is more dyadic, use "net_parent_share".

    Returns
    -------
    difference : Effect
        The first less the second; NaN where either fit could not measure the quantity. Its
        `cautions` are those of the two summaries that bear on the quantity, and print with it.

    Examples
    --------
    >>> from skthread import GibbsLDA, ThreadSmoothingTransformer, compare_fits
    >>> from skthread.datasets import make_threads
    >>> def fit(follows):
    ...     forum = make_threads(200, follows=follows, random_state=0)
    ...     model = ThreadSmoothingTransformer(GibbsLDA(5), random_state=0)
    ...     return model.fit(forum.counts, parents=forum.links)
    >>> compare_fits(fit("parent"), fit("thread"), "edge_effect").low > 0
    True
    """
    reports = reports_by_name({"First": first, "Second": second})
    (estimate, draws), (other, other_draws) = (_read(each, quantity) for each in reports.values())
    cautions = []
    for name, report in reports.items():
        for caution in cautions_of(report):
            if caution.bears_on(quantity):
                cautions.append(f"{name} fit: {caution.text}")
                if caution.alarm:
                    warn_user(f"{caution.text} (In the {name.lower()} fit.)", caution.alarm)
    differences = np.empty(0)
    if not np.isnan(estimate - other) and len(draws) and len(other_draws):
        # Paired at random: two fits with one seed stretch their draws alike.
        rng = np.random.default_rng(0)
        left, right = rng.choice(draws, _N_PAIRS), rng.choice(other_draws, _N_PAIRS)
        differences = left - np.where(np.isinf(left), 0, right)
    effect = percentile_interval(estimate - other, differences)
    return Difference(effect.estimate, effect.low, effect.high, tuple(cautions))


def _read(report: Report, quantity: str) -> tuple[float, np.ndarray]:
    if not report.draws:
        raise ValueError(
            "compare_fits needs calibrated fits. Fit a ThreadSmoothingTransformer or a "
            "ThreadTopicModel with links, and without alpha=."
        )
    others = [name for name in report.draws if name not in ("alpha", "concentration")]
    if quantity in report.alpha:
        value, draws = (
            report.alpha[quantity],
            report.draws["alpha"].T[[*report.alpha].index(quantity)],
        )
    elif quantity in others:
        value, draws = getattr(report, quantity), report.draws[quantity]
    else:
        raise ValueError(f"quantity must be one of {[*others, *report.alpha]}; got {quantity!r}.")
    return getattr(value, "estimate", value), draws[~np.isnan(draws)]
