"""Words around which the user wants the first topics to form."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from skthread._bases.gibbs import Documents, Priors
from skthread._bases.reading import TopicFit

_STRENGTH = 10.0  # a seed word's pseudo-count in its topic, for each of its tokens
_START_SHARE = 0.8  # of a message that has a seed word


@dataclass(frozen=True)
class Seeds:
    """For each seeded topic, the columns of its words."""

    columns: tuple[np.ndarray, ...] = ()

    def __len__(self) -> int:
        return len(self.columns)

    def counts(self, documents: Documents, priors: Priors) -> np.ndarray | float:
        """Pseudo-counts by word and topic, which keep each seed word in its topic."""
        if not self.columns:
            return 0.0
        totals = documents.counts.sum(axis=0)
        counts = np.zeros((len(totals), len(priors.topic)))
        for topic, columns in enumerate(self.columns):
            counts[columns, topic] = _STRENGTH * totals[columns]
        return counts

    def before(self, start: TopicFit, counts: sp.csr_array) -> TopicFit:
        """`start` after the seeded topics, which begin as the messages that use their words."""
        if not self.columns:
            return start
        uses = np.column_stack([counts[:, columns].sum(axis=1) for columns in self.columns])
        topics = normalize((counts.T @ uses).T + 0.01, "l1")
        seeded = _START_SHARE * normalize(uses, "l1") + 1e-3
        others = start.mixes * np.where(uses.any(axis=1), 1 - _START_SHARE, 1)[:, None]
        return TopicFit(np.hstack([seeded, others]), np.vstack([topics, start.topics]))
