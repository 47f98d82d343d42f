"""Checks on the transformer's parameters and input."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_scalar

from skthread._runtime.estimators import steps_of
from skthread._runtime.parameters import check_integers, check_number
from skthread._smoothing.formula import Formula
from skthread._smoothing.relations import RELATIONS

MAX_BOOTSTRAP = 100_000
MAX_REPEATS = 1_000
MAX_BACKGROUND = 100
_FIXED_RANGES = {"decay": (1e-6, 1.0), "rho": (0.0, 1.0), "concentration": (1e-6, 1e12)}

NO_PARENTS = (
    "fit got no `parents`, so there is nothing to borrow from and the mixes are the base's own. "
    "Pass them by keyword, as parents=reply_links(ids, parent_ids); through a Pipeline, that takes "
    "sklearn.set_config(enable_metadata_routing=True)."
)
PARENTS_DROPPED = (
    "This model was fitted with `parents`, but got none here, and its mixes would be unsmoothed. "
    "Pass parents=reply_links(ids, parent_ids). String scorers, cross_val_predict, "
    "CalibratedClassifierCV and search.predict never pass them on: score with "
    "skthread.model_selection.threaded_scorer, or use ThreadTopicModel, which reads the links from "
    "its table."
)
FITTED_WITHOUT_PARENTS = (
    "This model was fitted without `parents`, so it cannot smooth along them. Fit it again with "
    "parents=reply_links(ids, parent_ids)."
)


def check_parameters(model: Any) -> Formula:
    """Check the constructor's arguments, and return the formula that they describe."""
    check_integers(
        model,
        n_placebo=(0, MAX_REPEATS),
        n_bootstrap=(0, MAX_BOOTSTRAP),
        n_refit=(0, MAX_REPEATS),
        min_tokens=(2, None),
        n_neighbors=(1, None),
        semantic_min_tokens=(1, None),
    )
    for name in ("holdout_share", "validation_share"):
        check_number(getattr(model, name), name, 0, 1, closed="neither")
    for name in ("switch", "refine", "past_only"):
        check_scalar(getattr(model, name), name, (bool, np.bool_))
    if model.n_background != "auto":
        check_integers(model, n_background=(0, MAX_BACKGROUND))
        if model.n_background and not model.refine:
            raise ValueError(
                "Background topics come from refinement. Set refine=True, or n_background=0."
            )
    contexts = _check_contexts(model.contexts)
    _check_base(model.estimator, needs_masked_fit=bool(contexts) and model.alpha is None)
    if any(RELATIONS[name].needs_encoder for name in contexts) and model.encoder is None:
        raise ValueError(
            "The semantic context needs encoder=: a function from a list of texts to their "
            "vectors, or an object with such an `encode` method, like a SentenceTransformer."
        )
    return Formula(contexts, bool(model.switch and Formula(contexts).borrowed))


def check_alpha(alpha: Any, formula: Formula) -> np.ndarray:
    """Fixed values as a table of weights. A context that `alpha` leaves out gets 0."""
    if not formula.contexts:
        return np.zeros((1, 0))
    if not isinstance(alpha, Mapping):
        raise TypeError(
            "alpha must be None or a dict of pseudo-counts by context, such as {'parent': 2, "
            f"'thread': 1}}; got {alpha!r}."
        )
    if unknown := [name for name in alpha if name not in formula.parameters]:
        raise ValueError(
            f"alpha has {unknown}, but this model takes only {list(formula.parameters)}. Check the "
            "spelling, or add the context to `contexts`."
        )
    needed = formula.parameters[len(formula.contexts) :]
    if missing := [name for name in needed if name not in alpha]:
        raise ValueError(
            f"alpha skips calibration, so it must also give {missing}. Add them, or copy all the "
            "values of a calibrated model: alpha=model.applied_parameters_."
        )
    for name, value in alpha.items():
        check_number(value, f"alpha[{name!r}]", *_FIXED_RANGES.get(name, (0.0, 1e12)))
    return np.array([[alpha.get(name, 0) for name in formula.parameters]], np.float64)


def check_whole_counts(counts: sp.csr_array) -> None:
    """Smoothing weighs a message by its tokens, and calibration hides some of them."""
    if (counts.data != np.floor(counts.data)).any():
        raise ValueError(
            "X has fractions, but smoothing needs word counts. For TF-IDF, pass counts and put "
            "TfidfTransformer in the base: make_pipeline(TfidfTransformer(), NMF(20))."
        )


def check_vocabulary(model: Any) -> np.ndarray:
    """The word of each column, for the encoder."""
    words = (
        getattr(model, "feature_names_in_", None) if model.vocabulary is None else model.vocabulary
    )
    if words is None:
        raise ValueError(
            "The semantic context needs the words of X's columns. Pass X as a data frame with "
            "them as column names, or set vocabulary=vectorizer.get_feature_names_out()."
        )
    return as_vocabulary(words, model.n_features_in_)


def as_vocabulary(words: Any, n_columns: int) -> np.ndarray:
    """A list of words, or a dict of their columns, as an array."""
    listed = sorted(words, key=words.__getitem__) if isinstance(words, Mapping) else words
    array = np.asarray(listed, dtype=object)
    if array.shape != (n_columns,):
        raise ValueError(
            f"vocabulary has {array.size:,} words, but there are {n_columns:,} columns. Pass "
            "get_feature_names_out() of the vectorizer that made the counts."
        )
    return array


def _check_contexts(contexts: Any) -> tuple[str, ...]:
    if not isinstance(contexts, tuple | list | np.ndarray):
        raise TypeError(
            f"contexts must be a tuple of names, such as ('parent', 'thread'); got {contexts!r}."
        )
    names = tuple(map(str, contexts))
    if not set(names) <= set(RELATIONS) or len(set(names)) < len(names):
        raise ValueError(f"contexts must be distinct names among {list(RELATIONS)}; got {names}.")
    return names


def _check_base(base: Any, *, needs_masked_fit: bool) -> None:
    methods = ("get_params", "fit", "transform")
    if base is not None and (isinstance(base, type) or not all(hasattr(base, m) for m in methods)):
        raise TypeError(
            "estimator must be a scikit-learn topic model with `fit`, `transform` and "
            f"`components_`, such as GibbsLDA(20) or NMF(20); got {base!r}."
        )
    if needs_masked_fit and base is not None and isinstance(steps_of(base)[-1], FrozenEstimator):
        raise ValueError(
            "A frozen base has already seen the words that calibration would hold out. Fix the "
            "pseudo-counts with alpha=, or pass a base that can be fitted again."
        )
