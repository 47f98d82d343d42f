"""Finding our model in whatever a user has fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skthread._runtime.estimators import steps_of
from skthread._summary.report import Report
from skthread._table.model import ThreadTopicModel
from skthread._transformer import ThreadSmoothingTransformer
from skthread._transformer.checks import as_vocabulary


@dataclass(frozen=True)
class Located:
    """One of our models, and the steps that come before it in a pipeline."""

    model: ThreadSmoothingTransformer | ThreadTopicModel
    steps: tuple[Any, ...]

    @classmethod
    def within(cls, estimator: Any) -> Self:
        """The model that `estimator` is, or holds as a pipeline's step or a search's best."""
        steps = steps_of(getattr(estimator, "best_estimator_", estimator), through_frozen=True)
        for place, step in enumerate(steps):
            if isinstance(step, ThreadSmoothingTransformer | ThreadTopicModel):
                check_is_fitted(step)
                return cls(step, tuple(steps[:place]))
        raise TypeError(
            "Expected a fitted ThreadTopicModel or ThreadSmoothingTransformer, or a Pipeline or "
            f"fitted search that holds one; got a {type(estimator).__name__}."
        )

    @property
    def smoother(self) -> ThreadSmoothingTransformer:
        """The transformer itself."""
        return self.model.smoother_ if isinstance(self.model, ThreadTopicModel) else self.model

    def model_input(self, X: Any) -> Any:
        """`X` as the model receives it."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def vocabulary(self, given: Any) -> np.ndarray | None:
        """The word of each column: those `given`, or else the model's or the pipeline's."""
        sources = [
            given,
            self.smoother.vocabulary,
            getattr(self.smoother, "feature_names_in_", None),
        ]
        words = next((source for source in sources if source is not None), None)
        if words is None:
            for step in self.steps:
                names_columns = hasattr(step, "get_feature_names_out")
                words = step.get_feature_names_out(words) if names_columns else None
        return None if words is None else as_vocabulary(words, self.smoother.n_features_in_)


def reports_by_name(estimators: Any) -> dict[str, Report]:
    """The report of one fit, or of each in a list or dict, by the name to show for it."""
    if isinstance(estimators, list | tuple):
        estimators = {f"fit {n}": each for n, each in enumerate(estimators, start=1)}
    elif not isinstance(estimators, Mapping):
        estimators = {"": estimators}
    if not estimators:
        raise ValueError("There is no fit to show. Pass one, or a dict of several by name.")
    return {name: Located.within(each).smoother.report_ for name, each in estimators.items()}
