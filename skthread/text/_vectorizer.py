"""Word counts with defaults that suit forums."""

from collections.abc import Iterable
from itertools import repeat
from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skthread.text._pieces import Pieces, check_documents, number_pieces
from skthread.text._quotes import as_text
from skthread.text._stop_words import as_tokens, detect_languages, stop_words_of
from skthread.text._tokens import words_in

_LEAST_SHARE_KEPT = 0.7


class ForumVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count the words of forum messages, in any script.

    Words are put in lower case. URLs, mail addresses, mentions, numbers, single letters,
    contractions, stop words and rare words are dropped. Combining marks stay inside their words.
    Chinese, Japanese and Thai are read as overlapping pairs of characters, with katakana words
    whole and kana endings dropped; for dictionary words, give ``CountVectorizer`` a tokenizer.

    Quotes and HTML are the job of :func:`strip_quotes`, which ``ThreadTopicModel`` calls first.

    Parameters
    ----------
    language : "auto", str, list of str or None, default="auto"
        Whose stop words to drop, as ISO 639-1 codes such as ``"de"`` or ``["ca", "es"]``.
        ``"auto"`` takes English, and each language whose stop words are varied and frequent
        in the training texts. Lists other than English come from the Stopwords ISO collection.
    stop_words : list of str, optional
        More words to drop.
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
        min_df: int | str = "auto",
        max_features: int | None = 50_000,
    ) -> None:
        self.language = language
        self.stop_words = stop_words
        self.min_df = min_df
        self.max_features = max_features

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary of `raw_documents`, a list or column of texts."""
        self.fit_transform(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> sp.csr_matrix:
        """Learn the vocabulary and return the counts, one row a message."""
        self._check_parameters()
        pieces, words = _read(raw_documents)
        counts = _count(pieces, words.codes, words.offsets, len(words.distinct))
        totals = np.asarray(counts.sum(axis=0)).ravel()
        languages = self._languages(dict(zip(words.distinct, totals.tolist(), strict=True)))
        stop_words = as_tokens(self.stop_words if self.stop_words is not None else ())
        stop_words = stop_words.union(*map(stop_words_of, languages))
        order = sorted(range(len(totals)), key=words.distinct.__getitem__)
        columns = np.array([i for i in order if words.distinct[i] not in stop_words], dtype=np.intp)
        columns = columns[self._frequent(counts[:, columns], totals[columns])]
        if not len(columns):
            # "auto" always keeps some words, so it is never the cause.
            lower = "" if self.min_df == "auto" else " or a lower min_df"
            raise ValueError(
                f"No words are left in these {counts.shape[0]:,} messages once stop words, numbers "
                f"and rare words are dropped. Check that they hold text, or set "
                f"language=None{lower}."
            )
        self.languages_ = languages
        self.vocabulary_ = {words.distinct[i]: column for column, i in enumerate(columns)}
        return counts[:, columns].sorted_indices()

    def transform(self, raw_documents: Iterable[Any]) -> sp.csr_matrix:
        """Count the known words of `raw_documents`, one row a message."""
        check_is_fitted(self)
        pieces, words = _read(raw_documents)
        column = np.fromiter(map(self.vocabulary_.get, words.distinct, repeat(-1)), np.int32)
        columns = column[words.codes]
        known = columns >= 0
        offsets = np.concatenate([[0], np.cumsum(known)])[words.offsets]
        return _count(pieces, columns[known], offsets, len(self.vocabulary_)).sorted_indices()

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

    def _languages(self, frequencies: dict[str, int]) -> list[str]:
        if isinstance(self.language, str):
            return detect_languages(frequencies) if self.language == "auto" else [self.language]
        return [] if self.language is None else list(self.language)

    def _frequent(self, counts: sp.csr_matrix, totals: np.ndarray) -> np.ndarray:
        n_messages = np.bincount(counts.indices, minlength=counts.shape[1])
        if isinstance(self.min_df, str):
            least = round(np.log10(max(counts.shape[0], 1)))
            while totals[n_messages >= least].sum() < _LEAST_SHARE_KEPT * totals.sum():
                least -= 1
        else:
            least = self.min_df
        commonest = np.argsort(-n_messages, kind="stable")[: self.max_features]
        return np.sort(commonest[n_messages[commonest] >= least])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _read(documents: Iterable[Any]) -> tuple[Pieces, Pieces]:
    """The pieces between each message's spaces, and the words of each distinct piece."""
    pieces = number_pieces(map(str.split, map(as_text, check_documents(documents))))
    return pieces, number_pieces(map(words_in, pieces.distinct))


def _count(pieces: Pieces, columns: np.ndarray, offsets: np.ndarray, width: int) -> sp.csr_matrix:
    """Messages by pieces, times pieces by words."""
    in_messages = _occurrences(pieces.codes, pieces.offsets, len(pieces.distinct))
    return in_messages @ _occurrences(columns, offsets, width)


def _occurrences(columns: np.ndarray, offsets: np.ndarray, width: int) -> sp.csr_matrix:
    ones = np.ones(len(columns), dtype=np.int32)
    return sp.csr_matrix((ones, columns, offsets), shape=(len(offsets) - 1, width))
