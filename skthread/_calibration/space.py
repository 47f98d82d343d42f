"""The coordinates in which a formula's parameters are searched."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from skthread._smoothing.formula import Formula

MAX_PSEUDO_COUNT = 1000.0


class _Axis(NamedTuple):
    low: float
    start: float
    high: float
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


# log(1 + a) can reach exactly no borrowing, and treats large pseudo-counts by their ratios.
_PSEUDO_COUNT = _Axis(0.0, 2.0, MAX_PSEUDO_COUNT, np.log1p, np.expm1)
_OTHER_AXES = {
    "decay": _Axis(0.01, 0.5, 1.0, lambda decay: 3 * decay, lambda point: point / 3),
    "rho": _Axis(0.005, 0.5, 0.995, logit, expit),
    "concentration": _Axis(0.05, 2.0, MAX_PSEUDO_COUNT, np.log, np.exp),
}


class Space:
    """A box in which a step of 1 is a large change of any parameter."""

    def __init__(self, formula: Formula) -> None:
        self.names = formula.parameters
        self._axes = [_OTHER_AXES.get(name, _PSEUDO_COUNT) for name in self.names]
        corners = [axis.encode(np.array([axis.low, axis.start, axis.high])) for axis in self._axes]
        self.low, self.start, self.high = np.reshape(corners, (-1, 3)).T

    def decode(self, points: np.ndarray) -> np.ndarray:
        """The parameters' values at `points`, whose last axis runs over the parameters."""
        values = np.empty(points.shape)
        for column, axis in enumerate(self._axes):
            values[..., column] = axis.decode(points[..., column])
        return values

    def clip(self, points: np.ndarray) -> np.ndarray:
        """The nearest points inside the box."""
        return np.clip(points, self.low, self.high)
