"""What was planted is found, and what was not is not."""

import numpy as np
import pytest
import scipy.sparse as sp
from forums import KnownTopics, covers_zero, fit, match_topics
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.metrics import roc_auc_score
from sklearn.utils import Bunch

from skthread import GibbsLDA, compare_fits, reply_links
from skthread.datasets import make_threads

WITH_POST = ("parent", "op", "thread", "corpus")


@pytest.fixture(scope="module")
def unrelated():
    return make_threads(100, follows="nothing", random_state=0)


def test_following_the_parent_shows_and_moves_short_replies_toward_the_truth():
    forum = make_threads(200, concentration=10, reply_length=(3, 15), random_state=0)
    model = fit(forum)
    assert model.edge_effect_.low > 0
    assert model.context_effect_.low > 0
    assert model.parent_share_ > 0.4
    by_length = model.completion_by_length_
    assert by_length["short"].estimate > by_length["long"].estimate
    order, short = match_topics(model.components_, forum.topics), forum.counts.sum(axis=1) <= 5
    before = model.estimator_.transform(forum.counts)
    after = model.transform(forum.counts, parents=forum.links)
    errors = [np.abs(mixes[:, order] - forum.mixes)[short].mean() for mixes in (before, after)]
    assert errors[1] < 0.8 * errors[0]


def test_following_the_thread_shows_no_edge():
    model = fit(make_threads(200, follows="thread", random_state=0))
    assert model.context_effect_.low > 0
    assert covers_zero(model.edge_effect_)
    assert model.parent_share_ < 0.3


@pytest.mark.parametrize("switch", [False, True])
@pytest.mark.parametrize("base", [GibbsLDA(5), LatentDirichletAllocation(5, max_iter=5)], ids=type)
def test_following_nothing_shows_no_context_effect(unrelated, base, switch):
    model = fit(unrelated, base, switch=switch)
    assert covers_zero(model.context_effect_)
    assert covers_zero(model.edge_effect_)
    if switch:
        assert model.rho_ == model.alpha_["parent"] == model.alpha_["thread"] == 0
        assert "Nothing is borrowed" in str(model.summary())


def test_an_overconfident_base_borrows_from_the_corpus_not_the_thread(unrelated):
    model = fit(unrelated, KnownTopics(unrelated.topics, floor=1e-4))
    assert model.completion_.low > 0
    assert covers_zero(model.context_effect_)
    assert model.alpha_["corpus"] > model.alpha_["parent"] + model.alpha_["thread"]


@pytest.mark.parametrize("switch", [False, True])
def test_null_intervals_and_their_comparisons_keep_their_level_with_four_threads(switch):
    forums = [make_threads(4, follows="nothing", random_state=seed) for seed in range(40)]
    base = KnownTopics(forums[0].topics)
    models = [fit(forum, base, switch=switch, n_bootstrap=200) for forum in forums]
    for name in ("context_effect", "edge_effect"):
        effects = [getattr(model, f"{name}_") for model in models]
        differences = [
            compare_fits(*pair, name) for pair in zip(models[::2], models[1::2], strict=True)
        ]
        for found in (effects, differences):
            assert np.mean([effect.low > 0 or effect.high < 0 for effect in found]) <= 0.1


def test_the_switch_finds_the_half_that_inherit():
    forum = make_threads(400, rate=0.5, n_topics=8, random_state=0)
    pooled, switch = fit(forum), fit(forum, switch=True)
    assert switch.rho_ == pytest.approx(0.5, abs=0.15)
    assert switch.rho_ci_[0] < switch.rho_ < switch.rho_ci_[1]
    assert switch.edge_effect_.low > 0
    assert switch.completion_.estimate > pooled.completion_.estimate
    is_reply = forum.parents >= 0
    assert np.array_equal(np.isnan(switch.inherit_weights_), ~is_reply)
    assert roc_auc_score(forum.inherits[is_reply], switch.inherit_weights_[is_reply]) > 0.8
    assert switch.inherit_rate_ == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("switch", [False, True])
def test_the_post_effect_is_found_only_where_the_post_is_special(switch):
    special = make_threads(150, follows="op", random_state=0)
    ordinary = make_threads(150, follows="thread", root_length=(5, 15), random_state=0)
    assert fit(special, contexts=WITH_POST, switch=switch).op_effect_.low > 0
    assert covers_zero(fit(ordinary, contexts=WITH_POST, switch=switch).op_effect_)


def test_the_decay_of_the_ancestors_is_learned():
    shape = {"thread_size": (30, 50), "reply_length": (2, 6), "root_length": 4, "random_state": 0}
    contexts = ("parent", "ancestors", "corpus")
    drifting = fit(make_threads(900, concentration=8, **shape), contexts=contexts)
    steady = fit(make_threads(300, follows="thread", **shape), contexts=contexts)
    assert drifting.alpha_ci_["ancestors"][0] > 0
    assert drifting.decay_ < 0.5 < steady.decay_
    assert drifting.decay_ci_[1] < steady.decay_


