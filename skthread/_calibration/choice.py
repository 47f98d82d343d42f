"""Choosing a formula's values for one arm of the experiment: shared, and by community."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from skthread._calibration.bootstrap import Resampler
from skthread._calibration.holdout import Holdout
from skthread._calibration.likelihood import Likelihood
from skthread._calibration.search import Pull, maximise, unpack
from skthread._smoothing.conversation import Conversation
from skthread._smoothing.formula import Formula
from skthread._smoothing.terms import Roles, Terms
from skthread._smoothing.weights import Weights

_NEGLIGIBLE_GAIN = 0.0025  # nats per token
_SPREAD_RANGE = (0.15, 3.0)  # of communities around the shared point, in search coordinates


@dataclass(frozen=True, eq=False)
class Choice:
    """The chosen values, and log likelihoods under them.

    `values` runs over communities (the shared values last), draws and parameters. `tested` runs
    over draws, and `by_row` over the held-out rows, at the estimate. `idle` marks the draws that
    borrow from no context but the corpus. `shares` has the parent's share in each draw, before the
    draws are stretched.
    """

    formula: Formula
    values: np.ndarray
    tested: np.ndarray
    by_row: np.ndarray
    idle: np.ndarray
    shares: np.ndarray
    coverage: dict[str, float]  # the share of held-out rows that have each context

    @property
    def weights(self) -> Weights:
        """The formula at the estimate."""
        return Weights(self.formula, self.values[:, 0].copy())

    def with_fallback(self, plain: "Choice", resampler: Resampler) -> "Choice":
        """This choice, or else `plain`, a corpus-only one, where it borrows to no purpose.

        With no borrowing the switch's parameters mean nothing, and with `rho` at 0 neither do the
        pseudo-counts. So a switch has to gain a nat for each parameter, as Akaike's rule asks, and
        a standard error besides, on top of the little that adaptive shrinkage gains by itself.
        The draws are spared that test: their intervals must cover a switch too faint to pass it.
        """
        idle, names, values = self.idle.copy(), self.formula.parameters, self.values.copy()
        if self.formula.switch:
            gains = self.by_row - plain.by_row
            price = len(names) - len(plain.formula.parameters) + resampler.validation_error(gains)
            net = resampler.validation_total(gains - _NEGLIGIBLE_GAIN * resampler.n_hidden)
            idle[0] |= net[0] < price
        kept = dict(zip(plain.formula.parameters, plain.values[:, 0].T, strict=True))
        for column, name in enumerate(names):
            if idle[0] and name in (*self.formula.contexts, "rho"):
                values[:, 0, column] = kept.get(name, 0)
        tested = np.where(idle, plain.tested[: len(idle)], self.tested)
        by_row = plain.by_row if idle[0] else self.by_row
        shares = np.where(idle, np.nan, self.shares)
        return replace(self, values=values, tested=tested, by_row=by_row, idle=idle, shares=shares)


@dataclass(frozen=True, eq=False)
class Chooser:
    """One topic model's view of a holdout."""

    conversation: Conversation
    holdout: Holdout
    resampler: Resampler

    @property
    def n_communities(self) -> int:
        """How many communities get values of their own."""
        return self.holdout.kept.n_communities

    def choose(self, formula: Formula, roles: Roles | None = None) -> Choice:
        """The best values under the true roles, or those of a placebo."""
        terms = Terms(self.conversation, self.holdout.rows, formula.contexts, roles)
        likelihood = Likelihood(formula, terms, self.holdout)
        space, validates = likelihood.space, self.holdout.is_validation[self.holdout.block]
        # A context that no validation row has starts with no weight, and so keeps none.
        absent = [name for name, has in terms.present.items() if not has[:, validates].any()]
        start = np.where(np.isin(space.names, absent), space.low, space.start)
        shared, tested = maximise(likelihood, start, self.resampler, n_expansions=24)
        points, by_row = self.resampler.widen_choices(shared)[None], likelihood.by_row(shared[0])
        if self.n_communities and space.names:
            by_community, tested, by_row = self._by_community(likelihood, shared)
            points = np.concatenate([by_community, points])
        else:
            points = np.repeat(points, self.n_communities + 1, axis=0)
        values = space.decode(space.clip(points))
        borrowed = np.isin(space.names, formula.borrowed)
        idle = shared[:, borrowed].sum(axis=1) + values[:-1, :, borrowed].sum(axis=(0, 2)) == 0
        coverage = {name: float(has.any(axis=0).mean()) for name, has in terms.present.items()}
        shares = formula.parent_share(space.decode(shared))
        return Choice(formula, values, tested, by_row, idle, shares, coverage)

    def without_draws(self) -> "Chooser":
        """For arms whose estimate is all that is needed."""
        validation, test = self.resampler.validation[:1], self.resampler.test[:1]
        return replace(self, resampler=replace(self.resampler, validation=validation, test=test))

    def _by_community(
        self, likelihood: Likelihood, shared: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each community's points, pulled toward the `shared` ones; then `tested` and `by_row`."""
        resampler, centre = self.resampler, shared[0]
        community = self.holdout.kept.community[self.holdout.rows]
        order = np.argsort(community, kind="stable")
        codes, starts = np.unique(community[order], return_index=True)
        members = np.split(order, starts[1:])
        parts = [likelihood.of_rows(rows) for rows in members]
        at_centre = [resampler.validation[0, part.blocks] @ part.expand(centre) for part in parts]
        _, gradients, matrices = unpack(np.array(at_centre), len(centre))
        spread = _estimate_spread(gradients, matrices)

        # Resampling cannot show what thin data leaves to the prior, so that is drawn from it.
        from_prior = np.random.default_rng(resampler.seed).normal(0, spread, shared.shape)
        from_prior[0] = 0
        points = np.tile(resampler.widen_choices(shared) + from_prior, (self.n_communities, 1, 1))
        tested, by_row = np.zeros(len(shared)), np.empty(len(order))
        for code, rows, part, matrix in zip(codes, members, parts, matrices, strict=True):
            pull = Pull(shared, spread**-2 if code >= 0 else 1e9)
            own, own_tested = maximise(part, centre, resampler, n_expansions=6, pull=pull)
            tested += own_tested
            by_row[rows] = part.by_row(own[0])
            if code >= 0:
                left_to_prior = np.linalg.inv(np.eye(len(centre)) + spread**2 * matrix)
                points[code] = resampler.widen_choices(own) + from_prior @ left_to_prior
        return points, tested, by_row


def _estimate_spread(gradients: np.ndarray, matrices: np.ndarray) -> float:
    """How far communities lie from the shared point, by Laplace's marginal likelihood."""
    curvatures, directions = np.linalg.eigh(matrices)
    curvatures = np.maximum(curvatures, 0)
    slopes = np.einsum("cp,cpq->cq", gradients, directions)

    def deviance(spread: float) -> float:
        inflation = 1 + spread**2 * curvatures
        return np.sum(np.log(inflation) - (spread * slopes) ** 2 / inflation)

    return float(minimize_scalar(deviance, bounds=_SPREAD_RANGE, method="bounded").x)
