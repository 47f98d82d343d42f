import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import normalize

from skthread._semantic import neighbours
from skthread._semantic.neighbours import NeighbourPool


def make_rows(n_rows, dimension=8):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(20, dimension))[rng.integers(20, size=n_rows)]
    vectors = normalize(centres + rng.normal(size=centres.shape)).astype(np.float32)
    keys = rng.integers(1, 2**64, n_rows, dtype=np.uint64)
    return vectors, keys, np.full(n_rows, 40), rng.dirichlet(np.ones(3), n_rows)


@pytest.mark.parametrize("n_neighbors", [1, 4, 500])
def test_search_matches_plain_loops(n_neighbors, monkeypatch):
    monkeypatch.setattr(neighbours, "_QUERIES_PER_TILE", 7)
    monkeypatch.setattr(neighbours, "_ROWS_PER_TILE", 16)
    vectors, keys, lengths, mixes = make_rows(60)
    pool = NeighbourPool.build(vectors, keys, lengths, mixes, n_neighbors=n_neighbors)
    queries, barred = vectors + np.roll(vectors, 1, axis=0), np.c_[keys, np.roll(keys, 1)]
    result, found = pool.mean_mix(queries, barred)
    assert found.all()
    for query, bar, mix in zip(queries, barred, result, strict=True):
        allowed = [(max(query @ vectors[row], 0), row) for row in range(60) if keys[row] not in bar]
        weights, rows = zip(*sorted(allowed)[-n_neighbors:], strict=True)
        assert_allclose(mix, np.average(mixes[list(rows)], axis=0, weights=weights), atol=1e-6)


def test_queries_without_neighbours():
    keys = np.array([5, 6], np.uint64)
    pool = NeighbourPool.build(np.eye(2), keys, np.array([40, 40]), np.eye(2))
    queries = np.array([[0, 0], [-1, -1], [1, 0], [1, -1]])
    mixes, found = pool.mean_mix(queries, np.array([[0], [0], [5], [0]], np.uint64))
    assert found.tolist() == [False, False, False, True]
    assert mixes.tolist() == [[0, 0], [0, 0], [0, 0], [1, 0]]
    assert not pool.mean_mix(np.zeros((2, 0)), keys[:, None])[1].any()
    empty = NeighbourPool.build(np.zeros((2, 0)), 0 * keys, np.zeros(2), np.eye(2))
    assert not empty.mean_mix(np.eye(2), keys[:, None])[1].any()
    with pytest.raises(ValueError, match="dimension 3, but had 2"):
        pool.mean_mix(np.ones((2, 3)), keys[:, None])


def test_the_pool_keeps_distinct_long_rows_and_never_gets_tiny():
    vectors, keys, _, mixes = make_rows(200)
    lengths = np.arange(200) // 2
    twice = (np.concatenate([part, part]) for part in (vectors, keys, lengths, mixes))
    assert set(NeighbourPool.build(*twice).fingerprints) == set(keys[60:])
    pool = NeighbourPool.build(vectors, keys, lengths // 10, mixes)
    assert (pool.min_tokens, len(pool)) == (7, 60)


def test_a_large_pool_is_a_sample_that_does_not_depend_on_the_order(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_POOL", 100)
    rows = make_rows(300)
    pool, reversed_pool = (NeighbourPool.build(*(x[::step] for x in rows)) for step in (1, -1))
    assert len(pool) == 100
    assert_array_equal(pool.embeddings, reversed_pool.embeddings)
