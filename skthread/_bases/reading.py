"""Fitting any scikit-learn topic model, and reading probabilities from it."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.decomposition import NMF, MiniBatchNMF

from skthread._runtime.estimators import steps_of

_FLOOR = 1e-3  # of a uniform topic, mixed into topics with zeros
_ALL_BUT_ZERO = 1e-14  # multiplicative updates approach zero without reaching it


class TopicFit(NamedTuple):
    """Mixes by message and topic, and topics by topic and word. The rows of both sum to 1."""

    mixes: np.ndarray
    topics: np.ndarray


def topic_model_in(base: BaseEstimator) -> BaseEstimator:
    """The estimator that has the topics, through any pipelines and freezing."""
    return steps_of(base, through_frozen=True)[-1]


def read_topics(base: BaseEstimator, n_words: int) -> tuple[np.ndarray, np.ndarray]:
    """The topics of a fitted base, with no zeros and laid out by word; and their sizes."""
    components = _components(base, n_words)
    topics = _normalise(components)
    if topics.min() <= _ALL_BUT_ZERO:
        topics = (1 - _FLOOR) * topics + _FLOOR / n_words
    return np.asfortranarray(topics), components.sum(axis=1)


def read_mixes(
    base: BaseEstimator, X: Any, params: dict[str, Any], sizes: np.ndarray
) -> np.ndarray:
    """The mixes that a fitted base, whose topics have these `sizes`, gives to the rows of `X`."""
    model = topic_model_in(base)
    output = base.transform(X, **params)
    weights = check_weights(output, f"{type(model).__name__}.transform")
    if weights.shape != (X.shape[0], len(sizes)):
        raise ValueError(
            f"{type(model).__name__}.transform returned shape {weights.shape}. A base must return "
            f"one weight for each row and topic: {(X.shape[0], len(sizes))}."
        )
    is_factorisation = isinstance(model, NMF | MiniBatchNMF) or not _sums_to_one(weights)
    # In a factorisation, a topic's share of the tokens depends on the size of both factors.
    return _normalise(weights * sizes if is_factorisation else weights)


def check_weights(table: Any, name: str) -> np.ndarray:
    """`table` as a dense array, if it can be read as weights of topics."""
    weights = np.asarray(table.toarray() if sp.issparse(table) else table, dtype=np.float64)
    if weights.ndim != 2 or not weights.size or not 0 <= weights.min() <= weights.max() < np.inf:
        raise ValueError(
            f"{name} must be a table of finite, non-negative weights to be read as topics. Use a "
            "topic model such as GibbsLDA, LatentDirichletAllocation or NMF; TruncatedSVD and PCA "
            "have negative weights."
        )
    return weights


def as_mixes(table: Any) -> np.ndarray:
    """A user's own table of topic weights, with rows that sum to 1."""
    return _normalise(check_weights(table, "mixes"))


def _components(base: BaseEstimator, n_words: int) -> np.ndarray:
    model = topic_model_in(base)
    name = type(model).__name__
    if not hasattr(model, "components_"):
        raise TypeError(
            f"{name} has no `components_` after fitting, so it has no topics to read. Use a topic "
            "model such as GibbsLDA, LatentDirichletAllocation or NMF, last in any Pipeline."
        )
    components = check_weights(model.components_, f"{name}.components_")
    if components.shape[1] != n_words:
        raise ValueError(
            f"{name}.components_ covers {components.shape[1]} words, but X has {n_words}. Put any "
            "step that selects or adds columns before the smoother, not inside its base."
        )
    return components


def _sums_to_one(weights: np.ndarray) -> bool:
    totals = np.einsum("nk->n", weights)
    return bool(((np.abs(totals - 1) < 1e-3) | (totals == 0)).all())


def _normalise(weights: np.ndarray) -> np.ndarray:
    """Rows that sum to 1; uniform where a row has no weight."""
    totals = np.einsum("nk->n", weights)
    shares = np.divide(weights, np.where(totals > 0, totals, 1)[:, None], order="C")
    shares[totals == 0] = 1 / weights.shape[1]
    return shares
