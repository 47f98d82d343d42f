import numpy as np
import pytest
import scipy.sparse as sp
from forums import fit, links_of, match_topics, messy_forests
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF, LatentDirichletAllocation

from skthread import GibbsLDA, ThreadSmoothingTransformer
from skthread._bases.gibbs import Priors
from skthread._forest import resolve_forest
from skthread._messages import Messages
from skthread._refinement import vote
from skthread._refinement.tree_prior import ThreadedDocuments
from skthread._runtime import Workers
from skthread._runtime.padding import padded
from skthread._smoothing.relations import half_weights
from skthread.datasets import make_threads


@settings(derandomize=True, deadline=None, max_examples=60)
@given(messy_forests())
def test_property_the_prior_is_the_scaled_sum_of_each_kind_of_relative(data):
    counts, parents = sp.csr_array(data[0], dtype=float), data[1]
    forest = resolve_forest(links_of(parents), len(parents))
    messages = ThreadedDocuments(Messages(counts, forest), half_weights())
    by_topic = messages.counts.toarray().reshape(-1, 3, 4).sum(axis=2)
    priors = Priors(np.array([0.1, 0.2, 0.3]), 0.1, np.array([1.0, 2.0, 3.0, 4.0, 5.0]))
    table = padded(0 * by_topic)
    messages.prior(0, len(parents)).add(padded(by_topic), priors, table)
    parent, everyone = forest.take(forest.order).parent, set(range(len(parents)))
    for row in everyone:
        above = {parent[row]} - {-1}
        kinds = [above, {parent[other] for other in above} - {-1}]
        kinds.append({other for other in everyone if parent[other] == row})
        kinds.append({other for other in everyone if parent[other] in above} - {row})
        thread = {other for other in everyone if messages.thread[other] == messages.thread[row]}
        kinds.append(thread.difference({row}, *kinds))
        expected = priors.topic.copy()
        for kind, weight, half in zip(kinds, priors.context, [5, 5, 5, 10, 50], strict=True):
            tokens = by_topic[list(kind)].sum(axis=0)
            expected += weight * tokens / (tokens.sum() + half)
        assert_allclose(table[row, :3], expected, atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(messy_forests())
def test_property_any_forest_refines_to_distributions(data):
    model = ThreadSmoothingTransformer(GibbsLDA(3, max_iter=8), refine=True, alpha={"parent": 1})
    mixes = model.set_params(random_state=0).fit_transform(data[0], parents=links_of(data[1]))
    assert mixes.min() > 0
    assert_allclose(mixes.sum(axis=1), 1)
    assert_allclose(model.components_.sum(axis=1), 1)


@pytest.fixture(scope="module")
def terse():
    """Two forums with the same topics, whose replies are too short to learn topics from alone."""
    shape = {"reply_length": (2, 6), "root_length": 8, "concentration": 10}
    return [make_threads(120, random_state=seed, **shape) for seed in (0, 1)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "base", [GibbsLDA(5), LatentDirichletAllocation(5, max_iter=3), NMF(5)], ids=type
)
def test_refinement_predicts_unseen_threads_better(terse, base):
    seen, unseen = terse
    plain, refined = (fit(seen, base, refine=on) for on in (False, True))
    assert refined.score(unseen.counts, parents=unseen.links) > plain.score(
        unseen.counts, parents=unseen.links
    )
    order = match_topics(refined.components_, seen.topics)
    assert np.abs(refined.components_[order] - seen.topics).sum(axis=1).max() / 2 < 0.2


def test_the_tree_is_measured_with_a_base_that_never_saw_it(terse):
    plain, refined = (fit(terse[0], refine=on) for on in (False, True))
    for name in ("alpha_", "alpha_ci_", "parent_share_", "context_effect_", "edge_effect_"):
        assert getattr(refined, name) == getattr(plain, name)
    assert refined.completion_.estimate > plain.completion_.estimate
    assert plain.applied_alpha_ == plain.alpha_ != refined.applied_alpha_
    arguments = terse[0].mixes, terse[0].counts
    assert_array_equal(*(m.smooth(*arguments, parents=terse[0].links) for m in (plain, refined)))


@pytest.mark.parametrize("seed", range(3))
def test_refinement_costs_nothing_where_replies_follow_nothing(seed):
    seen, unseen = (make_threads(80, follows="nothing", random_state=seed + s) for s in (0, 10))
    base, refined = fit(seen, GibbsLDA(5), contexts=()), fit(seen, GibbsLDA(5), refine=True)
    scores = [model.score(unseen.counts, parents=unseen.links) for model in (base, refined)]
    assert scores[1] > scores[0] - 0.01


def test_one_huge_thread_keeps_its_topics():
    forum = make_threads(1, thread_size=1500, concentration=2, random_state=0)
    model = fit(forum, refine=True)
    order = match_topics(model.components_, forum.topics)
    common = forum.mixes.mean(axis=0) > 0.05
    assert np.abs(model.components_[order] - forum.topics).sum(axis=1)[common].max() / 2 < 0.25


def test_a_search_on_a_sample_of_the_pools_still_finds_the_topics(terse, monkeypatch):
    monkeypatch.setattr(vote, "_SAMPLE_TOKENS", 2500)
    monkeypatch.setattr(vote, "_SAMPLE_TOKENS_PER_TOPIC", 1)
    model = fit(terse[0], refine=True)
    order = match_topics(model.components_, terse[0].topics)
    assert np.abs(model.components_[order] - terse[0].topics).sum(axis=1).max() / 2 < 0.2


def test_the_vote_finds_every_subject_that_most_chains_found():
    """Each chain joins five pairs of the eighty subjects, and has five others twice."""
    rng, truth, votes = np.random.default_rng(0), np.kron(np.eye(80), np.ones(30)) + 0.01, []
    for _ in range(6):
        order = rng.permutation(80)
        votes += [truth[order[:5]] + truth[order[5:10]], truth[order[10:]], truth[order[10:15]]]
    with Workers(1) as workers:
        agreed = vote._consensus(rng.poisson(np.vstack(votes)).astype(float), 80, rng, workers)
    assert len(set((agreed @ truth.T).argmax(axis=1))) == 80
