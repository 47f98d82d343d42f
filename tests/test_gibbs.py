import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from forums import match_topics, random_counts
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln

from skthread import GibbsLDA
from skthread._bases.gibbs import Documents, Priors, Sampler
from skthread._bases.gibbs.sweep import BATCH, sweep, sweep_tables
from skthread._runtime import Workers
from skthread._runtime.lanes import padded, padded_zeros, vectors_in
from skthread.datasets import make_threads


@pytest.mark.parametrize("n_topics", [1, 5, 8, 20])
def test_a_draw_follows_the_collapsed_conditional(n_topics):
    """Many copies of one token, each with a row and a word of its own."""
    rng, n_copies, old = np.random.default_rng(0), 40_000, n_topics // 2
    in_row, in_word = rng.integers(0, 4, (2, n_topics))
    prior, scale = rng.uniform(0.1, 1, (2, n_topics))
    expected = (in_row + prior) * (in_word + 0.3) * scale
    own = np.arange(n_topics) == old
    rows, words = (padded(np.tile(counts + own, (n_copies, 1))) for counts in (in_row, in_word))
    lines, topics = np.arange(n_copies, dtype=np.uint32), np.full(n_copies, old, np.uint16)
    tokens, width = (lines, lines, np.ones(n_copies, np.float32), topics), rows.shape[1]
    fixed = padded(scale), *sweep_tables(n_topics, width), padded_zeros(BATCH * (width + 8)), BATCH
    sweep(vectors_in(rows), tokens, rows, padded(prior[None]), words, 0.3, *fixed, 7)
    shares = np.bincount(topics, minlength=n_topics) / n_copies
    assert_allclose(shares, expected / expected.sum(), atol=0.008)
    drawn = topics[:, None] == np.arange(n_topics)
    assert_array_equal(rows[:, :n_topics], in_row + drawn)
    assert_array_equal(words[:, :n_topics], in_word + drawn)


def test_the_chain_visits_states_as_the_enumerated_posterior_says():
    """Topic totals are refreshed once a sweep, so a wide vocabulary keeps them near constant."""
    rows, words, n_words, alpha, beta = [0, 0, 0, 1, 1], [0, 0, 1, 1, 2], 400, [0.3, 0.9], 0.5
    posterior = np.zeros((4, 3))
    for topics in itertools.product(range(2), repeat=5):
        by_row, by_word = np.zeros((2, 2)), np.zeros((n_words, 2))
        np.add.at(by_row, (rows, topics), 1)
        np.add.at(by_word, (words, topics), 1)
        log_joint = gammaln(by_row + alpha).sum() + (gammaln(by_word + beta) - gammaln(beta)).sum()
        log_joint -= (gammaln(by_word.sum(axis=0) + n_words * beta) - gammaln(n_words * beta)).sum()
        posterior[tuple(by_row[:, 0].astype(int))] += np.exp(log_joint)
    counts = sp.csr_array((np.ones(5), (rows, words)), shape=(2, n_words))
    visits = np.zeros((4, 3))
    with Workers(1) as workers:
        priors, rng = Priors(np.array(alpha), beta), np.random.default_rng(0)
        sampler = Sampler(Documents(counts), priors, rng=rng, workers=workers)
        for _ in range(5000):
            sampler.burn_in(4)
            in_first = sampler.state().mixes[:, 0] * (np.array([3, 2]) + sum(alpha)) - alpha[0]
            visits[tuple(np.round(in_first).astype(int))] += 1
    assert_allclose(visits / visits.sum(), posterior / posterior.sum(), atol=0.025)


@pytest.fixture(scope="module")
def planted():
    forum = make_threads(150, follows="nothing", reply_length=(20, 40), random_state=0)
    return forum, GibbsLDA(5, random_state=0).fit(forum.counts)


def test_recovers_planted_topics_mixes_and_prior(planted):
    forum, model = planted
    topics = model.components_ / model.components_.sum(axis=1, keepdims=True)
    order = match_topics(topics, forum.topics)
    assert np.abs(topics[order] - forum.topics).sum(axis=1).max() / 2 < 0.05
    assert np.abs(model.transform(forum.counts)[:, order] - forum.mixes).mean() < 0.05
    assert_allclose(model.doc_topic_prior_, 0.3, atol=0.06)


def test_score_prefers_the_planted_number_of_topics(planted):
    forum, model = planted
    assert model.score(forum.counts) > GibbsLDA(2, random_state=0).fit(forum.counts).score(
        forum.counts
    )


def test_transform_is_deterministic_and_row_by_row(planted):
    forum, model = planted
    rows = np.random.default_rng(0).permutation(forum.counts.shape[0])[:50]
    assert_array_equal(model.transform(forum.counts)[rows], model.transform(forum.counts[rows]))


def test_an_empty_row_gets_the_prior_mean(planted):
    forum, model = planted
    expected = model.doc_topic_prior_ / model.doc_topic_prior_.sum()
    assert_allclose(model.transform(0 * forum.counts[:1])[0], expected, rtol=1e-6)


def test_shards_do_not_depend_on_n_jobs(planted):
    forum, model = planted
    assert forum.counts.sum() > 20_000  # enough to be sharded
    other = GibbsLDA(5, random_state=0, n_jobs=3).fit(forum.counts)
    assert_array_equal(other.components_, model.components_)


def test_given_priors_stay_fixed():
    model = GibbsLDA(3, doc_topic_prior=0.7, topic_word_prior=0.2).fit(random_counts(40))
    assert (model.doc_topic_prior_.tolist(), model.topic_word_prior_) == ([0.7] * 3, 0.2)


def test_averaging_stops_once_the_topics_settle(planted):
    assert planted[1].n_iter_ < 360
    assert GibbsLDA(5, tol=0, max_iter=200).fit(planted[0].counts[:100]).n_iter_ == 200


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 30), st.integers(1, 9), st.sampled_from([1, 3, 8]), st.floats(0, 3))
def test_property_every_token_weight_is_in_the_topics(n_rows, n_words, n_topics, scale):
    counts = random_counts(n_rows, n_words) * scale
    model = GibbsLDA(n_topics, max_iter=40, random_state=0).fit(counts)
    by_word = (model.components_ - model.topic_word_prior_).sum(axis=0)
    assert_allclose(by_word, counts.sum(axis=0), atol=1e-2)
    mixes = model.transform(counts)
    assert mixes.min() > 0
    assert_allclose(mixes.sum(axis=1), 1)


@pytest.mark.parametrize(
    "setting",
    [{"n_components": 0}, {"max_iter": 0}, {"doc_topic_prior": 0.0}, {"tol": float("nan")}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        GibbsLDA(**setting).fit(random_counts(5))
