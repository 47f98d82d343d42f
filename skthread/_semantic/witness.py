"""An encoder as a second witness to each message's subject."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from skthread._forest.kin import Kin
from skthread._semantic.embedding import check_dimension
from skthread._storage import check_table, stored

_HALF_WEIGHT = 5  # tokens: a shorter message's vector says less
_RIDGE = 2.0  # times the mean variance within subjects
# The thread's part is a log probability with a floor, so that a stray reply can overrule it.
_THREAD_SHARE, _THREAD_SHARPNESS, _THREAD_FLOOR = 0.04, 25.0, 0.1
_MAX_FITTED_ROWS = 50_000
_MIN_Z = 5.0
_N_ROUNDS = 4


@stored("witness")
@dataclass(frozen=True)
class Witness:
    """Where each subject lies among an encoder's vectors, once those are centred and whitened.

    A message's shares become the softmax of `sharpness * (log shares + weight * evidence)`.
    """

    mean: np.ndarray
    whitening: np.ndarray
    centres: np.ndarray
    weight: float = 0.0
    sharpness: float = 1.0

    @classmethod
    def locate(cls, vectors: np.ndarray, shares: np.ndarray, lengths: np.ndarray) -> Self:
        """From some messages' vectors, shares of each subject and numbers of tokens."""
        rows = np.flatnonzero(vectors.any(axis=1))
        rows = rows[:: len(rows) // _MAX_FITTED_ROWS + 1]
        mean, trust = vectors[rows].mean(axis=0, dtype=np.float64), _trust(lengths[rows])
        centred, masses = normalize(vectors[rows] - mean), shares[rows] * trust + 1e-12
        sums = masses.T @ centred
        within = (centred * trust).T @ centred - (sums.T / masses.sum(axis=0)) @ sums
        values, axes = np.linalg.eigh(within)
        whitening = axes / np.sqrt(np.maximum(values + _RIDGE * values.mean(), 1e-12))
        return cls(mean, whitening, normalize(masses.T @ normalize(centred @ whitening)))

    def relocated(
        self, vectors: np.ndarray, shares: np.ndarray, lengths: np.ndarray, kin: Kin
    ) -> Self:
        """With these weights, on other messages: by their `shares`, and then by its own verdict."""
        witness, found = self, shares
        for _ in range(_N_ROUNDS):
            witness = replace(self.locate(vectors, found, lengths), weight=self.weight)
            found = witness.weigh(shares, witness.evidence(vectors, lengths, kin))
        return replace(witness, sharpness=self.sharpness)

    def evidence(self, vectors: np.ndarray, lengths: np.ndarray, kin: Kin | None) -> np.ndarray:
        """By message and subject, from its own vector and, given `kin`, those of its thread."""
        check_dimension(vectors, self.centres)
        if not vectors.shape[1]:
            return np.zeros((len(vectors), len(self.centres)))
        own = normalize((vectors - self.mean) @ self.whitening)
        own *= _trust(lengths) * vectors.any(axis=1, keepdims=True)
        if kin is None:
            return own @ self.centres.T
        rest = kin.sharing("thread", kin.thread, np.arange(len(own))).total(own)
        rest /= np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-6)
        from_rest = softmax(_THREAD_SHARPNESS * rest @ self.centres.T, axis=1)
        return own @ self.centres.T + _THREAD_SHARE * np.log(_THREAD_FLOOR + from_rest)

    def weigh(self, shares: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The shares of each subject, given the `evidence` too."""
        return softmax(self.sharpness * (np.log(shares + 1e-12) + self.weight * evidence), axis=1)

    def reweigh(self, mixes: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """`mixes` with the subjects' part dealt again, and the background's as it was."""
        subjects, background = np.hsplit(mixes, [len(self.centres)])
        weighed = self.weigh(subjects, evidence) * subjects.sum(axis=1, keepdims=True)
        return np.hstack([weighed, background])

    def __skthread_check__(self) -> None:
        check_table(self.whitening, "the encoder's whitening", len(self.mean), len(self.mean))
        check_table(self.centres, "the subjects' centres", None, len(self.mean))


def tell_topics_apart(vectors: np.ndarray, mixes: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether topics that are located on half the messages fit the other half beyond chance."""
    rows = np.flatnonzero(vectors.any(axis=1) & (lengths > 0))[: 2 * _MAX_FITTED_ROWS]
    rows = rows[np.unique(vectors[rows] @ np.arange(vectors.shape[1]), return_index=True)[1]]
    if len(rows) < 4 * mixes.shape[1]:
        return False
    seen, unseen = rows[::2], rows[1::2]
    witness = Witness.locate(vectors[seen], mixes[seen], lengths[seen])
    evidence = witness.evidence(vectors[unseen], lengths[unseen], None)
    fits = np.einsum("nk,nk->n", evidence, mixes[unseen] - mixes[unseen].mean(axis=0))
    return bool(fits.sum() > _MIN_Z * np.linalg.norm(fits))


def _trust(lengths: np.ndarray) -> np.ndarray:
    return ((lengths + 1) / (lengths + 1 + _HALF_WEIGHT))[:, None]
