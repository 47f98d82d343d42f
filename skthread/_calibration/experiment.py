"""One calibration: every arm chosen on validation threads and compared on test threads."""

from dataclasses import dataclass

import numpy as np
from tqdm.auto import tqdm

from skthread._bases.completion import row_lengths
from skthread._calibration.bootstrap import Resampler
from skthread._calibration.choice import Choice, Chooser
from skthread._calibration.holdout import Sample
from skthread._calibration.placebos import Placebo, draw_placebos
from skthread._runtime import Workers
from skthread._smoothing.formula import Formula
from skthread._smoothing.relations import RELATIONS
from skthread._smoothing.terms import Roles, Terms

TERCILES = ("short", "middle", "long")
_BASE, _CORPUS_ONLY = Formula(()), Formula(tuple(RELATIONS)).baseline


@dataclass(frozen=True, eq=False)
class Calibration:
    """One holdout's findings. Each effect runs over draws, and is missing if it has no meaning."""

    blind: Choice
    applied: Choice
    effects: dict[str, np.ndarray]
    moved_share: float
    sample: Sample


def calibrate(
    blind: Chooser,
    refined: Chooser | None,
    formula: Formula,
    n_placebo: int,
    rng: np.random.Generator,
    *,
    workers: Workers,
    verbose: int,
) -> Calibration:
    """Measure the tree with the `blind` base, and the output with the `refined` one, if any."""
    terms = Terms(blind.conversation, blind.holdout.rows, formula.contexts)
    placebos, plain = draw_placebos(terms, n_placebo, rng), formula.baseline
    edges: list[Placebo] = placebos.get("edge", [])
    output, resampler = refined or blind, blind.resampler
    # Only the parent's share needs a placebo's values in every draw.
    choosers = dict.fromkeys(placebos, blind.without_draws()) | {"edge": blind}
    recast = {
        roles: choosers[kind]
        for kind, pairs in placebos.items()
        for pair in pairs
        for roles in pair[:2]
        if roles
    }
    arms: list[tuple[Chooser, Formula, Roles | None]] = [
        *((blind, arm, None) for arm in (formula, _BASE, _CORPUS_ONLY)),
        *((output, arm, None) for arm in (formula, plain)),
        *((chooser, formula, roles) for roles, chooser in recast.items()),
    ]
    arms = list(dict.fromkeys(arms))
    with tqdm(desc="Calibrating", total=len(arms), leave=False, disable=not verbose) as bar:

        def choose(arm: tuple[Chooser, Formula, Roles | None]) -> Choice:
            choice = Chooser.choose(*arm)
            bar.update()
            return choice

        choices = dict(zip(arms, workers.map(choose, arms), strict=True))

    def blind_choice(roles: Roles | None = None) -> Choice:
        choice = choices[recast[roles] if roles else blind, formula, roles]
        return choice.with_fallback(choices[blind, plain, None], resampler)

    applied = choices[output, formula, None].with_fallback(choices[output, plain, None], resampler)
    effects = _completion(blind, applied, choices[blind, _BASE, None])
    over_corpus = blind_choice().tested - choices[blind, _CORPUS_ONLY, None].tested
    effects["context_effect"] = resampler.per_token(over_corpus)
    for kind, pairs in placebos.items():
        gains = [blind_choice(pair.true).by_row - blind_choice(pair.fake).by_row for pair in pairs]
        moves, n_parameters = [pair.moved for pair in pairs], len(formula.parameters)
        effects |= _against_placebos(f"{kind}_effect", resampler, gains, moves, n_parameters)
    if "edge_effect" in effects:
        nets = [
            blind_choice(pair.true).shares - np.nan_to_num(blind_choice(pair.fake).shares)
            for pair in edges
        ]
        effects["net_parent_share"] = resampler.widen_choices(np.mean(nets, axis=0)).clip(-1, 1)
    moved = np.mean([edge.moved for edge in edges], axis=0) if edges else 0.0
    moved_share = resampler.per_token(resampler.test_total(resampler.n_hidden * moved))[0]
    return Calibration(blind_choice(), applied, effects, float(moved_share), blind.holdout.sample)


def _completion(chooser: Chooser, applied: Choice, base: Choice) -> dict[str, np.ndarray]:
    resampler, holdout = chooser.resampler, chooser.holdout
    effects = {"completion": resampler.per_token(applied.tested - base.tested)}
    lengths = holdout.kept.lengths[holdout.rows] + row_lengths(holdout.hidden)
    tested = np.flatnonzero(~holdout.is_validation[holdout.block])
    by_length = tested[np.argsort(lengths[tested], kind="stable")]
    for name, rows in zip(TERCILES, np.array_split(by_length, 3), strict=True):
        among = np.bincount(rows, minlength=len(lengths))
        totals = resampler.test_total((applied.by_row - base.by_row) * among)
        effects[f"completion_{name}"] = resampler.per_token(totals, among)
    return effects


def _against_placebos(
    name: str,
    resampler: Resampler,
    gains: list[np.ndarray],
    moved: list[np.ndarray],
    n_parameters: int,
) -> dict[str, np.ndarray]:
    """The mean gain of the true arm over the fake: on all test tokens, and on those recast.

    Unlike the other effects, these are resampled at the estimated pseudo-counts. Both arms pay
    alike for their estimation, so it adds only a little noise, and choosing again would cost power.
    """
    noise = resampler.estimation_noise(n_parameters)
    totals = resampler.test_total(np.mean(np.multiply(gains, moved), axis=0))
    among_moved = resampler.per_token(totals + noise, np.mean(moved, axis=0))
    if np.isnan(among_moved[0]):
        return {}
    overall = resampler.per_token(resampler.test_total(np.mean(gains, axis=0)) + noise)
    return {name: overall, f"moved_{name}": among_moved}
