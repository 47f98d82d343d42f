"""The transformer's fitted attributes, which are views of its model and its report."""

from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from skthread._calibration.holdout import Sample
from skthread._calibration.results import Effect, Replicate
from skthread._messages import Messages
from skthread._runtime import Workers
from skthread._summary.report import Interval, Report, Values
from skthread._transformer.model import FittedModel

Value = TypeVar("Value")


class _Reported(Generic[Value]):
    """The report's field of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: "FittedAttributes | None", owner: Any = None) -> Value:
        if model is None or not hasattr(model, "report_"):
            raise AttributeError(f"{self._name} is an attribute of a fitted {owner.__name__}.")
        return getattr(model.report_, self._name.removesuffix("_"))


class FittedAttributes:
    """They are documented on the transformer."""

    model_: FittedModel
    report_: Report
    components_: np.ndarray
    background_: np.ndarray
    inherit_weights_: np.ndarray
    inherit_rate_: float
    n_features_in_: int
    feature_names_in_: np.ndarray

    alpha_ = _Reported[Values]()
    alpha_ci_ = _Reported[dict[str, Interval]]()
    applied_alpha_ = _Reported[Values]()
    applied_parameters_ = _Reported[Values]()
    alpha_by_community_ = _Reported[dict[Any, Values]]()
    alpha_by_community_ci_ = _Reported[dict[Any, dict[str, Interval]]]()
    applied_parameters_by_community_ = _Reported[dict[Any, Values]]()
    parent_share_ = _Reported[float]()
    parent_share_ci_ = _Reported[Interval]()
    parent_share_at_bound_ = _Reported[bool]()
    net_parent_share_ = _Reported[Effect]()
    strength_at_bound_ = _Reported[bool]()
    decay_ = _Reported[float]()
    decay_ci_ = _Reported[Interval]()
    rho_ = _Reported[float]()
    rho_ci_ = _Reported[Interval]()
    completion_ = _Reported[Effect]()
    completion_by_length_ = _Reported[dict[str, Effect]]()
    context_effect_ = _Reported[Effect]()
    edge_effect_ = _Reported[Effect]()
    moved_share_ = _Reported[float]()
    moved_edge_effect_ = _Reported[Effect]()
    op_effect_ = _Reported[Effect]()
    encoder_weight_ = _Reported[float]()
    encoder_effect_ = _Reported[Effect]()
    draws_ = _Reported[dict[str, np.ndarray]]()
    replicates_ = _Reported[list[Replicate]]()
    sample_ = _Reported[Sample | None]()
    coverage_ = _Reported[Values]()

    @property
    def estimator_(self) -> BaseEstimator:
        """The fitted base."""
        return self.model_.base.estimator


def keep(fitted: FittedAttributes, model: FittedModel, report: Report) -> None:
    """Make `model` and `report` those of a transformer."""
    fitted.model_ = model
    fitted.components_, fitted.background_ = model.components()
    n_topics, n_background = len(fitted.components_), len(fitted.background_)
    setup = replace(report.setup, n_topics=n_topics, n_background=n_background)
    fitted.report_ = replace(report, setup=setup)


def keep_inherit_weights(fitted: FittedAttributes, messages: Messages, workers: Workers) -> None:
    """Those of the training `messages`, if there is a switch."""
    if fitted.model_.blind_weights.formula.switch:
        fitted.inherit_weights_ = weights = fitted.model_.inherit_proba(messages, workers)
        known = weights[~np.isnan(weights)]
        fitted.inherit_rate_ = float(known.mean()) if len(known) else np.nan
        fitted.report_ = replace(fitted.report_, inherit_rate=fitted.inherit_rate_)
