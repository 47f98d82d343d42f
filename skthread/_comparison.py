"""Differences between fits, from their bootstrap draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._calibration.results import Effect, percentile_interval
from skthread._runtime.estimators import warn_user
from skthread._summary.cautions import cautions_of
from skthread._summary.report import Report
from skthread._table.lookup import reports_by_name
from skthread._table.schema import as_names

_N_PAIRS = 20_000
_COLUMNS = (
    *("quantity", "fit", "estimate", "low", "high"),
    *("difference", "difference_low", "difference_high", "n_messages", "n_threads", "caution"),
)


@dataclass(frozen=True)
class Difference(Effect):
    """An :class:`Effect`, with the `cautions` of either fit that bear on it."""

    cautions: tuple[str, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return "\n- ".join([format(self), *self.cautions])


def compare_fits(
    first: Any, second: Any = None, quantity: Any = None, *, backend: Any = "pandas"
) -> Any:
    """How much larger a quantity is in one fit than in another; or the table of several fits.

    The fits are taken as independent, as those of two communities are. Each has its own topics, so
    only quantities of the tree can be compared. Draws in which the quantity has no value, such as
    the parent's share where nothing was borrowed, are left out.

    Parameters
    ----------
    first, second : ThreadSmoothingTransformer or ThreadTopicModel
        Calibrated fits, alone or in a pipeline or a fitted search. For a table, pass only `first`,
        as a dict of fits by name or a list.
    quantity : str, optional
        "completion", "context_effect", "edge_effect", "moved_edge_effect", "op_effect",
        "parent_share", "net_parent_share", "rho" or "decay"; or the name of a context, for its
        pseudo-count. To ask which talk is more dyadic, use "net_parent_share". For two fits the
        default is "edge_effect". A table takes a list too, and by default all that the fits share.
    backend : {"pandas", "polars", "pyarrow"}, default="pandas"
        The library of the table.

    Returns
    -------
    difference : Effect
        For two fits, the first less the second with a 95% interval; NaN where either fit could not
        measure the quantity. Its `cautions` are those of the two summaries that bear on the
        quantity, and print with it.
    table : table
        For several, one row for each ``quantity`` and ``fit``: ``estimate``, ``low`` and ``high``;
        that fit less the first as ``difference``, ``difference_low`` and ``difference_high``; and
        its ``n_messages``, ``n_threads`` and ``caution``.

    Examples
    --------
    >>> from skthread import GibbsLDA, ThreadSmoothingTransformer, compare_fits
    >>> from skthread.datasets import make_threads
    >>> def fit(follows):
    ...     forum = make_threads(200, follows=follows, random_state=0)
    ...     model = ThreadSmoothingTransformer(GibbsLDA(5), random_state=0)
    ...     return model.fit(forum.counts, parents=forum.links)
    >>> fits = {"threads": fit("thread"), "dyads": fit("parent")}
    >>> compare_fits(fits["dyads"], fits["threads"], "edge_effect").low > 0
    True
    >>> (compare_fits(fits, quantity="edge_effect").difference_low > 0).tolist()
    [False, True]
    """
    if isinstance(first, Mapping | list | tuple):
        if second is not None:
            raise TypeError("With several fits, name what to compare by quantity=.")
        return nw.from_dict(_table(reports_by_name(first), quantity), backend=backend).to_native()
    if second is None:
        raise TypeError("compare_fits takes two fits, or a dict of several by name.")
    quantity = "edge_effect" if quantity is None else quantity
    reports = reports_by_name({"First": first, "Second": second})
    effect = _difference(*reports.values(), quantity=quantity)
    cautions = [
        f"{name} fit: {text}"
        for name, report in reports.items()
        for text in _cautions(report, quantity, f"the {name.lower()} fit")
    ]
    return Difference(effect.estimate, effect.low, effect.high, tuple(cautions))


def _table(reports: dict[str, Report], quantity: Any) -> dict[str, list[Any]]:
    base, rows = next(iter(reports.values())), []
    if quantity is None:
        quantity = [
            q for q in _quantities(base) if all(q in _quantities(r) for r in reports.values())
        ]
    if not (quantities := as_names(quantity)):
        raise ValueError("quantity must name at least one quantity that every fit has.")
    for name, (place, (fit, report)) in product(quantities, enumerate(reports.items())):
        own = _read(report, name)[0]
        less = _difference(report, base, quantity=name) if place else Effect()
        sizes = report.census.n_messages, report.census.n_threads
        caution = " ".join(_cautions(report, name, f"the fit {fit!r}"))
        numbers = own.estimate, own.low, own.high, less.estimate, less.low, less.high
        rows.append((name, str(fit), *numbers, *sizes, caution))
    return dict(zip(_COLUMNS, map(list, zip(*rows, strict=True)), strict=True))


def _cautions(report: Report, quantity: str, where: str) -> list[str]:
    found = [caution for caution in cautions_of(report) if caution.bears_on(quantity)]
    for caution in found:
        if caution.alarm:
            warn_user(f"{caution.text} (In {where}.)", caution.alarm)
    return [caution.text for caution in found]


def _difference(*reports: Report, quantity: str) -> Effect:
    (first, draws), (second, other_draws) = (_read(report, quantity) for report in reports)
    estimate, other = first.estimate, second.estimate
    differences = np.empty(0)
    if not np.isnan(estimate - other) and len(draws) and len(other_draws):
        # Paired at random: two fits with one seed stretch their draws alike.
        rng = np.random.default_rng(0)
        left, right = rng.choice(draws, _N_PAIRS), rng.choice(other_draws, _N_PAIRS)
        differences = left - np.where(np.isinf(left), 0, right)
    return percentile_interval(estimate - other, differences)


def _quantities(report: Report) -> list[str]:
    if not report.draws:
        raise ValueError(
            "compare_fits needs calibrated fits. Fit a ThreadSmoothingTransformer or a "
            "ThreadTopicModel with links, and without alpha=."
        )
    others = [name for name in report.draws if name not in ("alpha", "concentration")]
    return [*others, *report.alpha]


def _read(report: Report, quantity: str) -> tuple[Effect, np.ndarray]:
    if quantity not in _quantities(report):
        raise ValueError(f"quantity must be one of {_quantities(report)}; got {quantity!r}.")
    if quantity in report.alpha:
        draws = report.draws["alpha"].T[[*report.alpha].index(quantity)]
    else:
        draws = report.draws[quantity]
    return report.effect(quantity), draws[~np.isnan(draws)]
