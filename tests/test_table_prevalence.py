from datetime import datetime

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest

from skthread._table.prevalence import PrevalenceDesign


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def table(request):
    return lambda **columns: nw.from_native(request.param(columns))


def test_numbers_flags_dates_and_categories(table):
    days = [datetime(2020, 1, 1), datetime(2021, 7, 2)]
    rows = table(n=[3, 4], flag=[True, False], day=days, board=["b", "a"])
    design = PrevalenceDesign.learn(rows, rows.columns)
    assert design.names == ["n", "flag", "day", "board=a", "board=b"]
    expected = [[3, 1, 2020, 0, 1], [4, 0, 2021.5, 1, 0]]
    np.testing.assert_allclose(design.encode(rows), expected, atol=0.005)


def test_dates_as_text_are_a_trend(table):
    design = PrevalenceDesign.learn(table(day=["2020-01-01", "2021-07-02T12:00:00"]), "day")
    assert design.names == ["day"]
    for day in ("2030-01-01", datetime(2030, 1, 1)):
        np.testing.assert_allclose(design.encode(table(day=[day])), [[2030]], atol=0.005)
    with pytest.raises(ValueError, match="missing"):
        design.encode(table(day=["2020-01-01"] * 100 + [""]))


@pytest.mark.parametrize("levels", [["2020-01-01", "2021-07-02"], ["a", "a "]])
def test_a_stored_design_keeps_the_categories_that_it_had(table, levels):
    assert PrevalenceDesign({"x": levels}).encode(table(x=levels)).tolist() == [[1, 0], [0, 1]]


def test_declared_categories_keep_their_order_even_if_they_are_dates():
    order = ["2021-01-01", "2020-01-01"]
    rows = nw.from_native(pd.DataFrame({"wave": pd.Categorical(sorted(order), order)}))
    design = PrevalenceDesign.learn(rows, "wave")
    assert design.names == ["wave=2021-01-01", "wave=2020-01-01"]
    assert design.encode(rows).tolist() == [[0, 1], [1, 0]]


def test_an_unseen_category_is_the_average(table):
    design = PrevalenceDesign.learn(table(board=["a", "b"]), "board")
    assert design.encode(table(board=["b", "new"])).tolist() == [[0, 1], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", None], "missing"),
        ([1.0, float("nan")], "missing"),
        ([1.0, float("inf")], "infinite"),
        ([str(i) for i in range(501)], "limit is 500"),
    ],
)
def test_unusable_columns(table, values, message):
    with pytest.raises(ValueError, match=message):
        PrevalenceDesign.learn(table(x=values), "x").encode(table(x=values))


def test_a_column_cannot_change_kind(table):
    with pytest.raises(ValueError, match="held numbers"):
        PrevalenceDesign.learn(table(x=[1, 2]), "x").encode(table(x=["a"]))
    with pytest.raises(ValueError, match="held categories"):
        PrevalenceDesign.learn(table(x=["1", "2"]), "x").encode(table(x=[1]))


@pytest.mark.parametrize(
    ("cell", "message"), [("", "missing.*position 0"), (" ", "missing"), ("n/a", "holds 'n/a'")]
)
def test_one_odd_cell_does_not_make_categories_of_dates(table, cell, message):
    rows = table(day=[cell, "2020-01-01", "2020-01-02"])
    design = PrevalenceDesign.learn(rows, "day")
    assert design.names == ["day"]
    with pytest.raises(ValueError, match=message):
        design.encode(rows)
