"""The languages of a corpus, and the words that are stop words in only some of its messages."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from skthread._storage import stored
from skthread._text.stop_words import mark_stop_words, offered_languages

# A message shows a language by this many of its stop words, which are this share of its tokens.
_LEAST_HITS, _LEAST_SHARE = 3, 0.08
# A language is present if this share of the messages show it, with this many words that are
# common in them: "die", "war" and "hat" don't make a corpus German.
_LEAST_MESSAGES, _LEAST_DISTINCT, _COMMON = 0.001, 12, 0.02
_N_SAMPLED = 20_000
# A stop word is also a word of another language if this share of its uses are in that one's
# messages, and several times the share that is usual, as messages do mix languages.
_LEAST_ELSEWHERE, _TIMES_THE_USUAL = 0.02, 5


@stored("homographs")
@dataclass(frozen=True, eq=False)
class Homographs:
    """Words such as "fan", which count in English messages but are stop words in Catalan ones."""

    words: list[str]
    is_stop: np.ndarray  # words by languages, the commonest language first
    signs: list[list[str]]  # each language's other stop words, which tell a message's language

    def apply(self, words: list[str], counts: sp.csr_matrix) -> sp.csr_matrix:
        """`counts` of `words`, less the homographs in messages where they are stop words."""
        column_of = {word: column for column, word in enumerate(words)}
        signs = [[column_of[word] for word in own if word in column_of] for own in self.signs]
        language = np.argmax([counts[:, columns].getnnz(axis=1) for columns in signs], axis=0)
        is_stop = np.zeros((len(words), len(signs)), bool)
        for word, languages in zip(self.words, self.is_stop, strict=True):
            if word in column_of:
                is_stop[column_of[word]] = languages
        counts = counts.copy()
        counts.data[is_stop[counts.indices, np.repeat(language, np.diff(counts.indptr))]] = 0
        counts.eliminate_zeros()
        return counts


def detect_languages(words: list[str], counts: sp.csr_matrix) -> list[str]:
    """English, which turns up on any forum, and each language that enough messages are in."""
    rows = np.flatnonzero(np.diff(counts.indptr))
    counts = counts[np.sort(np.random.default_rng(0).permutation(rows)[:_N_SAMPLED])]
    lengths = np.asarray(counts.sum(axis=1))
    seen = np.flatnonzero(counts.getnnz(axis=0))
    codes = offered_languages()
    marks = mark_stop_words([words[i] for i in seen.tolist()], codes).tocsr()
    is_listed = np.diff(marks.indptr) > 0
    counts, marks = counts[:, seen[is_listed]], marks[is_listed]
    languages = ["en"]
    while True:
        is_new = marks[:, codes.index(languages[-1])].toarray().ravel() == 0
        counts, marks = counts[:, is_new], marks[is_new]
        hits = (counts @ marks).toarray()
        shows = ((counts.sign() @ marks).toarray() >= _LEAST_HITS) & (
            hits >= _LEAST_SHARE * lengths
        )
        uses = marks.multiply(counts.sign().T @ sp.csr_matrix(shows, dtype=np.int32)).toarray()
        n_distinct = (uses > _COMMON * shows.sum(axis=0)).sum(axis=0)
        is_present = shows.sum(axis=0) >= _LEAST_MESSAGES * len(lengths)
        evidence = (hits * shows).sum(axis=0) * (is_present & (n_distinct >= _LEAST_DISTINCT))
        if not evidence.any():
            return languages
        languages.append(codes[evidence.argmax()])


def find_homographs(
    words: list[str], counts: sp.csr_matrix, marks: sp.csc_matrix, is_settled: np.ndarray
) -> Homographs | None:
    """The stop words that are used in the messages of a language that doesn't list them.

    `marks` has the stop words of each language, English first. Those of English stay stop words
    everywhere, because messages in any language quote it.
    """
    if marks.shape[1] < 2:
        return None
    listed = np.flatnonzero(marks.getnnz(axis=1))
    is_stop, present = marks[listed].toarray() > 0, counts[:, listed].sign()
    hits = present @ is_stop.astype(np.int32)
    second, first = np.sort(hits, axis=1)[:, -2:].T
    is_clear = first >= second + 2
    language = (hits == first[:, None]) & is_clear[:, None]
    uses = present.T @ language.astype(np.int32)
    elsewhere = (uses * ~is_stop).sum(axis=1) / np.maximum(uses.sum(axis=1), 1)
    is_homograph = ~is_stop[:, 0] & ~is_settled[listed] & (elsewhere >= _LEAST_ELSEWHERE)
    for own in is_stop.T[1:]:
        only = np.flatnonzero(own & (is_stop.sum(axis=1) == 1))
        commonest = only[np.argsort(-uses[only].sum(axis=1), kind="stable")[:20]]
        usual = np.median(elsewhere[commonest]) if len(only) else 0
        is_homograph &= ~own | (elsewhere >= min(_TIMES_THE_USUAL * usual, 0.5))
    if not is_homograph.any():
        return None
    is_stop = is_stop[:, np.argsort(-language.sum(axis=0), kind="stable")]
    signs = [[words[i] for i in listed[own & ~is_homograph].tolist()] for own in is_stop.T]
    return Homographs([words[i] for i in listed[is_homograph]], is_stop[is_homograph], signs)
