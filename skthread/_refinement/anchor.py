"""What holds a chain to the subjects that it starts from, at a price in likelihood."""

from typing import NamedTuple, Self

import numpy as np

from skthread._bases.gibbs import Priors, SampledTopics
from skthread._bases.reading import TopicFit

# The anchor weakens between these numbers of counts, of which the vote saw only a part. It goes
# between these numbers of subjects, for which the vote has few chains.
_MANY_COUNTS, _MANY_SUBJECTS = (300_000, 550_000), (30, 60)
_FIRM, _WEAK = 1.5, 0.1
_BORROWED = 0.2
_LONGER = (2, 3)  # where it is weak


class Anchor(NamedTuple):
    """Pseudo-counts of `strength` times the subjects' counts.

    A `borrowed` share of the finished topics comes from their messages, which steadies their words.
    The chain takes `longer` times its sweeps, to burn in and to average.
    """

    strength: float = 0.0
    borrowed: float = 0.0
    longer: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def firm(cls, priors: Priors) -> Self:
        """At its strongest. Where there is no background, borrowing would only blur the topics."""
        return cls(_FIRM, _BORROWED if priors.n_background else 0.0)

    @classmethod
    def after_vote(cls, priors: Priors, n_counts: int = 0) -> Self:
        """As strong as the vote can be trusted, by a chain that is to learn from `n_counts`."""
        large = float(np.interp(n_counts, _MANY_COUNTS, [0, 1]))
        many = float(np.interp(len(priors.topic) - priors.n_background, _MANY_SUBJECTS, [0, 1]))
        strength, weak = (_FIRM + large * (_WEAK - _FIRM)) * (1 - many) ** 2, max(large, many)
        return cls(strength, _BORROWED * (1 - weak), (_LONGER[0] ** weak, _LONGER[1] ** weak))

    def counts(self, start: TopicFit | SampledTopics) -> np.ndarray:
        """By word and topic, or one zero for all."""
        if isinstance(start, TopicFit) or not self.strength:
            return np.zeros((1, 1))
        n_topics = len(start.priors.topic)
        is_subject = np.arange(n_topics) < n_topics - start.priors.n_background
        return self.strength * is_subject * start.word_counts


NO_ANCHOR = Anchor()
