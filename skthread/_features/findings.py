"""What a fit of `ThreadFeatures` found, and its summary."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtrit

from skthread._features.contexts import BLEND, OWN, PARTS, TREE
from skthread._smoothing.relations import RELATIONS
from skthread._storage import stored
from skthread._summary.summary import Row, Summary

Estimate = tuple[float, float, float]  # with its 95% interval

_GAINS = {"alone": "own vector alone", "all": "in context", "context": "gain from context"}


@stored("feature_findings")
@dataclass(frozen=True)
class FeatureFindings:
    """The data of a fit and, with labels, the per cent of their variance that was predicted.

    `worth` has the points that are lost without each source. `sees` completes "Each sees ...".
    """

    n_messages: int
    n_threads: int
    sees: str
    cautions: tuple[str, ...] = ()
    labels: str = ""
    n_labelled: int = 0
    n_sampled: int = 0
    cuts_thread: bool = False
    gains: dict[str, Estimate] = field(default_factory=dict)
    worth: dict[str, Estimate] = field(default_factory=dict)

    def with_gains(
        self, gains: dict[str, np.ndarray], worth: dict[str, np.ndarray], thread: np.ndarray
    ) -> "FeatureFindings":
        """From each sampled row's share in them, and its `thread`."""
        thread = np.unique(thread, return_inverse=True)[1]
        totals = [{name: _total(x, thread) for name, x in each.items()} for each in (gains, worth)]
        return replace(self, n_sampled=len(thread), gains=totals[0], worth=totals[1])

    def summary(self, weights: dict[str, float]) -> Summary:
        """With the `weights` that were chosen."""
        data = [
            f"{self.n_messages:,} messages in {self.n_threads:,} threads; each sees {self.sees}."
        ]
        rows = [
            Row("Weight", _label(*part), None, weights[part.name], np.nan, np.nan)
            for part in PARTS
            if part.name in weights
        ]
        if not self.gains:
            data.append("The weights are fixed ones, since no labels chose them.")
            return Summary("Thread features", tuple(data), (), self.cautions, tuple(rows))
        data.append(
            f"{self.n_labelled:,} have a label ({self.labels}). The weights were chosen on "
            f"{self.n_sampled:,} of those, each half predicting the other by ridge regression."
        )
        for name, estimate in self.gains.items():
            rows.append(Row("Variance of y predicted (%)", _GAINS[name], None, *estimate))
        for source, estimate in self.worth.items():
            rows.append(Row("Points lost without", _label(TREE, source), None, *estimate))
        return Summary("Thread features", tuple(data), self._found(), self._cautions(), tuple(rows))

    def _found(self) -> tuple[str, ...]:
        gain, low, _ = self.gains["context"]
        if not low > 0:
            return ("There is no clear sign that context helps to predict these labels.",)
        best = max(self.worth, key=lambda source: (source != OWN, self.worth[source][0]))
        return (
            f"Context predicts {gain:.1f} points more of the labels' variance than a message's own "
            f"vector. The context that is worth most: {_label(TREE, best)}.",
        )

    def _cautions(self) -> tuple[str, ...]:
        cautions = [
            "These figures come from the rows that chose the weights, and from a sample. To judge "
            "a model, cross-validate it with ThreadKFold.",
            "Contexts overlap. One can be worth little because another stands in for it, or much "
            "because the other weights are not chosen again without it.",
        ]
        if self.cuts_thread:
            cautions.append("One thread has nearly all the labels, so both halves have part of it.")
        return (*self.cautions, *cautions)


def _total(shares: np.ndarray, thread: np.ndarray) -> Estimate:
    """In per cent, with an interval that takes threads, not messages, as independent."""
    sizes, total = np.bincount(thread), 100 * float(shares.sum())
    if len(sizes) < 2:
        return total, np.nan, np.nan
    deviations = np.bincount(thread, 100 * shares) - total * sizes / len(thread)
    variance = deviations @ deviations * len(sizes) / (len(sizes) - 1)
    margin = float(stdtrit(len(sizes) - 1, 0.975) * np.sqrt(variance))
    return total, total - margin, total + margin


def _label(block: str, source: str) -> str:
    name = {OWN: "own vector", TREE: "place in the tree"}.get(source)
    name = name or RELATIONS[source].label.lower()
    return name if block == TREE else f"{name}, {'blended' if block == BLEND else 'apart'}"
