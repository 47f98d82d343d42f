"""The parts of a calibration, each against an independent answer."""

import numpy as np
import pytest
import scipy.sparse as sp
from forums import KnownTopics, fit, links_of, messy_forests, random_topics
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.optimize import minimize
from sklearn.utils import Bunch

from skthread._bases.completion import hide_tokens
from skthread._bases.reading import TopicFit
from skthread._calibration import holdout as holdout_module
from skthread._calibration.bootstrap import Resampler
from skthread._calibration.choice import Chooser
from skthread._calibration.holdout import HoldoutSettings, hold_out
from skthread._calibration.placebos import other_comment_as_post
from skthread._forest import resolve_forest
from skthread._messages import Messages
from skthread._smoothing.conversation import Conversation
from skthread._smoothing.formula import Formula
from skthread._smoothing.terms import Terms
from skthread.datasets import make_threads

FORMULA = Formula(("parent", "thread", "corpus"))


def prepare(forum, n_draws=40):
    rng, forest = np.random.default_rng(0), resolve_forest(forum.links, None)
    counts = sp.csr_array(forum.counts, dtype=float)
    holdout = hold_out(Messages(counts, forest), HoldoutSettings(0.5, 0.5, 5), rng)
    base = KnownTopics(forum.topics, floor=0.02).fit(None)
    topics = TopicFit(base.transform(holdout.kept.counts), forum.topics)
    conversation = Conversation.closed(holdout.kept, topics, None)
    resampler = Resampler.draw(holdout, n_draws, rng)
    return Chooser(conversation, holdout, resampler)


def direct_likelihood(chooser):
    """Each held-out row's log likelihood at some pseudo-counts, from its whole smoothed mix."""
    terms = Terms(chooser.conversation, chooser.holdout.rows, FORMULA.contexts)
    present = np.array([source.lookup >= 0 for source in terms.sources])
    mixes = np.array([source.table[source.lookup] for source in terms.sources])
    hidden = chooser.holdout.hidden.toarray()

    def by_row(alpha):
        weights = present * np.vstack([terms.lengths, np.outer(alpha, np.ones(len(hidden)))])
        smoothed = np.einsum("sr,srk->rk", weights / weights.sum(axis=0), mixes)
        return (hidden * np.log(smoothed @ chooser.conversation.fit.topics + 1e-300)).sum(axis=1)

    return by_row


