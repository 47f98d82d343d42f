"""The log likelihood of the hidden words as a function of a formula's parameters."""

import numpy as np

from skthread._bases.completion import token_probabilities
from skthread._calibration.holdout import Holdout
from skthread._calibration.space import Space
from skthread._runtime import kernel, stop_if_abandoned
from skthread._smoothing.formula import Formula, Values, Weigher
from skthread._smoothing.terms import Terms

_NUDGE = 1e-6
# Hidden words alone pin `rho` loosely, and too low. The kept words' own likelihood under the
# switch pins it well, but at full weight would choose pseudo-counts that predict worse.
_KEPT_WORDS_WEIGHT = 0.15


class Likelihood:
    """Every smoothed mix is a weighted sum of fixed sources, and so is each word's probability.

    So the topics are read once, here, and a trial of new parameters costs a few products a word.
    The rows of `terms` are some or all of those of `holdout`.
    """

    def __init__(self, formula: Formula, terms: Terms, holdout: Holdout) -> None:
        among = np.searchsorted(holdout.rows, terms.rows)
        is_whole = len(among) == len(holdout.rows)
        self._formula, self._terms, self._holdout = formula, terms, holdout
        self.space, self._weigher = Space(formula), Weigher(formula, terms)
        self.blocks, self._block = np.unique(holdout.block[among], return_inverse=True)
        hidden = holdout.hidden if is_whole else holdout.hidden[among]
        topics = terms.conversation.word_topics
        by_source = [token_probabilities(hidden, *source, topics) for source in terms.sources]
        self._cells = hidden.indptr, hidden.data, np.column_stack(by_source)
        self._kept_weights = None
        if formula.switch:
            self._kept_weights = _KEPT_WORDS_WEIGHT * holdout.is_validation[holdout.block[among]]

    def of_rows(self, positions: np.ndarray) -> "Likelihood":
        """That of some of the rows."""
        return Likelihood(self._formula, self._terms.take(positions), self._holdout)

    def of_validation_rows(self) -> "Likelihood":
        """That of the rows on which parameters are chosen, if there are any."""
        validates = self._holdout.is_validation[self.blocks[self._block]]
        return self.of_rows(np.flatnonzero(validates)) if validates.any() else self

    def by_row(self, point: np.ndarray) -> np.ndarray:
        """The log likelihood of each row's hidden words."""
        weights = self._weigher.weights(self._values(point))
        return _sum(self._cells, weights[None], np.arange(len(self._block)))[:, 0]

    def expand(self, point: np.ndarray) -> np.ndarray:
        """For each of `blocks`, a row of: the value, its gradient and its Fisher information."""
        stop_if_abandoned()
        values = [self._values(at) for at in (point, *(point + _NUDGE * np.eye(len(point))))]
        weights = _differentiate([self._weigher.weights(each) for each in values])
        sums = _sum(self._cells, weights, self._block)
        if self._kept_weights is not None:
            sums += self._expand_kept_words(values, self._kept_weights)
        return sums

    def _expand_kept_words(self, values: list[Values], row_weights: np.ndarray) -> np.ndarray:
        """Each row is one cell, whose probability is taken relative to that at `values[0]`."""
        layers = _differentiate([self._weigher.log_evidence(each)[None] for each in values])
        value = np.bincount(self._block, row_weights * layers[0, 0])
        layers[0], n_rows = 1, len(row_weights)
        cells = np.arange(n_rows + 1, dtype=np.int32), row_weights, np.ones((n_rows, 1))
        sums = _sum(cells, layers, self._block)
        sums[:, 0] = value
        return sums

    def _values(self, point: np.ndarray) -> Values:
        return dict(zip(self.space.names, self.space.decode(point).tolist(), strict=True))


def _differentiate(tables: list[np.ndarray]) -> np.ndarray:
    """The first table, and then the slope toward each nudged one."""
    layers = np.array(tables)
    layers[1:] -= layers[0]
    layers[1:] *= 1 / _NUDGE
    return layers


def _sum(cells: tuple[np.ndarray, ...], layers: np.ndarray, group: np.ndarray) -> np.ndarray:
    sums = np.zeros((group.max() + 1, len(layers) + (len(layers) - 1) ** 2))
    _accumulate(*cells, layers, group, sums)
    return sums


@kernel
def _accumulate(
    offsets: np.ndarray,
    counts: np.ndarray,
    by_source: np.ndarray,
    weights: np.ndarray,
    group: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`weights` holds the sources' weights by row, followed by their derivatives."""
    n_layers, n_sources, n_rows = weights.shape
    n_parameters = n_layers - 1
    values = np.empty(n_layers)
    for row in range(n_rows):
        into = np.uint64(group[row])
        for cell in range(offsets[row], offsets[row + 1]):
            for layer in range(n_layers):
                value = 0.0
                for source in range(n_sources):
                    value += weights[layer, source, row] * by_source[np.uint64(cell), source]
                values[layer] = value
            probability, count = values[0] + 1e-100, counts[cell]
            sums[into, 0] += count * np.log(probability)
            scale = 1 / probability
            for first in range(n_parameters):
                slope = count * values[1 + first] * scale
                sums[into, 1 + first] += slope
                for second in range(n_parameters):
                    at = np.uint64(n_layers + first * n_parameters + second)
                    sums[into, at] += slope * scale * values[1 + second]
