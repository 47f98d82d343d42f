"""Finding the model in whatever a user has fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skthread._table import ThreadTopicModel
from skthread._transformer import ThreadSmoothingTransformer

_MODELS = (ThreadSmoothingTransformer, ThreadTopicModel)


@dataclass(frozen=True)
class Fitted:
    """One of our models, and the steps that come before it in a pipeline."""

    model: Any
    steps: tuple[Any, ...]

    @classmethod
    def find(cls, estimator: Any) -> Self:
        """The model that `estimator` is, or holds as a pipeline's step or a search's best."""
        steps = _flatten(getattr(estimator, "best_estimator_", estimator))
        for place, step in enumerate(steps):
            if isinstance(step, _MODELS):
                check_is_fitted(step)
                return cls(step, tuple(steps[:place]))
        raise TypeError(
            "Expected a fitted ThreadTopicModel or ThreadSmoothingTransformer, or a Pipeline or "
            f"fitted search that holds one; got a {type(estimator).__name__}."
        )

    @property
    def smoother(self) -> Any:
        """The `ThreadSmoothingTransformer` itself."""
        return getattr(self.model, "smoother_", self.model)

    def model_input(self, X: Any) -> Any:
        """`X` as the model receives it."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def vocabulary(self, given: Any) -> np.ndarray | None:
        """The word of each column: those `given`, or else the model's or the pipeline's."""
        names = ("vocabulary_", "vocabulary", "feature_names_in_")
        sources = [given, *(getattr(self.model, name, None) for name in names)]
        words = next((source for source in sources if source is not None), None)
        if words is None and (words := self._words_of_steps()) is None:
            return None
        if isinstance(words, Mapping):
            words = sorted(words, key=words.__getitem__)
        words, n_words = np.asarray(words, dtype=object), self.model.components_.shape[1]
        if words.shape != (n_words,):
            raise ValueError(
                f"vocabulary has {words.size:,} words, but the model has {n_words:,} columns. Pass "
                "get_feature_names_out() of the vectorizer that made the counts."
            )
        return words

    def _words_of_steps(self) -> Any:
        words = None
        for step in self.steps:
            words = step.get_feature_names_out(words) if _names_columns(step) else None
        return words


def name_smoothers(estimators: Any) -> dict[str, Any]:
    """The smoother of one fit, or of each in a list or dict, by the name to show for it."""
    if isinstance(estimators, list | tuple):
        estimators = {f"fit {n}": each for n, each in enumerate(estimators, start=1)}
    elif not isinstance(estimators, Mapping):
        estimators = {"": estimators}
    if not estimators:
        raise ValueError("There is no fit to draw. Pass one, or a dict of several by name.")
    return {name: Fitted.find(each).smoother for name, each in estimators.items()}


def _flatten(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [] if isinstance(estimator, str | None) else [estimator]  # "passthrough"
    return [inner for _, step in estimator.steps for inner in _flatten(step)]


def _names_columns(step: Any) -> bool:
    return hasattr(step, "get_feature_names_out")
