"""The per-token loops of collapsed Gibbs sampling.

A topic is drawn by a race: each topic's weight is divided by an exponential variable, and the
largest wins. That takes one pass over the topics, with no running sum.
"""

from functools import cache

import numpy as np

from skthread._bases.gibbs.documents import Cells
from skthread._runtime import kernel
from skthread._runtime.lanes import (
    N_TAGS,
    Span,
    enter,
    finalists,
    layout,
    load_span,
    prefetch,
    span_of,
    store,
    winners,
    zeros,
)
from skthread._runtime.padding import WIDTH, padded_zeros
from skthread._runtime.random import next_state

BATCH = 64
_N_VARIATES, _POOL = 2**16, 2**19  # one call reads so many of the pool, which then stay cached
# A long run mixes better, but its rows have to stay in the cache.
_CELLS_IN_A_RUN, _RUN = 2**19, (2048, 16384)
_CACHED_CELLS = 200_000  # words need fetching only from a larger table
_NARROW, _AHEAD = 64, 2  # a narrow row a batch ahead, and a wide one so many tokens


class Tokens:
    """The row, word and topic of each token, shuffled within runs. The topics start at random."""

    def __init__(self, cells: Cells, n_topics: int, rng: np.random.Generator) -> None:
        counts = cells.counts[cells.offsets[0] : cells.offsets[-1]]
        whole = np.ceil(counts)
        n_tokens, run = int(whole.sum()), int(np.clip(_CELLS_IN_A_RUN // n_topics, *_RUN))
        # Where all the weights are 1, a batch of them serves.
        self._weights = np.ones(BATCH if np.array_equal(whole, counts) else n_tokens, np.float32)
        self.rows, self.words = np.empty((2, n_tokens), np.uint32)
        self.topics = rng.integers(n_topics, size=n_tokens, dtype=np.uint16)
        places = rng.permutation(run), rng.permutation(n_tokens % run)
        _expand(*cells, *places, self.rows, self.words, self._weights)
        self._rng, scale = rng, padded_zeros(n_topics)
        tags = np.minimum(np.arange(len(scale), dtype=np.int32), n_topics - 1)
        # Among few tokens, those of one batch would too often share a row or a word.
        batch = int(np.clip(min(n_tokens, run) // 128, 1, BATCH))
        scratch = padded_zeros(BATCH * WIDTH), np.zeros(BATCH, np.int32)
        self._uncounted = np.zeros_like(scale)
        self._fixed = self._uncounted, scale, tags, *scratch, run, batch

    def tally(self, lines: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Their counts by `lines`, which are the rows or the words, and by topic."""
        _tally(lines, self.topics, self._weights, out)
        return out

    def sweep(
        self,
        by_row: np.ndarray,
        by_word: np.ndarray,
        n_sweeps: int,
        uncounted: np.ndarray | float = 0.0,
    ) -> None:
        """Draw from padded counts plus pseudo-counts, which hold the tokens and follow them.

        `uncounted` is a part of each topic's total to leave out of it.
        """
        self._uncounted[:] = uncounted
        self._draw(self._weights, by_row, by_word, n_sweeps)

    def draw_from(self, mixes: np.ndarray, topics: np.ndarray) -> None:
        """Draw each token afresh, from padded mixes and word probabilities."""
        self._draw(np.zeros(BATCH, np.float32), mixes, topics, 1)

    def _draw(
        self, weights: np.ndarray, by_row: np.ndarray, by_word: np.ndarray, n_sweeps: int
    ) -> None:
        tokens, seed = (self.rows, self.words, weights, self.topics), int(self._rng.integers(2**63))
        variates = _variates()[seed % _POOL :]
        _sweep(span_of(by_row), *tokens, by_row, by_word, variates, *self._fixed, n_sweeps, seed)


@cache
def _variates() -> np.ndarray:
    """The reciprocals of an exponential's quantiles, shuffled. A race reads a run of them."""
    shares = (np.random.default_rng(0).permutation(_POOL) + 0.5) / _POOL
    return np.resize(-1 / np.log(shares), _POOL + _N_VARIATES + BATCH * N_TAGS).astype(np.float32)


@kernel
def _sweep(
    span: Span,
    all_rows: np.ndarray,
    all_words: np.ndarray,
    all_weights: np.ndarray,
    all_topics: np.ndarray,
    by_row: np.ndarray,
    by_word: np.ndarray,
    variates: np.ndarray,
    uncounted: np.ndarray,
    scale: np.ndarray,
    tags: np.ndarray,
    races: np.ndarray,
    drawn: np.ndarray,
    run: int,
    batch: int,
    n_sweeps: int,
    seed: int,
) -> None:
    """One draw is a long chain of dependent instructions.

    So `batch` tokens, nearly always of different rows and words, go through each stage together,
    and the processor overlaps them. Unsigned indices skip numba's wrap-around test.
    """
    width, step = layout(span, by_row)
    in_rows, in_words, state = by_row.ravel(), by_word.ravel(), np.uint64(seed)
    ahead = batch if width <= _NARROW else _AHEAD
    for _ in range(n_sweeps):
        for k in range(width):
            scale[k] = 0
        for block in range(0, by_word.size, 16 * width):
            for k in range(0, width, step):
                total = zeros(span)
                for at in range(block + k, min(block + 16 * width, by_word.size), width):
                    total = total + load_span(by_word, at, span)
                store(scale, k, load_span(scale, k, span) + total)
        for k in range(width):
            scale[k] = 1 / max(scale[k] - uncounted[k], scale[k] * 1e-3, 1e-30)
        fetched = 0
        for first in range(0, len(all_rows), batch):
            rows, words, topics = all_rows[first:], all_words[first:], all_topics[first:]
            weights = all_weights[first if len(all_weights) == len(all_rows) else 0 :]
            size = min(batch, len(rows))
            # A run meets its rows in random order, so those of the next are fetched beforehand.
            wanted = min(rows[min(run, len(rows) - 1)] * width, fetched + batch * width // 2)
            while fetched < wanted:
                prefetch(by_row, fetched)
                fetched += 16
            for i in range(size):
                row, word, topic, weight = rows[i], words[i], topics[i], weights[i]
                in_rows[np.uint64(row * width + topic)] -= weight
                in_words[np.uint64(word * width + topic)] -= weight
            state = next_state(state)
            draw = np.int64(state >> np.uint64(48))
            its_scale, its_tags = load_span(scale, 0, span), load_span(tags, 0, span)
            fetches = by_word.size > _CACHED_CELLS and len(words) >= size + ahead
            for i in range(size):
                row, word, leaders = rows[i] * width, words[i] * width, zeros(span)
                for k in range(0, width, step):
                    if fetches:
                        prefetch(by_word, words[np.uint64(i + ahead)] * width + k)
                    if width > step:
                        its_scale, its_tags = load_span(scale, k, span), load_span(tags, k, span)
                    odds = load_span(by_row, row + k, span) * load_span(by_word, word + k, span)
                    luck = its_scale * load_span(variates, draw + i * width + k, span)
                    leaders = enter(leaders, odds * luck, its_tags)
                store(races, i * WIDTH, finalists(leaders))
            for i in range(0, size, 16):
                store(drawn, i, winners(races, i * WIDTH))
            for i in range(size):
                row, word, topic, weight = rows[i], words[i], np.uint32(drawn[i]), weights[i]
                topics[i] = topic
                in_rows[np.uint64(row * width + topic)] += weight
                in_words[np.uint64(word * width + topic)] += weight


@kernel
def _tally(lines: np.ndarray, topics: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Set `out[line, topic]` to the weight of the tokens that are there."""
    cells, width, stride = out.ravel(), out.shape[1], len(weights) == len(lines)
    for at in range(len(cells)):
        cells[at] = 0
    for token in range(len(lines)):
        cells[np.uint64(lines[token] * width + topics[token])] += weights[np.uint64(token * stride)]


@kernel
def _expand(
    offsets: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    places: np.ndarray,
    last_places: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Write out the tokens of some CSR rows: each run to `places`, and the rest to `last_places`.

    A count of 2.4 becomes three tokens that weigh 0.8 each.
    """
    first, token, n_in_runs = 0, 0, len(rows) - len(last_places)
    for row in range(len(offsets) - 1):
        for cell in range(offsets[row], offsets[row + 1]):
            repeats = int(np.ceil(counts[cell]))
            for _ in range(repeats):
                at = first + (places[token] if first < n_in_runs else last_places[token])
                rows[at], words[at] = row, columns[cell]
                if len(weights) == len(rows):
                    weights[at] = counts[cell] / repeats
                token += 1
                if token == len(places):
                    first, token = first + token, 0
