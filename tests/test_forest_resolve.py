import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn import model_selection as ms
from sklearn.utils import _safe_indexing

from skthread._forest import Forest, reply_links, resolve_forest
from skthread.datasets import make_threads

TABLE = {"id": [30, 10, 20, 40], "parent": [20, None, 10, 10]}
PAIRS = list(zip(*TABLE.values(), strict=True))
FORMS = {
    "links": reply_links(*TABLE.values()),
    "pandas": pd.DataFrame(TABLE),
    "unnamed columns": pd.DataFrame(PAIRS),
    "polars": pl.DataFrame(TABLE),
    "pyarrow": pa.table(TABLE),
    "float array": np.array(PAIRS, dtype=float),
    "records": pd.DataFrame(TABLE).to_records(index=False),
    "pairs": PAIRS,
    "series": pd.DataFrame(TABLE).set_index("id")["parent"],
    "indexed table": pd.DataFrame(TABLE).set_index("id"),
}


@pytest.mark.parametrize("parents", FORMS.values(), ids=FORMS)
def test_every_form_with_ids_survives_slicing(parents):
    assert resolve_forest(parents, 4).parent.tolist() == [2, -1, 1, 1]
    forest = resolve_forest(_safe_indexing(parents, [3, 2, 0]), 3)
    assert forest.parent.tolist() == [-1, -1, 1]
    assert forest.n_threads == 1
    with pytest.raises(ValueError, match="parents has 4 rows, but X has 5"):
        resolve_forest(parents, 5)


@pytest.mark.parametrize("column", [list, np.int8, np.float64, pd.Series, pl.Series, np.vstack])
def test_positions_in_reading_order(column):
    assert resolve_forest(column([-1, 0, 1, -1, 3]), 5).root.tolist() == [0, 0, 0, 3, 3]


@pytest.mark.parametrize(
    "parents",
    [
        [1, -1, 1],
        [-1, -1, 0],
        [0, 0, 1],
        [-1, 0, 7],
        [-1, 0, -2],
        [-1, 0, 0.5],
        [None, 0, 1],
        ["", "a", "b"],
        np.zeros((3, 3)),
        np.zeros((3, 2, 2)),
        ([1, 2, 3], [None, 1, 1]),
        {1: None, 2: 1, 3: 1},
        {1, 2, 3},
        "parent_id",
        3,
        sp.eye_array(3),
    ],
)
def test_anything_else_names_reply_links(parents):
    with pytest.raises((TypeError, ValueError), match="reply_links"):
        resolve_forest(parents, 3)


@pytest.mark.parametrize(
    "splitter",
    [
        ms.KFold(3),
        ms.KFold(3, shuffle=True, random_state=0),
        ms.StratifiedKFold(3),
        ms.GroupKFold(3),
        ms.LeaveOneGroupOut(),
        ms.GroupShuffleSplit(3, random_state=0),
        ms.ShuffleSplit(3, random_state=0),
        ms.TimeSeriesSplit(3),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_sliced_positions_are_right_or_refused(splitter):
    forum = make_threads(12, random_state=0)
    whole, errors = Forest.from_parents(forum.parents), []
    for split in splitter.split(forum.counts, forum.ids % 2, forum.threads):
        for rows in split:
            try:
                forest = resolve_forest(forum.parents[rows], len(rows))
            except ValueError as error:
                errors.append(str(error))
            else:
                assert forest.parent.tolist() == whole.take(rows).parent.tolist()
    assert errors
    assert all("reply_links" in error for error in errors)


def test_a_forest_passes_through():
    forest = Forest.from_parents([1, -1])
    assert resolve_forest(forest, 2) is forest
    with pytest.raises(ValueError, match="2 rows"):
        resolve_forest(forest, 3)
