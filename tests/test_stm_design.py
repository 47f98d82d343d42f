import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from skthread._bases.stm.design import Standardiser, read_covariates

COLUMNS = {"flag": [True, False, True], "age": [3, 5, 8]}
VALUES = [[1.0, 3.0], [0.0, 5.0], [1.0, 8.0]]
DAYS = np.array(["1970-01-02", "1970-01-03", "1970-01-05"], "datetime64[D]")


@pytest.mark.parametrize(
    "table",
    [
        VALUES,
        np.array(VALUES, np.float32, order="F"),
        np.array(VALUES, object),
        sp.csr_matrix(VALUES),
        pd.DataFrame(VALUES),
        pd.DataFrame(COLUMNS, index=[7, 2, 4]),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
    ],
)
def test_any_table_gives_the_same_values(table):
    assert_array_equal(read_covariates(table, 3).values, VALUES)


@pytest.mark.parametrize(
    "dates",
    [
        DAYS,
        DAYS.astype("datetime64[ns]"),
        pd.Series(DAYS),
        pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        pd.Series(DAYS - np.datetime64("1970-01-01")),
        pl.Series(DAYS),
    ],
)
def test_dates_become_seconds(dates):
    assert_array_equal(read_covariates(dates, 3).values / 86_400, [[1], [2], [4]])


@pytest.mark.parametrize(
    ("prevalence", "message"),
    [
        ([1, 2], "X has 3 rows"),
        (5, "X has 3 rows"),
        (np.zeros((3, 0)), "shape"),
        (np.zeros((3, 2, 2)), "shape"),
        ([1, np.inf, 2], "row 1"),
        ([1, 2, None], "row 2"),
        (pd.DataFrame({"age": pd.array([1, None, 2])}), "row 1 of column 'age'"),
        (pd.Series(pd.to_datetime(["2020-01-01", None, "2020-01-02"])), "row 1"),
        (pl.Series([None, True, False]), "row 0"),
        (["a", "b", "a"], "OneHotEncoder"),
        (np.array(["1", "2", "3"], object), "OneHotEncoder"),
        (pd.Series([1, 2, 3], dtype="category"), "OneHotEncoder"),
        (pl.DataFrame({"forum": ["a", "b", "a"]}), "'forum'"),
        ([[1], [2, 3], [4]], "numeric"),
        ({"a": 1}, "numeric"),
        ([1j, 2, 3], "numeric"),
        (sp.csr_array((3, 10**9)), "up to 2,000 columns"),
    ],
)
def test_bad_covariates_are_refused(prevalence, message):
    with pytest.raises(ValueError, match=message):
        read_covariates(prevalence, 3)


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e307, 0), (1, 1.7e9), (1e9, 1.7e18)])
def test_units_do_not_matter(scale, shift):
    values = np.array([[0.0, 1], [1, 0], [5, 0], [2, 0]])
    moved = values * scale + shift
    expected = Standardiser.fit(values, None).design(values)
    assert_allclose(Standardiser.fit(moved, None).design(moved), expected, atol=1e-6)


def test_constants_vanish_even_with_rounding_noise():
    values = np.array([[0, 7, 0.1 + 0.2], [0, 7, 0.3]])
    assert_array_equal(Standardiser.fit(values, None).design(values + 1), [[1, 0, 0, 0]] * 2)


def test_coefficients_in_original_units_predict_the_same():
    rng = np.random.default_rng(0)
    values, coef = rng.normal([5, -300], [0.1, 40], (9, 2)), rng.normal(size=(3, 4))
    standardiser = Standardiser.fit(values, None)
    intercept, slopes = standardiser.in_original_units(coef)
    assert_allclose(intercept + values @ slopes.T, standardiser.design(values) @ coef)
