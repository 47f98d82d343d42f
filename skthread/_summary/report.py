"""Everything that a fit found, as one record."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from skthread._calibration.experiment import TERCILES
from skthread._calibration.holdout import Sample
from skthread._calibration.results import Effect, Findings, Replicate
from skthread._messages import Messages
from skthread._smoothing.formula import Formula
from skthread._smoothing.weights import Weights
from skthread._storage import stored

Values = dict[str, float]
Interval = tuple[float, float]
_SHARE_BOUND = 0.005


@stored("census")
@dataclass(frozen=True)
class Census:
    """Counts of the training rows."""

    n_messages: int
    n_threads: int
    n_tokens: int
    n_orphans: int
    n_empty: int

    @classmethod
    def of(cls, messages: Messages) -> Self:
        """Count them."""
        forest, lengths = messages.forest, messages.lengths
        n_orphans, n_empty = int(forest.is_orphan.sum()), int((lengths == 0).sum())
        return cls(forest.n_rows, forest.n_threads, int(lengths.sum()), n_orphans, n_empty)


@stored("setup")
@dataclass(frozen=True)
class Setup:
    """What was fitted."""

    base: str
    n_topics: int
    formula: Formula
    is_refined: bool
    n_placebo: int
    past_only: bool = False
    n_background: int = 0
    is_warm: bool = False


@stored("report")
@dataclass(frozen=True)
class Report:
    """The transformer documents each field, as its attribute. What was not measured is NaN."""

    setup: Setup
    census: Census
    alpha: Values
    alpha_ci: dict[str, Interval]
    applied_alpha: Values
    applied_parameters: Values
    alpha_by_community: dict[Any, Values]
    alpha_by_community_ci: dict[Any, dict[str, Interval]]
    applied_parameters_by_community: dict[Any, Values]
    parent_share: float
    parent_share_ci: Interval
    parent_share_at_bound: bool
    strength_at_bound: bool
    decay: float
    decay_ci: Interval
    rho: float
    rho_ci: Interval
    completion: Effect
    completion_by_length: dict[str, Effect]
    context_effect: Effect
    edge_effect: Effect
    moved_share: float
    moved_edge_effect: Effect
    op_effect: Effect
    draws: dict[str, np.ndarray]
    replicates: list[Replicate]
    sample: Sample | None
    coverage: Values
    net_parent_share: Effect = field(default_factory=Effect)
    inherit_rate: float = np.nan
    encoder_weight: float = np.nan
    encoder_effect: Effect = field(default_factory=Effect)

    def effect(self, quantity: str) -> Effect:
        """A field, or a context's pseudo-count, with its interval."""
        if quantity in self.alpha:
            return Effect(self.alpha[quantity], *self.alpha_ci[quantity])
        if isinstance(value := getattr(self, quantity), Effect):
            return value
        return Effect(value, *getattr(self, f"{quantity}_ci", ()))

    @classmethod
    def of(
        cls, setup: Setup, messages: Messages, blind: Weights, applied: Weights, found: Findings
    ) -> Self:
        """Gather it from the weights, and from the calibrations if there were any."""
        contexts, values, runs = blind.formula.contexts, blind.values(), found.calibrations

        def interval(name: str, community: int = -1) -> Interval:
            effect = found.parameter(name, community) if runs else Effect()
            return effect.low, effect.high

        def alpha(weights: Weights, community: int = -1) -> Values:
            return dict(zip(contexts, weights.table[community].tolist(), strict=False))

        coverage = runs[0].blind.coverage if runs else {}
        share = float(blind.formula.parent_share(blind.table[-1]))
        share = np.nan if coverage.get("parent") == 0 else share
        labels = list(enumerate(messages.communities.values if messages.communities else []))
        return cls(
            setup,
            Census.of(messages),
            alpha=alpha(blind),
            alpha_ci={name: interval(name) for name in contexts},
            applied_alpha=alpha(applied),
            applied_parameters=applied.values(),
            alpha_by_community={label: alpha(blind, row) for row, label in labels},
            alpha_by_community_ci={
                label: {name: interval(name, row) for name in contexts} for row, label in labels
            },
            applied_parameters_by_community={label: applied.values(row) for row, label in labels},
            parent_share=share,
            parent_share_ci=interval("parent_share"),
            parent_share_at_bound=bool(runs) and abs(share - 0.5) > 0.5 - _SHARE_BOUND,
            net_parent_share=found.effect("net_parent_share"),
            strength_at_bound=bool(runs) and found.strength_at_bound,
            decay=values.get("decay", np.nan),
            decay_ci=interval("decay"),
            rho=values.get("rho", np.nan),
            rho_ci=interval("rho"),
            completion=found.effect("completion"),
            completion_by_length={name: found.effect(f"completion_{name}") for name in TERCILES},
            context_effect=found.effect("context_effect"),
            edge_effect=found.effect("edge_effect"),
            moved_share=float(np.mean([run.moved_share for run in runs])) if runs else np.nan,
            moved_edge_effect=found.effect("moved_edge_effect"),
            encoder_effect=found.effect("encoder_effect"),
            op_effect=found.effect("op_effect"),
            draws=found.draws if runs else {},
            replicates=found.replicates if runs else [],
            sample=runs[0].sample if runs else None,
            coverage=coverage,
        )
