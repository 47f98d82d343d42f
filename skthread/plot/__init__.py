"""Figures of fitted models. Drawing them needs matplotlib: ``pip install "skthread[plot]"``."""

from skthread.plot._estimates import EffectsDisplay, GainByLengthDisplay, PseudoCountDisplay
from skthread.plot._thread import ThreadDisplay
from skthread.plot._words import TopWordsDisplay

__all__ = [
    "EffectsDisplay",
    "GainByLengthDisplay",
    "PseudoCountDisplay",
    "ThreadDisplay",
    "TopWordsDisplay",
]
