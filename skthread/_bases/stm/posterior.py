"""The variational posterior of each message's topic weights, and its update.

A message's weights `eta` have a Gaussian prior, and its mix is `softmax(eta)`. The posterior is a
Gaussian N(m, V) with a full covariance. The expected log normaliser of the softmax is bounded by
the tilted bound of Knowles and Minka, which is tightest when, for a message of n tokens,

    p = softmax(m + diag(V) / 2 - V p)    and    V = inv(precision + n (diag(p) - p p')).

`p` estimates the posterior mean of the mix, which predicts a short message's other words much
better than `softmax(m)` does. V follows from `p`, so it is never stored.

No topic is a reference. A shift of all the weights changes nothing, so they are kept centred, and
the precision is padded along that direction to make it invertible.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skthread._bases.stm.kernels import pace_steps, share_words, softmax_rows, update_gaussians
from skthread._runtime import split_evenly
from skthread._runtime.padding import WIDTH
from skthread._storage import stored

_BLOCK_WORK = 1e8  # multiply-adds: some milliseconds
_MAX_STEPS = 200
_TOLERANCE = 1e-3  # of a full step, summed over the mix
_TOP_RATE = 2.0


@stored("stm_parameters")
@dataclass(frozen=True, eq=False)
class Parameters:
    """What all messages share."""

    word_counts: np.ndarray  # words by topics, expected
    word_prior: float
    coef: np.ndarray  # design columns by topics
    covariance: np.ndarray  # of the centred weights

    @cached_property
    def topic_scales(self) -> np.ndarray:
        return 1 / (self.word_counts.sum(axis=0) + len(self.word_counts) * self.word_prior)

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance + 1 / len(self.covariance))

    @cached_property
    def log_det_precision(self) -> float:
        return np.linalg.slogdet(self.precision)[1]

    @property
    def topics(self) -> np.ndarray:
        return np.ascontiguousarray(((self.word_counts + self.word_prior) * self.topic_scales).T)


class Update(NamedTuple):
    """What one pass over a block of messages found."""

    bound: float  # before the step
    residuals: np.ndarray  # posterior less prior means, after the step
    covariance_total: np.ndarray  # lower triangle


class Block:
    """Some messages, and the current state of their posteriors."""

    def __init__(self, counts: sp.csr_array, design: np.ndarray, weights: np.ndarray) -> None:
        self.counts, self.design = counts, design
        self.means = weights
        self.log_mixes = weights.copy()
        self.mixes = softmax_rows(self.log_mixes)
        self.last_steps = np.zeros(weights.shape, np.float32)
        self.rates = np.ones(len(weights))

    def keep(self, rows: np.ndarray) -> None:
        """Drop all but `rows`."""
        vars(self).update({name: table[rows] for name, table in vars(self).items()})

    def update(self, model: Parameters, new_word_counts: np.ndarray | None = None) -> Update:
        """Step up the bound. Pass `new_word_counts` if `model` has counted these messages."""
        shares = softmax_rows(self.means)
        topic_counts, words_bound = _share_words(self.counts, shares, model, new_word_counts)
        # The Gaussians' terms are measured from the mix, and the words' from softmax(means).
        words_bound += np.sum(topic_counts * (self.log_mixes - self.means))
        update = self._step(model, topic_counts)
        return update._replace(bound=update.bound + words_bound)

    def update_hedged(self, model: Parameters) -> None:
        """Step with the words shared by the mix, where the bound would use `softmax(means)`.

        That one all but rules out a topic of wide variance, so a message that starts from the
        prior can stay on the wrong side of a divide, such as one between languages.
        """
        self._step(model, _share_words(self.counts, self.mixes, model, None)[0])

    def _step(self, model: Parameters, topic_counts: np.ndarray) -> Update:
        n_rows, n_topics = topic_counts.shape

        prior_means = self.design @ model.coef
        residuals = self.log_mixes - prior_means
        steps, covariance_total = np.empty_like(residuals), np.zeros((n_topics, n_topics))
        bound = update_gaussians(
            model.precision, self.mixes, topic_counts, residuals, steps, covariance_total
        )
        bound += 0.5 * n_rows * model.log_det_precision
        bound -= 0.5 * np.sum(model.precision * (residuals.T @ residuals))

        pace_steps(steps, self.last_steps, self.rates, _TOP_RATE)
        residuals += steps
        self.means = prior_means + residuals
        self.log_mixes += steps
        self.mixes = softmax_rows(self.log_mixes)
        return Update(bound, residuals, covariance_total)


def _share_words(
    counts: sp.csr_array, mixes: np.ndarray, model: Parameters, new_word_counts: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Each message's expected topic counts, and the log likelihood of the words."""
    topic_counts = np.zeros_like(mixes)
    log_likelihood = share_words(
        counts.indptr, counts.indices, counts.data, mixes,
        model.word_counts, model.topic_scales, model.word_prior, new_word_counts is not None,
        np.empty((0, 0)) if new_word_counts is None else new_word_counts, topic_counts,
    )  # fmt: skip
    return topic_counts, log_likelihood


def infer(counts: sp.csr_array, design: np.ndarray, model: Parameters) -> Block:
    """The posteriors of new messages. Each stops on its own, so none depends on the others."""
    log_mixes, rows = design @ model.coef, np.arange(len(design))
    moving = Block(counts, design, log_mixes.copy())
    for _ in range(_MAX_STEPS):
        before = moving.mixes
        moving.update_hedged(model)
        log_mixes[rows] = moving.log_mixes
        unsettled = np.abs(moving.mixes - before).sum(axis=1) > _TOLERANCE * moving.rates
        if not unsettled.any():
            break
        if not unsettled.all():
            rows = rows[unsettled]
            moving.keep(unsettled)
    return Block(counts, design, log_mixes)


def block_ranges(counts: sp.csr_array, n_topics: int) -> list[tuple[int, int]]:
    """Ranges of rows that are each quick to update. They depend on the data alone."""
    row_work = n_topics**3 / 2 + 500.0 * n_topics
    work = counts.indptr * (50.0 * n_topics) + np.arange(len(counts.indptr)) * row_work
    block_work = max(_BLOCK_WORK, WIDTH * row_work)
    return split_evenly(work, int(work[-1] // block_work) + 1)
