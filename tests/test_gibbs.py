import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from forums import match_topics, random_counts
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import digamma, gammaln

from skthread import GibbsLDA
from skthread._bases.gibbs import Documents, Priors, RowPrior, Sampler
from skthread._bases.gibbs import estimator as gibbs_estimator
from skthread._bases.gibbs.priors import row_evidence
from skthread._bases.gibbs.sweep import Tokens
from skthread._runtime import Workers
from skthread._runtime.padding import padded, padded_zeros
from skthread.datasets import make_threads


@pytest.mark.parametrize("n_topics", [1, 5, 8, 12, 20, 32, 70])
def test_a_draw_follows_the_collapsed_conditional(n_topics):
    """Many copies of one token, each with a row and a word of its own."""
    rng, n_copies, old = np.random.default_rng(0), 40_000, n_topics // 2
    in_row, in_word = rng.integers(0, 4, (2, n_topics)) + rng.uniform(0.1, 1, (2, n_topics))
    own = np.arange(n_topics) == old
    rows, words = (padded(np.tile(masses + own, (n_copies, 1))) for masses in (in_row, in_word))
    words = padded(np.vstack([words[:, :n_topics], rng.uniform(1, 9, n_topics) * n_copies]))
    expected = in_row * in_word / words.sum(axis=0, dtype=float)[:n_topics]
    tokens = Tokens(
        Documents(sp.eye_array(n_copies, format="csr")).cells(0, n_copies), n_topics, rng
    )
    tokens.topics[:] = old
    tokens.sweep(rows, words, 1)
    shares = np.bincount(tokens.topics, minlength=n_topics) / n_copies
    assert_allclose(shares, expected / expected.sum(), atol=0.008)
    drawn = tokens.topics[:, None] == np.arange(n_topics)
    assert_allclose(rows[tokens.rows, :n_topics], in_row + drawn, atol=1e-6)
    assert_allclose(words[tokens.words, :n_topics], in_word + drawn, atol=1e-6)


def test_the_last_of_very_many_topics_can_be_drawn_and_more_are_refused():
    documents, rng = Documents(sp.csr_array([[50.0]])), np.random.default_rng(0)
    tokens = Tokens(documents.cells(0, 1), 8192, rng)
    tokens.draw_from(padded(np.arange(8192)[None] == 8191), padded(np.ones((1, 8192))))
    assert set(tokens.topics) == {8191}
    with pytest.raises(ValueError, match="up to 8,192 topics"), Workers(1) as workers:
        Sampler(documents, Priors(np.ones(8193), 0.1), rng=rng, workers=workers)


def test_many_unlikely_topics_together_get_their_share():
    rng, n_tokens, n_topics = np.random.default_rng(0), 10_000, 500
    mix = np.append(1, np.full(n_topics - 1, 1e-4))
    tokens = Tokens(Documents(sp.csr_array([[float(n_tokens)]])).cells(0, 1), n_topics, rng)
    shares = []
    for _ in range(100):
        tokens.draw_from(padded(mix[None]), padded(np.ones((1, n_topics))))
        shares.append(np.mean(tokens.topics > 0))
    assert np.mean(shares) == pytest.approx(1 - 1 / mix.sum(), rel=0.07)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 300), st.sampled_from([1, 20, 500]), st.sampled_from([1, 0.4, 7.5]))
def test_property_the_tokens_are_the_counts(n_rows, n_topics, scale):
    counts = sp.csr_array(random_counts(n_rows + 1, 9) * scale, dtype=float)
    tokens = Tokens(Documents(counts).cells(1, n_rows + 1), n_topics, np.random.default_rng(0))
    for lines, sums in (
        (tokens.rows, counts[1:].sum(axis=1)),
        (tokens.words, counts[1:].sum(axis=0)),
    ):
        table = tokens.tally(lines, padded_zeros(len(sums), n_topics))
        assert_allclose(table.sum(axis=1), sums, rtol=1e-4)


def test_the_evidence_for_the_prior_is_minkas():
    rng = np.random.default_rng(0)
    counts, prior = rng.integers(0, 30, (50, 3)) * rng.random((50, 3)), np.array([1e-3, 0.3, 9])
    support, against = row_evidence(padded(counts), RowPrior(), Priors(prior, 0.1))
    assert_allclose(support, (digamma(counts + prior) - digamma(prior)).sum(axis=0), rtol=1e-4)
    lengths = digamma(counts.sum(axis=1) + prior.sum()) - digamma(prior.sum())
    assert_allclose(against, lengths.sum(), rtol=1e-4)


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
            in_first = sampler.add_up(lambda rows, masses: masses[:, 0] - alpha[0])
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


def test_topics_that_settle_on_a_sample_end_with_every_token(planted, monkeypatch):
    for name, value in {
        "_SAMPLE_TOKENS": 15_000,
        "_SAMPLE_TOKENS_PER_TOPIC": 1,
        "_LEAST_ROWS": 1,
    }.items():
        monkeypatch.setattr(gibbs_estimator, name, value)
    forum, whole = planted
    model = GibbsLDA(5, tol=0, random_state=0).fit(forum.counts)
    assert model.n_iter_ < 300
    assert all(GibbsLDA(5, max_iter=n).fit(forum.counts).n_iter_ <= n for n in (4, 8, 40, 44))
    by_word = (model.components_ - model.topic_word_prior_).sum(axis=0)
    assert_allclose(by_word, forum.counts.sum(axis=0), atol=1e-2)
    assert model.score(forum.counts) == pytest.approx(whole.score(forum.counts), abs=0.005)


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
