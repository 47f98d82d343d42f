"""Choosing on held-out words how much an encoder has to say on a message's subject."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp
from sklearn.preprocessing import normalize

from skthread._bases.completion import token_probabilities
from skthread._calibration.bootstrap import Resampler
from skthread._calibration.holdout import Holdout
from skthread._semantic.witness import Witness

_MAX_LEAVES = 2000  # each costs the encoder one more sentence
_MAX_WEIGHT = 100.0
_MIN_GAIN = 2.0  # nats over all the validation rows, which chance gives one time in forty
_SHARPNESS_RANGE = (0.05, 1.5)
_BOOST = 2.0  # agrees better with people's labels, so it is taken where it costs little


@dataclass(frozen=True, eq=False)
class Encoded:
    """The `vectors` of the whole messages, and of the held-out ones at `places`, less their hidden
    words. The other held-out rows have zeros."""

    holdout: Holdout
    vectors: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, holdout: Holdout) -> Self:
        """Encode them."""
        kept, n_held = holdout.kept, len(holdout.rows)
        assert kept.texts is not None
        places = np.unique(np.linspace(0, n_held - 1, _MAX_LEAVES).astype(np.int64))
        texts = np.array(kept.texts, dtype=object)
        texts[np.delete(holdout.rows, places)] = ""
        return cls(holdout, replace(kept, texts=texts.tolist()).vectors, places)

    def calibrate(
        self, mixes: np.ndarray, topics: np.ndarray, n_subjects: int, resampler: Resampler
    ) -> tuple[Witness | None, np.ndarray]:
        """The witness, or None if it adds nothing to the smoothed `mixes`; and its gain by draw."""
        holdout, kept = self.holdout, self.holdout.kept
        rows, hidden = holdout.rows[self.places], holdout.hidden[self.places]
        whole = self.vectors.copy()
        whole[holdout.rows] = 0
        if not whole.any():
            return None, np.zeros(len(resampler.test))
        witness = Witness.locate(whole, normalize(mixes[:, :n_subjects], "l1"), kept.lengths)
        evidence, alone = (
            witness.evidence(self.vectors, kept.lengths, kin)[rows] for kin in (kept.kin, None)
        )
        chosen, mixes = holdout.is_validation[holdout.block[self.places]], mixes[rows]
        word_topics = np.ascontiguousarray(topics.T)
        if_only = _if_one_subject(hidden[chosen], mixes[chosen], word_topics, n_subjects)
        shares = normalize(mixes[chosen, :n_subjects], "l1") + 1e-12
        # The centres remember each thread's vectors, so with the thread even noise would pass.
        if not chosen.any() or _best_weight(shares, alone[chosen], if_only)[1] < _MIN_GAIN:
            return None, np.zeros(len(resampler.test))
        weight = _best_weight(shares.mean(axis=0), evidence[chosen], if_only)[0]
        plain = _log_likelihoods(hidden, mixes, word_topics)

        def tuned(weight: float) -> tuple[Witness, np.ndarray]:
            def gains(sharpness: float) -> np.ndarray:
                heard = replace(witness, weight=weight, sharpness=sharpness)
                return _log_likelihoods(hidden, heard.reweigh(mixes, evidence), word_topics) - plain

            sharpness = minimize_scalar(lambda x: -gains(x) @ chosen, bounds=_SHARPNESS_RANGE).x
            return replace(witness, weight=weight, sharpness=float(sharpness)), gains(sharpness)

        modest, bold = tuned(weight), tuned(_BOOST * weight)
        witness, by_row = bold if bold[1] @ chosen > max(modest[1] @ chosen / 2, 0) else modest
        gains, among = np.zeros((2, len(holdout.rows)))
        gains[self.places] = by_row
        among[self.places] = 1
        effect = resampler.per_token(resampler.test_total(gains), among)
        return witness, effect


def _by_row(hidden: sp.csr_array, by_cell: np.ndarray) -> np.ndarray:
    cells = hidden.data, np.arange(hidden.nnz), hidden.indptr
    return sp.csr_array(cells, shape=(hidden.shape[0], hidden.nnz)) @ np.log(by_cell)


def _log_likelihoods(
    hidden: sp.csr_array, mixes: np.ndarray, word_topics: np.ndarray
) -> np.ndarray:
    return _by_row(hidden, token_probabilities(hidden, mixes, np.arange(len(mixes)), word_topics))


def _if_one_subject(
    hidden: sp.csr_array, mixes: np.ndarray, word_topics: np.ndarray, n_subjects: int
) -> np.ndarray:
    """The log likelihood of each row's hidden words, if all its subjects' part went to each one."""
    subjects, background = np.hsplit(np.repeat(mixes, np.diff(hidden.indptr), axis=0), [n_subjects])
    in_subject, in_background = np.hsplit(word_topics[hidden.indices], [n_subjects])
    from_background = np.einsum("ck,ck->c", background, in_background)[:, None]
    return _by_row(hidden, in_subject * subjects.sum(axis=1, keepdims=True) + from_background)


def _best_weight(
    shares: np.ndarray, evidence: np.ndarray, if_only: np.ndarray
) -> tuple[float, float]:
    """The weight at which the `evidence` best names the hidden words' subject, and its gain."""

    def loss(weight: float) -> float:
        belief = log_softmax(np.log(shares) + weight * evidence, axis=1)
        return -logsumexp(belief + if_only, axis=1).sum()

    found = minimize_scalar(loss, bounds=(0, _MAX_WEIGHT), options={"xatol": 0.1})
    return float(found.x), loss(0) - found.fun
