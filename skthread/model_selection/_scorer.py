"""Scorers that pass the reply links on to the model that they score."""

from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from typing import Any

from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

_METADATA = ("parents", "communities", "times", "prevalence")
_METHODS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "score",
)


def threaded_scorer(scoring: Any) -> Any:
    """Make a scorer that hands `parents`, `communities`, `times` and `prevalence` to the model.

    scikit-learn's own scorers call `predict(X)` with no metadata, so a pipeline that smooths along
    threads cannot be scored with them. This one requests the four, and binds those that are given
    into the prediction methods. It needs `sklearn.set_config(enable_metadata_routing=True)`.

    Parameters
    ----------
    scoring : str, callable, list, tuple, set or dict
        A scorer's name such as `"f1_macro"`, or a callable `scorer(estimator, X, y)` such as
        `make_scorer` returns. For several metrics, a list of names or a dict of names to scorers.

    Returns
    -------
    scorer : callable or dict of callables
        For the `scoring` argument of a search or of `cross_validate`. Call it yourself as
        `scorer(estimator, X, y, parents=links)`; the estimator may be a fitted search.

    Examples
    --------
    >>> threaded_scorer("f1_macro")
    threaded_scorer('f1_macro')
    >>> sorted(threaded_scorer(["accuracy", "roc_auc"]))
    ['accuracy', 'roc_auc']
    """
    if isinstance(scoring, Mapping):
        return {name: _ThreadedScorer(each) for name, each in scoring.items()}
    if isinstance(scoring, list | tuple | set):
        if not all(isinstance(name, str) for name in scoring):
            raise TypeError("A list of metrics holds names only. Pass callables in a dict.")
        return {name: _ThreadedScorer(name) for name in scoring}
    return _ThreadedScorer(scoring)


class _ThreadedScorer:
    def __init__(self, scoring: str | Callable[..., Any]) -> None:
        if not (isinstance(scoring, str) or callable(scoring)):
            raise TypeError(f"scoring must be a scorer or its name, not {scoring!r}.")
        self._scoring = scoring
        self._scorer = get_scorer(scoring)

    def __repr__(self) -> str:
        return f"threaded_scorer({self._scoring!r})"

    def __call__(self, estimator: Any, X: Any, y_true: Any = None, **params: Any) -> Any:
        metadata = {name: params[name] for name in _METADATA if params.get(name) is not None}
        if metadata and not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"threaded_scorer can pass {sorted(metadata)} through a pipeline only after "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        wanted = _consumed(self._scorer, "score", metadata)
        others = {name: value for name, value in params.items() if name not in _METADATA}
        return self._scorer(_BoundEstimator(estimator, metadata), X, y_true, **wanted, **others)

    def get_metadata_routing(self) -> MetadataRequest:
        """What the wrapped scorer requests, such as `sample_weight`, and our metadata too."""
        request = MetadataRequest(owner="threaded_scorer")
        inner = get_routing_for_object(self._scorer).score.requests
        for name, alias in (inner | dict.fromkeys(_METADATA, True)).items():
            request.score.add_request(param=name, alias=alias)
        return request


class _BoundEstimator:
    """Stands in for an estimator, and adds to each call the metadata that the method takes."""

    def __init__(self, estimator: Any, metadata: dict[str, Any]) -> None:
        self._estimator = estimator
        self._metadata = metadata

    def __getattr__(self, name: str) -> Any:
        estimator = object.__getattribute__(self, "_estimator")
        attribute = getattr(estimator, name)
        if name not in _METHODS:
            return attribute
        if wanted := _consumed(estimator, name, self._metadata):
            return update_wrapper(partial(attribute, **wanted), attribute)
        if name != "score" and hasattr(estimator, "best_estimator_"):
            # A search predicts with its best model, but passes it no metadata.
            return getattr(_BoundEstimator(estimator.best_estimator_, self._metadata), name)
        return attribute


def _consumed(consumer: Any, method: str, metadata: dict[str, Any]) -> dict[str, Any]:
    names = get_routing_for_object(consumer).consumes(method, metadata) if metadata else ()
    return {name: metadata[name] for name in names}
