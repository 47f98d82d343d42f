"""What every estimator's `fit` needs: seeds, and all-or-nothing fitted state."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator from any `random_state` that scikit-learn accepts."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1, size=4))


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Start from no fitted attributes, and put the old ones back if the block fails."""
    before = dict(vars(estimator))
    for name in before:
        if name.endswith("_") and not name.startswith("_"):
            delattr(estimator, name)
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
