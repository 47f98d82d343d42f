"""The Dirichlet priors of the sampler, and Minka's fixed point for learning them."""

from dataclasses import dataclass, field

import numpy as np

from skthread._runtime import kernel
from skthread._runtime.lanes import Span, layout, load_span, span_of, store
from skthread._runtime.padding import padded, padded_zeros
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
    n_background: int = 0  # the last topics


class RowPrior:
    """The prior of each message in one shard. Here, the same for all of them."""

    def add(self, row_counts: np.ndarray, priors: Priors, out: np.ndarray, every: int = 1) -> None:
        """Add to `out` the pseudo-counts of `every` so many rows. It may be the padded counts."""
        _add_to_rows(span_of(out), padded(priors.topic), out)

    def context_evidence(
        self, row_counts: np.ndarray, rows: slice, slopes: np.ndarray, row_slopes: np.ndarray
    ) -> np.ndarray:
        """Two rows, for and against each context weight."""
        return np.zeros((2, 0))


def row_evidence(row_counts: np.ndarray, prior: RowPrior, priors: Priors) -> np.ndarray:
    """Two rows, for and against each topic weight and then each context weight."""
    rows = slice(0, None, len(row_counts) // _SAMPLE_SIZE + 1)
    counts = np.ascontiguousarray(row_counts[rows])
    table = padded_zeros(*counts.shape)
    prior.add(row_counts, priors, table, rows.step)
    slopes = _slopes(counts, table)
    row_slopes = _slopes(np.einsum("nk->n", counts), np.einsum("nk->n", table))
    n_topics = len(priors.topic)
    topic = [np.einsum("nk->k", slopes)[:n_topics], np.full(n_topics, row_slopes.sum())]
    context = prior.context_evidence(row_counts, rows, slopes, row_slopes)
    return rows.step * np.hstack([topic, context])


def word_evidence(word_counts: np.ndarray, word_prior: float) -> np.ndarray:
    """Two numbers, for and against the word prior."""
    n_words, totals = len(word_counts), np.einsum("wk->k", word_counts)
    stride = n_words // _SAMPLE_SIZE + 1
    sample = np.ascontiguousarray(word_counts[::stride])
    support = _slopes(sample, np.full_like(sample, word_prior)).sum() * n_words / len(sample)
    against = _slopes(totals, np.full_like(totals, n_words * word_prior)).sum()
    return np.array([support, n_words * against], np.float64)


def updated_weights(weights: np.ndarray | float, evidence: np.ndarray) -> np.ndarray:
    """The weights after one step of the fixed point. Those without evidence stay."""
    ratio = (evidence[0] + 1e-9) / (evidence[1] + 1e-9)
    return np.clip(weights * np.clip(ratio, 0.5, 2.0) ** _OVER_RELAXATION, _LOWEST, _HIGHEST)


def _slopes(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """How fast the log marginal likelihood of each count rises with its pseudo-count."""
    slopes = np.zeros(counts.shape, np.float32)
    _digamma_differences(counts.ravel(), prior.ravel(), slopes.ravel())
    return slopes


@kernel
def _digamma_differences(counts: np.ndarray, priors: np.ndarray, out: np.ndarray) -> None:
    """`digamma(prior + count) - digamma(prior)`, by three steps of recurrence and then a series."""
    for at in range(len(counts)):
        if counts[at] > 1e-3:
            low, high, slope = np.float64(priors[at]), np.float64(priors[at]) + counts[at], 0.0
            for _ in range(3):
                slope += counts[at] / (low * high)
                low, high = low + 1, high + 1
            series = (1 / low - 1 / high) * (0.5 + (1 / low + 1 / high) / 12)
            out[at] = slope + np.log(high / low) + series


@kernel
def _add_to_rows(span: Span, row: np.ndarray, table: np.ndarray) -> None:
    width, step = layout(span, table)
    for at in range(0, table.size, width):
        for k in range(0, width, step):
            store(table, at + k, load_span(table, at + k, span) + load_span(row, k, span))
