"""The two halves of an E-step: sharing words among topics, and updating each message's Gaussian.

No loop here both adds up and stores. LLVM vectorises such a loop only if its arrays lie far enough
apart in memory, so the order of the sum would depend on the allocator, and hence on the thread.
"""

import numpy as np

from skthread._bases.stm.matrices import (
    add_matrices,
    invert_curvatures,
    multiply_symmetric,
    vector_table,
)
from skthread._runtime import kernel
from skthread._runtime.padding import WIDTH

_LONGEST_STEP = 2.0  # in log odds


@kernel
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k]
    return total


@kernel
def share_words(
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    mixes: np.ndarray,
    word_counts: np.ndarray,
    topic_scales: np.ndarray,
    prior: float,
    counted: bool,
    new_word_counts: np.ndarray,
    topic_counts: np.ndarray,
) -> float:
    """Add each token's topic probabilities to its row of `topic_counts` and of `new_word_counts`.

    Topic k gives word w the probability `(word_counts[w, k] + prior) * topic_scales[k]`. If the
    tokens are `counted` there, each first takes its own share out, or a rare word would explain
    itself; the share is recomputed, to spare a table of tokens by topics. If they are not,
    `new_word_counts` is left alone. Returns the log likelihood of the tokens.
    """
    n_topics = mixes.shape[1]
    weights, shares = np.empty(n_topics), np.empty(n_topics)
    log_likelihood = 0.0
    for row in range(len(mixes)):
        for k in range(n_topics):
            weights[k] = mixes[row, k] * topic_scales[k]
        for entry in range(indptr[row], indptr[row + 1]):
            word, count = np.uint32(words[entry]), counts[entry]
            for k in range(n_topics):
                shares[k] = weights[k] * (word_counts[word, k] + prior)
            if counted:
                own = min(count, 1.0) / _sum(shares)
                for k in range(n_topics):
                    others = word_counts[word, k] - own * shares[k]
                    shares[k] = weights[k] * ((others if others > 0.0 else 0.0) + prior)
            total = _sum(shares)
            log_likelihood += count * np.log(total)
            scale = count / total
            for k in range(n_topics):
                topic_counts[row, k] += scale * shares[k]
            if counted:
                for k in range(n_topics):
                    new_word_counts[word, k] += scale * shares[k]
    return log_likelihood


@kernel
def update_gaussians(
    precision: np.ndarray,
    mixes: np.ndarray,
    topic_counts: np.ndarray,
    residuals: np.ndarray,
    steps: np.ndarray,
    covariance_total: np.ndarray,
) -> float:
    """Fit each row's Gaussian around its mix, and find the Newton step of its mean.

    `residuals` comes in as log mix less prior mean, and leaves as posterior mean less prior mean,
    centred. The covariances are added to the lower triangle of `covariance_total`. Returns the
    terms of the bound that need them.
    """
    n_rows, n_topics = mixes.shape
    covariances = vector_table(n_topics + 1, n_topics + 1)
    mix, pull = np.zeros((n_topics, WIDTH)), np.zeros((n_topics, WIDTH))
    lengths, lifts, bound = np.empty(WIDTH), np.empty(n_topics), 0.0
    for first in range(0, n_rows, WIDTH):
        n_used = min(WIDTH, n_rows - first)
        for b in range(WIDTH):
            row = first + min(b, n_used - 1)  # spare lanes repeat the last row
            lengths[b] = _sum(topic_counts[row])
            for k in range(n_topics):
                mix[k, b] = mixes[row, k]
        pivots = invert_curvatures(precision, mix, lengths, covariances)
        tilts = multiply_symmetric(covariances, mix)

        for b in range(n_used):
            row, length = first + b, lengths[b]
            for k in range(n_topics):
                lifts[k] = 0.5 * covariances[k, k, b] - tilts[k, b]
                residuals[row, k] -= lifts[k]
            mean, centre = _sum(residuals[row]) / n_topics, 0.0
            for k in range(n_topics):
                centre += mix[k, b] * residuals[row, k]
                bound += (length * mix[k, b] - topic_counts[row, k]) * lifts[k]
                bound -= 0.5 * np.log(pivots[k, b])
            for k in range(n_topics):
                curved = residuals[row, k] - centre - 1.0
                pull[k, b] = topic_counts[row, k] + length * mix[k, b] * curved
                residuals[row, k] -= mean

        targets = multiply_symmetric(covariances, pull)
        for i in range(n_topics):
            for b in range(n_used):
                steps[first + b, i] = targets[i, b] - residuals[first + b, i]
        add_matrices(covariances, n_used, covariance_total)
    return bound


@kernel
def pace_steps(
    steps: np.ndarray, last_steps: np.ndarray, rates: np.ndarray, top_rate: float
) -> None:
    """Scale each row's step by its own rate, which halves when the row turns back and else grows.

    Newton steps ignore how the covariance and the words' shares follow the mix. So they overshoot
    for a nearly empty message under a wide prior, and fall short where topics overlap.
    """
    n_rows, n_topics = steps.shape
    for row in range(n_rows):
        agreement = longest = 0.0
        for k in range(n_topics):
            agreement += steps[row, k] * last_steps[row, k]
            longest = max(longest, abs(steps[row, k]))
        rates[row] = 0.5 * rates[row] if agreement < 0.0 else min(1.25 * rates[row], top_rate)
        scale = min(rates[row], _LONGEST_STEP / longest)
        for k in range(n_topics):
            steps[row, k] *= scale
            last_steps[row, k] = steps[row, k]


@kernel
def softmax_rows(weights: np.ndarray) -> np.ndarray:
    """The softmax of each row. `weights` is shifted in place, to become its logarithm."""
    n_rows, n_topics = weights.shape
    mixes = np.empty((n_rows, n_topics))
    for row in range(n_rows):
        top = weights[row, 0]
        for k in range(n_topics):
            top = max(top, weights[row, k])
        for k in range(n_topics):
            mixes[row, k] = np.exp(weights[row, k] - top)
        total = _sum(mixes[row])
        shift = top + np.log(total)
        for k in range(n_topics):
            mixes[row, k] /= total
            weights[row, k] -= shift
    return mixes
