"""The log likelihood of the hidden words as a function of a formula's parameters."""

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import token_probabilities
from skthread._calibration.space import Space
from skthread._runtime import kernel
from skthread._smoothing.contexts import Terms
from skthread._smoothing.formula import Formula, Weigher

_NUDGE = 1e-6


class Likelihood:
    """Every smoothed mix is a weighted sum of fixed sources, and so is each word's probability.

    So the topics are read once, here, and a trial of new parameters costs a few products a word.
    """

    def __init__(
        self, formula: Formula, terms: Terms, hidden: sp.csr_array, block: np.ndarray
    ) -> None:
        self.space = Space(formula)
        self.blocks, self._block = np.unique(block, return_inverse=True)
        self._weigher, self._hidden = Weigher(formula, terms), hidden
        word_topics = terms.conversation.word_topics
        self._by_source = np.column_stack(
            [token_probabilities(hidden, *source, word_topics) for source in terms.sources]
        )

    def by_row(self, point: np.ndarray) -> np.ndarray:
        """The log likelihood of each row's hidden words."""
        n_rows = self._hidden.shape[0]
        return self._sum(self._weights(point)[None], np.arange(n_rows), n_rows)[:, 0]

    def expand(self, point: np.ndarray) -> np.ndarray:
        """For each of `blocks`, a row of: the value, its gradient and its Fisher information."""
        nudged = point + _NUDGE * np.eye(len(point))
        weights = np.array([self._weights(at) for at in (point, *nudged)])
        weights[1:] -= weights[0]
        weights[1:] *= 1 / _NUDGE
        return self._sum(weights, self._block, len(self.blocks))

    def _weights(self, point: np.ndarray) -> np.ndarray:
        values = self.space.decode(point).tolist()
        return self._weigher.weights(dict(zip(self.space.names, values, strict=True)))

    def _sum(self, weights: np.ndarray, group: np.ndarray, n_groups: int) -> np.ndarray:
        n_parameters = len(weights) - 1
        sums = np.zeros((n_groups, 1 + n_parameters + n_parameters**2))
        _accumulate(self._hidden.indptr, self._hidden.data, self._by_source, weights, group, sums)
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
