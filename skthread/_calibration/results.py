"""The numbers that calibrations report, pooled over refits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skthread._calibration.choice import Choice
from skthread._calibration.experiment import Calibration
from skthread._calibration.space import MAX_PSEUDO_COUNT
from skthread._smoothing.relations import RELATIONS
from skthread._storage import stored

EFFECTS = ("completion", "context_effect", "edge_effect", "op_effect")


@stored("effect")
@dataclass(frozen=True)
class Effect:
    """An estimate with its 95% interval. All three are NaN where it could not be measured.

    Attributes
    ----------
    estimate : float
        The point estimate.
    low, high : float
        The ends of the interval, infinite where there were too few threads to bound it.
    """

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def __format__(self, spec: str) -> str:
        spec = spec or ".4f"
        return f"{self.estimate:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __str__(self) -> str:
        return format(self)


@stored("replicate")
@dataclass(frozen=True)
class Replicate:
    """The point estimates of one calibration, with its own mask and its own fit of the base.

    Attributes
    ----------
    alpha : dict
        The pseudo-count of each context.
    parent_share, rho, completion, context_effect, edge_effect, op_effect : float
        As the attributes of :class:`ThreadSmoothingTransformer`; NaN where they do not apply.
    """

    alpha: dict[str, float]
    parent_share: float
    rho: float
    completion: float
    context_effect: float
    edge_effect: float
    op_effect: float


def percentile_interval(estimate: float, draws: np.ndarray) -> Effect:
    """The `estimate` with the middle 95% of the `draws` that have a value."""
    draws = draws[~np.isnan(draws)]
    if not len(draws):
        return Effect(float(estimate))
    low, high = np.quantile(draws, [0.025, 0.975], method="inverted_cdf")
    return Effect(float(estimate), float(np.fmin(low, estimate)), float(np.fmax(high, estimate)))


@dataclass(frozen=True, eq=False)
class Findings:
    """Effects are medians over the calibrations; parameters are the first one's, as applied."""

    calibrations: list[Calibration]

    def effect(self, name: str) -> Effect:
        """A held-out effect, from the calibrations that could measure it."""
        runs = [run.effects[name] for run in self.calibrations if name in run.effects]
        runs = [run for run in runs if not np.isnan(run[0])]
        if not runs:
            return Effect()
        return percentile_interval(float(np.median([run[0] for run in runs])), _pool(runs))

    def parameter(self, name: str, community: int = -1) -> Effect:
        """One of the formula's values, or the parent's share."""
        runs = [_parameters(run.blind, community).get(name) for run in self.calibrations]
        if runs[0] is None:
            return Effect()
        if self.calibrations[0].blind.coverage.get(name.removesuffix("_share")) == 0:
            return Effect(float(runs[0][0]))  # no data bears on it
        return percentile_interval(runs[0][0], _pool([run for run in runs if run is not None]))

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        """Every calibration's bootstrap draws, end to end."""
        runs = [self._quantities(run) for run in self.calibrations]
        gap = np.full(len(runs[0]["completion"]), np.nan)
        formula = self.calibrations[0].blind.formula
        names = ["parent_share", "net_parent_share", *EFFECTS[:3], "moved_edge_effect"]
        names += formula.parameters[len(formula.contexts) :]
        names += ["op_effect"] * any(RELATIONS[name].placebo == "op" for name in formula.contexts)
        alpha = [_pool([run[name] for run in runs]) for name in formula.contexts]
        others = {name: _pool([run.get(name, gap) for run in runs]) for name in names}
        return {"alpha": np.column_stack(alpha), **others}

    @property
    def replicates(self) -> list[Replicate]:
        """Each calibration's point estimates."""
        contexts, replicates = self.calibrations[0].blind.formula.contexts, []
        for run in self.calibrations:
            found = {name: float(values[0]) for name, values in self._quantities(run).items()}
            others = (found.get(name, np.nan) for name in ("parent_share", "rho", *EFFECTS))
            replicates.append(Replicate({name: found[name] for name in contexts}, *others))
        return replicates

    @property
    def strength_at_bound(self) -> bool:
        """Whether a pseudo-count is at the top of its range."""
        contexts = self.calibrations[0].blind.formula.contexts
        largest = self.calibrations[0].blind.values[:, 0, : len(contexts)].max()
        return bool(largest > 0.99 * MAX_PSEUDO_COUNT)

    @staticmethod
    def _quantities(run: Calibration) -> dict[str, np.ndarray]:
        return _parameters(run.blind, -1) | run.effects


def _parameters(choice: Choice, community: int) -> dict[str, np.ndarray]:
    values = dict(zip(choice.formula.parameters, choice.values[community].T, strict=True))
    return values | {"parent_share": choice.formula.parent_share(choice.values[community])}


def _pool(runs: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([run[1:] for run in runs])
