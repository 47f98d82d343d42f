"""Checks on estimators' parameters, beyond `sklearn.utils.check_scalar`."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar


def check_integers(estimator: object, **ranges: tuple[int, int | None]) -> None:
    """Each named parameter must be an integer in its closed range."""
    for name, (low, high) in ranges.items():
        check_scalar(getattr(estimator, name), name, Integral, min_val=low, max_val=high)


def check_number(value: Any, name: str, low: float, high: float, *, closed: str = "both") -> None:
    """`value` must be a number in the range."""
    check_scalar(value, name, Real, min_val=low, max_val=high, include_boundaries=closed)
    if np.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN.")
