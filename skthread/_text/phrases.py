"""Words that go together, such as "climate change", to show as one term. Counts are unchanged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat

import numpy as np
import scipy.sparse as sp
from scipy.special import gammainc

from skthread._storage import stored
from skthread._text.pieces import HAN, UNSPACED, split_and_number

_N_SAMPLED_BYTES = 3_000_000  # of UTF-8, in which a Chinese word is about as long as an English one
_LEAST_MESSAGES = 5
_LEAST_SHARE = 0.15  # of its words' uses, as a geometric mean
_FALSE_ALARMS = 1e-3
_LONGEST_TERM = 5
_FIRST_SHARE = 0.8  # so a phrase stands for a word only if it holds a fifth of the word's uses

# Each pair of Chinese characters, each word, and each mark that parts two words.
_TOKEN = re.compile(
    rf"(?=([{HAN}]{{2}}))[{HAN}]"
    rf"|((?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff]|['\u00b7](?=\w))++)"
    r"|[^-]"
)
_BREAK = re.compile(r"[^\S \t]")
_PAIR = re.compile(f"[{HAN}]{{2}}")


@stored("phrases")
@dataclass(frozen=True, eq=False)
class Phrases:
    """Pairs of vocabulary columns, strongest first, with the share of each word's uses in them."""

    first: np.ndarray
    second: np.ndarray
    share_of_first: np.ndarray
    share_of_second: np.ndarray


def learn_phrases(texts: Sequence[str], vocabulary: Sequence[str]) -> Phrases:
    """The pairs of `vocabulary` words that stand side by side in `texts` far beyond chance."""
    columns, rows = _read_sample(texts, vocabulary)
    width, is_word = len(vocabulary), columns >= 0
    adjacent = np.flatnonzero(is_word[:-1] & is_word[1:] & (columns[:-1] != columns[1:]))
    keys, pair, n_together = np.unique(
        columns[adjacent] * width + columns[adjacent + 1], return_inverse=True, return_counts=True
    )
    in_messages = np.unique(pair * len(texts) + rows[adjacent]) // max(len(texts), 1)
    first, second = np.divmod(keys, width)
    uses = np.bincount(columns[is_word], minlength=width)
    shares = n_together / uses[first], n_together / uses[second]
    strength = np.sqrt(shares[0] * shares[1])
    is_common = np.bincount(in_messages, minlength=len(keys)) >= _LEAST_MESSAGES
    found = np.flatnonzero(is_common & (strength >= _LEAST_SHARE))

    # Words of one topic meet often too. So chance is each message's own words in a random order.
    counts = sp.csc_array(
        (np.ones(is_word.sum()), (rows[is_word], columns[is_word])), (len(texts), width)
    )
    per_token = 1 / np.maximum(np.bincount(rows, minlength=len(texts)) - 1, 1)
    expected = per_token @ (counts[:, first[found]] * counts[:, second[found]])
    is_sure = gammainc(n_together[found], expected) * len(keys) < _FALSE_ALARMS
    is_sure &= n_together[found] > 2 * expected
    overlaps = [_overlap(vocabulary[first[i]], vocabulary[second[i]]) for i in found]
    found = found[is_sure | np.array(overlaps, bool)]
    found = found[np.argsort(-strength[found], kind="stable")]
    return Phrases(first[found], second[found], shares[0][found], shares[1][found])


def display_terms(
    ranked: Sequence[int] | np.ndarray, vocabulary: Sequence[str], phrases: Phrases, n: int
) -> list[str]:
    """The first `n` terms of a topic whose columns are `ranked`, best first.

    A phrase takes the place of its best word, if its others are among the first `3 * n`. There are
    fewer than `n` terms only if `ranked` runs out.
    """
    columns = np.asarray(ranked)
    pool = columns[: 3 * n]
    usable = np.flatnonzero(np.isin(phrases.first, pool) & np.isin(phrases.second, pool)).tolist()
    terms: list[str] = []
    shown: set[int] = set()
    for column in map(int, columns):
        if len(terms) == n:
            break
        if column not in shown:
            phrase = _chain(column, phrases, usable, shown)
            shown.update(phrase)
            terms.append(_spell([str(vocabulary[i]) for i in phrase]))
    return terms


def _chain(column: int, phrases: Phrases, usable: list[int], shown: set[int]) -> list[int]:
    """The longest phrase around `column`, grown by the strongest pairs first.

    "a b" and "b c" join only if together they hold more than all the uses of "b", which proves
    that "a b c" occurs.
    """
    chain, left_share, right_share = [column], _FIRST_SHARE, _FIRST_SHARE
    while len(chain) < _LONGEST_TERM:
        for i in usable:
            first, second = int(phrases.first[i]), int(phrases.second[i])
            of_first, of_second = phrases.share_of_first[i], phrases.share_of_second[i]
            is_alone = len(chain) == 1
            if first == chain[-1] and second not in {*shown, *chain} and of_first + right_share > 1:
                chain.append(second)
                left_share, right_share = of_first if is_alone else left_share, of_second
                break
            if second == chain[0] and first not in {*shown, *chain} and of_second + left_share > 1:
                chain.insert(0, first)
                left_share, right_share = of_first, of_second if is_alone else right_share
                break
        else:
            break
    return chain


def _spell(words: list[str]) -> str:
    rest = (b[1] if _overlap(a, b) else f" {b}" for a, b in pairwise(words))
    return words[0] + "".join(rest)


def _overlap(first: str, second: str) -> bool:
    return bool(_PAIR.fullmatch(first) and _PAIR.fullmatch(second) and first[1] == second[0])


def _read_sample(texts: Sequence[str], vocabulary: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The column of each token in a sample of `texts`, -1 if it has none; and its row."""
    some = "".join(texts[:: len(texts) // 1000 + 1])
    per_character = len(some.encode(errors="replace")) / max(len(some), 1)
    share = _N_SAMPLED_BYTES / max(per_character * sum(map(len, texts)), 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(texts)) < share)
    column_of = {word: column for column, word in enumerate(vocabulary)}
    # The full stop keeps a pair from spanning two messages, and any space but a plain one parts
    # words too.
    sample = [_BREAK.sub(" . ", texts[row].lower()) + " ." for row in rows.tolist()]
    distinct, codes, offsets = split_and_number(sample)
    tokens = list(map(_TOKEN.findall, distinct))
    sizes = np.fromiter(map(len, tokens), np.int64, len(tokens))
    words = map("".join, (token for piece in tokens for token in piece))
    columns = np.fromiter(map(column_of.get, words, repeat(-1)), np.int64)
    ends = np.append(0, np.cumsum(sizes[codes]))
    shifts = np.repeat(np.cumsum(sizes)[codes] - ends[1:], sizes[codes])
    return columns[shifts + np.arange(ends[-1])], np.repeat(rows, np.diff(ends[offsets]))
