"""How likely a message's tokens are under a Dirichlet prior, by a Polya urn with soft counts."""

import numpy as np
import scipy.sparse as sp

from skthread._runtime import kernel
from skthread._runtime.random import scramble


class Urn:
    """The tokens of some messages, each in a scrambled order that depends on it alone."""

    def __init__(self, counts: sp.csr_array, word_topics: np.ndarray) -> None:
        repeats = counts.data.astype(np.int64)
        ends = np.append(0, np.cumsum(repeats))
        words = np.repeat(counts.indices, repeats)
        occurrence = np.arange(len(words)) - np.repeat(ends[:-1], repeats)
        place = scramble((occurrence << 32 | words).astype(np.uint64)) >> np.uint64(32)
        self.offsets = ends[counts.indptr]
        rows = np.repeat(np.arange(counts.shape[0], dtype=np.uint64), np.diff(self.offsets))
        self.words = words[np.argsort(rows << np.uint64(32) | place, kind="stable")]
        self._word_topics = word_topics

    def log_likelihood(self, priors: np.ndarray) -> np.ndarray:
        """For each message, given its row of pseudo-counts. Uses `priors` as scratch space.

        Exact for up to two tokens.
        """
        out = np.empty(len(priors))
        _draw_in_turn(self.offsets, self.words, self._word_topics, priors, out)
        return out


@kernel
def _draw_in_turn(
    offsets: np.ndarray,
    words: np.ndarray,
    word_topics: np.ndarray,
    urns: np.ndarray,
    out: np.ndarray,
) -> None:
    n_topics = urns.shape[1]
    for row in range(len(urns)):
        size, log_likelihood, product = 0.0, 0.0, 1.0
        for k in range(n_topics):
            size += urns[row, k]
        for token in range(offsets[row], offsets[row + 1]):
            word, mass = np.uint64(words[token]), 1e-100
            for k in range(n_topics):
                mass += urns[row, k] * word_topics[word, k]
            scale = 1 / mass
            for k in range(n_topics):
                urns[row, k] += urns[row, k] * word_topics[word, k] * scale
            product *= mass / size
            size += 1
            if product < 1e-150:  # logarithms are slow, so take one only before underflow
                log_likelihood += np.log(product)
                product = 1.0
        out[row] = log_likelihood + np.log(product)
