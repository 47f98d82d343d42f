"""Maximising the likelihood for every bootstrap draw at once.

Each draw weighs the same blocks differently. So one exact expansion of the likelihood, by block,
gives every draw its own value, gradient and curvature there. A draw takes Newton steps from the
best expansion so far, and asks for a new one only while its step is too long to be trusted.
"""

from typing import NamedTuple

import numpy as np

from skthread._calibration.bootstrap import Resampler
from skthread._calibration.likelihood import Likelihood
from skthread._runtime import kernel

_MAX_STEP = 1.0
_TRUSTED_STEP = 0.2


class Pull(NamedTuple):
    """A Gaussian prior on the parameters, with one centre for each draw."""

    centres: np.ndarray
    precision: float


def maximise(
    likelihood: Likelihood,
    start: np.ndarray,
    resampler: Resampler,
    *,
    n_expansions: int,
    pull: Pull | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each draw's best point, from at most `n_expansions`, and its test log likelihood there."""
    sides = resampler.validation, resampler.test
    centres, precision = pull or Pull(np.zeros((len(resampler.test), len(start))), 0.0)
    searched = likelihood.of_validation_rows()
    estimate = _Climb(searched, sides[0][:1], sides[1][:1], Pull(centres[:1], precision))
    estimate.offer(start)
    estimate.run(60, min_gain=1e-3, min_step=1e-3)

    draws = _Climb(likelihood, *sides, Pull(centres, precision))
    draws.offer(estimate.points[0])
    draws.hold_first()
    draws.run(n_expansions, min_gain=0.05, min_step=_TRUSTED_STEP)
    return draws.finish()


def unpack(expansions: np.ndarray, n_parameters: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, gradients and information matrices in rows of `Likelihood.expand`."""
    matrices = expansions[:, 1 + n_parameters :].reshape(len(expansions), *[n_parameters] * 2)
    return expansions[:, 0], expansions[:, 1 : 1 + n_parameters], matrices


class _Climb:
    """Trust-region Newton ascents that share their expansions."""

    def __init__(
        self, likelihood: Likelihood, validation: np.ndarray, test: np.ndarray, pull: Pull
    ) -> None:
        self._likelihood, self._pull = likelihood, pull
        self._validation, self._test = validation[:, likelihood.blocks], test[:, likelihood.blocks]
        n_draws, n_parameters = pull.centres.shape
        self.points, self._steps = np.zeros((2, n_draws, n_parameters))
        self._validated, self._tested = np.zeros((2, n_draws, 1 + n_parameters + n_parameters**2))
        self._heights, self._gains = np.full(n_draws, -np.inf), np.zeros(n_draws)
        self._radii = np.full(n_draws, _MAX_STEP)

    def offer(self, point: np.ndarray) -> None:
        """Move to `point` the draws that are better off there."""
        expansion = self._likelihood.expand(point)
        distances = np.square(point - self._pull.centres).sum(axis=1)
        heights = self._validation @ expansion[:, 0] - self._pull.precision / 2 * distances
        better = heights > self._heights
        if better.any():
            self.points[better], self._heights[better] = point, heights[better]
            self._validated[better] = self._validation[better] @ expansion
            self._tested[better] = self._test[better] @ expansion
            self._plan(np.flatnonzero(better))

    def hold_first(self) -> None:
        """Keep the estimate where it is, so that it does not depend on the draws."""
        self._heights[0], self._steps[0] = np.inf, 0

    def run(self, n_expansions: int, *, min_gain: float, min_step: float) -> None:
        """Try the step of the draw with the most to gain, again and again."""
        for _ in range(n_expansions):
            lengths = np.abs(self._steps).max(axis=1, initial=0)
            gains = np.where(lengths > min_step, self._gains, 0)
            draw = gains.argmax()
            if gains[draw] <= min_gain:
                return
            point = self._likelihood.space.clip(self.points[draw] + self._steps[draw])
            height = self._heights[draw]
            self.offer(point)
            # The information is not the true curvature, so a step may well overshoot.
            is_poor = self._heights[draw] - height < gains[draw] / 4
            self._radii[draw] = min(lengths[draw] * (0.4 if is_poor else 2), _MAX_STEP)
            self._plan(np.array([draw]))

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """Take each draw's last step, and read its test likelihood from the expansion."""
        points = self._likelihood.space.clip(self.points + self._steps)
        values, gradients, matrices = unpack(self._tested, points.shape[1])
        return points, values + _rise(gradients, matrices, self._steps)

    def _plan(self, draws: np.ndarray) -> None:
        space, points, radii = self._likelihood.space, self.points[draws], self._radii[draws, None]
        _, gradients, matrices = unpack(self._validated[draws], points.shape[1])
        gradients = gradients - self._pull.precision * (points - self._pull.centres[draws])
        matrices = matrices + (self._pull.precision + 1e-6) * np.eye(points.shape[1])
        low, high = np.maximum(space.low - points, -radii), np.minimum(space.high - points, radii)
        steps = np.zeros(points.shape)
        _newton_in_box(gradients, matrices, low, high, steps)
        self._steps[draws], self._gains[draws] = steps, _rise(gradients, matrices, steps)


def _rise(gradients: np.ndarray, matrices: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.einsum("dp,dp->d", gradients - np.einsum("dpq,dq->dp", matrices, steps) / 2, steps)


@kernel
def _newton_in_box(
    gradients: np.ndarray, matrices: np.ndarray, low: np.ndarray, high: np.ndarray, out: np.ndarray
) -> None:
    """The top of each draw's quadratic within its box, by coordinate ascent."""
    n_draws, n_parameters = out.shape
    for draw in range(n_draws):
        for _ in range(200):
            largest_move = 0.0
            for axis in range(n_parameters):
                slope = gradients[draw, axis]
                for other in range(n_parameters):
                    slope -= matrices[draw, axis, other] * out[draw, other]
                free = out[draw, axis] + slope / matrices[draw, axis, axis]
                bounded = min(max(free, low[draw, axis]), high[draw, axis])
                largest_move = max(largest_move, abs(bounded - out[draw, axis]))
                out[draw, axis] = bounded
            if largest_move < 1e-5:
                break
