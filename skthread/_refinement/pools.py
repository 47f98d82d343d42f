"""Pools: runs of neighbouring messages in one thread, and what they say of the corpus."""

import numpy as np
import scipy.sparse as sp

from skthread._bases.reading import TopicFit
from skthread._refinement.tree_prior import ThreadedDocuments

_POOL_TOKENS = 400
_SAMPLED_POOL_TOKENS = 3000


def members(groups: np.ndarray, n_groups: int | None = None) -> sp.csr_array:
    """Groups by items: 1 where the item is in the group."""
    n_items = len(groups)
    shape = (n_groups or groups.max() + 1, n_items)
    ones = np.ones(n_items, np.float32)
    return sp.csc_array((ones, groups, np.arange(n_items + 1)), shape).tocsr()


def assign_pools(documents: ThreadedDocuments, max_tokens: float = _POOL_TOKENS) -> np.ndarray:
    """A number for each message. A longer thread is cut into about equal pieces."""
    before = np.cumsum(documents.lengths) - documents.lengths
    in_thread = before - before[documents.thread_starts[documents.thread]]
    total = np.maximum(np.bincount(documents.thread, documents.lengths), 1)[documents.thread]
    piece = np.floor(in_thread / total * np.ceil(total / max_tokens))
    return np.append(0, np.cumsum((np.diff(piece) != 0) | (np.diff(documents.thread) != 0)))


def pool_masses(documents: ThreadedDocuments, mixes: np.ndarray) -> tuple[sp.csr_array, np.ndarray]:
    """The `members` of the pools, and each pool's tokens by topic."""
    in_pool = members(assign_pools(documents))
    return in_pool, (in_pool @ sp.diags_array(documents.lengths)) @ mixes


def sample_pools(
    documents: ThreadedDocuments, n_tokens: int, rng: np.random.Generator
) -> tuple[ThreadedDocuments, np.ndarray]:
    """Whole pools with about `n_tokens` in all, and the rows of `documents` that they hold."""
    if documents.lengths.sum() <= n_tokens:
        return documents, np.arange(len(documents.lengths))
    pool = assign_pools(documents, _SAMPLED_POOL_TOKENS)
    order = rng.permutation(pool[-1] + 1)
    n_taken = np.searchsorted(np.cumsum(np.bincount(pool, documents.lengths)[order]), n_tokens) + 1
    rows = np.flatnonzero(np.isin(pool, order[:n_taken]))
    sample = documents.take(rows)
    return sample, rows[sample.order]


def agreement(documents: ThreadedDocuments, mixes: np.ndarray) -> tuple[float, np.ndarray]:
    """The intraclass correlation of the mixes within pools: 0 if threads say nothing of topics.

    Also that of each topic that has an even share or more.
    """
    lengths = documents.lengths
    masses = pool_masses(documents, mixes)[1]
    pool_lengths = masses.sum(axis=1)
    n_pairs = pool_lengths @ pool_lengths - lengths @ lengths
    if n_pairs < 0.5:
        return 0.0, np.zeros(1)
    shares = masses.sum(axis=0) / lengths.sum()
    alone, own = (np.einsum("n,nk,nk->k", each, mixes, mixes) for each in (lengths**2, lengths))
    shared = ((masses**2).sum(axis=0) - alone) / n_pairs - shares**2
    spread = np.maximum(own / lengths.sum() - shares**2, 1e-12)
    return shared.sum() / spread.sum(), (shared / spread)[shares >= shares.mean() - 1e-9]


def burstiness(documents: ThreadedDocuments, fit: TopicFit) -> float:
    """How often words recur within pools, over how often they would if `fit` were the truth."""
    in_pool, masses = pool_masses(documents, fit.mixes)
    pooled = in_pool @ documents.counts
    sizes = np.maximum(masses.sum(axis=1), 1)
    seen = (pooled.power(2).sum(axis=1) - pooled.sum(axis=1)) / sizes
    alike = np.einsum("nk,nk->n", masses @ (fit.topics @ fit.topics.T), masses) / sizes**2
    return float(seen.sum() / max(alike @ (sizes - 1), 1e-12))
