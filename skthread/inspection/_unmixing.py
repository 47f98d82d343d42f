"""Each message's topic shares as a linear function of its words: noisy, but with no prior."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

from skthread._bases.completion import row_lengths
from skthread._runtime.estimators import warn_user
from skthread._table import ThreadTopicModel

# The length at which the chance in a message's words about equals the spread of true mixes.
HALF_WEIGHT_LENGTH = 5
_LEAST_SHARE = 1e-3  # of an even share, so that an unused topic's words have some frequency
_RIDGE = 1e-10
_FEW_TOKENS = 30
_TELLING_SHARE = 0.5  # of a subject's tokens
_MOST_NOISE = 25  # the variance of a word's score; under 1 for a topic with words of its own


class Readings(NamedTuple):
    """By message: the share of its words in each subject, and the number of those words.

    A row of `subjects` is unbiased and may be negative. What it lacks of 1 is background.
    """

    subjects: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, counts: sp.csr_array, word_scores: np.ndarray) -> Self:
        """The mean of the `word_scores` of each row's words; zeros for an empty row."""
        lengths = row_lengths(counts)
        subjects = counts @ word_scores
        subjects /= np.where(lengths > 0, lengths, 1)[:, None]
        return cls(subjects, lengths)


def precision(lengths: np.ndarray) -> np.ndarray:
    """How much a message of each length says about others like it, from 0 to 1."""
    return lengths / (lengths + HALF_WEIGHT_LENGTH)


def unmixing_scores(model: ThreadTopicModel) -> np.ndarray:
    """By word and subject: scores whose mean over a message's words estimates its subjects."""
    fitted, n_tokens = model.smoother_.model_, model.smoother_.report_.census.n_tokens
    # Smoothing gives each topic some of the others' words. Real messages are purer than that, and
    # would read as more than all of their own subject.
    topics = fitted.unsmoothed_topics
    membership, n_subjects = fitted.membership, len(fitted.base.topics)
    shares = np.maximum(fitted.shares, _LEAST_SHARE / len(topics))
    frequencies = shares @ topics
    # A topic's rate of a rare word is a poor estimate, so such words get less say.
    scaled = topics / (frequencies + _FEW_TOKENS / max(n_tokens, 1))
    credit = np.vstack([np.eye(n_subjects), subjects_in_background(topics, scaled, n_subjects)])
    wanted = credit @ membership[:n_subjects]
    scores = unmix(topics, scaled, shares) @ wanted
    is_confused = np.abs(topics @ scores - wanted).max(axis=0) > 0.01
    if len(blurred := np.flatnonzero(is_confused | (frequencies @ scores**2 > _MOST_NOISE))):
        warn_user(
            f"The words of topics {blurred.tolist()} hardly tell them from other topics, so their "
            "estimates mean little. Merge each with its like by merge_topics, or fit fewer topics."
        )
    return scores


def unmix(topics: np.ndarray, scaled: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Scores whose mean is 1 under their own topic and 0 under any other. A word's sum to 1."""
    gram = scaled @ topics.T
    # The ridge matters only for topics that are the same, and leaves their sum right.
    scores = np.linalg.solve(gram + _RIDGE * np.diag(gram.diagonal()), scaled).T
    return scores + np.outer(1 - scores.sum(axis=1), shares / shares.sum())


def subjects_in_background(topics: np.ndarray, scaled: np.ndarray, n_subjects: int) -> np.ndarray:
    """How much of each subject there is in each later topic, by the subject's most telling words.

    A fitted background keeps some of every subject's words. Were those not credited to the subject,
    a group that lacks it would get a negative share, and every difference would be too large.
    """
    if len(topics) == n_subjects:
        return np.empty((0, n_subjects))
    rates = np.empty((n_subjects, len(topics)))
    for subject, order in enumerate(np.argsort(-scaled[:n_subjects], axis=1, kind="stable")):
        n_words = 1 + np.searchsorted(topics[subject, order].cumsum(), _TELLING_SHARE)
        rates[subject] = topics[:, order[:n_words]].sum(axis=1)
    return np.array([nnls(rates[:, :n_subjects], own)[0] for own in rates.T[n_subjects:]])
