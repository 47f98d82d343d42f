"""The Dirichlet priors of the sampler, and Minka's fixed point for learning them."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp
from scipy.special import digamma

from skthread._runtime import split_evenly
from skthread._runtime.lanes import padded
from skthread._storage import stored

_SAMPLE_SIZE = 1500  # rows of one shard, or words, that an update looks at
_OVER_RELAXATION = 1.5  # the fixed point creeps; longer steps get there in fewer
_LOWEST, _HIGHEST = 1e-4, 1e3


@stored("priors")
@dataclass(frozen=True)
class Priors:
    """Pseudo-counts: of each topic in every message, of each word, and of each kind of context."""

    topic: np.ndarray
    word: float
    context: np.ndarray = field(default_factory=lambda: np.zeros(0))
    n_background: int = 0  # the last topics, whose pseudo-counts are never learned


class RowPrior:
    """The prior of each message in one shard. Here, the same for all of them."""

    def table(self, row_counts: np.ndarray, priors: Priors) -> np.ndarray:
        """Padded pseudo-counts: one row for each message, or one for all."""
        return padded(priors.topic[None])

    def context_evidence(
        self, rows: slice, slopes: np.ndarray, row_slopes: np.ndarray
    ) -> np.ndarray:
        """Two rows, for and against each context weight, as of the last `table`."""
        return np.zeros((2, 0))


class Documents:
    """Counts that can be cut into shards, with the kind of prior that they take."""

    def __init__(self, counts: sp.csr_array) -> None:
        self.counts = counts

    def split(self, n_parts: int) -> list[tuple[int, int]]:
        """Ranges of rows whose priors do not depend on one another."""
        return split_evenly(self.counts.indptr, n_parts)

    def prior(self, start: int, stop: int) -> RowPrior:
        """The prior of one of those ranges."""
        return RowPrior()


def row_evidence(row_counts: np.ndarray, prior: RowPrior, priors: Priors) -> np.ndarray:
    """Two rows, for and against each topic weight and then each context weight."""
    rows, n_topics = _sample(len(row_counts)), len(priors.topic)
    table = np.broadcast_to(prior.table(row_counts, priors), row_counts.shape)[rows]
    slopes = _slopes(row_counts[rows], table)
    row_slopes = _slopes(row_counts[rows].sum(axis=1), table.sum(axis=1))
    topic = [slopes.sum(axis=0)[:n_topics], np.full(n_topics, row_slopes.sum())]
    return rows.step * np.hstack([topic, prior.context_evidence(rows, slopes, row_slopes)])


def word_evidence(word_counts: np.ndarray, word_prior: float) -> np.ndarray:
    """Two numbers, for and against the word prior."""
    cells = word_counts[word_counts > 0]
    sample = cells[_sample(len(cells), 4 * _SAMPLE_SIZE)]
    n_words = len(word_counts)
    support = _slopes(sample, word_prior).sum() * len(cells) / max(len(sample), 1)
    totals = np.einsum("wk->k", word_counts)
    return np.array([support, n_words * _slopes(totals, n_words * word_prior).sum()])


def step(weights: np.ndarray | float, evidence: np.ndarray) -> np.ndarray:
    """The weights after one step of the fixed point. Those without evidence stay."""
    ratio = (evidence[0] + 1e-9) / (evidence[1] + 1e-9)
    return np.clip(weights * np.clip(ratio, 0.5, 2.0) ** _OVER_RELAXATION, _LOWEST, _HIGHEST)


def _sample(n_items: int, size: int = _SAMPLE_SIZE) -> slice:
    return slice(0, n_items, n_items // size + 1)


def _slopes(counts: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """How fast the log marginal likelihood of each count rises with its pseudo-count."""
    slopes = np.zeros(counts.shape, np.float32)
    present = np.flatnonzero(counts > 1e-3)
    at = np.broadcast_to(prior, counts.shape).ravel()[present].astype(np.float64)
    slopes.ravel()[present] = digamma(at + counts.ravel()[present]) - digamma(at)
    return slopes
