"""From the transformer's parameters and one call's messages to its fitted attributes."""

from dataclasses import replace
from typing import Any

from skthread._calibration.holdout import HoldoutSettings
from skthread._calibration.results import Findings
from skthread._messages import Messages
from skthread._runtime import Workers
from skthread._runtime.estimators import make_rng, warn_user
from skthread._smoothing.conversation import Conversation, Neighbourhood
from skthread._smoothing.formula import Formula
from skthread._smoothing.relations import RELATIONS
from skthread._smoothing.weights import Weights
from skthread._summary.cautions import cautions_of
from skthread._summary.report import Report, Setup
from skthread._transformer import checks
from skthread._transformer.attributes import keep, keep_inherit_weights
from skthread._transformer.base import Base
from skthread._transformer.job import Guidance, Job
from skthread._transformer.reading import Reading, orphan_share


def fit_afresh(
    model: Any, messages: Messages, formula: Formula, base: Base, guidance: Guidance
) -> Conversation:
    """Fit a transformer whose parameters are checked. Returns the messages as it reads them."""
    job = _plan(model, messages, formula, base, guidance)
    fitted, conversation, calibrations = job.run(make_rng(model.random_state))
    name, is_refined = type(fitted.base.estimator).__name__, fitted.refined is not None
    setup = Setup(
        name, len(fitted.topics), formula, is_refined, model.n_placebo, job.reading.past_only
    )
    weights = fitted.blind_weights, fitted.output.weights
    report = Report.of(setup, job.messages, *weights, Findings(calibrations))
    if guidance.has_witness:
        report = replace(report, encoder_weight=fitted.witness.weight if fitted.witness else 0.0)
    keep(model, fitted, report)
    with Workers(model.n_jobs) as workers:
        keep_inherit_weights(model, job.messages, workers)
    for caution in cautions_of(report):
        if caution.alarm:
            warn_user(caution.text, caution.alarm)
    return conversation


def _plan(model: Any, messages: Messages, formula: Formula, base: Base, guidance: Guidance) -> Job:
    is_fixed = model.alpha is not None or not formula.contexts
    refine = bool(model.refine and formula.contexts)
    if guidance.seeds and not refine:
        raise ValueError(
            "seed_words act through refinement. Pass smoother=ThreadSmoothingTransformer("
            "refine=True); with prevalence=, the default one does not refine."
        )
    if guidance.has_witness and is_fixed:
        raise ValueError(
            "The encoder's weight is calibrated, which alpha= skips. Leave out one of them."
        )
    relations = [RELATIONS[name] for name in formula.contexts]
    is_semantic = any(relation.needs_encoder for relation in relations)
    has_encoder = is_semantic or guidance.has_witness
    reading = Reading(
        communities=[*messages.communities.values] if messages.communities and not is_fixed else [],
        past_only=bool(model.past_only),
        has_times=messages.times is not None,
        encoder=model.encoder if has_encoder else None,
        words=checks.check_vocabulary(model) if has_encoder else None,
        reads_texts=has_encoder and messages.texts is not None,
    )
    holdout = HoldoutSettings(
        model.holdout_share,
        model.validation_share,
        model.min_tokens,
        needs_threads=any(relation.relatives for relation in relations),
        may_sample=not (base.fit_params or messages.covariates),
    )
    return Job(
        messages=reading.prepare(messages, model.verbose),
        reading=replace(reading, orphan_share=orphan_share(messages.forest)),
        base=base,
        formula=formula,
        fixed=Weights(formula, checks.check_alpha(model.alpha, formula)) if is_fixed else None,
        refine=refine,
        n_background=model.n_background,
        guidance=guidance,
        neighbourhood=Neighbourhood(model.n_neighbors, model.semantic_min_tokens)
        if is_semantic
        else None,
        holdout=holdout,
        n_placebo=model.n_placebo,
        n_bootstrap=model.n_bootstrap,
        n_refit=model.n_refit,
        n_jobs=model.n_jobs,
    )
