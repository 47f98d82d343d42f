"""Random bits inside kernels, from a state that lives in a register."""

import numpy as np

from skthread._runtime.compile import kernel

_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


@kernel
def next_state(state: np.uint64) -> np.uint64:
    """One step of Knuth's 64-bit congruential generator. Only its top bits are fit for use."""
    return state * _MULTIPLIER + _INCREMENT
