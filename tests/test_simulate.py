import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer

from skthread._forest import resolve_forest
from skthread.datasets import _simulate, make_threads


def likeness(mixes, rows, others):
    return np.corrcoef(mixes[rows].ravel(), mixes[others].ravel())[0, 1]


@pytest.mark.parametrize(("n_topics", "n_words"), [(8, None), (12, 3000), (3, 10), (4, 4)])
def test_texts_tokenise_to_the_counts(n_topics, n_words, monkeypatch):
    monkeypatch.setattr(_simulate, "_CELLS_PER_BATCH", 500)
    forum = make_threads(
        40, n_topics=n_topics, n_words=n_words, reply_length=(0, 4), random_state=0
    )
    vectorizer = CountVectorizer(vocabulary=forum.vocabulary, stop_words="english")
    assert (vectorizer.transform(forum.texts) != forum.counts).nnz == 0
    assert forum.topics.shape == (len(set(forum.topic_names)), n_words or 500)
    assert_allclose(forum.topics.sum(axis=1), 1)
    assert_allclose(forum.mixes.sum(axis=1), 1)


def test_every_form_of_the_links_agrees():
    forum = make_threads(30, thread_size=(1, 5), reply_length=(2, 3), root_length=9, random_state=0)
    for parents in (forum.links, forum.parents, pd.DataFrame(forum.table)[["id", "parent_id"]]):
        forest = resolve_forest(parents, len(forum.texts))
        assert_array_equal(forest.parent, forum.parents)
        assert_array_equal(forest.thread, forum.threads)
    lengths = forum.counts.sum(axis=1)
    assert set(np.bincount(forum.threads)) == {1, 2, 3, 4, 5}
    assert (set(lengths[forum.parents < 0]), set(lengths[forum.parents >= 0])) == ({9}, {2, 3})


def test_words_come_from_each_rows_mix():
    forum = make_threads(3, thread_size=3, reply_length=40_000, root_length=40_000, random_state=0)
    assert_allclose(forum.counts.toarray() / 40_000, forum.mixes @ forum.topics, atol=0.006)


@pytest.mark.parametrize("follows", ["parent", "thread", "op", "nothing"])
def test_replies_follow_what_was_asked(follows):
    forum = make_threads(400, follows=follows, concentration=30, random_state=0)
    forest = resolve_forest(forum.links, None)
    deep = np.flatnonzero(forest.depth > 1)
    parent, root = (likeness(forum.mixes, deep, to[deep]) for to in (forest.parent, forest.root))
    lead = {"parent": 1, "op": -1}.get(follows, 0)
    assert np.sign(parent - root) * (abs(parent - root) > 0.008) == lead or follows == "nothing"
    assert abs(parent) + abs(root) < 0.06 if follows == "nothing" else min(parent, root) > 0.85
    assert forum.inherits.any() == (follows != "nothing")


def test_rate_marks_the_replies_that_follow():
    forum = make_threads(400, rate=0.3, random_state=0)
    replies = forum.parents >= 0
    assert forum.inherits[replies].mean() == pytest.approx(0.3, abs=0.02)
    assert likeness(forum.mixes, forum.inherits, forum.parents[forum.inherits]) > 0.9
    others = replies & ~forum.inherits
    assert abs(likeness(forum.mixes, others, forum.parents[others])) < 0.04


def test_the_seed_fixes_the_forum_with_or_without_texts():
    forum, bare = (make_threads(5, with_texts=flag, random_state=1) for flag in (True, False))
    assert bare.texts is None
    assert (forum.counts != bare.counts).nnz == 0
    assert forum.texts == make_threads(5, random_state=1).texts
    assert forum.texts != make_threads(5, random_state=2).texts


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_threads", 0),
        ("follows", "root"),
        ("rate", np.nan),
        ("concentration", 0),
        ("n_words", 2),
        ("thread_size", 0),
        ("reply_length", (5, 2)),
        ("root_length", 1.5),
    ],
)
def test_bad_settings(name, value):
    with pytest.raises(ValueError, match=name):
        make_threads(**{name: value})
