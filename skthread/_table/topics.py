"""Reading fitted topics: their words, their messages and their coherence."""

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import row_lengths
from skthread._semantic.embedding import fingerprints

# A message of this many distinct words counts for half its share: a short one owes it to context.
_HALF_WEIGHT_LENGTH = 10
_USUAL_REPEATS = 3  # tokens for each distinct word, beyond which a message counts for less


def largest(scores: np.ndarray, n: int) -> np.ndarray:
    """The columns of each row's `n` largest scores, largest first; ties go to the earlier one."""
    n = min(n, scores.shape[1])
    return np.array([_largest_in(row, n) for row in scores])


def _largest_in(row: np.ndarray, n: int) -> np.ndarray:
    candidates = np.flatnonzero(row >= np.partition(row, -n)[-n])
    return candidates[np.argsort(-row[candidates], kind="stable")[:n]]


def exemplars(mixes: np.ndarray, counts: sp.csr_array, n: int) -> np.ndarray:
    """For each topic, the rows of up to `n` messages that show it best: none empty, none twice."""
    n_words = np.diff(counts.indptr)
    rows = np.sort(np.unique(fingerprints(counts.sign()), return_index=True)[1])
    if not len(rows := rows[n_words[rows] > 0]):
        raise ValueError("No message of X has a word that the model knows.")
    variety = np.minimum(_USUAL_REPEATS * n_words[rows] / row_lengths(counts)[rows], 1)
    scores = mixes[rows].T * (variety * n_words[rows] / (n_words[rows] + _HALF_WEIGHT_LENGTH))
    return rows[largest(scores, n)]


def coherence(counts: sp.csr_array, topics: np.ndarray, n_words: int = 10) -> np.ndarray:
    """For each topic, the mean over pairs of its top words of the NPMI of sharing a message."""
    words, present = largest(topics, n_words), (sp.csc_array(counts) > 0).astype(np.float64)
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
