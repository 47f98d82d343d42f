"""The start of a refinement: short chains from different starts vote on the topics."""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.preprocessing import normalize

from skthread._bases.gibbs import Priors, SampledTopics, Sampler
from skthread._bases.reading import TopicFit
from skthread._refinement.pools import assign_pools, members, sample_pools
from skthread._refinement.seeds import Seeds
from skthread._refinement.spectral import cluster, embed, find_centres
from skthread._refinement.tree_prior import ThreadedDocuments
from skthread._runtime import Workers

_SAMPLE_TOKENS, _SAMPLE_TOKENS_PER_TOPIC = 300_000, 2000  # the vote sees the larger of these
# All chains together vote on up to so many topics and tokens, and are at most so many.
_VOTED_TOPICS, _VOTED_TOKENS, _N_CHAINS, _N_CHAINS_WITHOUT_BACKGROUND = 640, 4_800_000, 32, 6
_POOLS_PER_TOPIC, _MAX_POOL_TOKENS = 4, 3000
_AXES_PER_CLUSTER = 6
_BURN_IN, _AVERAGE = 8, 8


@dataclass(frozen=True, eq=False)
class Vote:
    """One vote on `documents`, in which a word counts once in a message.

    `base` and any `vectors` of an encoder are in the order of the documents.
    """

    documents: ThreadedDocuments
    priors: Priors
    base: TopicFit
    vectors: np.ndarray | None
    seeds: Seeds
    pools_threads: bool

    def hold(self, rng: np.random.Generator, workers: Workers) -> SampledTopics:
        """The consensus of chains on a sample: one from the base, the others from clusters."""
        n_topics, n_background = len(self.base.topics), self.priors.n_background
        n_tokens = max(_SAMPLE_TOKENS, _SAMPLE_TOKENS_PER_TOPIC * n_topics)
        sample, rows = sample_pools(self.documents, n_tokens, rng)
        most = _N_CHAINS if n_background else _N_CHAINS_WITHOUT_BACKGROUND
        affordable = min(_VOTED_TOPICS / n_topics, _VOTED_TOKENS / max(sample.lengths.sum(), 1))
        n_chains = int(np.clip(affordable, 1, most))
        n_free, seeded = n_topics - len(self.seeds), self.seeds.counts(sample, self.priors)

        def run(points: np.ndarray | None, own_rng: np.random.Generator) -> np.ndarray:
            if points is not None and n_free:
                start = _from_clusters(points, sample, n_free, own_rng)
            else:
                start = _largest(TopicFit(self.base.mixes[rows], self.base.topics), n_free)
            start = _with_background(
                self.seeds.before(start, sample.counts), sample.counts, n_background
            )
            with Workers(workers.n_cores // n_chains or 1) as own_workers:
                sampler = Sampler(
                    sample,
                    self.priors,
                    start=start,
                    seeded=seeded,
                    rng=own_rng,
                    workers=own_workers,
                )
                sampler.burn_in(_BURN_IN)
                return sampler.average(_AVERAGE, 0).word_counts.T.astype(np.float32)

        first, *others = rng.spawn(n_chains)
        embedding = [partial(self._points, sample, rows, rng)] if others else []
        *points, from_base = workers.map(call, [*embedding, partial(run, None, first)])
        votes = np.array([from_base, *workers.map(lambda own: run(points[0], own), others)])
        agreed, free = votes.mean(axis=0), slice(len(self.seeds), n_topics)
        # The seeded topics and the background are the same ones in every chain.
        if n_free and n_chains > 1:
            agreed[free] = _consensus(np.vstack(list(votes[:, free])), n_free, rng, workers)
        if 1 < n_background <= n_topics / 2:
            agreed[n_topics:] = self._divide(agreed[n_topics:].sum(axis=0), rng, workers)
        return SampledTopics(agreed.T.astype(np.float64), self.priors)

    def _points(
        self, sample: ThreadedDocuments, rows: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        n_topics = len(self.base.topics)
        size = np.clip(sample.lengths.sum() / (_POOLS_PER_TOPIC * n_topics), 1, _MAX_POOL_TOKENS)
        pool = assign_pools(sample, size) if self.pools_threads else np.arange(len(rows))
        vectors = None if self.vectors is None else self.vectors[rows]
        return embed(sample.counts, pool, vectors, n_topics, rng)

    def _divide(
        self, background: np.ndarray, rng: np.random.Generator, workers: Workers
    ) -> np.ndarray:
        """The chains leave the background topics alike. So each takes a group of the base's topics.

        Then they stand for manners of speaking and broad fields, which makes them predict words.
        """
        counts = self.base.topics * (self.documents.lengths @ self.base.mixes)[:, None]
        groups = (
            _consensus(counts.astype(np.float32), self.priors.n_background, rng, workers) + 1e-9
        )
        return background * groups / groups.sum(axis=0)


def _from_clusters(
    points: np.ndarray, documents: ThreadedDocuments, n_topics: int, rng: np.random.Generator
) -> TopicFit:
    in_cluster = members(cluster(points, np.sqrt(documents.lengths), n_topics, rng), n_topics)
    topics = normalize((in_cluster @ documents.counts).toarray() + 0.01, "l1")
    return TopicFit(0.9 * in_cluster.T.toarray() + 0.1 / n_topics, topics)


def _largest(fit: TopicFit, n_topics: int) -> TopicFit:
    kept = np.sort(np.argsort(-fit.mixes.sum(axis=0))[:n_topics])
    return TopicFit(fit.mixes.take(kept, axis=1) + 1e-6, fit.topics[kept])


def _with_background(start: TopicFit, counts: sp.csr_array, n_background: int) -> TopicFit:
    """Half of every message goes to copies of the corpus's word frequencies."""
    if not n_background:
        return start
    unigram = normalize(counts.sum(axis=0)[None] + 0.01, "l1")
    mixes = np.pad(start.mixes, [(0, 0), (0, n_background)], constant_values=1 / n_background)
    return TopicFit(mixes / 2, np.vstack([start.topics, *[unigram] * n_background]))


def _consensus(
    topics: np.ndarray, n_clusters: int, rng: np.random.Generator, workers: Workers
) -> np.ndarray:
    """The means of clusters of `topics`, which are counts by topic and word."""
    roots = np.sqrt(topics)
    roots /= np.sqrt(topics.sum(axis=1, keepdims=True) + 1e-30)
    values, axes = np.linalg.eigh(roots @ roots.T)  # much the same cosines, in fewer columns
    points = normalize(
        (axes * np.sqrt(np.maximum(values, 0)))[:, -_AXES_PER_CLUSTER * n_clusters :]
    )
    weights = np.ones(len(points))

    def attempt(own_rng: np.random.Generator) -> np.ndarray:
        return points @ find_centres(points, weights, n_clusters, own_rng).T

    tries = workers.map(attempt, rng.spawn(len(topics) // n_clusters))
    # With many clusters, k-means nearly always splits one subject and joins two others.
    merged = members(fcluster(linkage(points, "ward"), n_clusters, "maxclust") - 1, n_clusters)
    tries.append(points @ normalize(merged @ points).T)
    nearest = max(tries, key=lambda cosines: cosines.max(axis=1).sum()).argmax(axis=1)
    return normalize(members(nearest, n_clusters), "l1") @ topics
