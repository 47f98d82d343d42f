"""Transitions, distances, the table of topics, stability and the scan."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forums import KnownTopics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from planted import bare_model, knowing, plant
from sklearn.decomposition import NMF
from sklearn.metrics import roc_auc_score
from sklearn.utils import Bunch

from skthread import ThreadSmoothingTransformer, ThreadTopicModel
from skthread._forest import Forest
from skthread.datasets import make_threads
from skthread.inspection import (
    reply_distances,
    scan_n_topics,
    topic_shares,
    topic_stability,
    topic_table,
    topic_transitions,
)
from skthread.inspection._stability import _refit
from skthread.inspection._transitions import Pairs
from skthread.inspection._unmixing import Readings

FORUM = make_threads(120, n_topics=3, rate=0.7, random_state=0)
TABLE = pd.DataFrame(FORUM.table)


@pytest.fixture(scope="module")
def model():
    return ThreadTopicModel(3, random_state=0).fit(TABLE)


def excess_by_loops(subjects, weights, forest, rows):
    top, bottom = 0, 0
    for parent in rows:
        replies = [r for r in rows if forest.thread[r] == forest.thread[parent] and r != parent]
        replies = [r for r in replies if forest.parent[r] >= 0]
        for reply in (r for r in replies if forest.parent[r] == parent):
            for other in (r for r in replies if forest.parent[r] != parent):
                if weight := weights[[parent, reply, other]].prod():
                    above = subjects[parent] * weight / weights[replies].sum()
                    one, two = subjects[reply], subjects[other]
                    top += np.outer(above, one * two.sum() - two * one.sum())
                    bottom += above[:, None] * one.sum() * two.sum()
    return top / bottom


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 2**16))
def test_property_transitions_and_their_jackknife_equal_plain_loops(seed):
    rng, forum = (
        np.random.default_rng(seed),
        make_threads(5, thread_size=(9, 12), random_state=seed),
    )
    forest = Forest.from_parents(forum.parents).take(rng.permutation(len(forum.parents)))
    lengths, subjects = rng.integers(9, size=forest.n_rows), rng.random((forest.n_rows, 3))
    found, *_ = Pairs.of(Readings(subjects, lengths), forest).estimate("thread")
    whole, *parts = (
        excess_by_loops(
            subjects, lengths / (lengths + 5), forest, np.flatnonzero(forest.thread != t)
        )
        for t in range(-1, 5)
    )
    assert_allclose(found.estimate, whole)
    jackknife = np.sqrt(4 * np.mean((parts - whole) ** 2, axis=0))
    assert (found.std_error > 0.999 * jackknife).all()
    rest = np.where(np.isclose(found.std_error, jackknife), np.nan, found.std_error)
    minors = np.outer(rest[0], rest[1])  # the floor has a factor for each of the two topics
    assert not (np.abs(minors - minors.T) > 1e-12).any()


def test_a_planted_transition_is_found_in_its_direction():
    forum = plant(300, background=0.4, leads=0.6)
    found = topic_transitions(knowing(forum), forum.table)
    found = found.set_index(["parent_topic", "reply_topic"])
    assert found.estimate.idxmax() == (4, 5)
    assert found.q_value[4, 5] < 0.01
    assert found.low[5, 4] < 0
    assert_allclose(found.groupby("parent_topic")[["share", "expected"]].sum(), 1)


@pytest.mark.parametrize("follows", ["thread", "op", "nothing"])
def test_what_the_thread_explains_is_no_transition(follows):
    forum = make_threads(300, follows=follows, n_topics=6, random_state=0)
    table = pd.DataFrame(forum.table)
    model = knowing(Bunch(table=table, topics=forum.topics, words=forum.vocabulary))
    assert topic_transitions(model, table).q_value.min() > 0.05


@pytest.mark.parametrize("follows", ["parent", "thread"])
def test_a_few_large_threads_speak_for_themselves_alone(follows):
    forum = make_threads(3, follows=follows, rate=0.7, thread_size=600, n_topics=6, random_state=0)
    table = pd.DataFrame(forum.table)
    model = knowing(Bunch(table=table, topics=forum.topics, words=forum.vocabulary))
    found = topic_transitions(model, table)
    assert set(found.unit) == {"message"}
    assert ((found.q_value < 0.05)[::7] == (follows == "parent")).all()
    assert topic_transitions(model, table, unit="thread").df.max() <= 2


def test_replies_that_are_purer_than_their_topic_have_a_share_above_one():
    """1.5 of the first topic less 0.5 of the second is all "aa"."""
    words, topics = np.array(["aa", "bb"]), np.array([[0.75, 0.25], [0.25, 0.75]])
    texts = ["", "aa aa aa bb", "aa", "aa bb", "aa bb bb bb", "bb", "aa bb"]
    links = {"id": range(7), "parent_id": [None, 0, 1, 0, None, None, None]}
    table = pd.DataFrame({**links, "text": texts})
    model = knowing(Bunch(table=table, topics=topics, words=words))
    found = topic_transitions(model, table).query("parent_topic == 0")
    assert_allclose(found[["share", "expected"]], [[1.5, 0.5], [-0.5, 0.5]], atol=1e-4)


def test_flat_threads_have_no_transitions(model):
    roots = np.flatnonzero(FORUM.parents < 0)[FORUM.threads] + 1
    with pytest.raises(ValueError, match="replies answer other replies"):
        topic_transitions(model, TABLE.assign(parent_id=np.where(FORUM.parents < 0, -1, roots)))


def test_distances_tell_replies_that_turn_away(model):
    table = TABLE.assign(text=TABLE.text.mask(TABLE.id == 2, "")).sample(frac=1, random_state=0)
    found = reply_distances(model, table)
    assert found.id.equals(table.id)
    found = found.sort_index()
    assert (found.from_parent.isna() == (np.isin(FORUM.parents, [-1, 1]) | (TABLE.id == 2))).all()
    assert_allclose(found.from_parent[found.depth == 1], found.from_post[found.depth == 1])
    known = found.from_parent.notna()
    assert roc_auc_score(~FORUM.inherits[known], found.from_parent[known]) > 0.75


def test_distances_ignore_what_a_community_expects():
    table = TABLE.assign(site=FORUM.mixes[FORUM.parents < 0].argmax(axis=1)[FORUM.threads])
    smoother = ThreadSmoothingTransformer(KnownTopics(FORUM.topics), alpha={"corpus": 20})
    model = bare_model(FORUM.vocabulary, smoother=smoother, community="site").fit(table)
    found = reply_distances(model, table)
    pd.testing.assert_frame_equal(found, reply_distances(model, table.assign(site=0)))


def test_the_table_of_topics_agrees_with_the_model(model):
    found = topic_table(model, TABLE, n_words=4, rank="frex")
    assert found.name.tolist() == model.topic_names_
    assert found.words.tolist() == [", ".join(row) for row in model.top_words(4, "frex")]
    assert_allclose(found.share, topic_shares(model, TABLE).estimate)
    assert_allclose(found.coherence, model.coherence(TABLE))
    examples = TABLE.head(3).assign(text=found.example, parent_id=-1)
    assert model.transform_alone(examples).diagonal().min() > 0.8


def test_polars_tables_give_polars_tables(model):
    for function in (topic_table, topic_transitions, reply_distances):
        found = function(model, pl.from_pandas(TABLE)).to_pandas()
        pd.testing.assert_frame_equal(found, function(model, TABLE), check_dtype=False)


def test_true_topics_recur_and_spare_ones_do_not(model):
    assert (topic_stability(model, pl.from_pandas(TABLE), 2)["recurs"] == 1).all()
    spare = ThreadTopicModel(12, random_state=0).fit(TABLE)
    found = topic_stability(spare, TABLE, 1)
    assert found.stability.min() < 0.5
    assert_allclose(found.stability, [len(x.split()) / 10 for x in found.stable_words])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_scan_sizes_any_base_and_changes_nothing():
    smoother = ThreadSmoothingTransformer(NMF(9, init="nndsvda"), alpha={"parent": 3})
    model = ThreadTopicModel(smoother=smoother)
    scan = scan_n_topics(model, pl.from_pandas(TABLE), [8, 3, 1, 3])
    assert scan["n_topics"].to_list() == [1, 3, 8]
    assert scan["recommended"].to_list() == [False, True, False]
    assert smoother.estimator.n_components == 9
    assert not hasattr(model, "smoother_")


@pytest.mark.parametrize("settings", [{"community": "site"}, {"prevalence": "site"}])
def test_a_refit_measures_nothing_unseen_and_is_the_same_model(settings):
    table, model = TABLE.assign(site=FORUM.threads % 2), ThreadTopicModel(3, **settings)
    refit = _refit(model, table, np.random.default_rng(0))
    assert np.isnan([refit.smoother_.edge_effect_.estimate, refit.smoother_.completion_.low]).all()
    whole = model.set_params(random_state=refit.random_state).fit(table)
    assert_allclose(refit.transform(table), whole.transform(table), atol=1e-9)


def test_what_cannot_be_refitted_is_refused(model):
    with pytest.raises(TypeError, match="smoother must be"):
        scan_n_topics(ThreadTopicModel(smoother=NMF()), TABLE, [2])
    fixed = ThreadTopicModel(smoother=ThreadSmoothingTransformer(KnownTopics(FORUM.topics)))
    with pytest.raises(ValueError, match="no n_components"):
        scan_n_topics(fixed, TABLE, [2])
    with pytest.raises(ValueError, match="must list"):
        scan_n_topics(model, TABLE, 5)
    with pytest.raises(ValueError, match="one thread"):
        topic_stability(model, TABLE[FORUM.threads == 0])
