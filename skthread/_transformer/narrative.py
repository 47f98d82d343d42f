"""Reading a fitted transformer's attributes into a `Summary`."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from skthread._calibration.holdout import MIN_THREADS
from skthread._calibration.results import Effect
from skthread._forest import Forest
from skthread._smoothing.contexts import CONTEXTS
from skthread._transformer.summary import Row, Summary

_GAINS, _COUNTS = "Held-out gain, in nats per token", "Pseudo-counts, in tokens"
_NO_INTERVAL = (np.nan, np.nan)


class Census(NamedTuple):
    """Counts of the training rows."""

    n_messages: int
    n_threads: int
    n_tokens: int
    n_orphans: int
    n_empty: int

    @classmethod
    def of(cls, forest: Forest, lengths: np.ndarray) -> Self:
        """Count a forest whose rows have these `lengths`."""
        n_orphans, n_empty = int(forest.is_orphan.sum()), int((lengths == 0).sum())
        return cls(forest.n_rows, forest.n_threads, int(lengths.sum()), n_orphans, n_empty)


def summarise(model: Any, census: Census, *, refined: bool) -> Summary:
    """The summary of a fitted `model`."""
    base = type(model.estimator_).__name__
    title = f"Thread smoothing over {base}, {len(model.components_)} topics"
    is_calibrated = model.sample_ is not None
    return Summary(
        title + ", refined" * refined + ", with the switch" * (not np.isnan(model.rho_)),
        tuple(_data(model, census)),
        tuple(_findings(model)) if is_calibrated else (),
        tuple(_cautions(model, census, refined)) if is_calibrated else (),
        (*(_gains(model) if is_calibrated else ()), *_parameters(model, refined)),
    )


def _data(model: Any, census: Census) -> Iterator[str]:
    yield (
        f"{census.n_messages:,} messages with {census.n_tokens:,} tokens, in "
        f"{census.n_threads:,} threads; {census.n_empty:,} are empty, and {census.n_orphans:,} "
        "reply to a parent that is missing from the data."
    )
    if not model.alpha_:
        yield "With no contexts or no `parents`, nothing is borrowed: the mixes are the base's."
    elif (sample := model.sample_) is None:
        yield "The pseudo-counts were fixed by `alpha`, so nothing was held out or measured."
    else:
        units = {"thread": "threads", "branch": "top-level branches", "leaf": "leaves"}[sample.unit]
        yield (
            f"Words were held out of {sample.n_leaves:,} leaf replies of {sample.min_tokens} or "
            f"more tokens, in {sample.n_units:,} {units}; the gains rest on "
            f"{sample.n_test_tokens:,} test tokens."
        )
        if sample.n_leaves < sample.n_eligible:
            yield (
                f"Those are a random sample: all {sample.n_eligible:,} eligible leaves would not "
                "narrow the intervals in any useful way."
            )
        if len(model.replicates_) > 1:
            yield f"The intervals pool {len(model.replicates_)} calibrations."


def _gains(model: Any) -> Iterator[Row]:
    effects = {"completion": model.completion_}
    effects |= {f"completion, {k} replies": v for k, v in model.completion_by_length_.items()}
    effects |= {"context effect": model.context_effect_, "edge effect": model.edge_effect_}
    if model.moved_share_ > 0:
        effects["edge effect, moved replies"] = model.moved_edge_effect_
    if "op" in model.alpha_:
        effects["original-post effect"] = model.op_effect_
    for name, effect in effects.items():
        yield Row(_GAINS, name, None, effect.estimate, effect.low, effect.high)


def _parameters(model: Any, refined: bool) -> Iterator[Row]:
    for name, count in model.alpha_.items():
        yield Row(_COUNTS, name, None, count, *model.alpha_ci_[name])
    for label, alpha in model.alpha_by_community_.items():
        for name, count in alpha.items():
            interval = model.alpha_by_community_ci_[label][name]
            yield Row("Pseudo-counts by community", name, str(label), count, *interval)
    if refined and model.sample_ is not None:
        for name, value in model.applied_parameters_.items():
            yield Row("Added on top of refinement", name, None, value, *_NO_INTERVAL)
    if "parent" in model.alpha_:
        yield Row("Shares", "parent share", None, model.parent_share_, *model.parent_share_ci_)
    if not np.isnan(model.decay_):
        yield Row("Shares", "decay of ancestors", None, model.decay_, *model.decay_ci_)
    if not np.isnan(model.rho_):
        yield Row("Shares", "replies that inherit (rho)", None, model.rho_, *model.rho_ci_)
        yield Row("Shares", "mean inherit weight", None, model.inherit_rate_, *_NO_INTERVAL)


def _findings(model: Any) -> Iterator[str]:
    claims = [
        (model.completion_, "The output", "the base"),
        (model.context_effect_, "The conversation", "the corpus mean alone"),
        (model.edge_effect_, "A reply's true parent", "another comment of the same depth"),
        (model.op_effect_, "The original post", "another comment in its place"),
    ]
    for effect, subject, rival in claims:
        if not np.isnan(effect.low):
            yield _verdict(effect, subject, rival)
    if not any(count for name, count in model.alpha_.items() if name != "corpus"):
        yield "Nothing is borrowed from the conversation: that showed no clear gain on average."
    hurt = [name for name in ("short", "middle") if model.completion_by_length_[name].high < 0]
    if hurt and np.isnan(model.rho_):
        yield f"Borrowing hurts the {' and '.join(hurt)} replies. Try switch=True."


def _verdict(effect: Effect, subject: str, rival: str) -> str:
    if effect.low > 0 or effect.high < 0:
        how = "better" if effect.low > 0 else "worse"
        return f"{subject} predicts held-out words {how} than {rival}."
    return f"{subject} cannot be told from {rival}: the interval covers zero."


def _cautions(model: Any, census: Census, refined: bool) -> Iterator[str]:
    if (orphaned := census.n_orphans / census.n_messages) > 0.1:
        yield (
            f"{orphaned:.0%} of the messages reply to a missing parent. If rows were filtered or "
            "sampled, keep whole threads or give thread ids; if not, check the parent ids."
        )
    yield from _reach(model)
    for name, share in model.coverage_.items():
        if share == 0:
            yield f"No held-out reply has {CONTEXTS[name].description}, so {name!r} gets no weight."
    yield from _placebo_cautions(model)
    if model.parent_share_at_bound_:
        yield "The parent share is at a bound: the data cannot tell the smaller part from zero."
    if model.strength_at_bound_:
        yield "A pseudo-count is at the top of its range. It is large, but of no known size."
    if "semantic" in model.alpha_:
        yield (
            "The semantic context is found from the parent too, so the parent's pseudo-count and "
            "the edge effect do not isolate the parent. Fit without it to measure those."
        )
    if refined:
        yield (
            "Completion describes the refined output, whose mixes already draw on the tree, so "
            "little is left to apply after it. The other estimates come from the base, which "
            "never saw the links."
        )


def _reach(model: Any) -> Iterator[str]:
    """What the intervals allow for."""
    if np.isnan(model.completion_.low):
        yield "There are no intervals, since n_bootstrap is 0."
    elif np.isinf(model.completion_.low):
        yield "The intervals are unbounded: there are too few independent branches to resample."
    elif model.sample_.unit == "branch":
        yield (
            f"With fewer than {MIN_THREADS} threads, top-level branches were resampled. The "
            "intervals hold for these threads only, not for others like them."
        )
    if 0 < (n_draws := len(model.draws_["completion"])) < 200:
        yield f"With only {n_draws} bootstrap draws, the intervals are apt to be too narrow."
    if len(model.replicates_) == 1:
        yield "The intervals hold one mask and one base fit fixed. Use n_refit=4 before you report."


def _placebo_cautions(model: Any) -> Iterator[str]:
    if not np.isnan(model.edge_effect_.estimate):
        yield (
            f"The placebo moved the parent of {model.moved_share_:.0%} of the test tokens. It "
            "cannot move a top-level reply, so the edge effect also reflects the trees' shape."
        )
    elif model.n_placebo and model.coverage_.get("parent"):
        yield (
            "The edge effect is not identified: the placebo could move no tested reply to another "
            "parent of the same depth, as in flat threads and pure chains."
        )
    else:
        yield "The edge effect was not measured: it needs parents, their context and placebos."
    if model.op_effect_.low > 0:
        yield (
            "Where the post carries its thread's topic, a long post wins just by being the most "
            "precise sample of it. That need not mean that replies answer the post."
        )
