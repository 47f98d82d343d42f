"""The per-token loops of collapsed Gibbs sampling."""

import numpy as np

from skthread._runtime import kernel
from skthread._runtime.lanes import (
    WIDTH,
    count_below,
    last,
    load,
    prefetch,
    running_sum,
    splat,
    store,
)
from skthread._runtime.random import next_state

BATCH = 16


def sweep_tables(n_topics: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The `one_hot` and `topic_at` arguments of `sweep`."""
    one_hot = np.zeros(2 * width, np.float32)  # read from `width - k` on, it is 1 at topic k
    one_hot[width] = 1
    # The cumulative distribution runs down each lane in turn. Only rounding lands on padding.
    lane, vector = np.divmod(np.arange(width + 1), width // WIDTH)
    return one_hot, np.minimum(vector * WIDTH + lane, n_topics - 1).astype(np.uint16)


@kernel
def sweep(
    vectors: tuple[int, ...],
    tokens: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    row_counts: np.ndarray,
    row_prior: np.ndarray,
    word_counts: np.ndarray,
    word_prior: float,
    topic_scale: np.ndarray,
    one_hot: np.ndarray,
    topic_at: np.ndarray,
    scratch: np.ndarray,
    batch: int,
    seed: int,
) -> None:
    """Draw each token's topic once.

    One draw is a long chain of dependent instructions. So `batch` tokens, nearly always of
    different rows and words, go through each stage together, and the processor overlaps them.
    `row_prior` has one row for each message, or one for all.
    """
    rows, words, weights, topics = tokens
    width = len(vectors) * WIDTH
    prior_stride = width if len(row_prior) > 1 else 0
    smoothing = splat(word_prior)
    targets = BATCH * width  # where the second stage writes in `scratch`
    state = np.uint64(seed)
    for first in range(0, len(rows), batch):
        size = min(batch, len(rows) - first)
        for slot in range(size):
            token = np.uint64(first + slot)  # unsigned indices skip numba's wrap-around test
            row, word, prior = rows[token] * width, words[token] * width, rows[token] * prior_stride
            weight, hot = splat(weights[token]), width - topics[token]
            mass = splat(0.0)
            for k in range(0, width, WIDTH):
                own = weight * load(one_hot, hot + k)
                in_row = load(row_counts, row + k) - own + load(row_prior, prior + k)
                in_word = load(word_counts, word + k) - own + smoothing
                mass = mass + in_row * load(topic_scale, k) * in_word
                store(scratch, slot * width + k, mass)
        for slot in range(size):
            upcoming = words[np.uint64(min(first + batch + slot, len(words) - 1))] * width
            for k in range(0, width, 2 * WIDTH):
                prefetch(word_counts, upcoming + k)
            state = next_state(state)
            uniform = np.float32(np.int32(state >> np.uint64(40)) | 1) * np.float32(2.0**-24)
            by_lane = load(scratch, (slot + 1) * width - WIDTH)
            running = running_sum(by_lane)
            target = splat(last(running) * uniform) - (running - by_lane)
            store(scratch, targets + slot * WIDTH, target)
        for slot in range(size):
            target, position = load(scratch, targets + slot * WIDTH), 0
            for k in range(0, width, WIDTH):
                position += count_below(load(scratch, slot * width + k), target)
            token = np.uint64(first + slot)
            old, new, moved = topics[token], topic_at[np.uint64(position)], weights[token]
            row, word = rows[token], words[token]
            topics[token] = new
            row_counts[np.uint64(row), old] -= moved
            row_counts[np.uint64(row), new] += moved
            word_counts[np.uint64(word), old] -= moved
            word_counts[np.uint64(word), new] += moved


@kernel
def invert_topic_totals(word_counts: np.ndarray, word_prior: float, out: np.ndarray) -> None:
    """`out[k] = 1 / sum(word_counts[:, k] + word_prior)`, for the topics that `out` covers."""
    n_words, width = word_counts.shape
    out[:] = n_words * word_prior
    for word in range(n_words):
        for k in range(0, width, WIDTH):
            store(out, k, load(out, k) + load(word_counts, word * width + k))
    for k in range(width):
        out[k] = 1 / out[k]


@kernel
def tally(lines: np.ndarray, topics: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add each token's weight to `out[line, topic]`."""
    for token in range(len(lines)):
        out[lines[token], topics[token]] += weights[token]
