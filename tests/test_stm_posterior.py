from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from threadpoolctl import threadpool_limits

from skthread import StructuralTopicModel
from skthread._bases.stm.kernels import share_words
from skthread._bases.stm.matrices import add_matrices, invert_curvatures, multiply_symmetric
from skthread._bases.stm.posterior import Block, Parameters, block_ranges, infer


def random_model(rng, n_topics, n_words=6, variance=1.0):
    centring = np.eye(n_topics) - 1 / n_topics
    root = rng.normal(size=(n_topics, 3 * n_topics))
    covariance = variance * centring @ root @ root.T @ centring / (3 * n_topics)
    coef = rng.normal(size=(1, n_topics)) @ centring
    return Parameters(rng.gamma(0.5, 20, (n_words, n_topics)), 0.1, coef, covariance)


def settle(counts, model):
    return infer(sp.csr_array(np.array(counts, float)), np.ones((len(counts), 1)), model)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 26), st.integers(1, 8), st.integers(0, 99))
def test_property_curvatures_are_inverted(n_topics, n_used, seed):
    rng = np.random.default_rng(seed)
    precision = random_model(rng, n_topics).precision
    mixes = np.ascontiguousarray(rng.dirichlet(np.full(n_topics, 0.3), 8).T)
    lengths = rng.choice([0.0, 0.5, 3.0, 1e5], 8)
    lower = np.full((n_topics + 1, n_topics + 1, 8), np.nan)
    pivots = invert_curvatures(precision, mixes, lengths, lower)
    products = multiply_symmetric(lower, mixes)
    for lane, mix in enumerate(mixes.T):
        curvature = precision + lengths[lane] * (np.diag(mix) - np.outer(mix, mix))
        inverse = np.linalg.inv(curvature)
        assert_allclose(np.tril(lower[:-1, :-1, lane]), np.tril(inverse), atol=1e-8)
        assert_allclose(products[:, lane], inverse @ mix, atol=1e-8)
        assert_allclose(pivots[:, lane].prod(), np.linalg.det(curvature), rtol=1e-7)
    total = np.ones((n_topics, n_topics))
    add_matrices(lower, n_used, total)
    assert_allclose(total, 1 + np.tril(lower[:-1, :-1, :n_used].sum(axis=2)))


@pytest.mark.parametrize("counted", [False, True])
def test_words_are_shared_as_in_a_plain_loop(counted):
    rng = np.random.default_rng(0)
    model, mixes = random_model(rng, 3), rng.dirichlet(np.ones(3), 5)
    dense = rng.choice([0, 0, 0.5, 1, 3], (5, 6))
    shared, expected = np.zeros((5, 6, 3)), 0.0
    for row, word in np.argwhere(dense):
        weights = mixes[row] * model.topics[:, word]
        if counted:
            own = min(dense[row, word], 1) * weights / weights.sum()
            others = np.maximum(model.word_counts[word] - own, 0)
            weights = mixes[row] * (others + model.word_prior) * model.topic_scales
        shared[row, word] = dense[row, word] * weights / weights.sum()
        expected += dense[row, word] * np.log(weights.sum())

    X, by_word, by_row = sp.csr_array(dense), np.zeros((6, 3)), np.zeros((5, 3))
    topics = model.word_counts, model.topic_scales, model.word_prior
    found = share_words(X.indptr, X.indices, X.data, mixes, *topics, counted, by_word, by_row)
    assert_allclose(found, expected)
    assert_allclose(by_row, shared.sum(axis=1))
    assert_allclose(by_word, shared.sum(axis=0) * counted)


@pytest.mark.parametrize("n_topics", [4, 5, 8, 12])
def test_an_update_does_not_depend_on_where_its_arrays_lie(n_topics):
    rng = np.random.default_rng(0)
    model, weights = random_model(rng, n_topics), rng.normal(size=(20, n_topics))
    counts, clutter = sp.csr_array(rng.poisson(1.0, (20, 6)).astype(float)), []

    def update(turn):
        clutter.append(np.empty(turn % 40 + 1))  # moves what is allocated next
        block = Block(counts, np.ones((20, 1)), weights.copy())
        bound = block.update(model, np.zeros_like(model.word_counts)).bound
        return bound, block.mixes.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert {update(0), *pool.map(update, range(200))} == {update(1)}


