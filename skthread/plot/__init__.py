"""Figures of fitted models. Drawing them needs matplotlib: ``pip install "skthread[plot]"``."""

from skthread.plot._dots import TopicEffectsDisplay, TopicSharesDisplay
from skthread.plot._estimates import (
    EffectsDisplay,
    GainByLengthDisplay,
    ParentShareDisplay,
    PseudoCountDisplay,
)
from skthread.plot._scan import TopicScanDisplay
from skthread.plot._thread import ThreadDisplay
from skthread.plot._transitions import TopicTransitionsDisplay
from skthread.plot._trends import TopicTrendsDisplay
from skthread.plot._words import TopWordsDisplay

__all__ = [
    "EffectsDisplay",
    "GainByLengthDisplay",
    "ParentShareDisplay",
    "PseudoCountDisplay",
    "ThreadDisplay",
    "TopWordsDisplay",
    "TopicEffectsDisplay",
    "TopicScanDisplay",
    "TopicSharesDisplay",
    "TopicTransitionsDisplay",
    "TopicTrendsDisplay",
]
