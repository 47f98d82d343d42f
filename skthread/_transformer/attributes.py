"""The fitted attributes that report a calibration."""

from typing import Any

import numpy as np

from skthread._calibration.experiment import TERCILES
from skthread._calibration.results import EFFECTS, Effect, Findings, parent_share
from skthread._smoothing.smoother import Smoother

_SHARE_BOUND = 0.005


def report(
    blind: Smoother, applied: Smoother, findings: Findings, communities: list[Any]
) -> dict[str, Any]:
    """The attributes by name. Without calibrations, what they would have measured is NaN."""
    contexts, values, runs = blind.formula.contexts, blind.values(), findings.calibrations

    def interval(name: str, community: int = -1) -> tuple[float, float]:
        found = findings.parameter(name, community) if runs else Effect()
        return found.low, found.high

    def alpha(smoother: Smoother, community: int = -1) -> dict[str, float]:
        return dict(zip(contexts, smoother.table[community].tolist(), strict=False))

    share = float(parent_share({name: np.array(values[name]) for name in contexts}))
    if runs and runs[0].blind.coverage.get("parent") == 0:
        share = np.nan
    numbered = list(enumerate(communities))
    return {
        "alpha_": alpha(blind),
        "alpha_ci_": {name: interval(name) for name in contexts},
        "applied_alpha_": alpha(applied),
        "applied_parameters_": applied.values(),
        "alpha_by_community_": {label: alpha(blind, row) for row, label in numbered},
        "alpha_by_community_ci_": {
            label: {name: interval(name, row) for name in contexts} for row, label in numbered
        },
        "applied_parameters_by_community_": {label: applied.values(row) for row, label in numbered},
        "parent_share_": share,
        "parent_share_ci_": interval("parent_share"),
        "parent_share_at_bound_": bool(runs) and abs(share - 0.5) > 0.5 - _SHARE_BOUND,
        "strength_at_bound_": bool(runs) and findings.strength_at_bound,
        "decay_": values.get("decay", np.nan),
        "decay_ci_": interval("decay"),
        "rho_": values.get("rho", np.nan),
        "rho_ci_": interval("rho"),
        **{f"{name}_": findings.effect(name) for name in (*EFFECTS, "moved_edge_effect")},
        "moved_share_": float(np.mean([run.moved_share for run in runs])) if runs else np.nan,
        "completion_by_length_": {name: findings.effect(f"completion_{name}") for name in TERCILES},
        "draws_": findings.draws if runs else {},
        "replicates_": findings.replicates if runs else [],
        "sample_": runs[0].sample if runs else None,
        "coverage_": runs[0].blind.coverage if runs else {},
    }
