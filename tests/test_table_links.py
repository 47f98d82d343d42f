"""Links as real tables spell them give the clean table's result, or an error that says why not."""

import uuid
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skthread import ThreadSmoothingTransformer, ThreadTopicModel, reply_links
from skthread.datasets import make_threads
from skthread.distributed import sample_threads, transform_partitions
from skthread.model_selection import ThreadKFold

FORUM = make_threads(60, n_topics=3, random_state=0)
IS_ROOT = FORUM.parents < 0
TABLE = pd.DataFrame(FORUM.table).astype({"parent_id": object})
TABLE.loc[IS_ROOT, "parent_id"] = None


def quick(**options):
    alpha = {"parent": 4, "op": 2, "thread": 3}
    smoother = ThreadSmoothingTransformer(contexts=tuple(alpha), alpha=alpha)
    return ThreadTopicModel(3, smoother=smoother, random_state=0, **options)


@pytest.fixture(scope="module")
def model():
    return quick().fit(TABLE)


def marked(*markers):
    table = TABLE.copy()
    table.loc[IS_ROOT, "parent_id"] = np.resize(np.array(markers, object), IS_ROOT.sum())
    return table


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize(
    "markers",
    [["N/A"], ["none"], ["-"], [" "], [uuid.UUID(int=0)], [None, 0], ["#N/A", "Root", "NULL", -1]],
)
def test_known_markers_are_roots(model, markers):
    assert_array_equal(quick().fit_transform(marked(*markers)), model.transform(TABLE))


@pytest.mark.parametrize("placeholder", [0, "root", "deleted", 999_999])
def test_the_thread_column_wins_over_a_shared_placeholder(placeholder):
    table = marked(placeholder).assign(thread_id=FORUM.threads)
    assert quick().fit(table).smoother_.report_.census.n_threads == 60
    for train, test in ThreadKFold(3).split(table):
        assert set(FORUM.threads[train]).isdisjoint(FORUM.threads[test])


def test_a_marker_that_is_an_id_of_another_thread_marks_a_root():
    links = reply_links(FORUM.ids - 1, np.maximum(FORUM.parents, 0), threads=FORUM.threads)
    assert_array_equal(links["parent_row"], FORUM.parents)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.data())
def test_property_nothing_joins_two_thread_values(data):
    n_rows = data.draw(st.integers(1, 14))
    thread = [data.draw(st.integers(0, 3)) for _ in range(n_rows)]
    earlier = [[i for i in range(row) if thread[i] == thread[row]] for row in range(n_rows)]
    parents = [data.draw(st.sampled_from([None, "x", "y", *rows])) for rows in earlier]
    labels = [data.draw(st.sampled_from([f"t{each}", f"t{each}", None])) for each in thread]
    found = reply_links(range(n_rows), parents, threads=labels)["thread"]
    known = [row for row in range(n_rows) if labels[row]]
    assert same_partition(found[known].tolist(), [labels[row] for row in known])
    assert all(found[row] == found[up] for row, up in enumerate(parents) if isinstance(up, int))


@pytest.mark.parametrize("markers", [["TOP"], [-999], [99_999], [None, "deleted"], [None, 1500]])
def test_an_unknown_placeholder_is_named(markers):
    with pytest.raises(ValueError, match=rf"reply to '?{markers[-1]}'?, .*replace it with None"):
        quick().fit(marked(*markers))


def test_one_thread_or_a_few_may_lack_their_posts():
    forum = make_threads(3, thread_size=200, random_state=0)
    replies = pd.DataFrame(forum.table)[forum.parents >= 0]
    for table in (replies, replies[:199]):
        threads = reply_links(table["id"], table["parent_id"])["thread"]
        assert same_partition(threads, forum.threads[table.index])


def test_what_fit_decided_of_zero_holds(model):
    with_marker = quick().fit(marked(0))
    extra = pd.DataFrame({"id": [0], "parent_id": [0], "text": ["bike"]})
    mixes = with_marker.transform(pd.concat([marked(0), extra]))
    assert_array_equal(mixes[:-1], model.transform(TABLE))
    from_zero = TABLE.assign(id=FORUM.ids - 1, parent_id=FORUM.parents)
    assert_array_equal(quick().fit(from_zero).transform(from_zero[1:]), model.transform(TABLE[1:]))


def test_parent_ids_in_several_spellings_are_resolved(model):
    forms = np.resize(["{}.0", "{}", " {} "], len(TABLE))
    parents = [id and form.format(id) for form, id in zip(forms, TABLE["parent_id"], strict=True)]
    assert_array_equal(model.transform(TABLE.assign(parent_id=parents)), model.transform(TABLE))


@pytest.mark.parametrize("form", ["c{}", "msg_{:05}", "'{}'"])
@pytest.mark.parametrize("has_threads", [False, True])
def test_parent_ids_of_another_form_are_refused_in_any_call(model, form, has_threads):
    table = TABLE.assign(parent_id=[id and form.format(id) for id in TABLE["parent_id"]])
    table = table.assign(thread_id=FORUM.threads) if has_threads else table
    for call in (model.transform, quick().fit):
        with pytest.raises(ValueError, match="spelled one way"):
            call(table)


