"""Forests of awkward shapes."""

import numpy as np
import pytest
import scipy.sparse as sp
from forums import KnownTopics, fit, links_of, random_counts, random_topics
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils import Bunch

from skthread import SmallSampleWarning, ThreadSmoothingTransformer, reply_links
from skthread.datasets import make_threads


def relinked(forum, parents):
    return Bunch(**forum | {"links": links_of(parents)})


def words_of(model):
    return " ".join(str(model.summary()).split())


@pytest.mark.parametrize(("n_threads", "size"), [(1, 5000), (3, 600)])
def test_a_few_large_threads_are_resampled_by_branch(n_threads, size):
    forum = make_threads(n_threads, thread_size=size, concentration=5, random_state=0)
    model = fit(forum, KnownTopics(forum.topics))
    assert model.sample_.unit == "branch"
    assert np.isfinite(model.completion_.low)
    assert model.completion_.estimate > 0
    assert "hold for these threads only" in words_of(model)


@pytest.mark.parametrize("n_branches", [1, 2])
@pytest.mark.parametrize("switch", [False, True])
def test_too_few_branches_give_unbounded_intervals(n_branches, switch):
    parents = [-1, *[0] * n_branches, *(1 + np.arange(60) % n_branches)]
    forum = Bunch(counts=random_counts(len(parents), mean=1), links=links_of(parents))
    model = fit(forum, KnownTopics(random_topics()), switch=switch)
    assert (model.context_effect_.low, model.context_effect_.high) == (-np.inf, np.inf)
    assert model.alpha_ci_["parent"] == pytest.approx((0, 1000))
    assert "unbounded" in words_of(model)


@pytest.mark.parametrize("shape", ["flat", "chain"])
def test_where_no_parent_can_move_the_edge_is_not_identified(forum, shape):
    rows, is_root = np.arange(len(forum.parents)), forum.parents < 0
    parents = np.flatnonzero(is_root)[forum.threads] if shape == "flat" else rows - 1
    model = fit(relinked(forum, np.where(is_root, -1, parents)))
    edge = model.edge_effect_
    assert np.isnan([edge.estimate, edge.low, edge.high]).all()
    assert np.isnan(model.draws_["edge_effect"]).all()
    assert np.isfinite(model.completion_.low)
    assert "flat threads and pure chains" in words_of(model)


def test_pairs_of_post_and_reply_give_the_thread_no_weight():
    model = fit(make_threads(300, thread_size=2, random_state=0))
    assert model.alpha_["thread"] == 0 < model.alpha_["parent"]
    assert np.isnan(model.alpha_ci_["thread"]).all()
    assert model.parent_share_at_bound_
    assert "'thread' gets no weight" in words_of(model)


def test_a_pseudo_count_at_the_top_of_its_range_is_flagged():
    forum = make_threads(100, follows="op", concentration=1e4, root_length=2000, random_state=0)
    model = fit(forum, KnownTopics(forum.topics, floor=30), contexts=("op",))
    assert model.strength_at_bound_
    assert not fit(forum, KnownTopics(forum.topics), alpha={"parent": 1e4}).strength_at_bound_


@pytest.mark.parametrize(("lengths", "expected"), [((1, 2), 2), ((1, 4), 3), ((1, 15), 5)])
def test_the_eligible_length_falls_where_replies_are_short(lengths, expected):
    model = fit(make_threads(80, reply_length=lengths, random_state=0))
    assert model.sample_.min_tokens == expected
    assert model.completion_.estimate > 0


def test_too_little_to_calibrate_says_what_was_counted():
    counts, parents = random_counts(5, mean=1), [-1, 0, 0, -1, 3]
    with pytest.raises(ValueError, match=r"Messages: 5; threads: 2; leaf replies: 3;.*alpha="):
        ThreadSmoothingTransformer().fit(counts, parents=parents)


def test_a_small_sample_warns_and_a_large_one_does_not(recwarn):
    large, small = (make_threads(n, random_state=0) for n in (200, 10))
    fit(large, KnownTopics(large.topics))
    assert not recwarn.list
    with pytest.warns(SmallSampleWarning, match="leaf replies") as caught:
        fit(small)
    assert caught[0].filename.endswith("forums.py")


@pytest.mark.parametrize("shape", ["chain", "star"])
def test_a_million_rows_in_one_thread(shape):
    n_rows = 1_000_000
    parents = (
        np.arange(n_rows) - 1 if shape == "chain" else np.append(-1, np.zeros(n_rows - 1, int))
    )
    counts = sp.csr_array((np.ones(n_rows), np.arange(n_rows) % 2, np.arange(n_rows + 1)))
    model = ThreadSmoothingTransformer(KnownTopics(np.eye(2), 0), alpha={"parent": 1, "thread": 2})
    mixes = model.fit_transform(counts, parents=parents)
    assert_allclose(mixes[-1], [0.5, 0.5], atol=1e-4)
    assert_allclose(mixes[-2], [0.5, 0.5] if shape == "chain" else [0.75, 0.25], atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"refine": True}, {"switch": True}])
def test_empty_rows_and_orphans_keep_their_place_and_are_counted(forum, options):
    is_kept = np.arange(len(forum.parents)) % 4 > 0
    counts = sp.csr_array(forum.counts.multiply(is_kept[:, None]))
    is_orphan = (np.arange(len(is_kept)) % 10 == 0) & (forum.parents >= 0)
    messy = relinked(Bunch(**forum | {"counts": counts}), np.where(is_orphan, 10**6, forum.parents))
    model = fit(messy, **options)
    mixes = model.transform(counts, parents=messy.links)
    assert mixes.shape == (len(is_kept), 5)
    assert_allclose(mixes.sum(axis=1), 1)
    assert f"{(~is_kept).sum()} are empty, and {is_orphan.sum()} reply to" in words_of(model)
    if "switch" in options:
        assert np.array_equal(np.isnan(model.inherit_weights_), ~is_kept | (forum.parents < 0))


def test_threads_alone_serve_where_no_parent_is_in_the_data():
    forum = make_threads(60, follows="thread", random_state=0)
    missing = [f"gone{row}" for row in forum.ids]
    with pytest.raises(ValueError, match="No parent id matches any id"):
        fit(Bunch(**forum | {"links": reply_links(forum.ids, missing)}))
    model = fit(Bunch(**forum | {"links": reply_links(forum.ids, missing, threads=forum.threads)}))
    assert model.alpha_["parent"] == 0
    assert np.isnan([model.parent_share_, *model.parent_share_ci_]).all()
    assert "100% of the messages reply to a missing parent" in words_of(model)
    assert model.context_effect_.low > 0


def test_weights_that_are_not_counts_are_refused(forum):
    model = ThreadSmoothingTransformer()
    with pytest.raises(ValueError, match="TfidfTransformer in the base"):
        model.fit(TfidfTransformer().fit_transform(forum.counts), parents=forum.links)
    with pytest.raises(ValueError, match=r"Negative values.*counts"):
        model.fit(-forum.counts, parents=forum.links)