def test_the_number_of_blas_threads_changes_only_the_rounding():
    rng = np.random.default_rng(0)
    X, covariates, mixes = rng.poisson(1.0, (1500, 30)), rng.normal(size=(1500, 40)), []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            model = StructuralTopicModel(20, n_restarts=1, max_iter=6, tol=0, random_state=0)
            mixes.append(model.fit_transform(X, prevalence=covariates))
    assert_allclose(*mixes, rtol=0, atol=1e-8)


def test_bound_equals_its_definition_over_free_dimensions():
    rng = np.random.default_rng(1)
    model, words = random_model(rng, 4), np.array([2.0, 0, 1, 3, 0, 1])
    weights = rng.normal(size=(1, 4))
    block = Block(sp.csr_array(words[None]), np.ones((1, 1)), weights.copy())

    basis = np.linalg.svd(np.eye(4) - 1 / 4)[0][:, :3]
    mix, precision = softmax(weights[0]), np.linalg.inv(basis.T @ model.covariance @ basis)
    free = np.linalg.inv(precision + 7 * basis.T @ (np.diag(mix) - np.outer(mix, mix)) @ basis)
    V = basis @ free @ basis.T
    mean = np.log(mix) - np.diag(V) / 2 + V @ mix
    shares = mix[:, None] * model.topics / (mix @ model.topics)
    tokens = (words * shares * (mean[:, None] + np.log(model.topics / shares))).sum()
    normaliser = mix @ V @ mix / 2 + logsumexp(mean + np.diag(V) / 2 - V @ mix)
    gap, ratio = basis.T @ (mean - model.coef[0]), precision @ free
    divergence = (gap @ precision @ gap + np.trace(ratio) - 3 - np.linalg.slogdet(ratio)[1]) / 2
    assert_allclose(block.update(model).bound, tokens - 7 * normaliser - divergence)


@pytest.mark.parametrize("words", [[0, 0], [1, 0], [3, 1], [2, 9], [40, 25]])
def test_two_topics_agree_with_quadrature(words):
    word_counts = np.array([[99.0, 1.0], [1.0, 99.0]])
    covariance = np.array([[0.5, -0.5], [-0.5, 0.5]])
    model = Parameters(word_counts, 0.01, np.array([[0.3, -0.3]]), covariance)
    log_odds = np.linspace(-15, 15, 6001)  # of the first topic: mean 0.6, variance 2
    prior = softmax(-((log_odds - 0.6) ** 2) / 4)
    mixes = softmax(np.column_stack([log_odds, 0 * log_odds]), axis=1)
    joint = prior * np.exp(np.log(mixes @ model.topics) @ words)

    block = settle([words], model)
    assert_allclose(block.mixes[0], joint @ mixes / joint.sum(), atol=0.02)
    bound = [block.update(model).bound for _ in range(11)][-1]
    assert -1e-9 < np.log(joint.sum()) - bound < 0.15


@pytest.mark.parametrize("variance", [0.01, 3, 30])
def test_messages_settle_under_narrow_and_wide_priors(variance):
    rng = np.random.default_rng(2)
    model = random_model(rng, 5, variance=variance)
    counts = rng.poisson(1, (40, 6)) * rng.choice([0, 0.01, 1, 1, 1000], (40, 1))
    block = settle(counts, model)
    before = block.mixes
    block.update_hedged(model)
    assert_allclose(block.mixes, before, atol=0.01)


def test_blocks_cover_every_row_once():
    counts = sp.random_array((3000, 50), density=0.02, format="csr", random_state=0)
    ranges = block_ranges(counts, 60)
    assert len(ranges) > 1
    assert [row for ends in ranges for row in range(*ends)] == list(range(3000))
