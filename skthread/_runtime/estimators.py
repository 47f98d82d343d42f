"""What every estimator needs: seeds, all-or-nothing fits, warnings, and the steps of pipelines."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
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


def fill_in_parts(estimator: Any, params: dict[str, Any], /, **defaults: Callable[[], Any]) -> None:
    """For `set_params`: where a part is None, `part__name=` applies to its default."""
    own = {name: value for name, value in params.items() if "__" not in name}
    BaseEstimator.set_params(estimator, **own)
    for part, make in defaults.items():
        if getattr(estimator, part) is None and any(key.startswith(f"{part}__") for key in params):
            params[part] = make()


def steps_of(estimator: Any, *, through_frozen: bool = False) -> list[Any]:
    """The estimators that run, in order, through any nested pipelines."""
    if through_frozen and isinstance(estimator, FrozenEstimator):
        return steps_of(estimator.estimator, through_frozen=True)
    if isinstance(estimator, Pipeline):
        nested = (steps_of(step, through_frozen=through_frozen) for _, step in estimator.steps)
        return [inner for steps in nested for inner in steps]
    return [] if isinstance(estimator, str | None) else [estimator]  # "passthrough"


def warn_user(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, through however many wrappers and pipelines."""
    packages = (frame.f_globals.get("__package__") or "" for frame, _ in walk_stack(currentframe()))
    inner = takewhile(lambda name: name.startswith(("skthread", "sklearn", "joblib")), packages)
    warnings.warn(message, category, stacklevel=1 + len(list(inner)))
