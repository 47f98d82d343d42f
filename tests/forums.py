"""Small corpora and stand-in models that several test files share."""

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, TransformerMixin

from skthread import GibbsLDA, ThreadSmoothingTransformer, reply_links


class KnownTopics(TransformerMixin, BaseEstimator):
    """A base with given topics, which fits in no time and treats each row alone."""

    def __init__(self, topics=None, floor=0.3):
        self.topics = topics
        self.floor = floor

    def fit(self, X, y=None):
        self.components_ = np.asarray(self.topics) + 1e-6
        return self

    def transform(self, X):
        mixes = X @ (self.components_ / self.components_.sum(axis=0)).T + self.floor
        return mixes / mixes.sum(axis=1, keepdims=True)


def fit(forum, base=None, *, communities=None, random_state=0, **settings):
    base = GibbsLDA(len(forum.topics), max_iter=120) if base is None else base
    model = ThreadSmoothingTransformer(base, random_state=random_state, **settings)
    return model.fit(forum.counts, parents=forum.links, communities=communities)


def links_of(parents):
    """Rows 0, 1, ... as links. -1 is a root; a larger number than any row is a missing parent."""
    return reply_links(list(range(len(parents))), [None if p < 0 else int(p) for p in parents])


def random_counts(n_rows, n_words=12, mean=0.7, seed=0):
    return sp.csr_array(np.random.default_rng(seed).poisson(mean, (n_rows, n_words)))


def random_topics(n_topics=3, n_words=12, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(n_words, 0.5), n_topics)


def covers_zero(effect):
    return effect.low <= 0 <= effect.high


def match_topics(found, truth):
    """For each true topic, the closest found one."""
    return linear_sum_assignment(np.abs(truth[:, None] - found[None]).sum(axis=2))[1]


def bag_encoder(texts):
    """A deterministic stand-in for a sentence encoder: the sum of a random vector for each word."""
    vectors = {
        word: np.random.default_rng(list(word.encode())).normal(size=16)
        for word in {word for text in texts for word in text.split()}
    }
    return np.array([sum(vectors[word] for word in text.split()) for text in texts])


@st.composite
def messy_forests(draw, max_rows=25):
    """Counts and parents in any order, with empty rows and replies to missing messages."""
    n_rows = draw(st.integers(2, max_rows))
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    parents = np.array([-1, 0, *(rng.integers(-1, row) for row in range(2, n_rows))])
    is_orphan = (rng.random(n_rows) < 0.15) & (np.arange(n_rows) > 1)
    parents[is_orphan] = n_rows + rng.integers(2, size=is_orphan.sum())
    counts = rng.poisson(0.6, (n_rows, 12)) * (rng.random((n_rows, 1)) < 0.75)
    order = rng.permutation(n_rows)
    new_row = np.concatenate([np.argsort(order), [n_rows, n_rows + 1, -1]])
    return sp.csr_array(counts[order]), new_row[parents[order]]
