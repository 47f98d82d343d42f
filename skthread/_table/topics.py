"""Reading fitted topics: their words, their messages and their coherence."""

from typing import Any

import numpy as np
import scipy.sparse as sp

# A message of this many words counts for half its share: short ones mostly echo their context.
_HALF_WEIGHT_LENGTH = 10


def largest(scores: np.ndarray, n: int) -> np.ndarray:
    """The columns of each row's `n` largest scores, largest first; ties go to the earlier one."""
    n = min(n, scores.shape[1])
    return np.array([_largest_in(row, n) for row in scores])


def _largest_in(row: np.ndarray, n: int) -> np.ndarray:
    candidates = np.flatnonzero(row >= np.partition(row, -n)[-n])
    return candidates[np.argsort(-row[candidates], kind="stable")[:n]]


def exemplars(mixes: np.ndarray, counts: Any, n: int) -> np.ndarray:
    """For each topic, the rows of up to `n` messages that show it best. None of them is empty."""
    lengths = np.asarray(counts.sum(axis=1)).ravel()
    if not (n_candidates := np.count_nonzero(lengths)):
        raise ValueError("No message of X has a word that the model knows.")
    scores = mixes.T * (lengths / (lengths + _HALF_WEIGHT_LENGTH))
    scores[:, lengths == 0] = -1
    return largest(scores, min(n, int(n_candidates)))


def npmi(counts: Any, words: np.ndarray) -> np.ndarray:
    """For each row of `words`, the mean over its pairs of the NPMI of sharing a message."""
    present = (sp.csc_array(counts) > 0).astype(np.float64)
    n_messages = np.count_nonzero(present.sum(axis=1))
    first, second = np.triu_indices(words.shape[1], k=1)
    means = np.empty(len(words))
    for topic, columns in enumerate(words):
        chosen = present[:, columns]
        joint = (chosen.T @ chosen).toarray() / max(n_messages, 1)
        both, alone = joint[first, second], joint.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.log(both / (alone[first] * alone[second])) / -np.log(both)
        means[topic] = np.select([both == 0, both == 1], [-1, 1], scores).mean()
    return means
