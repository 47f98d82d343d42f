"""Reading a `Report` into a `Summary`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skthread._calibration.results import Effect
from skthread._smoothing.relations import RELATIONS
from skthread._summary.cautions import cautions_of
from skthread._summary.report import Report
from skthread._summary.summary import Row, Summary, counted

_GAINS, _COUNTS = "Held-out gain, in nats per token", "Pseudo-counts, in tokens"
_UNITS = (
    "A token is a counted word. A gain of 0.05 nats makes the hidden words about 5% more probable. "
    "A pseudo-count is how many of a reply's own words a context is worth."
)
_RESAMPLED = {
    "thread": ("thread", "threads"),
    "branch": ("top-level branch", "top-level branches"),
    "leaf": ("reply", "replies"),
}
_OPTIONAL_SHARES = {
    "net_parent_share": "parent share, net of the placebo's",
    "decay": "decay of ancestors",
    "rho": "replies that inherit (rho)",
    "inherit_rate": "mean inherit weight",
}


class _Claim(NamedTuple):
    """A question, and the comparison that answers it."""

    question: str
    subject: str
    rival: str

    def verdict(self, effect: Effect) -> str:
        """The answer, with the gain in nats as a change in probability."""
        question, subject, rival = self
        change, low, high = np.expm1([effect.estimate, effect.low, effect.high])
        if np.isinf(high):
            return f"{question} There are too few threads to tell."
        answer = "Yes" if low > 0 else "No" if high < 0 else "Not clearly"
        digits = 1 if min(abs(low), abs(high)) >= 0.001 else 2
        return (
            f"{question} {answer}: {subject} makes a reply's hidden words {abs(change):.{digits}%} "
            f"{'less' if change < 0 else 'more'} probable than {rival} does (95% interval: "
            f"{low:+.{digits}%} to {high:+.{digits}%})."
        )


_CLAIMS = {
    "completion": _Claim(
        "Does the model beat one that ignores threads?", "it", "the plain topic model"
    ),
    "context_effect": _Claim(
        "Does the conversation tell what a reply is about?",
        "the conversation",
        "the usual mix of topics",
    ),
    "edge_effect": _Claim(
        "Does it matter which message a reply answers?",
        "its true parent",
        "another message at the same depth of the thread",
    ),
    "op_effect": _Claim("Is the opening post special?", "the post", "another message in its place"),
}


def summarise(report: Report) -> Summary:
    """The report in words and rows."""
    setup, cautions, is_calibrated = report.setup, cautions_of(report), report.sample is not None
    options = {
        "refined": setup.is_refined,
        "with the switch": setup.formula.switch,
        "past only": setup.past_only,
    }
    title = f"Thread smoothing over {setup.base}, {counted(setup.n_topics, 'topic')}"
    numbers = [*(_gains(report) if is_calibrated else ()), *_parameters(report)]
    rows = [
        row._replace(caution=" ".join(each.text for each in cautions if each.bears_on(quantity)))
        for quantity, row in numbers
    ]
    return Summary(
        ", ".join([title, *(name for name, is_on in options.items() if is_on)]),
        tuple(_data(report)),
        tuple(_findings(report)) if is_calibrated else (),
        tuple(caution.text for caution in cautions),
        tuple(rows),
        units=_UNITS if numbers else "",
    )


def _data(report: Report) -> Iterator[str]:
    census = report.census
    yield (
        f"{counted(census.n_messages, 'message')} with {counted(census.n_tokens, 'counted word')}, "
        f"in {counted(census.n_threads, 'thread')}; {counted(census.n_empty, 'is', 'are')} empty, "
        f"and {counted(census.n_orphans, 'replies', 'reply')} to a parent that is missing from the "
        "data."
    )
    if n_background := report.setup.n_background:
        take = counted(n_background, "background topic takes", "background topics take")
        yield f"Beside the subjects, {take} the words of no subject."
    if not report.alpha:
        yield "With no contexts or no `parents`, nothing is borrowed: the mixes are the base's."
    elif (sample := report.sample) is None:
        yield "The pseudo-counts were fixed by `alpha`, so nothing was held out or measured."
    else:
        replies = counted(sample.n_leaves, "unanswered reply", "unanswered replies")
        yield (
            f"To test the model, words were hidden from {replies} of {sample.min_tokens} or more "
            f"words, in {counted(sample.n_units, *_RESAMPLED[sample.unit])}. The findings rest on "
            f"{counted(sample.n_test_tokens, 'hidden word')}."
        )
        if sample.n_leaves < sample.n_eligible:
            yield (
                f"Those are a random sample: all {sample.n_eligible:,} such replies would not "
                "narrow the intervals in any useful way."
            )
        if len(report.replicates) > 1:
            yield f"The intervals pool {len(report.replicates)} calibrations."


def _row(section: str, name: str, effect: Effect, community: str | None = None) -> Row:
    return Row(section, name, community, effect.estimate, effect.low, effect.high)


def _gains(report: Report) -> Iterator[tuple[str, Row]]:
    """Each row, after the name by which cautions know it."""
    yield "completion", _row(_GAINS, "completion", report.completion)
    for third, gain in report.completion_by_length.items():
        yield "completion", _row(_GAINS, f"completion, {third} replies", gain)
    yield "context_effect", _row(_GAINS, "context effect", report.context_effect)
    yield "edge_effect", _row(_GAINS, "edge effect", report.edge_effect)
    if report.moved_share > 0:
        yield "edge_effect", _row(_GAINS, "edge effect, moved replies", report.moved_edge_effect)
    if not np.isnan(report.encoder_effect.estimate):
        yield "encoder_effect", _row(_GAINS, "encoder effect", report.encoder_effect)
    if "op_effect" in report.draws:
        yield "op_effect", _row(_GAINS, "original-post effect", report.op_effect)


def _parameters(report: Report) -> Iterator[tuple[str, Row]]:
    for name in report.alpha:
        yield name, _row(_COUNTS, name, report.effect(name))
    for label, alpha in report.alpha_by_community.items():
        for name, count in alpha.items():
            effect = Effect(count, *report.alpha_by_community_ci[label][name])
            yield name, _row("Pseudo-counts by community", name, effect, str(label))
    if report.setup.is_refined and report.sample is not None:
        for name, value in report.applied_parameters.items():
            yield "completion", _row("Added on top of refinement", name, Effect(value))
    if "parent" in report.alpha:
        yield "parent_share", _row("Shares", "parent share", report.effect("parent_share"))
    for quantity, name in _OPTIONAL_SHARES.items():
        if not np.isnan((effect := report.effect(quantity)).estimate):
            yield quantity, _row("Shares", name, effect)


def _findings(report: Report) -> Iterator[str]:
    for name, claim in _CLAIMS.items():
        if not np.isnan((effect := getattr(report, name)).low):
            yield claim.verdict(effect)
    if worth := [
        f"{RELATIONS[name].label.lower()} {report.alpha[name]:.1f}"
        for name in report.setup.formula.borrowed
        if report.alpha[name] >= 0.05
    ]:
        who = "a reply" if np.isnan(report.rho) else "a reply that stays on the subject"
        yield (
            f"How much does {who} borrow? Counted in words of its own, its contexts are worth: "
            f"{', '.join(worth)}."
        )
    if report.encoder_weight > 0:
        yield f"The encoder tells subjects apart, and gets a weight of {report.encoder_weight:.1f}."
    elif report.encoder_weight == 0:
        yield "The encoder adds nothing to the words, and gets no weight."
    if report.net_parent_share.low > 0:
        yield (
            "Is the talk one to one, or dyadic? Partly: a reply leans more on the message that it "
            "answers than on another put in its place."
        )
    if not any(report.alpha[name] for name in report.setup.formula.borrowed):
        yield "Nothing is borrowed from the conversation: that showed no clear gain on average."
    hurt = [name for name in ("short", "middle") if report.completion_by_length[name].high < 0]
    if hurt and np.isnan(report.rho):
        yield f"Borrowing hurts the {' and '.join(hurt)} replies. Try switch=True."
