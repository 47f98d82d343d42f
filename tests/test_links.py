import pickle
import uuid

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skthread._forest import reply_links, resolve_forest

COLUMN_TYPES = {
    "list": list,
    "tuple": tuple,
    "numpy": lambda values: np.array(values, dtype=object),
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas categorical": lambda values: pd.Series(values, dtype=object).astype("category"),
    "polars": pl.Series,
    "pyarrow": pa.array,
    "pyarrow chunked": lambda values: pa.chunked_array([values]),
}


def forest_of(ids, parent_ids, **kwargs):
    return resolve_forest(reply_links(ids, parent_ids, **kwargs), len(ids))


def parents_of(ids, parent_ids):
    return forest_of(ids, parent_ids).parent.tolist()


@pytest.mark.parametrize("column", COLUMN_TYPES.values(), ids=COLUMN_TYPES)
@pytest.mark.parametrize("ids", [[7, 8, 9], ["x", "y", "é"]])
def test_columns_of_any_library(column, ids):
    assert parents_of(column(ids), column([None, ids[2], ids[0]])) == [-1, 2, 0]


@pytest.mark.parametrize("name", [name for name in COLUMN_TYPES if name != "pandas"])
def test_large_integers_with_gaps_stay_exact(name):
    ids, column = [2**62, 2**62 + 1, 2**62 + 2], COLUMN_TYPES[name]
    assert parents_of(column(ids), column([None, ids[2], ids[0]])) == [-1, 2, 0]


@pytest.mark.parametrize(
    "marker", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, "", -1, -1.0, "-1", "nan", "NULL"]
)
@pytest.mark.parametrize("ids", [[1, 2, 3], ["a", "b", "c"]])
def test_root_markers(marker, ids):
    forest = forest_of(ids, [marker, marker, ids[0]])
    assert forest.root.tolist() == [0, 1, 0]
    assert not forest.is_orphan.any()


@pytest.mark.parametrize("marker", [-1, "", "nan"])
def test_a_marker_that_is_an_id_names_that_row(marker):
    assert parents_of([marker, 5, 6], [None, marker, None]) == [-1, 0, -1]


@pytest.mark.parametrize(
    ("ids", "parent_ids"),
    [
        ([12, 13], [np.nan, 12.0]),
        (["12", "13"], np.array([np.nan, 12.0])),
        (np.array([12.0, 13.0]), ["", "12"]),
        (["12", "x"], [None, 12]),
        (["12", "13"], ["", "12.0"]),
        ([12, 13], ["nan", "12.0"]),
        (["1.0", "1.1"], [None, "1.0"]),
        (["1512085950.000200", "1512085951.000216"], [np.nan, 1512085950.0002]),
        (np.array([2**64 - 1, 2**64 - 2], np.uint64), [None, 2**64 - 1]),
        ([10**30, 1], [None, str(10**30)]),
        (np.array([b"a", b"b"]), np.array(["", "a"])),
        ([uuid.UUID(int=1), uuid.UUID(int=2)], [None, str(uuid.UUID(int=1))]),
        ([0, 1], np.ma.array([1, 0], mask=[True, False])),
    ],
)
def test_one_id_in_two_forms(ids, parent_ids):
    forest = forest_of(ids, parent_ids)
    assert forest.parent.tolist() == [-1, 0]
    assert not forest.is_orphan.any()


def test_different_texts_stay_different():
    assert parents_of(["007", "7", "a", "b"], [None, None, "007", 7]) == [-1, -1, 0, 1]
    assert parents_of(["1.1", "1.10", "a"], [None, "1.1", "1.10"]) == [-1, 0, 1]


@pytest.mark.parametrize(
    "parent_ids",
    [[None, 1.2e18], pd.Series([None, 2**53 + 1]), np.float32([np.nan, 2**24]), ["", np.inf]],
)
def test_floats_that_lost_digits_are_refused(parent_ids):
    with pytest.raises(ValueError, match=r"lost precision.*as text"):
        reply_links([1, 2], parent_ids)


