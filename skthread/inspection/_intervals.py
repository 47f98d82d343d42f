"""Intervals that keep their level with few, unequal and skewed clusters.

The error is the jackknife's over clusters, and the degrees of freedom follow from how unequal they
are. That is not enough for shares. A topic lives in a few threads, so a group that missed those has
both a low estimate and a small error. As in Wilson's interval for a proportion, the end on the side
of the long tail therefore uses the variance that the share would have if it lay at that end.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from scipy import stats

from skthread._runtime.parameters import check_number


def sum_by(
    codes: np.ndarray, values: np.ndarray, n_codes: int | None = None, weights: Any = None
) -> np.ndarray:
    """The sum of the rows of `values` that have each code."""
    n_rows = len(codes)
    shape = (codes.max(initial=-1) + 1 if n_codes is None else n_codes, n_rows)
    cells = np.ones(n_rows) if weights is None else np.ascontiguousarray(weights)
    return sp.csc_array((cells, codes, np.arange(n_rows + 1)), shape=shape) @ values


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> np.ndarray:
    """`top / bottom` where `bottom` is positive."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def degrees_of_freedom(total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """One less than the effective number of clusters, from sums of their parts in a variance."""
    return np.maximum(ratio(total**2, squares, 1) - 1, 1)


def load_terms(net: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Terms to sum over clusters, from each one's `net` weight in an estimate and its `noise`."""
    return np.stack([noise, noise**2, noise * net, net**2], axis=-1)


class Estimates(NamedTuple):
    """Estimates by item and topic, with their standard errors and degrees of freedom.

    At a distance `d` above an estimate, its variance is larger by ``skew * d * (1 - d / reach)``.
    """

    estimate: np.ndarray
    std_error: np.ndarray
    df: np.ndarray
    skew: Any = 0.0
    reach: Any = 1.0

    @classmethod
    def of_shares(
        cls,
        estimate: np.ndarray,
        variance: np.ndarray,
        loads: np.ndarray,
        shares: np.ndarray,
        reach: Any = 1.0,
    ) -> Self:
        """From each item's summed `load_terms`, and the `shares` of the messages it rests on."""
        noise, noise_squared, leaning, net_squared = loads.T[:, :, None]
        shares = np.clip(shares, 0, 1)
        # The variance as a part of what it would be if every cluster were all on one topic. It is
        # pooled over the topics, since one that a group has missed shows none.
        most = net_squared * (shares * (1 - shares)).sum(axis=1, keepdims=True)
        purity = np.minimum(ratio(variance.sum(axis=1, keepdims=True), most, 1), 1)
        # A beta distribution's third moment over its second.
        skew = ratio(leaning, noise, 0) * 2 * purity / (1 + purity) * (1 - 2 * shares)
        df = degrees_of_freedom(noise, noise_squared)
        return cls(estimate, np.sqrt(variance), df, skew * (shares.shape[1] > 1), reach)

    def columns(self, level: float) -> dict[str, np.ndarray]:
        """The estimates with their intervals."""
        quantile = stats.t.ppf((1 + level) / 2, self.df)
        near, growth = quantile * self.std_error, quantile**2 * np.abs(self.skew)
        bend = 1 + growth / self.reach
        far = np.maximum((growth + np.sqrt(growth**2 + 4 * bend * near**2)) / (2 * bend), near)
        return {
            "estimate": self.estimate,
            "low": self.estimate - np.where(self.skew < 0, far, near),
            "high": self.estimate + np.where(self.skew > 0, far, near),
            "std_error": self.std_error,
            "df": np.broadcast_to(self.df, self.estimate.shape),
        }

    def tests(self, axis: int | None) -> dict[str, np.ndarray]:
        """p-values against zero, and Benjamini and Hochberg's q-values along `axis`."""
        size = np.abs(self.estimate)
        growth = np.maximum(-self.skew * self.estimate, 0) * np.maximum(1 - size / self.reach, 0)
        # With one topic, estimate and error are both mere rounding.
        error = np.maximum(np.sqrt(self.std_error**2 + growth), 1e-9 * self.reach)
        p_values = np.nan_to_num(2 * stats.t.sf(size / error, self.df), nan=1)
        q_values = stats.false_discovery_control(p_values, axis=axis).reshape(p_values.shape)
        return {"p_value": p_values, "q_value": q_values}


def check_level(level: float) -> None:
    """`level` must be a probability, such as 0.95."""
    check_number(level, "level", 0, 1, closed="neither")
