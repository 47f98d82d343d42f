"""Text that recurs across threads: bots' replies, footers, signatures and notices.

Texts are cut into shingles: each four words in a row, and each shorter line. A passage is a stretch
of known shingles, with the short gaps that a filled-in name leaves. Learning starts from all the
shingles that recur, and keeps those that mostly stand in passages with the shape of boilerplate.
A common turn of phrase recurs too, but mostly inside sentences that are otherwise new.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skthread._runtime import split_evenly
from skthread._storage import stored
from skthread._text.units import OPENS_LINE, OPENS_SENTENCE, VARIABLE, WORD, Units

_SHINGLE = 4
_LONG_PASSAGE, _DISCLAIMER, _SLOT, _INNER_SLOT = 8 * WORD, 30 * WORD, 3 * WORD, 8 * WORD
_LEAST_THREADS, _LEAST_SHARE_OF_THREADS = 3, 0.0005
# That is enough for a signature. Other repeats may be honest, so they must be in more messages.
_LEAST_MESSAGES, _SHARE_IF_LONG, _SHARE_IF_SHORT, _SHARE_IF_SHORT_AND_ALONE = 5, 0.002, 0.008, 0.02
# People paste a whole message into a few related threads. A bot reaches one of these shares.
_BOT_SHARE_OF_MESSAGES, _BOT_SHARE_OF_THREADS = 0.006, 0.022
_TIMES_CHANCE = 200
_MOST_EMPTIED = 2 / 3
_UNITS_AT_ONCE = 2_000_000
_MIX = np.uint64(0x9E3779B97F4A7C15)


@stored("boilerplate")
@dataclass(frozen=True, eq=False)
class Boilerplate:
    """The sorted hashes of shingles, and whether each is from a template of a whole message."""

    hashes: np.ndarray
    is_whole: np.ndarray


class _Words(NamedTuple):
    """The fixed words of some texts. Each `opens_*` has one more entry, for the end."""

    units: np.ndarray
    hashes: np.ndarray
    sizes: np.ndarray
    opens_text: np.ndarray
    opens_line: np.ndarray
    opens_sentence: np.ndarray


class _Shingles(NamedTuple):
    firsts: np.ndarray
    lengths: np.ndarray
    hashes: np.ndarray

    def take(self, chosen: np.ndarray) -> "_Shingles":
        return _Shingles(*(array[chosen] for array in self))


def learn_boilerplate(units: Units, thread: np.ndarray) -> Boilerplate | None:
    """What recurs in several of the threads that `thread` gives for the texts, if anything."""
    rows = np.flatnonzero(np.diff(units.offsets))
    rows = rows[np.random.default_rng(0).random(len(rows)) * len(units.words) < _UNITS_AT_ONCE]
    n_threads = len(np.unique(thread[rows]))
    least = max(_LEAST_THREADS, _LEAST_SHARE_OF_THREADS * n_threads)
    words = _read(units, rows)
    threads = np.repeat(thread, np.diff(units.offsets))[words.units]
    shingles = _recurring(words, threads, least)
    least_if_whole = min(_BOT_SHARE_OF_MESSAGES * len(rows), _BOT_SHARE_OF_THREADS * n_threads)
    # Twice, as a passage that was made of common phrases falls apart once those are out.
    for _ in range(2):
        share = _needed_share(units, words, shingles)
        share, is_whole = share[shingles.firsts], _has_only_slots(words, share < np.inf)
        _, kind, n_uses = np.unique(shingles.hashes, return_inverse=True, return_counts=True)
        fits = np.isfinite(share)
        is_kept = np.bincount(kind, fits) > n_uses / 2
        is_kept &= _n_distinct(kind[fits], threads[shingles.firsts[fits]], len(n_uses)) >= least
        needed = np.maximum(
            np.where(share > 0, share, _SHARE_IF_SHORT) * len(rows), _LEAST_MESSAGES
        )
        is_footer = np.bincount(kind, share == 0) > n_uses / 2
        is_kept &= is_footer | (np.bincount(kind, 1 / needed) > 0.999)
        is_message = np.bincount(kind, is_whole[shingles.firsts]) > n_uses / 2
        is_kept &= ~is_message | (n_uses >= max(least_if_whole, _LEAST_MESSAGES))
        shingles = shingles.take(is_kept[kind])
    if not len(shingles.hashes):
        return None
    found = np.isfinite(_needed_share(units, words, shingles))
    only_slots = _has_only_slots(words, found)
    if only_slots[words.opens_text[:-1]].mean() > _MOST_EMPTIED:
        return None  # such repeats are what the corpus consists of
    hashes, kind, n_uses = np.unique(shingles.hashes, return_inverse=True, return_counts=True)
    return Boilerplate(hashes, np.bincount(kind, only_slots[shingles.firsts]) >= 0.9 * n_uses)


def find_boilerplate(units: Units, boilerplate: Boilerplate) -> np.ndarray:
    """Whether each unit is boilerplate. That depends on its own text alone."""
    removed = np.zeros(len(units.words), bool)
    for start, stop in split_evenly(units.offsets, 1 + len(removed) // _UNITS_AT_ONCE):
        words = _read(units, np.arange(start, stop))
        shingles = _shingles(words)
        known = shingles.take(_is_among(shingles.hashes, boilerplate.hashes))
        # Few texts have any, and the rest is quicker on those alone.
        rows = np.searchsorted(units.offsets, words.units[known.firsts], side="right") - 1
        _mark(units, np.unique(rows), boilerplate, removed)
    return removed


def _mark(units: Units, rows: np.ndarray, boilerplate: Boilerplate, removed: np.ndarray) -> None:
    words = _read(units, rows)
    shingles = _shingles(words)
    shingles = shingles.take(_is_among(shingles.hashes, boilerplate.hashes))
    found = np.isfinite(_needed_share(units, words, shingles))
    is_whole = boilerplate.is_whole[np.searchsorted(boilerplate.hashes, shingles.hashes)]
    n_whole = _spread(_covered(words, shingles.take(is_whole)) & found, words.opens_text)
    found |= _has_only_slots(words, found) & (2 * n_whole > _spread(found, words.opens_text))
    # Punctuation, numbers and links go with the word before them, or else with the text's first.
    everything = _units_of(units, rows)
    text_start = np.repeat(units.offsets[rows], np.diff(units.offsets)[rows])
    before = np.searchsorted(words.units, everything, side="right") - 1
    removed[everything] = found[np.maximum(before, np.searchsorted(words.units, text_start))]


def _units_of(units: Units, rows: np.ndarray) -> np.ndarray:
    lengths = units.offsets[rows + 1] - units.offsets[rows]
    shifts = units.offsets[rows + 1] - np.cumsum(lengths)
    return np.repeat(shifts, lengths) + np.arange(lengths.sum())


def _read(units: Units, rows: np.ndarray) -> _Words:
    chosen = _units_of(units, rows)
    flags = units.flags[chosen]
    is_fixed = (units.sizes[chosen] > 0) & (flags & VARIABLE == 0)
    fixed, n_before = chosen[is_fixed], np.cumsum(is_fixed, dtype=np.int32) - is_fixed
    opens = np.zeros((3, len(fixed) + 1), bool)
    opens[0, np.searchsorted(fixed, units.offsets[rows])] = opens[:, -1] = True
    opens[1, n_before[flags & OPENS_LINE > 0]] = True
    opens[2, n_before[flags & OPENS_SENTENCE > 0]] = True
    return _Words(fixed, units.words[fixed].astype(np.uint64), units.sizes[fixed], *opens)


def _shingles(words: _Words) -> _Shingles:
    """The shingle that starts at each word; its hash is 0 if there is none."""
    n = len(words.hashes)
    padded = np.r_[words.hashes, np.zeros(_SHINGLE, np.uint64)]
    goes_on = np.r_[~words.opens_line, np.zeros(_SHINGLE, bool)]
    hashes, lengths, in_line = padded[:n] * _MIX, np.ones(n, np.int8), np.ones(n, bool)
    for step in range(1, _SHINGLE):
        in_line &= goes_on[step : step + n]
        lengths += in_line
        hashes += padded[step : step + n] * in_line
        hashes *= _MIX
    hashes *= (lengths == _SHINGLE) | words.opens_line[:-1]
    return _Shingles(np.arange(n), lengths, hashes)


def _recurring(words: _Words, threads: np.ndarray, least: float) -> _Shingles:
    """The shingles in `least` threads or more, unless chance explains them."""
    shingles = _shingles(words)
    ordered, is_full = np.sort(shingles.hashes), shingles.lengths == _SHINGLE
    lag = int(np.ceil(least)) - 1
    frequent = np.unique(ordered[lag:][ordered[lag:] == ordered[:-lag]])
    shingles = shingles.take(_is_among(shingles.hashes, frequent[frequent > 0]))
    _, kind, n_uses = np.unique(shingles.hashes, return_inverse=True, return_counts=True)
    is_kept = (_n_distinct(kind, threads[shingles.firsts], len(n_uses)) >= least)[kind]
    # A shingle that is much rarer than the next has caught a word from outside the template.
    uses = np.zeros(len(words.hashes) + 2)
    uses[shingles.firsts + 1] = n_uses[kind] * (shingles.lengths == _SHINGLE)
    beside = np.maximum(uses[shingles.firsts], uses[shingles.firsts + 2])
    is_kept &= (3 * n_uses[kind] > beside) | (shingles.lengths < _SHINGLE)
    return shingles.take(is_kept & _is_beyond_chance(words, shingles, n_uses[kind], is_full))


def _is_beyond_chance(
    words: _Words, shingles: _Shingles, n_uses: np.ndarray, is_full: np.ndarray
) -> np.ndarray:
    """In a small vocabulary words meet by chance: those that are common, and in every order.

    `is_full` marks each word that starts a shingle of full length, whether it recurs or not.
    """
    steps = np.minimum(np.arange(_SHINGLE), shingles.lengths[:, None] - 1)
    bags = np.sort(words.hashes[shingles.firsts[:, None] + steps], axis=1)
    sums = bags.sum(axis=1) * _MIX
    every_sum = np.sum([np.roll(words.hashes, -step) for step in range(_SHINGLE)], axis=0) * _MIX
    alike = np.sort(every_sum[is_full & _is_among(every_sum, np.unique(sums))])
    n_in_any_order = np.searchsorted(alike, sums, side="right") - np.searchsorted(alike, sums)
    is_varied = np.count_nonzero(np.diff(bags), axis=1) >= np.minimum(shingles.lengths - 1, 2)
    n_words = max(len(words.hashes), 1)
    shares = np.bincount((words.hashes >> 12).view(np.int64)) / n_words
    expected = n_words * shares[bags >> 12].prod(axis=1) * (shingles.lengths == _SHINGLE)
    return is_varied & (n_uses > 0.6 * n_in_any_order) & (n_uses > _TIMES_CHANCE * expected)


def _needed_share(units: Units, words: _Words, shingles: _Shingles) -> np.ndarray:
    """For each word, the share of messages that its passage must be in to be boilerplate.

    It is infinite outside passages, and in those that have not the shape of boilerplate.
    """
    covered = _covered(words, shingles)
    firsts, ends = _stretches(covered, words.opens_sentence)
    sizes = _sums(words.sizes, firsts)
    opens, closes = words.opens_sentence[firsts], words.opens_sentence[ends]
    is_slot = (sizes <= np.where(opens | closes, _SLOT, _INNER_SLOT)) & ~(opens & closes)
    filled = covered | np.repeat(is_slot, ends - firsts)

    firsts, ends = _stretches(filled, words.opens_text)
    n_known, size = _sums(covered, firsts), _sums(words.sizes * covered, firsts)
    opens, closes = words.opens_text[firsts], words.opens_text[ends]
    is_lines = words.opens_line[firsts] & words.opens_line[ends]
    is_sentences = words.opens_sentence[firsts] & words.opens_sentence[ends]
    is_long = (size >= _LONG_PASSAGE) & (is_sentences | opens | closes)
    is_short = (is_sentences | closes) & (n_known >= _SHINGLE)
    is_heading = is_lines & (n_known > 1) & ~(opens & closes)
    is_addressed = units.flags[np.maximum(words.units[firsts] - 1, 0)] & VARIABLE > 0
    is_addressed &= units.flags[words.units[firsts]] & OPENS_LINE == 0
    is_alone = opens & closes & (n_known == ends - firsts) & ~is_addressed
    is_footer = ~opens & ((closes & (is_lines | is_long)) | (size >= _DISCLAIMER))
    shares = np.select(
        [n_known == 0, is_footer, is_long, is_short & is_alone],
        [np.inf, 0, _SHARE_IF_LONG, _SHARE_IF_SHORT_AND_ALONE],
        np.where(is_short | is_heading, _SHARE_IF_SHORT, np.inf),
    )
    return np.repeat(shares, ends - firsts)


def _has_only_slots(words: _Words, found: np.ndarray) -> np.ndarray:
    """For each word, whether its text is `found` but for gaps of the size of a greeting."""
    firsts, ends = _stretches(found, words.opens_text)
    is_own = np.repeat(_sums(words.sizes * ~found, firsts) > _SLOT, ends - firsts)
    return (_spread(is_own, words.opens_text) == 0) & (_spread(found, words.opens_text) > 0)


def _covered(words: _Words, shingles: _Shingles) -> np.ndarray:
    covered = np.zeros(len(words.hashes), bool)
    for step in range(_SHINGLE):
        covered[shingles.firsts[shingles.lengths > step] + step] = True
    return covered


def _stretches(values: np.ndarray, opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the end of each stretch of equal `values` that `opens` does not cut."""
    is_edge = opens.copy()
    is_edge[1:-1] |= values[1:] != values[:-1]
    edges = np.flatnonzero(is_edge)
    return edges[:-1], edges[1:]


def _sums(values: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, firsts, dtype=np.int32)


def _spread(values: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """For each entry, the sum of `values` over its part."""
    edges = np.flatnonzero(opens)
    return np.repeat(_sums(values, edges[:-1]), np.diff(edges))


def _n_distinct(kinds: np.ndarray, threads: np.ndarray, n_kinds: int) -> np.ndarray:
    """The number of threads that each kind is in."""
    pairs = np.sort(kinds.astype(np.int64) << 32 | threads)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=n_kinds)


def _is_among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`np.isin` for sorted `known`, with a table of leading bits that rules out most at once."""
    table = np.zeros(1 << 20, bool)
    table[known >> 44] = True
    found = table[(hashes >> 44).view(np.int64)]
    maybe = hashes[found]
    found[found] = known[np.searchsorted(known, maybe) % max(len(known), 1)] == maybe
    return found