@pytest.mark.parametrize(
    ("ids", "parent_ids", "expected"),
    [
        (["p", 123, "c"], [None, "t3_p", "t1_123"], [-1, 0, 1]),
        ([10, 11, 12], [None, "t3_10", "t1_11"], [-1, 0, 1]),
        (["t3_p", "t1_a", "t1_b"], [None, "p", "a"], [-1, 0, 1]),
        (["t3_x", "t1_x", "t1_b", "t1_c"], [None, "t3_x", "t1_x", "t3_x"], [-1, 0, 1, 0]),
        (["x", "x", "b", "c"], [None, "t3_x", "t1_x", "t3_x"], [-1, 0, 1, 0]),
        (["t3_x", "t1_x"], [None, "x"], [-1, 0]),
        (["p", "a"], ["t3_p", "t3_p"], [-1, 0]),
        (["top", "a"], [None, "t1_top"], [-1, 0]),
        # The post is absent, and a comment has its bare id; and the reverse.
        (["x", "a", "b"], ["t3_q", "t3_x", "t1_x"], [-1, -1, 0]),
        (["x", "a", "b"], [None, "t3_x", "t1_x"], [-1, 0, -1]),
        (["t3_x", "t1_a"], [None, "t1_x"], [-1, -1]),
    ],
)
def test_reddit_ids(ids, parent_ids, expected):
    assert parents_of(ids, parent_ids) == expected


def test_a_row_that_is_its_own_parent_is_a_root():
    assert forest_of([5, 6], [5, 5]).root.tolist() == [0, 0]


def test_orphans_join_by_missing_parent_or_by_thread():
    ids, parent_ids = list("abcde"), ["x", "y", "x", "a", None]
    forest = forest_of(ids, parent_ids)
    assert forest.thread.tolist() == [0, 1, 0, 0, 2]
    assert forest.is_orphan.tolist() == [True, True, True, False, False]
    assert forest.root.tolist() == [-1, -1, -1, -1, 4]
    assert forest_of(ids, parent_ids, threads=[1, 2, None, 1, 2]).root.tolist() == [
        -1,
        4,
        -1,
        -1,
        4,
    ]


@pytest.mark.parametrize("own_label", [None, "p", "t3_p"])
def test_a_post_joins_the_comments_that_name_it_as_their_thread(own_label):
    forest = forest_of(["p", "q", "a"], [None, None, "t1_gone"], threads=[own_label, None, "t3_p"])
    assert forest.root.tolist() == [0, 1, 0]


def test_thread_labels_are_not_message_ids():
    assert forest_of([1, 2, 3], [None, None, 1], threads=[2, 1, 2]).thread.tolist() == [0, 1, 0]


def test_no_match_is_an_error_only_when_links_are_required():
    ids, parent_ids = ["a1", "ü2"], [None, "msg-a1"]
    links = pickle.loads(pickle.dumps(reply_links(ids, parent_ids)))
    for rows in (links, links[1:]):
        with pytest.raises(ValueError, match=r"No parent id matches.*'a1'.*'msg-a1'.*threads="):
            resolve_forest(rows, len(rows), require_links=True)
    assert resolve_forest(links, 2).is_orphan.tolist() == [False, True]
    links = reply_links(ids, parent_ids, threads=[0, 0])
    assert resolve_forest(links, 2, require_links=True).n_threads == 1


@pytest.mark.parametrize(
    ("ids", "parent_ids", "message"),
    [
        (["a", "b", "b"], [None, "a", "a"], r"Duplicate ids.*'b'.*Drop"),
        ([12, "12"], [None, None], r"Duplicate ids.*12"),
        (["a", None], [None, "a"], r"no id.*\[1\]"),
        ([1, np.nan], [None, 1], r"no id.*\[1\]"),
        (["a", "", "c"], ["", "a", "a"], r"no id.*\[1\]"),
        (["a", "b", "c", "d"], [None, "c", "b", "c"], r"cycle.*ids 'b', 'c'\. Set"),
        ([1, 2], [None], "2 rows, but parent_ids has 1"),
        ([[1, 2]], [None], "one column"),
    ],
)
def test_bad_links(ids, parent_ids, message):
    with pytest.raises(ValueError, match=message):
        reply_links(ids, parent_ids)


@pytest.mark.parametrize("ids", ["ab", {1: 2, 3: 4}, {1, 2}, None, iter([1, 2]), [[1], [2, 3]]])
def test_ids_that_are_no_column(ids):
    with pytest.raises(TypeError, match="ids must"):
        reply_links(ids, [None, None])


def test_inputs_are_untouched():
    ids, parent_ids = np.array(["t3_a", "t1_b"], object), np.array([None, "t3_a"], object)
    reply_links(ids, parent_ids)
    assert (ids.tolist(), parent_ids.tolist()) == (["t3_a", "t1_b"], [None, "t3_a"])


