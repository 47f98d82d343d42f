from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skthread._forest import Forest, shuffle_parents


@st.composite
def parent_rows(draw):
    n_rows = draw(st.integers(1, 30))
    place = draw(st.permutations(range(n_rows)))
    parent = [-1] * n_rows
    for row in range(n_rows):
        above = draw(st.integers(-1, row - 1))
        parent[place[row]] = place[above] if above >= 0 else -1
    return parent


def path_to(row, parent):
    path = [row]
    while parent[path[0]] >= 0:
        path.insert(0, parent[path[0]])
    return path


def groups(labels):
    labels = list(labels)
    return [labels.index(label) for label in labels]


@settings(derandomize=True, deadline=None)
@given(parent_rows())
def test_property_arrays_match_plain_loops(parent):
    forest, rows = Forest.from_parents(parent), range(len(parent))
    paths = [path_to(row, parent) for row in rows]
    assert forest.depth.tolist() == [len(path) - 1 for path in paths]
    assert forest.root.tolist() == [path[0] for path in paths]
    assert groups(forest.thread) == groups(path[0] for path in paths)
    assert groups(forest.branch) == groups(path[:2] for path in paths)
    assert set(forest.thread) == set(range(forest.n_threads))
    assert set(forest.branch) == set(range(forest.branch.max() + 1))
    assert forest.is_leaf.tolist() == [row not in parent for row in rows]
    assert forest.order.tolist() == sorted(rows, key=lambda row: (forest.thread[row], paths[row]))


@settings(derandomize=True, deadline=None)
@given(parent_rows(), st.integers(0, 100))
def test_property_the_placebo_changes_only_who_answers_whom(parent, seed):
    forest = Forest.from_parents(parent)
    placebo = Forest.from_parents(shuffle_parents(forest, np.random.default_rng(seed)))
    assert placebo.depth.tolist() == forest.depth.tolist()
    assert placebo.root.tolist() == forest.root.tolist()
    assert sorted(placebo.parent) == sorted(parent)


def test_the_placebo_is_uniform():
    forest, rng = Forest.from_parents([-1, 0, 0, 0, 1, 2, 3]), np.random.default_rng(0)
    seen = Counter(tuple(shuffle_parents(forest, rng)[4:]) for _ in range(1200))
    assert len(seen) == 6
    assert min(seen.values()) > 160


def test_take_leaves_orphans_in_their_thread():
    forest = Forest.from_parents([-1, 0, 1, 2, 2, -1, 5]).take([6, 4, 3, 2, 0])
    assert forest.parent.tolist() == [-1, 3, 3, -1, -1]
    assert forest.is_orphan.tolist() == [True, False, False, True, False]
    assert forest.thread.tolist() == [0, 1, 1, 1, 1]
    assert forest.root.tolist() == [-1, 4, 4, 4, 4]
    assert groups(forest.branch) == [0, 1, 1, 1, 4]
    assert forest.take(forest.thread == 0).is_orphan.tolist() == [True]
    assert forest.take([]).n_rows == 0
    with pytest.raises(ValueError, match="twice"):
        forest.take([1, 1])


def test_a_thread_with_two_roots_has_no_original_post():
    forest = Forest.from_parents([-1, -1, -1, 0], ["b", "a", "b", "b"])
    assert forest.root.tolist() == [-1, 1, -1, -1]
    assert forest.order.tolist() == [0, 3, 2, 1]


def test_a_million_deep_and_a_million_wide():
    n_rows = 1_000_000
    chain = Forest.from_parents(np.append(np.arange(1, n_rows), -1))
    assert (chain.depth[0], chain.branch.max() + 1) == (n_rows - 1, 2)
    star = Forest.from_parents(np.append(-1, np.zeros(n_rows - 1, int)))
    assert (star.depth.max(), star.branch.max() + 1) == (1, n_rows)


@pytest.mark.parametrize(
    ("parent", "thread", "message"),
    [
        ([-1, 2, 1], None, "cycle"),
        ([-1, 1], [0, 0], "cycle"),
        ([-1, 2], None, "between -1 and 1"),
        ([-2, 0], None, "between -1 and 1"),
        ([-1, 0.5], None, "integers"),
        ([-1, 0], [0, 1], "same thread"),
        ([-1, 0], [0], "1 thread labels"),
    ],
)
def test_bad_parent_rows(parent, thread, message):
    with pytest.raises(ValueError, match=message):
        Forest.from_parents(parent, thread)


def test_the_placebo_keeps_replies_to_the_post_apart_from_replies_to_an_orphan():
    forest = Forest.from_parents([-1, 0, -1, 2], [0] * 4, is_orphan=[False, False, True, False])
    for seed in range(10):
        assert shuffle_parents(forest, np.random.default_rng(seed)).tolist() == [-1, 0, -1, 2]
