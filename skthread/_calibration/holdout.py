"""Which words are hidden, and how their messages are split and resampled."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import hide_tokens, outlier_weights, row_lengths, weigh_rows
from skthread._forest import Forest
from skthread._messages import Messages
from skthread._storage import stored

MIN_THREADS = 20  # below this, top-level branches are the units
MIN_LEAVES = 6
AMPLE_LEAVES, AMPLE_TEST_TOKENS = 200, 2000
MAX_LEAVES = 50_000  # by then an effect's interval is a few thousandths of a nat wide
MASKED_MESSAGES = 1_000_000  # unless the held-out leaves' own threads are larger
_MAX_BLOCKS = 200  # on each side; further units share blocks, which are resampled whole


class HoldoutSettings(NamedTuple):
    """The share of a leaf's tokens to hide, of units to validate on, and the eligible length.

    With `needs_threads` off, lone messages serve if there are no others. `may_sample` is off where
    the base has metadata by row.
    """

    hidden_share: float
    validation_share: float
    min_tokens: int
    needs_threads: bool = True
    may_sample: bool = True


@stored("sample")
@dataclass(frozen=True)
class Sample:
    """What a calibration rests on.

    Attributes
    ----------
    unit : {"thread", "branch", "leaf"}
        What is split and resampled whole.
    n_units, n_leaves : int
        How many of those, and how many leaf replies, had words held out.
    n_eligible : int
        How many leaves could have. It exceeds `n_leaves` where units were sampled.
    min_tokens : int
        The length from which a leaf was eligible.
    n_test_tokens : int
        The held-out tokens on which the effects were measured.
    """

    unit: str
    n_units: int
    n_leaves: int
    n_eligible: int
    min_tokens: int
    n_test_tokens: int


@dataclass(frozen=True, eq=False)
class Holdout:
    """`kept` has whole threads. The weighted `hidden`, and `block`, run over its `rows`."""

    kept: Messages
    rows: np.ndarray
    hidden: sp.csr_array
    block: np.ndarray
    is_validation: np.ndarray  # by block
    sample: Sample

    @property
    def n_hidden(self) -> np.ndarray:
        """The hidden tokens of each of `rows`."""
        return row_lengths(self.hidden)


def hold_out(messages: Messages, settings: HoldoutSettings, rng: np.random.Generator) -> Holdout:
    """Hide tokens of the eligible leaves, and split those into validation and test."""
    eligible, min_tokens = _eligible_leaves(messages, settings)
    unit_name, rows, unit = _choose_units(eligible, messages.forest, rng)
    if settings.may_sample and messages.forest.n_rows > MASKED_MESSAGES:
        taken = _sample_around(rows, messages.forest, rng)
        if len(taken) < messages.forest.n_rows:
            messages, rows = messages.take(taken), np.searchsorted(taken, rows)
    lengths = messages.lengths
    block, is_validation = _deal_blocks(np.bincount(unit), settings.validation_share, rng)
    n_hidden = np.zeros(len(lengths))
    n_hidden[rows] = np.clip(np.floor(lengths[rows] * settings.hidden_share), 1, lengths[rows] - 1)
    kept, hidden = hide_tokens(messages.counts, n_hidden, rng)
    weights = outlier_weights(n_hidden[rows])
    n_test_tokens = round((n_hidden[rows] * weights) @ ~is_validation[block[unit]])
    sample = Sample(unit_name, len(block), len(rows), len(eligible), min_tokens, n_test_tokens)
    masked, weighted = messages.without(hidden, kept), weigh_rows(hidden[rows], weights)
    return Holdout(masked, rows, weighted, block[unit], is_validation, sample)


def _eligible_leaves(messages: Messages, settings: HoldoutSettings) -> tuple[np.ndarray, int]:
    """Leaf replies, from the wanted length or as far below it as it takes to have enough."""
    lengths, forest = messages.lengths, messages.forest
    is_in_thread = np.bincount(forest.thread)[forest.thread] > 1
    is_reply = is_in_thread & (forest.root != np.arange(forest.n_rows))
    takes_any = not (settings.needs_threads or is_reply.any())
    leaves = np.flatnonzero(messages.is_leaf & (is_reply | takes_any))
    usable = np.sort(lengths[leaves][lengths[leaves] >= 2])
    if len(usable) < MIN_LEAVES:
        remedy = (
            "Check that the texts hold words, or add threads"
            if len(leaves) >= MIN_LEAVES
            else "Add threads; cut one running chat into threads, say by the hour"
        )
        raise ValueError(
            f"Too little to calibrate on: {MIN_LEAVES} leaf replies of two or more tokens are "
            f"needed. Messages: {forest.n_rows:,}; threads: {forest.n_threads:,}; leaf replies: "
            f"{len(leaves):,}; of that length: {len(usable):,}. {remedy}. Or fix the pseudo-counts "
            "with alpha=, as in ThreadSmoothingTransformer(alpha={'parent': 2, 'thread': 2}), "
            "which a ThreadTopicModel takes as smoother=."
        )
    enough = min(len(usable), max(AMPLE_LEAVES, len(usable) // 4))
    min_tokens = int(min(settings.min_tokens, usable[-enough]))
    return leaves[lengths[leaves] >= min_tokens], min_tokens


def _choose_units(
    rows: np.ndarray, forest: Forest, rng: np.random.Generator
) -> tuple[str, np.ndarray, np.ndarray]:
    """The kind of unit, the rows of a sample of whole units, and each one's unit."""
    name, labels = "thread", forest.thread[rows]
    if np.count_nonzero(np.bincount(labels)) < MIN_THREADS:
        name, labels = "branch", forest.branch[rows]
        if (labels == labels[0]).all():
            name, labels = "leaf", rows
    sizes = np.bincount(labels)
    units = rng.permutation(np.flatnonzero(sizes))
    n_taken = max(np.searchsorted(np.cumsum(sizes[units]), MAX_LEAVES, "right"), 5 * MIN_THREADS)
    number = np.full(len(sizes), -1)
    number[units[:n_taken]] = np.arange(len(units[:n_taken]))
    taken = number[labels] >= 0
    return name, rows[taken], number[labels[taken]]


def _sample_around(rows: np.ndarray, forest: Forest, rng: np.random.Generator) -> np.ndarray:
    """The rows of the threads that hold `rows`, and of random others up to `MASKED_MESSAGES`."""
    place = rng.random(forest.n_threads)
    place[forest.thread[rows]] = -1
    order = np.argsort(place)
    is_taken = place < 0
    is_taken[order[np.cumsum(np.bincount(forest.thread)[order]) <= MASKED_MESSAGES]] = True
    return np.flatnonzero(is_taken[forest.thread])


def _deal_blocks(
    sizes: np.ndarray, validation_share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's block, and which blocks validate. Both sides get their share of large units."""
    n_units = len(sizes)
    n_validating = int(np.clip(round(validation_share * n_units), 1, n_units - 1))
    by_size = np.argsort(sizes * rng.lognormal(0, 0.5, n_units))
    picks = ((np.arange(n_validating) + rng.random()) * n_units / n_validating).astype(int)
    validates = np.zeros(n_units, bool)
    validates[by_size[picks]] = True
    n_blocks = min(n_validating, _MAX_BLOCKS)
    block = np.empty(n_units, np.int64)
    block[validates] = np.arange(n_validating) % _MAX_BLOCKS
    block[~validates] = n_blocks + np.arange(n_units - n_validating) % _MAX_BLOCKS
    return block, np.arange(block.max() + 1) < n_blocks