def test_no_rows():
    assert forest_of([], []).n_threads == 0


def test_links_survive_memory_mapping(tmp_path):
    joblib.dump(reply_links(list("abc"), ["c", None, "b"]), tmp_path / "links")
    links = joblib.load(tmp_path / "links", mmap_mode="r")
    assert resolve_forest(links, 3).parent.tolist() == [2, -1, 1]
    assert resolve_forest(list(links), 3).parent.tolist() == [2, -1, 1]


def test_joined_or_repeated_links_are_refused():
    first, second = reply_links(["a", "b"], [None, "a"]), reply_links(["c", "d"], [None, "c"])
    with pytest.raises(ValueError, match="call reply_links once"):
        resolve_forest(np.concatenate([first[:1], second[1:]]), 2)
    with pytest.raises(ValueError, match="more than once"):
        resolve_forest(first[[0, 0, 1]], 3)
    assert resolve_forest(np.concatenate([first[1:], first[:1]]), 2).parent.tolist() == [1, -1]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data(), st.sampled_from([int, str, "t1_{}".format]))
def test_property_any_slice_keeps_true_parents_and_threads(data, spell):
    n_rows = data.draw(st.integers(1, 25))
    # -1 marks a root; -2 and -3 are messages that are absent.
    parent = [data.draw(st.integers(-3, row - 1)) for row in range(n_rows)]
    top = []
    for row, above in enumerate(parent):
        top.append(top[above] if above >= 0 else row if above == -1 else above)
    listed = data.draw(st.permutations(range(n_rows)))
    links = reply_links(
        [spell(100 + row) for row in listed],
        [None if parent[row] == -1 else spell(100 + parent[row]) for row in listed],
    )
    picks = data.draw(st.lists(st.integers(0, n_rows - 1), unique=True, min_size=1))
    forest, kept = resolve_forest(links[picks], len(picks)), [listed[pick] for pick in picks]
    for at, row in enumerate(kept):
        assert forest.parent[at] == (kept.index(parent[row]) if parent[row] in kept else -1)
        assert forest.is_orphan[at] == (parent[row] != -1 and parent[row] not in kept)
        assert (forest.thread == forest.thread[at]).tolist() == [top[k] == top[row] for k in kept]


@pytest.mark.parametrize("marker", [0, 0.0, "0", "0.0", "root", "ROOT"])
@pytest.mark.parametrize("ids", [[1, 2, 3, 4], ["a", "b", "c", "d"]])
def test_zero_or_root_marks_the_roots(marker, ids):
    forest = forest_of(ids, [marker, marker, ids[0], "gone"])
    assert forest.root.tolist() == [0, 1, 0, -1]
    assert forest.is_orphan.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("ids", "parent_ids", "threads", "orphans"),
    [
        ([1, 2, 3], [9, 9, None], [0, 0, 1], [0, 1]),
        ([0, 1, 2], [9, 0, 0], [0, 0, 0], [0]),
        (["a", "b", "c"], ["t3_x", "t3_x", "t1_a"], [0, 0, 0], [0, 1]),
        (["a", "b"], ["t3_0", "t3_0"], [0, 0], [0, 1]),
    ],
)
def test_replies_to_an_absent_message_are_not_roots(ids, parent_ids, threads, orphans):
    forest = forest_of(ids, parent_ids)
    assert forest.thread.tolist() == threads
    assert np.flatnonzero(forest.is_orphan).tolist() == orphans


def test_a_link_across_threads_is_refused():
    with pytest.raises(ValueError, match=r"'c' of thread 'y' replies to 'a' of thread 'x'.*number"):
        reply_links(list("abc"), [None, None, "a"], threads=list("xyy"))
    for threads in (["t3_12", 12.0, "12"], [None, 12, ""], [12, -1, 12]):
        assert forest_of(list("abc"), [None, "a", "b"], threads=threads).n_threads == 1


@pytest.mark.parametrize("positions", [[-1, 0, 1], ["-1", "0", "1"], [None, 0.0, 7.0]])
def test_positions_beside_other_ids_are_recognised(positions):
    with pytest.raises(ValueError, match=r"No parent id.*reset_index\(\).*id='index'") as error:
        resolve_forest(reply_links(list("abc"), positions), 3, require_links=True)
    assert "thread" not in str(error.value)
