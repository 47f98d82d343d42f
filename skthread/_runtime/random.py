"""Pseudo-random bits: a generator small enough for a register, and a hash."""

import numpy as np

from skthread._runtime.compile import kernel

_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


@kernel
def next_state(state: np.uint64) -> np.uint64:
    """One step of Knuth's 64-bit congruential generator. Only its top bits are fit for use."""
    return state * _MULTIPLIER + _INCREMENT


def scramble(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: a bijection in which every bit moves every other."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
