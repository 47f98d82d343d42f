"""Showing, naming, merging and dropping topics."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skthread import ThreadTopicModel, load
from skthread._table.words import name_topics
from skthread.datasets import make_threads

TABLE = pd.DataFrame(make_threads(60, random_state=0).table)


@pytest.fixture(scope="module")
def model():
    return ThreadTopicModel(5, random_state=0).fit(TABLE)


def test_relevance_and_frex_follow_their_definitions(model):
    counts = model.vectorizer_.transform(TABLE["text"]).toarray()
    frequencies, words = counts.sum(axis=0) / counts.sum(), model.vocabulary_
    everything = np.vstack([model.components_, model.background_]).sum(axis=0)
    for k, topic in enumerate(model.components_):
        relevance = 0.6 * np.log(topic) + 0.4 * np.log(topic / frequencies)
        assert set(model.top_words(5, "relevance")[k]) == set(words[np.argsort(-relevance)[:5]])
        ranks = [[np.mean(each <= x) for x in each] for each in (topic, topic / everything)]
        frex = dict(zip(words, 1 / (0.5 / np.array(ranks)).sum(axis=0), strict=True))
        assert frex[model.top_words(1, rank="frex")[k, 0]] == max(frex.values())
    with pytest.raises(ValueError, match="rank must be one of"):
        model.top_words(rank="lift")


def test_a_frequent_phrase_is_shown_whole():
    table = TABLE.assign(text=TABLE["text"].str.replace("bike", "mountain bike"))
    model = ThreadTopicModel(5, random_state=0).fit(table)
    assert "mountain bike" in model.top_words(2)
    assert not {"mountain", "bike"} & set(model.top_words(5).ravel())
    assert any("mountain bike" in name for name in model.topic_names_)


def test_like_topics_get_distinct_names():
    topics = np.tile([0.4, 0.3, 0.2, 0.1], (4, 1))
    names = name_topics(topics, topics[0], np.array([*"abcd"], object), None, {3: "a, b, c"})
    assert names == ["a, b, c, d", "a, b, c, topic 1", "a, b, c, topic 2", "a, b, c"]


def test_only_renaming_changes_feature_names(model, tmp_path):
    before = list(model.topic_names_)
    model.rename_topics({1: "guns", before[3]: "butter"}).save(tmp_path / "model")
    renamed = load(tmp_path / "model")
    assert renamed.topic_names_ == [before[0], "guns", before[2], "butter", before[4]]
    assert renamed.get_feature_names_out()[:2].tolist() == ["threadtopicmodel0", "guns"]
    assert (model.topic_names_, model.get_feature_names_out()[1]) == (before, "threadtopicmodel1")
    assert_array_equal(renamed.transform(TABLE), model.transform(TABLE))
    assert renamed.merge_topics([[0, 3]]).topic_names_ == ["butter", "guns", before[2], before[4]]


def test_a_merged_topic_has_the_sum_of_its_members_shares(model):
    merged, mixes = model.merge_topics([[4, 1]]), model.transform(TABLE)
    expected = np.column_stack([mixes[:, 0], mixes[:, 1] + mixes[:, 4], mixes[:, 2:4]])
    assert_allclose(merged.transform(TABLE), expected)
    assert_allclose(merged.components_.sum(axis=1), [1] * 4)
    assert set(model.top_words(1)[[1, 4], 0]) <= set(merged.top_words(6)[1])
    assert merged.score(TABLE) == model.score(TABLE)
    assert "4 topics" in merged.summary().title


def test_a_dropped_topic_joins_the_background(model):
    dropped, rest = model.drop_topics([0]).drop_topics([2]), model.transform(TABLE)[:, [1, 2, 4]]
    assert_allclose(dropped.transform(TABLE), rest / rest.sum(axis=1, keepdims=True))
    assert_allclose(dropped.background_[:2], model.components_[[0, 3]])
    assert dropped.topic_names_ == [model.topic_names_[k] for k in (1, 2, 4)]


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("rename_topics", {5: "x"}, "no topic 5"),
        ("rename_topics", {0: "x", 1: "x"}, "Two topics"),
        ("rename_topics", ["x"], "list of 5 names"),
        ("merge_topics", [[0, 1], [1, 2]], "none given twice"),
        ("drop_topics", range(5), "every topic"),
        ("drop_topics", [-1], "no topic -1"),
    ],
)
def test_bad_edits_are_refused(model, method, argument, message):
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(argument)


def test_names_in_a_series_go_by_its_index(model):
    names = pd.Series([*"abcde"], index=range(4, -1, -1))
    assert model.rename_topics(names).topic_names_ == [*"edcba"]
