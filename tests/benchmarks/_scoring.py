"""The words that are held back from every system alike, and the scores of a fit."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from _corpus import Corpus


@dataclass(frozen=True)
class Split:
    train: Corpus
    held: sp.coo_array

    def log_likelihood(self, mixes, topics):
        """Nats per held-back token."""
        for rows in (mixes, topics):
            if not ((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=1e-4)):
                raise ValueError("Each mix and each topic must be a probability distribution.")
        chances = np.einsum("ik,ki->i", mixes[self.held.row], topics[:, self.held.col])
        return np.average(np.log(chances), weights=self.held.data)


def halve_leaves(corpus):
    """Completion: hold back half of each leaf reply of five tokens or more."""
    n_replies = np.bincount(corpus.parents + 1, minlength=len(corpus.parents) + 1)[1:]
    is_chosen = (corpus.parents >= 0) & (n_replies == 0) & (corpus.lengths >= 5)
    return _split(corpus, is_chosen * (corpus.lengths // 2))


def shorten_replies(corpus):
    """Truncation: a fifth of the replies of ten tokens or more keep only three."""
    is_drawn = np.random.default_rng(1).integers(5, size=len(corpus.parents)) == 0
    is_chosen = (corpus.parents >= 0) & is_drawn & (corpus.lengths >= 10)
    return _split(corpus, is_chosen * (corpus.lengths - 3))


def coherence(counts, topics, n_words=10):
    """The mean NPMI, within messages, of the pairs of each topic's top words."""
    occurs, (left, right) = (counts > 0).astype(float).tocsc(), np.triu_indices(n_words, 1)
    by_topic = []
    for topic in topics:
        columns = occurs[:, np.argpartition(topic, -n_words)[-n_words:]]
        log_share = np.log(np.maximum((columns.T @ columns).toarray() / counts.shape[0], 1e-12))
        by_topic.append(
            (log_share[left, left] + log_share[right, right]) / log_share[left, right] - 1
        )
    return np.mean(by_topic)


def _split(corpus, n_held):
    """Hold back `n_held` tokens of each row. Words left with no training token are dropped."""
    counts, held, rng = corpus.counts, 0 * corpus.counts, np.random.default_rng(0)
    for row in np.flatnonzero(n_held):
        cells = slice(*counts.indptr[row : row + 2])
        held.data[cells] = rng.multivariate_hypergeometric(counts.data[cells], n_held[row])
    held.eliminate_zeros()
    if not held.nnz:
        raise SystemExit("No reply is long enough to hold words back from. Try more --rows.")
    kept = counts - held
    seen = np.flatnonzero(kept.sum(axis=0))
    train = replace(corpus, counts=kept[:, seen], vocabulary=corpus.vocabulary[seen])
    return Split(train, held[:, seen].tocoo())
