"""Intervals that keep their level with few, unequal and skewed clusters.

The jackknife over clusters assumes nothing about their variances, but it cannot know that a small
group has merely missed the few threads in which a topic lives. A model with one variance between
clusters and one within them does know, so the error is the larger of the two.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from scipy import stats

from skthread._runtime.parameters import check_number
from skthread.inspection._blocks import Block
from skthread.inspection._unmixing import precision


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


def load_sums(between: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Terms to sum over clusters, from what each passes on of the two variances to an estimate."""
    return np.stack([between, within, between**2, between * within, within**2], axis=-1)


def variance_sums(block: Block, residuals: np.ndarray) -> np.ndarray:
    """Sums from which `two_variances` follow: one row a sum, one column a topic."""
    weights = precision(block.lengths)
    values = residuals / block.weights[:, None]
    totals = np.bincount(block.cluster, weights)
    means = sum_by(block.cluster, weights[:, None] * values) / totals[:, None]
    # Large clusters count alike, so that no single one decides how far clusters differ.
    trust = totals / (totals + 1)
    sums = weights @ (values - means[block.cluster]) ** 2, trust @ means**2
    counts = len(weights) - len(totals), trust.sum(), (trust / totals).sum()
    return np.stack(np.broadcast_arrays(*sums, *counts))


def two_variances(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each topic's variance between clusters, and within them for a very long message."""
    inside, of_means, n_inside, trust, noise = sums
    within = ratio(inside, n_inside, 0)
    return np.maximum(of_means - within * noise, 0) / trust, within


class Estimates(NamedTuple):
    """Tables of one shape: estimates, their standard errors and their degrees of freedom."""

    estimate: np.ndarray
    std_error: np.ndarray
    df: np.ndarray

    @classmethod
    def of(
        cls,
        estimate: np.ndarray,
        jackknife: np.ndarray,
        loads: np.ndarray,
        variances: tuple[Any, Any],
    ) -> Self:
        """From the jackknife's variance, each item's summed `load_sums`, and `two_variances`."""
        (between, within), (b, w, bb, bw, ww) = variances, loads.T[:, :, None]
        modelled = b * between + w * within
        # The effective number of clusters (Carter, Schnepel and Steigerwald 2017).
        squares = bb * between**2 + 2 * bw * between * within + ww * within**2
        df = np.maximum(ratio(modelled**2, squares, 1) - 1, 1)
        return cls(estimate, np.sqrt(np.maximum(jackknife, modelled)), df)

    def columns(self, level: float) -> dict[str, np.ndarray]:
        """The estimates with their intervals."""
        margin = self.std_error * stats.t.ppf((1 + level) / 2, self.df)
        ends = {"low": self.estimate - margin, "high": self.estimate + margin}
        return {"estimate": self.estimate, **ends, "std_error": self.std_error, "df": self.df}

    def tests(self, axis: int | None) -> dict[str, np.ndarray]:
        """p-values against zero, and Benjamini and Hochberg's q-values along `axis`."""
        # An error of mere rounding, as with one topic, is no evidence.
        size = ratio(np.abs(self.estimate), np.maximum(self.std_error, 1e-9))
        p_values = np.nan_to_num(2 * stats.t.sf(size, self.df), nan=1)
        q_values = stats.false_discovery_control(p_values, axis=axis).reshape(p_values.shape)
        return {"p_value": p_values, "q_value": q_values}


def check_level(level: float) -> None:
    """`level` must be a probability, such as 0.95."""
    check_number(level, "level", 0, 1, closed="neither")
