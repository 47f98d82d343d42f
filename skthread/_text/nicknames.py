"""The names by which people in a chat address each other, as in "ann: try this"."""

import numpy as np
import scipy.sparse as sp

from skthread._text.pieces import Pieces

# Of a nickname's uses, these shares open a message, and do so with a colon or a comma.
_LEAST_OPENING, _LEAST_ADDRESSING = 0.4, 0.15
# A corpus is a chat if this share of its messages open with one of this many nicknames or more.
_LEAST_MESSAGES, _LEAST_NAMES = 0.04, 3
_MOST_WORDS = 3  # as in "ann-b|away"


def find_nicknames(pieces: Pieces, in_pieces: sp.csr_matrix, is_stop: np.ndarray) -> np.ndarray:
    """Whether each word is a nickname. `in_pieces` has the words of each distinct piece."""
    n_pieces = len(pieces.distinct)
    starts = pieces.offsets[:-1][np.diff(pieces.offsets) > 0]
    n_opening = np.bincount(pieces.codes[starts], minlength=n_pieces)
    n_opening *= np.diff(in_pieces.indptr) <= _MOST_WORDS
    n_addressing = n_opening.copy()
    openers = np.flatnonzero(n_opening).tolist()
    n_addressing[[i for i in openers if pieces.distinct[i][-1] not in ":,"]] = 0
    uses, opening, addressing = (
        in_pieces.T @ n
        for n in (np.bincount(pieces.codes, minlength=n_pieces), n_opening, n_addressing)
    )
    is_name = (opening >= _LEAST_OPENING * uses) & (addressing >= _LEAST_ADDRESSING * uses)
    is_name &= ~is_stop & (addressing > 1)
    is_chat = addressing[is_name].sum() >= _LEAST_MESSAGES * len(starts)
    return is_name & (is_chat and is_name.sum() >= _LEAST_NAMES)
