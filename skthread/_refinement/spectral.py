"""Messages as directions in a space learned from pooled threads, and clusters of directions."""

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from skthread._refinement.pools import members

_AXES_PER_TOPIC, _N_AXES, _FEWEST_AXES = 3, (10, 128), 0.4
_ENCODER_WEIGHT = 0.8  # of its axes, beside those of the words
_N_POINTS, _POINTS_PER_CLUSTER = 3000, 10
_HALF_WEIGHT_POOL = 20  # tokens
_N_CANDIDATES, _N_STEPS = 4, 10


def embed(
    present: sp.csr_array,
    pool: np.ndarray,
    vectors: np.ndarray | None,
    n_topics: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """A unit vector for each message, the strongest axes first.

    `vectors` are an encoder's, and zero for the messages that it has not read.
    """
    present, in_pool = present.astype(np.float32), members(pool)
    n_axes = int(np.clip(_AXES_PER_TOPIC * n_topics, *_N_AXES))
    weights = np.sqrt(present.sum(axis=1))[:, None]

    def with_pool(own: np.ndarray) -> np.ndarray:
        own = normalize(own)
        return normalize(own + normalize(in_pool @ (own * weights))[pool])

    points = with_pool(present @ _word_axes(in_pool @ present, n_axes, rng))
    if vectors is None:
        return points
    is_read = vectors.any(axis=1, keepdims=True)
    read = with_pool((vectors - vectors.sum(axis=0) / max(is_read.sum(), 1)) * is_read)
    read = normalize(read @ np.linalg.eigh(read.T @ read)[1][:, ::-1][:, :n_axes])
    ranks = np.append(np.arange(points.shape[1]), np.arange(read.shape[1]))
    both = np.hstack([points, _ENCODER_WEIGHT * read])[:, np.argsort(ranks, kind="stable")]
    return normalize(both.astype(np.float32))


def _word_axes(pooled: sp.csr_array, n_axes: int, rng: np.random.Generator) -> np.ndarray:
    """Words by axes: the singular vectors of the pools' TF-IDF, times the IDF."""
    sizes, n_pools = pooled.sum(axis=1), np.bincount(pooled.indices, minlength=pooled.shape[1])
    idf = (np.log((2 + len(sizes)) / (1 + n_pools)) * (n_pools > 1)).astype(np.float32)
    pooled.data = (1 + np.log(pooled.data)) * idf[pooled.indices]
    pooled = sp.diags_array(np.sqrt(sizes / (sizes + _HALF_WEIGHT_POOL))) @ normalize(pooled)
    axes = randomized_svd(pooled, n_axes, n_iter=4, random_state=int(rng.integers(2**31)))[2]
    return (axes * idf).T


def cluster(
    points: np.ndarray, weights: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """One of many plausible clusterings: on some leading axes, fitted to a sample of the points."""
    points = normalize(points[:, : int(np.ceil(points.shape[1] * rng.uniform(_FEWEST_AXES, 1)))])
    drawn = rng.permutation(len(points))[: max(_N_POINTS, _POINTS_PER_CLUSTER * n_clusters)]
    centres = find_centres(points[drawn], weights[drawn], n_clusters, rng)
    return (points @ centres.T).argmax(axis=1)


def find_centres(
    points: np.ndarray, weights: np.ndarray, n_centres: int, rng: np.random.Generator
) -> np.ndarray:
    """Spherical k-means on unit vectors, from greedy k-means++ seeds."""
    weights = weights.astype(points.dtype)
    centres, gaps = np.empty((n_centres, points.shape[1]), points.dtype), np.ones_like(weights)
    for centre in centres:
        cumulative = np.cumsum(gaps * weights)
        tried = points[np.searchsorted(cumulative, rng.random(_N_CANDIDATES) * cumulative[-1])]
        narrowed = np.clip(1 - tried @ points.T, 1e-9, gaps)
        best = (narrowed @ weights).argmin()
        centre[:], gaps = tried[best], narrowed[best]
    weighted = points * weights[:, None]
    for _ in range(_N_STEPS):
        sums = members((points @ centres.T).argmax(axis=1), n_centres) @ weighted
        centres = sums + 1e-6 * centres  # an empty cluster stays where it is
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-30
    return centres