@pytest.fixture(scope="module")
def communities():
    """A dyadic community, one that follows its threads, and one of a single thread."""
    parts = {
        "dyadic": make_threads(150, concentration=3, random_state=0),
        "herd": make_threads(150, follows="thread", random_state=1),
        "tiny": make_threads(1, thread_size=3, random_state=2),
    }
    labels = np.concatenate([[name] * len(part.ids) for name, part in parts.items()])
    ids = [f"{name}{i}" for name, part in parts.items() for i in part.ids]
    parents = [f"{name}{i}" if i > 0 else None for name, p in parts.items() for i in p.parent_ids]
    counts = sp.vstack([part.counts for part in parts.values()], format="csr")
    whole = Bunch(counts=counts, links=reply_links(ids, parents), topics=parts["herd"].topics)
    return whole, labels, parts


@pytest.mark.parametrize("switch", [False, True])
def test_communities_get_their_own_pseudo_counts(communities, switch):
    whole, labels, _ = communities
    model = fit(whole, communities=labels, switch=switch)
    alpha, intervals = model.alpha_by_community_, model.alpha_by_community_ci_
    assert alpha["dyadic"]["parent"] > 2 * alpha["dyadic"]["thread"]
    assert alpha["herd"]["thread"] > 2 * alpha["herd"]["parent"]
    assert intervals["herd"]["thread"][0] > intervals["dyadic"]["thread"][1]
    assert model.completion_.estimate > fit(whole, switch=switch).completion_.estimate


def test_a_thin_community_stays_near_the_shared_counts_and_an_unseen_one_gets_them(communities):
    whole, labels, parts = communities
    model = fit(whole, communities=labels)
    alpha, intervals = model.alpha_by_community_, model.alpha_by_community_ci_

    def distance(name):
        return sum(abs(np.log1p(alpha[name][c]) - np.log1p(model.alpha_[c])) for c in model.alpha_)

    assert distance("tiny") < min(distance("dyadic"), distance("herd"))
    assert np.ptp(intervals["tiny"]["thread"]) > np.ptp(model.alpha_ci_["thread"])
    part = parts["herd"]
    shared = fit(whole, alpha=model.alpha_).transform(part.counts, parents=part.links)
    for label in ("new", None, np.nan):
        labelled = model.transform(
            part.counts, parents=part.links, communities=[label] * len(part.ids)
        )
        assert np.allclose(labelled, shared)
    with pytest.raises(ValueError, match="fitted with `communities`"):
        model.transform(part.counts, parents=part.links)


def test_two_fits_are_compared_by_their_draws(communities):
    dyadic, herd = (fit(communities[2][name]) for name in ("dyadic", "herd"))
    edge = compare_fits(dyadic, herd)
    assert edge.estimate == dyadic.edge_effect_.estimate - herd.edge_effect_.estimate
    pairs = np.subtract.outer(dyadic.draws_["edge_effect"], herd.draws_["edge_effect"])
    assert [edge.low, edge.high] == pytest.approx(np.quantile(pairs, [0.025, 0.975]), abs=1e-3)
    assert compare_fits(dyadic, herd, "parent_share").low > 0
    assert compare_fits(dyadic, herd, "thread").high < 0
    dyadic.draws_["parent_share"][::2] = np.nan
    assert compare_fits(dyadic, herd, "parent_share").low > 0
    with pytest.raises(ValueError, match="quantity must be one of"):
        compare_fits(dyadic, herd, "rho")
    with pytest.raises(ValueError, match="calibrated"):
        compare_fits(dyadic, fit(communities[2]["tiny"], alpha={"parent": 1}))


def test_a_switch_too_faint_to_apply_still_has_an_interval_that_covers_it():
    forums = [make_threads(60, rate=0.3, random_state=seed) for seed in range(10)]
    models = [fit(forum, switch=True, n_placebo=0, n_bootstrap=200) for forum in forums]
    assert any(model.rho_ == 0 for model in models)
    assert sum(model.rho_ci_[0] <= 0.3 <= model.rho_ci_[1] for model in models) >= 9


def test_a_community_with_no_held_out_reply_has_the_widest_interval(communities):
    whole, labels, _ = communities
    labels = np.where(np.arange(len(labels)) == 0, "post", labels)
    model = fit(whole, communities=labels)
    assert model.alpha_by_community_["post"] == model.alpha_
    assert model.applied_parameters_by_community_["herd"] == model.alpha_by_community_["herd"]
    widths = {k: np.ptp(np.log1p(ci["parent"])) for k, ci in model.alpha_by_community_ci_.items()}
    assert widths["post"] > 2 * widths["dyadic"]
