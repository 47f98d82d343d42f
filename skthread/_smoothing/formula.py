"""From pseudo-counts to the weight of each term. Calibration and `transform` both use this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from skthread._smoothing.conversation import blend
from skthread._smoothing.relations import RELATIONS
from skthread._smoothing.terms import Terms
from skthread._storage import stored

Values = Mapping[str, Any]  # each parameter's number, or its array of one number a row
_URN_FLOOR = 1e-3  # of the corpus mix, so that an urn is never empty


@stored("formula")
@dataclass(frozen=True)
class Formula:
    """Which contexts a message borrows from, and whether its own words decide if it does."""

    contexts: tuple[str, ...]
    switch: bool = False

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of its values: the contexts, for their pseudo-counts, and then any others."""
        decay = ("decay",) if any(RELATIONS[name].decays for name in self.contexts) else ()
        return (*self.contexts, *decay, *(("rho", "concentration") if self.switch else ()))

    @property
    def borrowed(self) -> tuple[str, ...]:
        """The contexts that belong to the conversation."""
        return tuple(name for name in self.contexts if not RELATIONS[name].is_baseline)

    @property
    def baseline(self) -> "Formula":
        """What is left of it if nothing is borrowed."""
        return Formula(tuple(name for name in self.contexts if name not in self.borrowed))

    def parent_share(self, values: np.ndarray) -> np.ndarray:
        """The parent's part of what is borrowed; NaN where nothing is. Parameters come last."""
        counts = {name: values[..., self.parameters.index(name)] for name in self.borrowed}
        with np.errstate(invalid="ignore"):
            return counts.get("parent", np.nan) / sum(counts.values(), np.zeros(values.shape[:-1]))


class Weigher:
    """The weights of some terms, at any values of a formula's parameters."""

    def __init__(self, formula: Formula, terms: Terms) -> None:
        self._formula, self._terms = formula, terms
        self._recent: dict[tuple[tuple[str, ...], bytes], np.ndarray] = {}

    def weights(self, values: Values) -> np.ndarray:
        """One row for each source, one column for each message. Columns sum to 1."""
        inheriting = _shares(self._pseudo_counts(values))
        if not self._formula.switch:
            return inheriting
        corpus_only = {**values, **dict.fromkeys(self._formula.borrowed, 0.0)}
        inherits = self.inherit_probability(values)
        return inherits * inheriting + (1 - inherits) * _shares(self._pseudo_counts(corpus_only))

    def inherit_probability(self, values: Values) -> np.ndarray:
        """The posterior probability that each message takes up its context, given its tokens."""
        inherited, new = self._urns(values)
        return expit(logit(values["rho"]) + inherited - new)

    def log_evidence(self, values: Values) -> np.ndarray:
        """The log likelihood of each message's own tokens under the switch."""
        inherited, new = self._urns(values)
        return np.logaddexp(inherited + np.log(values["rho"]), new + np.log1p(-values["rho"]))

    def _urns(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """That log likelihood if the message inherits, and if it does not."""
        terms = self._terms

        def inherited() -> np.ndarray:
            priors = blend(terms.sources[1:], self._pseudo_counts(values)[1:])
            return np.add(priors, _URN_FLOOR * terms.corpus_mixes, out=priors)

        def new() -> np.ndarray:
            return np.reshape(values["concentration"], (-1, 1)) * terms.corpus_mixes

        pooled = replace(self._formula, switch=False).parameters
        return self._urn(values, pooled, inherited), self._urn(values, ("concentration",), new)

    def _urn(
        self, values: Values, reads: tuple[str, ...], priors: Callable[[], np.ndarray]
    ) -> np.ndarray:
        """Remembered for a while, since a derivative moves one parameter at a time."""
        key = reads, np.array([values[name] for name in reads]).tobytes()
        if key not in self._recent:
            if len(self._recent) > 32:
                del self._recent[next(iter(self._recent))]
            self._recent[key] = self._terms.urn.log_likelihood(priors())
        return self._recent[key]

    def _pseudo_counts(self, values: Values) -> np.ndarray:
        rows = [self._terms.lengths[None]]
        for name, present in self._terms.present.items():
            if RELATIONS[name].decays:
                present = present * values["decay"] ** np.arange(len(present))[:, None]
                present /= np.maximum(present.sum(axis=0), np.finfo(float).tiny)
            rows.append(present * values[name])
        return np.concatenate(rows)


def _shares(pseudo_counts: np.ndarray) -> np.ndarray:
    """Columns that sum to 1. An empty message with nothing to borrow keeps its own mix."""
    totals = pseudo_counts.sum(axis=0)
    nothing = totals == 0
    pseudo_counts[0] += nothing
    pseudo_counts /= totals + nothing
    return pseudo_counts
