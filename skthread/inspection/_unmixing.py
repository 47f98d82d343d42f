"""Each message's topic shares as a linear function of its words: noisy, but with no prior."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import row_lengths
from skthread._runtime.estimators import warn_user
from skthread._table import ThreadTopicModel

# The length at which the chance in a message's words about equals the spread of true mixes.
HALF_WEIGHT_LENGTH = 5
_LEAST_SHARE = 1e-3  # of an even share, so that an unused topic's words have some frequency
_RIDGE = 1e-10
_MANY_TIMES_NOISIER = 100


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


def word_scores(model: ThreadTopicModel) -> np.ndarray:
    """By word and subject: scores whose mean is 1 under that subject, and 0 under any other topic.

    Of all such scores, these have the least variance in the training corpus.
    """
    fitted = model.smoother_.model_
    topics, membership = fitted.topics, fitted.membership
    shares = np.maximum(fitted.shares, _LEAST_SHARE / len(topics))
    scaled = topics / np.maximum(shares @ topics, np.finfo(float).tiny)
    gram = scaled @ topics.T
    # The ridge matters only for topics that are the same, and leaves their sum right.
    solution = np.linalg.solve(gram + _RIDGE * np.diag(gram.diagonal()), membership)
    noise = np.einsum("tk,tk->k", solution, membership) / (shares @ membership)
    if len(blurred := np.flatnonzero(noise > _MANY_TIMES_NOISIER / (shares @ membership) ** 0.5)):
        warn_user(
            f"The words of topics {blurred.tolist()} hardly tell them from other topics, so their "
            "estimates mean little. Merge each with its like by merge_topics, or fit fewer topics."
        )
    return np.ascontiguousarray(scaled.T @ solution)
