"""Choosing a formula's values for one arm of the experiment: shared, and by community."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from skthread._calibration.bootstrap import Resampler
from skthread._calibration.holdout import Holdout
from skthread._calibration.likelihood import Likelihood
from skthread._calibration.search import Optima, Pull, maximise, unpack
from skthread._calibration.space import Space
from skthread._smoothing.contexts import Roles, Terms
from skthread._smoothing.conversation import Conversation
from skthread._smoothing.formula import Formula
from skthread._smoothing.smoother import Smoother

_NEGLIGIBLE_GAIN = 0.0025  # nats per token
_SPREAD_RANGE = (0.15, 3.0)  # of communities around the shared point, in search coordinates


@dataclass(frozen=True, eq=False)
class Choice:
    """The chosen values, and log likelihoods under them.

    `values` runs over communities (the shared values last), draws and parameters. `tested`
    runs over draws, and `by_row` over the held-out rows, at the estimate. `idle`
    marks the draws that borrow from no context but the corpus.
    """

    formula: Formula
    values: np.ndarray
    tested: np.ndarray
    by_row: np.ndarray
    idle: np.ndarray
    is_bounded: bool
    coverage: dict[str, float]  # the share of held-out rows that have each context

    @property
    def smoother(self) -> Smoother:
        """The formula at the estimate."""
        return Smoother(self.formula, self.values[:, 0].copy())

    def or_else(self, plain: "Choice", resampler: Resampler) -> "Choice":
        """This choice, with `plain`, a corpus-only one, in the draws that borrow to no purpose.

        With no borrowing the switch's parameters mean nothing, and with `rho` at 0 neither do the
        pseudo-counts. So a switch has to gain a nat for each parameter, as Akaike's rule asks, and
        a standard error besides, on top of the little that adaptive shrinkage gains by itself.
        """
        idle, names, n_draws = self.idle, self.formula.parameters, len(self.idle)
        if self.formula.switch:
            gains = self.by_row - plain.by_row
            price = len(names) - len(plain.formula.parameters) + resampler.validation_error(gains)
            net = resampler.validation_total(gains - _NEGLIGIBLE_GAIN * resampler.n_hidden)
            idle = idle | (net[:n_draws] < price)
        values, reset = self.values.copy(), idle.copy()
        reset[1:] &= self.is_bounded
        for column, name in enumerate(names):
            if name in (*self.formula.contexts, "rho"):
                values[:, reset, column] = (
                    plain.values[:, np.flatnonzero(reset), 0] if name == "corpus" else 0
                )
        tested = np.where(idle, plain.tested[:n_draws], self.tested)
        by_row = plain.by_row if idle[0] else self.by_row
        return replace(self, values=values, tested=tested, by_row=by_row, idle=idle)


@dataclass(frozen=True, eq=False)
class Chooser:
    """One topic model's view of a holdout. `community` numbers the held-out rows, -1 for none."""

    conversation: Conversation
    holdout: Holdout
    resampler: Resampler
    community: np.ndarray
    n_communities: int

    def choose(self, formula: Formula, roles: Roles | None = None) -> Choice:
        """The best values under the true roles, or those of a placebo."""
        terms = Terms(self.conversation, self.holdout.rows, formula.contexts, roles)
        likelihood = Likelihood(formula, terms, self.holdout)
        space, sides = likelihood.space, (self.resampler.validation, self.resampler.test)
        shared = maximise(likelihood, self._start(space, terms), *sides, n_expansions=24)
        points = np.tile(
            self.resampler.widen_choices(shared.points), (self.n_communities + 1, 1, 1)
        )
        tested, by_row = shared.tested, likelihood.by_row(shared.points[0])
        borrowed = np.isin(space.names, formula.borrowed)
        idle = shared.points[:, borrowed].sum(axis=1) == 0
        if self.n_communities and space.names:
            tested = np.zeros_like(tested)
            for code, rows, part, optima, draws in self._by_community(formula, terms, shared):
                tested += optima.tested
                if code >= 0:
                    points[code], by_row[rows] = draws, part.by_row(optima.points[0])
                    idle &= optima.points[:, borrowed].sum(axis=1) == 0
        values = space.decode(space.clip(points))
        coverage = {name: float(has.any(axis=0).mean()) for name, has in terms.present.items()}
        is_bounded = bool(np.isfinite(points).all())
        return Choice(formula, values, tested, by_row, idle, is_bounded, coverage)

    def without_draws(self) -> "Chooser":
        """For arms whose estimate is all that is needed."""
        validation, test = self.resampler.validation[:1], self.resampler.test[:1]
        return replace(self, resampler=replace(self.resampler, validation=validation, test=test))

    def _start(self, space: Space, terms: Terms) -> np.ndarray:
        """A context that no validation row has starts with no weight, and so keeps none."""
        validates = self.holdout.is_validation[self.holdout.block]
        absent = [
            name for name, present in terms.present.items() if not present[:, validates].any()
        ]
        return np.where(np.isin(space.names, absent), space.low, space.start)

    def _by_community(
        self, formula: Formula, terms: Terms, shared: Optima
    ) -> list[tuple[int, np.ndarray, Likelihood, Optima, np.ndarray]]:
        """Each community's rows, likelihood, optima and widened draws, pulled toward `shared`."""
        order = np.argsort(self.community, kind="stable")
        codes, starts = np.unique(self.community[order], return_index=True)
        members = np.split(order, starts[1:])
        subsets = (replace(terms, rows=terms.rows[rows]) for rows in members)
        parts = [Likelihood(formula, subset, self.holdout) for subset in subsets]
        centre, sides = shared.points[0], (self.resampler.validation, self.resampler.test)
        at_centre = np.array([sides[0][0, part.blocks] @ part.expand(centre) for part in parts])
        _, gradients, matrices = unpack(at_centre, len(centre))
        precision = _estimate_spread(gradients, matrices) ** -2
        rng, results = np.random.default_rng(self.resampler.seed), []
        for code, rows, part, matrix in zip(codes, members, parts, matrices, strict=True):
            pull = Pull(shared.points, precision if code >= 0 else 1e9)
            optima = maximise(part, centre, *sides, n_expansions=6, pull=pull)
            # Resampling cannot show what thin data leaves to the prior, so draw that from it.
            doubt = rng.normal(0, precision**0.5, optima.points[1:].shape)
            draws = self.resampler.widen_choices(optima.points)
            draws[1:] += doubt @ np.linalg.inv(matrix + precision * np.eye(len(centre)))
            results.append((int(code), rows, part, optima, draws))
        return results


def _estimate_spread(gradients: np.ndarray, matrices: np.ndarray) -> float:
    """How far communities lie from the shared point, by Laplace's marginal likelihood."""
    curvatures, directions = np.linalg.eigh(matrices)
    curvatures = np.maximum(curvatures, 0)
    slopes = np.einsum("cp,cpq->cq", gradients, directions)

    def deviance(spread: float) -> float:
        inflation = 1 + spread**2 * curvatures
        return np.sum(np.log(inflation) - (spread * slopes) ** 2 / inflation)

    return float(minimize_scalar(deviance, bounds=_SPREAD_RANGE, method="bounded").x)
