"""The unfitted vectorizer and smoother that a `ThreadTopicModel`'s parameters ask for."""

from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar

from skthread._bases.gibbs import GibbsLDA
from skthread._bases.stm import StructuralTopicModel
from skthread._smoothing.relations import RELATIONS
from skthread._table.schema import as_names
from skthread._transformer import ThreadSmoothingTransformer
from skthread.text import ForumVectorizer

_DEFAULT_N_COMPONENTS = 20
_OVERRIDES = ("encoder", "n_refit", "n_jobs", "random_state", "verbose")
_FIXED_WHEN_WARM = (
    "estimator__n_components",
    "n_background",
    "past_only",
    "switch",
    "refine",
    "alpha",
)


def make_vectorizer(vectorizer: Any, **settings: Any) -> Any:
    """`settings` are the model's own, and count only where they are set."""
    given = {name: value for name, value in settings.items() if value is not None}
    if isinstance(language := settings["language"], str) and language == "auto":
        del given["language"]
    else:
        given["language"] = language
    if vectorizer is None or isinstance(vectorizer, ForumVectorizer):
        return clone(vectorizer or ForumVectorizer()).set_params(**given)
    if given:
        raise ValueError(
            f"{', '.join(given)} can be set only for the default vectorizer. With vectorizer=, set "
            "the stop words on that vectorizer instead."
        )
    if not hasattr(vectorizer, "get_feature_names_out"):
        raise TypeError(
            "vectorizer must count words and name them with get_feature_names_out(), as "
            f"CountVectorizer does; {type(vectorizer).__name__} does not."
        )
    return clone(vectorizer)


def default_smoother(has_prevalence: bool) -> ThreadSmoothingTransformer:
    """With covariates, the topics stay those to which the base's coefficients refer."""
    return ThreadSmoothingTransformer(refine=not has_prevalence)


def default_base(n_components: int | None, has_prevalence: bool) -> Any:
    n_topics = _DEFAULT_N_COMPONENTS if n_components is None else n_components
    check_scalar(n_topics, "n_components", Integral, min_val=1)
    return (StructuralTopicModel if has_prevalence else GibbsLDA)(n_topics)


def make_smoother(model: Any, has_prevalence: bool) -> ThreadSmoothingTransformer:
    """That of the table `model`, whose own settings win wherever they are set."""
    smoother = _sized(model.smoother, model.n_components, has_prevalence)
    given = {name: value for name in _OVERRIDES if (value := getattr(model, name)) is not None}
    if check_scalar(model.past_only, "past_only", (bool, np.bool_)):
        given["past_only"] = True
    if model.n_background != "auto" or not smoother.n_background:
        given["n_background"] = model.n_background
    return smoother.set_params(**given)


def resumed(model: Any, asked: ThreadSmoothingTransformer) -> ThreadSmoothingTransformer:
    """A copy of `model`'s fitted smoother, if the parameters still ask for one like it."""
    fitted = model.smoother_
    before = _warm_settings(fitted, model.schema_.community, tuple(model.design_.levels))
    now = _warm_settings(asked, model.community, as_names(model.prevalence))
    for name in now:
        if before[name] != now[name]:
            raise ValueError(
                f"{name.removeprefix('estimator__')} was {before[name]!r} in the last fit, and "
                f"a warm start cannot make it {now[name]!r}. Set warm_start=False."
            )
    return copy(fitted).set_params(n_jobs=asked.n_jobs, random_state=asked.random_state)


def _warm_settings(
    smoother: ThreadSmoothingTransformer, community: Any, prevalence: tuple[Any, ...]
) -> dict[str, Any]:
    params = smoother.get_params()
    return {name: params.get(name) for name in _FIXED_WHEN_WARM} | {
        "contexts": sorted(smoother.contexts),
        "encoder": "unset" if smoother.encoder is None else "set",
        "community": "unset" if community is None else "set",
        "prevalence": prevalence,
    }


def _sized(
    smoother: Any, n_components: int | None, has_prevalence: bool
) -> ThreadSmoothingTransformer:
    if smoother is None:
        smoother = default_smoother(has_prevalence)
    elif not isinstance(smoother, ThreadSmoothingTransformer):
        raise TypeError(
            f"smoother must be a ThreadSmoothingTransformer, not {type(smoother).__name__}. For "
            "another topic model, pass smoother=ThreadSmoothingTransformer(model)."
        )
    smoother = clone(smoother)
    if smoother.estimator is None:
        return smoother.set_params(estimator=default_base(n_components, has_prevalence))
    if n_components not in (None, getattr(smoother.estimator, "n_components", None)):
        raise ValueError(
            f"n_components={n_components} sizes the default topic model, but the smoother has its "
            f"own, {type(smoother.estimator).__name__}. Set the number of topics on that instead."
        )
    return smoother


def contexts_of_lone_messages(smoother: ThreadSmoothingTransformer) -> tuple[str, ...]:
    """Those of its contexts that need no thread. Fixed pseudo-counts need no change."""
    is_kept = {name for name, each in RELATIONS.items() if each.outside or smoother.alpha}
    return tuple(name for name in smoother.contexts if name in is_kept or name not in RELATIONS)