def test_rows_sampled_out_of_their_threads_are_counted_in_a_warning(model):
    rows = TABLE.sample(frac=0.5, random_state=0)
    n_lost = (rows["parent_id"].notna() & ~rows["parent_id"].isin(rows["id"])).sum()
    with pytest.warns(UserWarning, match=f"{n_lost} of the .* replies have no parent"):
        model.transform(rows)
    with warnings.catch_warnings(action="error"):
        model.transform(TABLE[FORUM.threads % 2 == 0])
        model.transform(rows[:3])


def test_a_thread_column_that_is_gone_is_named_unless_it_changes_nothing():
    model = quick().fit(TABLE.assign(thread_id=FORUM.threads))
    assert_array_equal(
        model.transform(TABLE), model.transform(TABLE.assign(thread_id=FORUM.threads))
    )
    with pytest.raises(ValueError, match="no column 'thread_id', from which fit"):
        model.transform(TABLE[::2])
    merged = quick().fit(TABLE.assign(thread_id=FORUM.threads // 2))
    with pytest.raises(ValueError, match="no column 'thread_id'"):
        merged.transform(TABLE)


def test_community_labels_may_change_type():
    table = TABLE.assign(board=FORUM.threads % 2)
    model = ThreadTopicModel(
        3, community="board", random_state=0, smoother=ThreadSmoothingTransformer()
    ).fit(table)
    expected = model.transform(table)
    for kind in (str, float, "category"):
        assert_array_equal(model.transform(table.astype({"board": kind})), expected)
    assert not np.allclose(model.transform(table.assign(board=7)), expected)
    with pytest.raises(ValueError, match="community column 'board'"):
        model.transform(table.assign(board="one"))


def test_thread_ids_that_differ_in_a_trailing_zero_stay_apart(model):
    labels = np.array([f"{thread // 2}.1{'0' * (thread % 2)}" for thread in FORUM.threads])
    table = TABLE.assign(thread_id=labels, parent_id=FORUM.parent_ids)
    assert_array_equal(model.transform(table), model.transform(TABLE))
    parts = dd.from_pandas(table, npartitions=3)
    found = transform_partitions(model, parts).compute().sort_index()
    assert_allclose(found.drop(columns="id"), model.transform(TABLE), atol=1e-12)
    assert sample_threads(parts, 1, random_state=0)["thread_id"].nunique() == 1


def test_only_a_thread_column_is_context_enough():
    forum = make_threads(80, follows="thread", random_state=0)
    table = pd.DataFrame({"text": forum.texts, "video": forum.threads})
    with pytest.raises(ValueError, match="set parent=None"):
        ThreadTopicModel(5).fit(table)
    model = ThreadTopicModel(5, parent=None, thread="video", random_state=0).fit(table)
    assert model.smoother_.context_effect_.low > 0
    assert list(model.top_messages(table).columns) == ["topic", "share", "text"]
    found = transform_partitions(model, dd.from_pandas(table, npartitions=2)).compute().sort_index()
    assert_allclose(found.drop(columns="video"), model.transform(table), atol=1e-6)
    train, test = next(ThreadKFold(parent=None, thread="video").split(table))
    assert set(forum.threads[train]).isdisjoint(forum.threads[test])


def test_bare_texts_fit_too():
    model = ThreadTopicModel(3, parent=None, random_state=0).fit(TABLE[["text"]])
    assert set(model.top_words(1).ravel()) == set(FORUM.vocabulary[FORUM.topics.argmax(axis=1)])
    assert model.score(TABLE[["text"]]) > 0
    with pytest.warns(UserWarning, match="set parent=None"):
        unlinked = ThreadTopicModel(3, random_state=0).fit(TABLE.assign(parent_id=None))
    assert_array_equal(unlinked.components_, model.components_)


def test_posts_with_their_text_in_other_columns(model):
    words = TABLE["text"].str.split()
    table = TABLE.assign(
        title=words.str[:5].str.join(" ").where(IS_ROOT),
        selftext=words.str[5:].str.join(" ").where(IS_ROOT),
        body=TABLE["text"].mask(IS_ROOT),
        author="some name",
    ).drop(columns="text")
    with pytest.warns(UserWarning, match=r"text=\['title', 'selftext', 'body'\]"):
        quick(text="body").fit(table)
    joined = quick(text=["title", "selftext", "body"]).fit_transform(table)
    assert_array_equal(joined, model.transform(TABLE))


def test_without_parents_a_reddit_post_stays_with_its_comments():
    post = TABLE["id"].astype(str).groupby(FORUM.threads).transform("first")
    clean = TABLE.assign(thread_id=post)
    dump = TABLE.assign(link_id=("t3_" + post).where(~IS_ROOT))
    expected = quick(parent=None).fit_transform(clean)
    model = quick(parent=None).fit(dump)
    assert_allclose(model.transform(dump), expected)
    parts = transform_partitions(model, dd.from_pandas(dump, npartitions=3)).compute()
    assert_allclose(parts.set_index("id").loc[dump["id"]].iloc[:, -3:], expected)


def test_a_text_column_may_be_called_topic():
    table = TABLE.rename(columns={"text": "topic"})
    best = quick(text="topic").fit(table).top_messages(table, 1)
    assert best["topic"].tolist() == [0, 1, 2]
    assert best["topic_in_X"].equals(table["topic"][best.index])


def test_n_jobs_can_be_changed_after_the_fit():
    assert quick(n_jobs=2).fit(TABLE).set_params(n_jobs=1).smoother_.n_jobs == 1
