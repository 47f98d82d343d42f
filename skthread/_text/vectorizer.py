"""Word counts with defaults that suit forums."""

import re
from collections.abc import Iterable
from copy import copy
from itertools import repeat
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skthread._storage import Storable, stored
from skthread._text.languages import detect_languages, find_homographs
from skthread._text.nicknames import find_nicknames
from skthread._text.pieces import UNSPACED, Pieces, check_documents, split_and_number
from skthread._text.quotes import as_texts
from skthread._text.stop_words import as_tokens, mark_stop_words
from skthread._text.tokens import bare, count_words, words_in

_LEAST_SHARE_KEPT = 0.7


class _Reading(NamedTuple):
    """Messages as the pieces between their spaces, and the words of each distinct piece."""

    pieces: Pieces
    words: list[str]
    in_pieces: sp.csr_matrix

    def in_messages(self) -> sp.csr_matrix:
        """Messages by words."""
        distinct, codes, offsets = self.pieces
        shape = len(offsets) - 1, len(distinct)
        return sp.csr_matrix((np.ones_like(codes), codes, offsets), shape) @ self.in_pieces


@stored("forum_vectorizer")
class ForumVectorizer(Storable, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count the words of forum messages, in any script.

    Words are put in lower case. URLs, mail addresses, mentions, numbers, single letters,
    contractions, emoji codes, stop words, the nicknames of chat and rare words are dropped.
    Combining marks stay inside their words.
    Chinese, Japanese and Thai are read as overlapping pairs of characters, with katakana words
    whole and kana endings dropped; for dictionary words, give ``CountVectorizer`` a tokenizer.

    Quotes and HTML are the job of :func:`strip_quotes`, which ``ThreadTopicModel`` calls first.

    Parameters
    ----------
    language : "auto", str, list of str or None, default="auto"
        Whose stop words to drop, as ISO 639-1 codes such as ``"de"`` or ``["ca", "es"]``.
        ``"auto"`` takes English, and each language that some of the training texts are in. It
        still counts such a stop word where it is a word of another language: "fan" in English.
    stop_words : list of str, optional
        More words to drop. The words of a phrase are dropped where they stand together.
    keep_words : list of str, optional
        Words to count even if they are stop words, nicknames, rare, numbers or single letters.
    min_df : "auto" or int, default="auto"
        Drop words found in fewer messages than this. ``"auto"`` is the base-10 logarithm of the
        number of messages, rounded, or lower if that would lose over 30% of the tokens.
    max_features : int or None, default=50_000
        Keep at most this many words: those found in the most messages.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each word. Columns are in alphabetical order.
    languages_ : list of str
        The languages whose stop words were dropped.
    stop_words_ : list of str
        The words of the training texts that were dropped as stop words or as nicknames.

    Examples
    --------
    >>> texts = ["I don't like Anna's bikes: https://example.org/a", "किराया बहुत महंगा"]
    >>> ForumVectorizer().fit(texts).get_feature_names_out().tolist()
    ['anna', 'bikes', 'किराया', 'बहुत', 'महंगा']
    >>> ForumVectorizer(language="ca").fit(["L'escola és a prop del mar"]).vocabulary_
    {'escola': 0, 'mar': 1, 'prop': 2}
    """

    def __init__(
        self,
        *,
        language: str | Iterable[str] | None = "auto",
        stop_words: Iterable[str] | None = None,
        keep_words: Iterable[str] | None = None,
        min_df: int | str = "auto",
        max_features: int | None = 50_000,
    ) -> None:
        self.language = language
        self.stop_words = stop_words
        self.keep_words = keep_words
        self.min_df = min_df
        self.max_features = max_features

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary of `raw_documents`, a list or column of texts."""
        self.fit_transform(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> sp.csr_matrix:
        """Learn the vocabulary and return the counts, one row a message."""
        self._check_parameters()
        reading = self._read(raw_documents)
        words, counts = reading.words, reading.in_messages()
        languages = self._languages(words, counts)
        marks = mark_stop_words(words, languages)
        is_kept = _among(words, self._kept())
        is_named = _among(words, as_tokens(self._listed()[0]))
        is_stop = is_named | (marks.getnnz(axis=1) > 0)
        homographs = None
        if isinstance(self.language, str) and self.language == "auto":
            homographs = find_homographs(words, counts, marks, is_kept | is_named)
        is_stop |= find_nicknames(reading.pieces, reading.in_pieces, is_stop)
        if homographs is not None:
            counts = homographs.apply(words, counts)
            is_stop &= ~_among(words, homographs.words)
        is_stop &= ~is_kept
        columns = self._frequent(words, counts, ~is_stop, is_kept)
        if not len(columns):
            # "auto" always keeps some words, so it is never the cause.
            lower = "" if self.min_df == "auto" else " or a lower min_df"
            raise ValueError(
                f"No words are left in these {counts.shape[0]:,} messages once stop words, numbers "
                f"and rare words are dropped. Check that they hold text, or set "
                f"language=None{lower}."
            )
        self.languages_, self.homographs_ = languages, homographs
        self.stop_words_ = sorted(words[i] for i in np.flatnonzero(is_stop).tolist())
        self.vocabulary_ = {words[i]: column for column, i in enumerate(columns)}
        return counts[:, columns].sorted_indices()

    def transform(self, raw_documents: Iterable[Any]) -> sp.csr_matrix:
        """Count the known words of `raw_documents`, one row a message."""
        check_is_fitted(self)
        reading = self._read(raw_documents)
        words, counts = reading.words, reading.in_messages()
        if self.homographs_ is not None:
            counts = self.homographs_.apply(words, counts)
        column = np.fromiter(map(self.vocabulary_.get, words, repeat(-1)), np.int32, len(words))
        known = counts[:, column >= 0]
        cells = known.data, column[column >= 0][known.indices], known.indptr
        return sp.csr_matrix(cells, (known.shape[0], len(self.vocabulary_))).sorted_indices()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The word of each column."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def _check_parameters(self) -> None:
        if self.min_df != "auto":
            check_scalar(self.min_df, "min_df", Integral, min_val=1)
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)
        if isinstance(self.stop_words, str):
            raise ValueError(
                f"stop_words takes a list of words, not {self.stop_words!r}. For a ready-made "
                "list, set language= to a code such as 'en' or 'ca'."
            )
        if isinstance(self.keep_words, str):
            raise ValueError(f"keep_words takes a list of words, such as [{self.keep_words!r}].")

    def _listed(self) -> tuple[list[str], list[str]]:
        """The user's stop words, and their phrases."""
        entries = [] if self.stop_words is None else list(self.stop_words)
        phrases = {entry for entry in entries if len(entry.split()) > 1 or len(words_in(entry)) > 1}
        return [entry for entry in entries if entry not in phrases], sorted(phrases)

    def _kept(self) -> set[str]:
        pieces = [] if self.keep_words is None else " ".join(self.keep_words).split()
        return {word for piece in pieces for word in words_in(piece) or [bare(piece)]}

    def _read(self, documents: Iterable[Any]) -> _Reading:
        texts = as_texts(check_documents(documents))
        if phrases := self._listed()[1]:
            texts = list(map(_pattern_of(phrases).sub, repeat(" "), texts))
        pieces = split_and_number(texts)
        literal = {word for word in self._kept() if not words_in(word)}
        return _Reading(pieces, *count_words(pieces.distinct, literal))

    def _languages(self, words: list[str], counts: sp.csr_matrix) -> list[str]:
        if isinstance(self.language, str):
            return detect_languages(words, counts) if self.language == "auto" else [self.language]
        return [] if self.language is None else list(self.language)

    def _frequent(
        self, words: list[str], counts: sp.csr_matrix, is_allowed: np.ndarray, is_kept: np.ndarray
    ) -> np.ndarray:
        """The columns of the vocabulary, in alphabetical order."""
        n_messages = np.bincount(counts.indices, minlength=len(words)) * is_allowed
        if isinstance(self.min_df, str):
            totals = np.bincount(counts.indices, counts.data, len(words)) * is_allowed
            least = max(round(np.log10(max(counts.shape[0], 1))), 1)
            while totals[n_messages >= least].sum() < _LEAST_SHARE_KEPT * totals.sum():
                least -= 1
        else:
            least = self.min_df
        found = np.flatnonzero((n_messages >= least) | is_kept).tolist()
        columns = np.array(sorted(found, key=words.__getitem__), dtype=np.intp)
        commonest = np.lexsort((-n_messages[columns], ~is_kept[columns]))[: self.max_features]
        return columns[np.sort(commonest)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def languages_of(texts: list[str], vectorizer: Any) -> list[str]:
    """The languages that `vectorizer`, or else the default one, would take for `texts`."""
    ours = vectorizer if isinstance(vectorizer, ForumVectorizer) else ForumVectorizer()
    ours._check_parameters()
    reading = ours._read(texts)
    return ours._languages(reading.words, reading.in_messages())


def count_tokens(texts: list[str], vectorizer: Any, languages: list[str]) -> np.ndarray:
    """How many words of each text `vectorizer` would count if none were rare. It needs no fit."""
    if hasattr(vectorizer, "steps"):
        return count_tokens(texts, vectorizer.steps[0][1], languages)
    if hasattr(vectorizer, "build_analyzer") and vectorizer.analyzer not in ("char", "char_wb"):
        single_words = copy(vectorizer)
        single_words.ngram_range = (1, 1)
        return np.fromiter(map(len, map(single_words.build_analyzer(), texts)), int, len(texts))
    ours = vectorizer if isinstance(vectorizer, ForumVectorizer) else ForumVectorizer()
    reading = ours._read(texts)
    is_counted = mark_stop_words(reading.words, languages).getnnz(axis=1) == 0
    is_counted &= ~_among(reading.words, as_tokens(ours._listed()[0]))
    return reading.in_messages() @ (is_counted | _among(reading.words, ours._kept()))


def _among(words: list[str], chosen: Iterable[str]) -> np.ndarray:
    if not (chosen := set(chosen)):
        return np.zeros(len(words), bool)
    return np.fromiter(map(chosen.__contains__, words), bool, len(words))


def _pattern_of(phrases: list[str]) -> re.Pattern[str]:
    """Matches each phrase as whole words, in any case and with spaces or hyphens between."""
    spelt = (r"[\s-]++".join(map(re.escape, re.split(r"[\s-]+", p.strip()))) for p in phrases)
    letter = rf"[^\W_{UNSPACED}]"
    edge = rf"(?:(?<!{letter})|(?!{letter}))"
    longest_first = "|".join(sorted(spelt, key=len, reverse=True))
    return re.compile(f"{edge}(?:{longest_first}){edge}", re.IGNORECASE)