@pytest.mark.parametrize("follows", ["parent", "nothing"])
def test_every_draw_reaches_the_optimum_that_scipy_finds(follows, monkeypatch):
    monkeypatch.setattr(Resampler, "widen_choices", lambda self, choices: choices)
    chooser = prepare(make_threads(40, follows=follows, concentration=5, random_state=0), 15)
    choice, by_row, block = (
        chooser.choose(FORMULA),
        direct_likelihood(chooser),
        chooser.holdout.block,
    )
    assert_allclose(choice.by_row, by_row(choice.values[-1, 0]))
    assert len(np.unique(choice.values[-1], axis=0)) == 16
    for draw, alpha in enumerate(choice.values[-1]):
        weights = chooser.resampler.validation[draw, block]
        best = minimize(lambda a, w=weights: -w @ by_row(a), [1, 1, 1], bounds=[(0, 1000)] * 3)
        assert weights @ by_row(alpha) > -best.fun - (0.05 if draw else 1e-3)
        tested = chooser.resampler.test[draw, block] @ by_row(alpha)
        assert choice.tested[draw] == pytest.approx(tested, abs=0.3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(messy_forests())
def test_property_hiding_splits_each_row_exactly(data):
    counts, rng = sp.csr_array(data[0], dtype=float), np.random.default_rng(0)
    wanted = rng.integers(counts.sum(axis=1) + 1)
    kept, hidden = hide_tokens(counts, wanted, rng)
    assert_array_equal((kept + hidden).toarray(), counts.toarray())
    assert_array_equal(hidden.sum(axis=1), wanted)
    assert (kept.data > 0).all()


def test_every_token_is_as_likely_to_be_hidden():
    counts = sp.csr_array(np.tile([1.0, 4.0, 0.0, 5.0], (20_000, 1)))
    hidden = hide_tokens(counts, np.full(20_000, 3), np.random.default_rng(0))[1].toarray()
    assert_allclose(hidden.mean(axis=0), [0.3, 1.2, 0, 1.5], atol=0.02)
    assert hidden[:, 1].var() == pytest.approx(stats.hypergeom(10, 4, 3).var(), abs=0.02)


def test_only_leaves_lose_words_and_no_thread_is_on_both_sides(forum):
    holdout = prepare(forum).holdout
    lengths = forum.counts.sum(axis=1)
    is_leaf = ~np.isin(np.arange(len(lengths)), forum.parents)
    assert_array_equal(lengths - holdout.kept.lengths, lengths // 2 * is_leaf)
    validates, threads = holdout.is_validation[holdout.block], forum.threads[holdout.rows]
    assert len(set(threads[validates])) == len(set(threads[~validates])) == 30
    assert set(threads[validates]).isdisjoint(threads[~validates])


def test_a_large_corpus_is_calibrated_on_a_sample_of_whole_threads(monkeypatch):
    monkeypatch.setattr(holdout_module, "MAX_LEAVES", 1000)
    forum = make_threads(500, random_state=0)
    rows = prepare(forum).holdout.rows
    leaves = np.setdiff1d(np.arange(len(forum.parents)), forum.parents)
    assert 950 < len(rows) <= 1000
    assert_array_equal(rows, leaves[np.isin(forum.threads[leaves], forum.threads[rows])])
    assert "random sample" in " ".join(fit(forum, KnownTopics(forum.topics)).summary().data)


def test_a_masked_fit_sees_a_sample_of_a_huge_corpus_and_the_final_fit_sees_all(monkeypatch):
    forum = make_threads(500, random_state=0)
    whole = fit(forum, refine=True)
    monkeypatch.setattr(holdout_module, "MAX_LEAVES", 1000)
    monkeypatch.setattr(holdout_module, "MASKED_MESSAGES", 3000)
    holdout = prepare(forum).holdout
    kept, restored = holdout.kept, holdout.kept.counts[holdout.rows] + holdout.hidden
    assert 2950 < kept.forest.n_rows <= 3000
    assert not kept.forest.is_orphan.any()
    assert kept.forest.is_leaf[holdout.rows].all()
    assert (restored != kept.unmasked[holdout.rows]).nnz == 0
    model = fit(forum, refine=True)
    assigned = model.model_.refined.source.assigned
    assert_allclose(assigned.sum(axis=1), forum.counts.sum(axis=0), rtol=1e-4)
    assert model.sample_.n_eligible == whole.sample_.n_eligible
    scores = [each.score(forum.counts, parents=forum.links) for each in (model, whole)]
    assert scores[0] == pytest.approx(scores[1], abs=0.005)


@pytest.mark.parametrize("n_blocks", [3, 5, 30])
def test_stretched_draws_keep_their_level_with_few_blocks(n_blocks):
    rng, misses = np.random.default_rng(0), 0
    for seed in range(300):
        times = np.vstack(
            [np.ones(n_blocks), rng.multinomial(n_blocks, [1 / n_blocks] * n_blocks, 300)]
        )
        resampler = Resampler(times, times, np.arange(n_blocks), np.ones(n_blocks), True, seed)
        draws = resampler.per_token(resampler.test_total(rng.normal(size=n_blocks)))
        low, high = np.quantile(draws[1:], [0.025, 0.975])
        misses += not low <= 0 <= high
    assert 0.01 < misses / 300 < 0.09


def test_the_stand_in_for_the_post_is_another_whole_comment_of_the_thread(forum):
    chooser = prepare(forum)
    terms = Terms(chooser.conversation, chooser.holdout.rows, ("parent", "op", "thread"))
    placebo = other_comment_as_post(terms, np.random.default_rng(0))
    rows = terms.rows[placebo.moved]
    stand_in, root = placebo.fake.kin.post[rows], placebo.true.kin.post[rows]
    assert len(rows) > 200
    assert_array_equal(forum.threads[stand_in], forum.threads[rows])
    assert (forum.parents[root] == -1).all()
    assert ((stand_in != root) & (stand_in != forum.parents[rows])).all()
    assert np.isin(stand_in, forum.parents).all()
    arms = [Terms(terms.conversation, rows, terms.contexts, roles) for roles in placebo[:2]]
    assert_allclose(*(arm.by_context["thread"][0].table for arm in arms), atol=1e-12)


def test_refits_pool_their_draws_and_keep_the_first_parameters(forum):
    once, pooled = (fit(forum, n_refit=n, n_bootstrap=100) for n in (0, 2))
    assert pooled.alpha_ == once.alpha_ == pooled.replicates_[0].alpha
    assert_array_equal(pooled.components_, once.components_)
    assert pooled.draws_["alpha"].shape == (300, 3)
    for name in ("completion", "context_effect", "edge_effect"):
        estimates = [getattr(replicate, name) for replicate in pooled.replicates_]
        effect = getattr(pooled, f"{name}_")
        assert len(set(estimates)) == 3
        assert effect.estimate == np.median(estimates)
        assert_array_equal(pooled.draws_[name][:100], once.draws_[name])
        inside = (effect.low <= pooled.draws_[name]) & (pooled.draws_[name] <= effect.high)
        assert inside.mean() == pytest.approx(0.95, abs=0.01)


def test_the_parts_of_each_number_agree_with_the_whole(forum):
    model = fit(forum)
    thirds = [effect.estimate for effect in model.completion_by_length_.values()]
    assert min(thirds) < model.completion_.estimate < max(thirds)
    assert model.moved_edge_effect_.estimate * model.moved_share_ == pytest.approx(
        model.edge_effect_.estimate, abs=0.003
    )
    alpha = model.alpha_
    assert model.parent_share_ == alpha["parent"] / (alpha["parent"] + alpha["thread"])


def test_without_draws_or_placebos_the_estimates_stand_alone(forum):
    model = fit(forum, n_bootstrap=0, n_placebo=0)
    assert model.completion_.estimate > 0
    assert np.isnan([model.completion_.low, model.edge_effect_.estimate]).all()
    assert "no intervals" in str(model.summary())


@settings(derandomize=True, deadline=None, max_examples=25)
@given(messy_forests(max_rows=90))
def test_property_any_forest_calibrates_or_is_refused_in_words(data):
    forum = Bunch(counts=data[0], links=links_of(data[1]))
    contexts, switch = ("parent", "op", "ancestors", "thread", "corpus"), len(data[1]) % 2 == 0
    labels = np.arange(len(data[1])) % 3
    options = {"contexts": contexts, "switch": switch, "n_bootstrap": 20, "communities": labels}
    try:
        model = fit(forum, KnownTopics(random_topics()), n_placebo=1, **options)
    except ValueError as error:
        assert "alpha=" in str(error)  # noqa: PT017
        return
    mixes = model.transform(forum.counts, parents=forum.links, communities=labels)
    assert mixes.min() >= 0
    assert_allclose(mixes.sum(axis=1), 1)
    assert model.completion_.low <= model.completion_.estimate <= model.completion_.high
    for name, (low, high) in model.alpha_ci_.items():
        assert low <= model.alpha_[name] <= high if model.coverage_[name] else np.isnan(low)
    assert "Held-out gain" in str(model.summary())


def test_empty_replies_change_nothing_that_is_held_out(forum):
    n_rows = len(forum.parents)
    answered = np.arange(0, n_rows, 3)
    with_bot = Bunch(
        counts=sp.vstack([forum.counts, sp.csr_array((len(answered), forum.counts.shape[1]))]),
        links=links_of(np.append(forum.parents, answered)),
        topics=forum.topics,
    )
    clean, found = prepare(forum).holdout, prepare(with_bot).holdout
    assert_array_equal(found.rows, clean.rows)
    assert (found.hidden != clean.hidden).nnz == 0
