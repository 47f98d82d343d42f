"""What to bear in mind about a fit's numbers, and which numbers each caution goes with."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skthread._calibration.holdout import AMPLE_LEAVES, AMPLE_TEST_TOKENS, MIN_THREADS, Sample
from skthread._smoothing.relations import RELATIONS
from skthread._summary.report import Report
from skthread._summary.summary import counted

_RHO_BOUND = 0.99
_EDGES = ("edge_effect", "moved_edge_effect", "net_parent_share")


class SmallSampleWarning(UserWarning):
    """A calibration rests on too few held-out words for its estimates to be precise."""


class Caution(NamedTuple):
    """A sentence on some `quantities`, or on all. With an `alarm`, it is also a warning."""

    text: str
    quantities: tuple[str, ...] = ()
    alarm: type[Warning] | None = None

    def bears_on(self, quantity: str) -> bool:
        """Whether it goes with that number."""
        return not self.quantities or quantity in self.quantities


def cautions_of(report: Report) -> list[Caution]:
    """All that apply. Fixed pseudo-counts have none."""
    if report.sample is None:
        return []
    return [*_data(report, report.sample), *_placebos(report), *_parameters(report)]


def _data(report: Report, sample: Sample) -> Iterator[Caution]:
    if sample.n_leaves < AMPLE_LEAVES or sample.n_test_tokens < AMPLE_TEST_TOKENS:
        yield Caution(
            f"The calibration rests on {counted(sample.n_leaves, 'leaf reply', 'leaf replies')} "
            f"({AMPLE_LEAVES} are advised) and {counted(sample.n_test_tokens, 'test token')} "
            f"({AMPLE_TEST_TOKENS:,} are), so "
            "its estimates are rough. Add threads, and use n_refit for any number that you report.",
            alarm=SmallSampleWarning,
        )
    if report.setup.is_warm:
        yield Caution(
            "The pseudo-counts and gains are those of the last cold fit, since a warm start has "
            "seen the words that calibration would hide. Fit a clone to measure them on these rows."
        )
    if (orphaned := report.census.n_orphans / report.census.n_messages) > 0.1:
        yield Caution(
            f"{orphaned:.0%} of the messages reply to a missing parent. If rows were filtered or "
            "sampled, keep whole threads or give thread ids; if not, check the parent ids."
        )
    if np.isnan(report.completion.low):
        yield Caution("There are no intervals, since n_bootstrap is 0.")
    elif np.isinf(report.completion.low):
        yield Caution(
            "The intervals are unbounded: there are too few independent branches to resample."
        )
    elif sample.unit == "branch":
        yield Caution(
            f"With fewer than {MIN_THREADS} threads, top-level branches were resampled. The "
            "intervals hold for these threads only, not for others like them."
        )
    if 0 < (n_draws := len(report.draws["completion"])) < 200:
        yield Caution(
            f"With only {counted(n_draws, 'bootstrap draw')}, the intervals are apt to be too "
            "narrow."
        )
    if len(report.replicates) == 1:
        yield Caution(
            "The intervals rest on one choice of hidden words and one fit of the topics, so they "
            "may be too narrow. Use n_refit=4 before you report."
        )


def _placebos(report: Report) -> Iterator[Caution]:
    if not np.isnan(report.edge_effect.estimate):
        text = (
            "To test whether the parent matters (the edge effect), parents were swapped within "
            f"threads, which was possible for {report.moved_share:.0%} of the hidden words. Direct "
            "replies to a post cannot be swapped, so the effect is smaller in shallow threads."
        )
    elif report.setup.n_placebo and report.coverage.get("parent"):
        text = (
            "Whether the parent matters (the edge effect) cannot be told: no tested reply could be "
            "given another parent of the same depth, as in flat threads and pure chains."
        )
    else:
        text = "The edge effect was not measured: it needs parents, their context and placebos."
    yield Caution(text, _EDGES)
    if report.op_effect.low > 0:
        yield Caution(
            "Where the post carries its thread's topic, a long post wins just by being the most "
            "precise sample of it. That need not mean that replies answer the post.",
            ("op_effect",),
        )


def _parameters(report: Report) -> Iterator[Caution]:
    for name, share in report.coverage.items():
        relation = RELATIONS[name]
        if relation.needs_encoder and share < 0.5:
            yield Caution(
                f"Only {share:.0%} of the held-out replies have a semantic context. Check that the "
                "encoder suits this text, or lower semantic_min_tokens.",
                (name,),
                UserWarning,
            )
        if share == 0:
            text = f"No held-out reply has {relation.description}, so {name!r} gets no weight."
            yield Caution(text, (name,))
        if relation.caution:
            yield Caution(relation.caution, (name, "parent", "parent_share", *_EDGES))
    if report.parent_share > 0 and not report.net_parent_share.low > 0:
        yield Caution(
            "The parent's weight alone is no sign of one-to-one talk: a parent also gets weight "
            "for being the opening post, or just in the thread. Read the share net of the "
            "placebo's, which compares it with a swapped parent.",
            ("parent_share",),
        )
    if report.parent_share_at_bound:
        yield Caution(
            "The parent has nearly all of the weight or nearly none: the data cannot tell the "
            "smaller part from zero.",
            ("parent_share", "net_parent_share"),
        )
    if report.strength_at_bound:
        yield Caution(
            "A pseudo-count is at the top of its range. It is large, but of no known size.",
            tuple(report.alpha),
        )
    if report.rho >= _RHO_BOUND:
        yield Caution(
            "rho is at its upper bound: the switch found no replies that turn away, and adds "
            "nothing to plain smoothing. That does not show that every reply inherits.",
            ("rho", "inherit_rate"),
        )
    elif report.rho == 0:
        yield Caution(
            "rho is at its lower bound, because the switch showed no clear gain. A faint one may "
            "exist: see its interval.",
            ("rho", "inherit_rate"),
        )
    if report.setup.is_refined:
        yield Caution(
            "The gain over a plain topic model (completion) includes better topics, learned with "
            "the reply links, which leaves little to add on top. The other findings come from the "
            "plain model, which never saw the links, so they are not circular.",
            ("completion",),
        )
