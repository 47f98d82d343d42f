"""Text that a reply copies, unmarked, from its parent or grandparent."""

from collections.abc import Iterable, Sequence
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from skthread._forest import resolve_forest
from skthread._runtime import kernel, split_evenly
from skthread._text.pieces import check_documents
from skthread._text.quotes import as_text
from skthread._text.units import WORD, Units, read_units, spans_of, texts_of, without_units
from skthread._text.vectorizer import count_tokens, languages_of

_LONGEST_RUN = 100
_STEPS_IN_A_CALL = 25_000_000
_N_SAMPLED = 500


def strip_copied_runs(
    documents: Iterable[Any], parents: Any, n: int = 5, *, vectorizer: Any = None
) -> list[Any]:
    """Remove each run of `n` or more words that a message shares with its parent or grandparent.

    This catches the quotes that carry no marker, in any language: wrapped lines, pasted sentences
    and the history under a mail. Case, punctuation and line breaks are ignored. In scripts without
    spaces, two Chinese characters or four others count as a word. Time is linear in the total
    length of the text.

    Parameters
    ----------
    documents : list of str, or list of lists of str
        The messages, as texts or as tokens. A missing value is an empty message.
    parents : array-like
        The result of :func:`~skthread.reply_links`, or anything else that
        :class:`~skthread.ThreadSmoothingTransformer` takes as `parents`.
    n : int, default=5
        The shortest run that counts as copied, up to 100.
    vectorizer : transformer, optional
        If given, a run must hold `n` words that it counts, so stop words don't make a phrase a
        copy. It need not be fitted. :class:`~skthread.ThreadTopicModel` passes its own.

    Returns
    -------
    list
        The messages in the same order and form, without the copied runs.

    Examples
    --------
    >>> texts = ["The bridge will close in May.", "the bridge will close in May? Says who?"]
    >>> strip_copied_runs(texts, [-1, 0])
    ['The bridge will close in May.', 'Says who?']
    >>> from skthread.text import ForumVectorizer
    >>> texts = ["The price of natural gas doubled.", "I doubt the price of natural gas matters."]
    >>> strip_copied_runs(texts, [-1, 0], vectorizer=ForumVectorizer()) == texts
    True
    """
    n = check_run_length(n, "n")
    documents = check_documents(documents)
    tokens = {
        row: list(document)
        for row, document in enumerate(documents)
        if isinstance(document, list | tuple | np.ndarray)
    }
    # A token is one unit, even if it is empty or holds a space.
    spelt = {row: ["".join(str(token).split()) or "-" for token in tokens[row]] for row in tokens}
    texts = [" ".join(spelt[i]) if i in spelt else as_text(d) for i, d in enumerate(documents)]
    units = read_units(texts)
    copied = find_copies(units, resolve_forest(parents, len(texts)).parent, n)
    if vectorizer is not None:
        copied, _ = confirm_copies(texts, units, copied, n, vectorizer)
    result: list[Any] = without_units(texts, units, copied)
    for row, words in spelt.items():
        own = slice(*units.offsets[row : row + 2])
        starts = np.cumsum([0, *(len(word) + 1 for word in words)])[:-1]
        is_copy = copied[own][np.searchsorted(units.starts[own], starts)]
        result[row] = list(compress(tokens[row], (~is_copy).tolist()))
    return result


def check_run_length(n: Any, name: str) -> int:
    return int(check_scalar(n, name, Integral, min_val=1, max_val=_LONGEST_RUN))


def find_copies(units: Units, parent: np.ndarray, n: int) -> np.ndarray:
    """Whether each unit is in a run of `n` words that its parent or grandparent has too."""
    copied = np.zeros(len(units.words), dtype=np.bool_)
    lengths = np.diff(units.offsets)
    sources, replies = _ancestor_pairs(parent)
    is_long = (lengths[sources] >= n) & (lengths[replies] >= n)
    sources, replies = sources[is_long], replies[is_long]
    is_new_source = np.diff(sources, prepend=-1) > 0
    work = np.cumsum(np.r_[0, lengths[replies] + is_new_source * lengths[sources]])
    for start, stop in split_evenly(work, 1 + int(work[-1]) * n // _STEPS_IN_A_CALL):
        pairs = sources[start:stop], replies[start:stop]
        _mark_copies(units.words, units.sizes, units.offsets, *pairs, n * WORD, copied)
    return copied


def confirm_copies(
    texts: Sequence[str],
    units: Units,
    copied: np.ndarray,
    n: int,
    vectorizer: Any,
    languages: list[str] | None = None,
) -> tuple[np.ndarray, list[str]]:
    """`copied` less the runs with under `n` counted words, and the languages that were assumed.

    The vectorizer is fitted after copies go, so unless `languages` are given, a sample shows them.
    """
    spans = spans_of(units, copied)
    runs = texts_of(texts, units, *spans)
    if languages is None:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(units.offsets)))
        languages = languages_of([texts[row][:500] for row in rows[:_N_SAMPLED]], vectorizer)
    is_short = count_tokens(runs, vectorizer, languages) < n
    copied = copied.copy()
    copied[copied] = np.repeat(~is_short, spans[2] - spans[1])
    return copied, languages


def _ancestor_pairs(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each (parent or grandparent, reply), sorted so that a source is indexed only once."""
    children = np.flatnonzero(parent >= 0)
    grandchildren = children[parent[parent[children]] >= 0]
    sources = np.concatenate([parent[children], parent[parent[grandchildren]]])
    order = np.argsort(sources, kind="stable")
    return sources[order], np.concatenate([children, grandchildren])[order]


@kernel
def _mark_copies(
    words: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    replies: np.ndarray,
    run_size: int,
    copied: np.ndarray,
) -> None:
    table = np.zeros(1, np.uint64)
    for pair in range(len(sources)):
        source, reply = sources[pair], replies[pair]
        if pair == 0 or source != sources[pair - 1]:
            capacity = 2
            while capacity < 3 * (offsets[source + 1] - offsets[source]):
                capacity *= 2
            table = np.zeros(capacity, np.uint64)
            for start in range(offsets[source], offsets[source + 1]):
                key, stop = _hash_run(words, sizes, start, offsets[source + 1], run_size)
                if stop > start:
                    table[_slot(table, key)] = key
        for start in range(offsets[reply], offsets[reply + 1]):
            key, stop = _hash_run(words, sizes, start, offsets[reply + 1], run_size)
            if stop > start and table[_slot(table, key)] == key:
                for position in range(start, stop):
                    copied[position] = True


@kernel
def _hash_run(
    words: np.ndarray, sizes: np.ndarray, start: int, end: int, run_size: int
) -> tuple[np.uint64, int]:
    """A non-zero hash of the run that begins at `start`, and its end; `start` if there is none."""
    key = np.uint64(1)
    if sizes[start]:
        for position in range(start, end):
            if sizes[position]:
                key = (key + np.uint64(words[position])) * np.uint64(0x9E3779B97F4A7C15)
                key ^= key >> np.uint64(29)
                run_size -= sizes[position]
                if run_size <= 0:
                    return key | np.uint64(1), position + 1
    return key, start


@kernel
def _slot(table: np.ndarray, key: np.uint64) -> np.int64:
    """Where `key` is in an open-addressed table, or the free place where it belongs."""
    slot = np.int64(key >> np.uint64(8)) & (len(table) - 1)
    while table[slot] and table[slot] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot
