import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skthread import StructuralTopicModel
from skthread._bases.stm import em, posterior

EFFECTS = np.array([[1.0, 0.0, -1.0, 0.5, -0.5], [0.0, 0.6, 0.0, -0.6, 0.0]]).T


def plant(n_rows, length, effects=EFFECTS, seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(200, 0.05), 5)
    covariance = 1.5 * np.eye(5)
    covariance[0, 1] = covariance[1, 0] = 1.1
    covariance[2, 3] = covariance[3, 2] = -0.8
    covariates = np.column_stack([rng.integers(0, 2, n_rows), rng.normal(size=n_rows)])
    noise = rng.multivariate_normal(np.zeros(5), covariance, n_rows)
    mixes = softmax(covariates @ effects.T + noise, axis=1)
    centring = np.eye(5) - 1 / 5
    covariance = centring @ covariance @ centring
    return SimpleNamespace(
        X=sp.csr_array(rng.multinomial(length, mixes @ topics)),
        covariates=covariates,
        topics=topics,
        mixes=mixes,
        correlation=covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance))),
    )


def matched(truth, model):
    return linear_sum_assignment(-truth.topics @ model.components_.T)[1]


def quick(**params):
    return StructuralTopicModel(**{"n_components": 5, "n_restarts": 1, "random_state": 0} | params)


@pytest.fixture(scope="module")
def small():
    return plant(300, 15)


@pytest.fixture(scope="module")
def fitted(small):
    return quick(n_restarts=3).fit(small.X, prevalence=small.covariates)


@parametrize_with_checks([StructuralTopicModel(3, n_restarts=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("length", "error"), [(12, 0.2), (60, 0.13)])
def test_planted_effects_and_correlations_are_recovered(length, error):
    truth = plant(3000, length)
    model = quick(n_restarts=2).fit(truth.X, prevalence=truth.covariates)
    order = matched(truth, model)
    assert_allclose(model.prevalence_coef_[order], EFFECTS, atol=error)
    assert_allclose(model.prevalence_intercept_, 0, atol=2 * error)
    assert_allclose(model.topic_correlation_[order][:, order], truth.correlation, atol=error)
    assert np.abs(model.components_[order] - truth.topics).sum(axis=1).max() < 2 * error


def test_without_covariates_correlations_are_recovered():
    truth = plant(2000, 40, effects=0 * EFFECTS)
    model = quick(n_restarts=2).fit(truth.X)
    order = matched(truth, model)
    assert model.prevalence_coef_.shape == (5, 0)
    assert_allclose(model.topic_correlation_[order][:, order], truth.correlation, atol=0.15)
    assert np.abs(model.transform(truth.X)[:, order] - truth.mixes).mean() < 0.05


def test_an_idle_covariate_has_no_effect():
    truth = plant(2000, 20, effects=0 * EFFECTS)
    assert np.abs(quick().fit(truth.X, prevalence=truth.covariates).prevalence_coef_).max() < 0.15


def test_fitted_attributes(fitted):
    assert fitted.components_.min() > 0
    assert_allclose(fitted.components_.sum(axis=1), 1)
    assert_allclose(fitted.prevalence_coef_.sum(axis=0), 0, atol=1e-12)
    assert_allclose(fitted.topic_covariance_.sum(axis=0), 0, atol=1e-12)
    assert len(set(fitted.restart_bounds_)) == 3
    assert fitted.bound_ == fitted.restart_bounds_.max()
    assert 1 < fitted.n_iter_ < fitted.max_iter


def test_one_hot_columns_constants_and_timestamps(small):
    flag, time = small.covariates.T
    awkward = np.column_stack([flag, 1 - flag, np.full(300, 7), 1.7e18 + 1e15 * time])
    model, plain = quick(), quick()
    assert_allclose(
        model.fit_transform(small.X, prevalence=awkward),
        plain.fit_transform(small.X, prevalence=small.covariates),
        atol=0.02,
    )
    first, second, constant, slope = model.prevalence_coef_.T
    assert_allclose(
        np.column_stack([first - second, slope * 1e15]), plain.prevalence_coef_, 0, 0.05
    )
    assert_array_equal(constant, 0)


def test_empty_rows_are_ignored_in_fit_and_follow_their_covariates(small, fitted):
    X = sp.vstack([sp.csr_array((3, 200)), small.X])
    covariates = np.vstack([[[0, 0], [1, 0], [1e300, -1e300]], small.covariates])
    model = quick(n_restarts=3)
    mixes = model.fit_transform(X, prevalence=covariates)
    assert_array_equal(model.components_, fitted.components_)
    assert_allclose(mixes.sum(axis=1), 1)
    assert_allclose(
        model.score(X, prevalence=covariates), fitted.score(X[3:], prevalence=covariates[3:])
    )
    noise = np.random.default_rng(0).multivariate_normal(np.zeros(5), model.topic_covariance_, 9999)
    for row in range(2):
        mean = model.prevalence_intercept_ + model.prevalence_coef_ @ covariates[row]
        assert_allclose(mixes[row], softmax(mean + noise, axis=1).mean(axis=0), atol=0.03)


def test_rows_do_not_depend_on_their_batch(small, fitted):
    together = fitted.transform(small.X, prevalence=small.covariates)
    for rows in ([7], [299, 0, 41], np.arange(300)[::-2]):
        alone = fitted.transform(small.X[rows], prevalence=small.covariates[rows])
        assert_allclose(alone, together[rows], atol=1e-12)


@pytest.mark.parametrize(
    ("backend", "n_restarts"), [("threading", 3), ("threading", 1), ("loky", 2)]
)
def test_results_do_not_depend_on_the_workers(small, monkeypatch, backend, n_restarts):
    if backend == "threading":
        monkeypatch.setattr(posterior, "_BLOCK_WORK", 0)  # several blocks, though the data is small
    serial = quick(n_restarts=n_restarts).fit_transform(small.X, prevalence=small.covariates)
    with joblib.parallel_config(backend):
        model = quick(n_restarts=n_restarts, n_jobs=2)
        assert_array_equal(model.fit_transform(small.X, prevalence=small.covariates), serial)


def test_transform_from_several_threads_and_a_memory_map(small, fitted, tmp_path):
    expected = fitted.transform(small.X, prevalence=small.covariates)
    joblib.dump((fitted, small.X.astype(np.float32), small.covariates), tmp_path / "all")
    model, X, covariates = joblib.load(tmp_path / "all", mmap_mode="r")
    with ThreadPoolExecutor(3) as pool:
        for mixes in pool.map(lambda _: model.transform(X, prevalence=covariates), range(3)):
            assert_allclose(mixes, expected, atol=1e-12)


def test_a_pickle_does_not_grow_with_the_rows(small):
    few, many = (pickle.dumps(quick().fit(small.X[:n_rows])) for n_rows in (30, 300))
    assert abs(len(many) - len(few)) < 50


def test_prevalence_is_routed_through_cross_validation(small):
    X, covariates = small.X, small.covariates
    with sklearn.config_context(enable_metadata_routing=True):
        params = {"prevalence": covariates}
        scores = cross_val_score(
            make_pipeline(quick()), X, params=params, cv=2, error_score="raise"
        )
        mixes = make_pipeline(quick()).fit_transform(X, **params)
    assert_array_equal(mixes, quick().fit(X, **params).transform(X, **params))
    for score, (train, test) in zip(scores, KFold(2).split(X), strict=True):
        model = quick().fit(X[train], prevalence=covariates[train])
        assert score == model.score(X[test], prevalence=covariates[test])
        assert score > model.score(X[test], prevalence=covariates[test[::-1]])


def test_data_frames_in_and_out(small):
    covariates = pd.DataFrame(small.covariates, columns=["flag", "time"])
    X = pd.DataFrame(small.X.toarray(), index=range(5, 305)).add_prefix("word")
    model = quick().set_output(transform="pandas")
    mixes = model.fit_transform(X, prevalence=covariates)
    assert list(mixes.columns) == [f"structuraltopicmodel{k}" for k in range(5)]
    assert mixes.index.equals(X.index)
    with pytest.raises(ValueError, match="same order"):
        model.transform(X, prevalence=covariates[["time", "flag"]])
    assert not hasattr(model.fit(small.X), "feature_names_in_")


@pytest.mark.parametrize("method", ["transform", "score"])
def test_prevalence_must_match_the_fit(small, fitted, method):
    with pytest.raises(ValueError, match="fitted with prevalence"):
        getattr(fitted, method)(small.X)
    with pytest.raises(ValueError, match="1 columns, but had 2"):
        getattr(fitted, method)(small.X, prevalence=small.covariates[:, 0])
    with pytest.raises(ValueError, match="fitted without prevalence"):
        getattr(quick().fit(small.X), method)(small.X, prevalence=small.covariates)


def test_a_failed_fit_changes_nothing(small, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model, fresh = quick().fit(small.X), quick()
    before = model.transform(small.X)
    monkeypatch.setattr(em, "_maximise", interrupt)
    for estimator in (model, fresh):
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(small.X[:, :50], prevalence=small.covariates)
    assert_array_equal(model.transform(small.X), before)
    with pytest.raises(NotFittedError):
        fresh.transform(small.X)


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({}, [[0, 0]], "empty"),
        ({}, [[1e12, 1]], "up to"),
        ({"n_components": 0}, [[1, 1]], "n_components"),
        ({"n_components": 10**6}, [[1, 1]], "<= 500"),
        ({"n_restarts": 0}, [[1, 1]], "n_restarts"),
        ({"max_iter": 0}, [[1, 1]], "max_iter"),
        ({"tol": -1}, [[1, 1]], "tol"),
    ],
)
def test_bad_input_is_refused(params, X, message):
    with pytest.raises(ValueError, match=message):
        quick(**params).fit(X)


def test_warning_and_progress_bar(small, capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        quick(max_iter=2, n_restarts=2, verbose=1).fit(small.X)
    assert "2/2" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=6),
        elements=st.sampled_from([0, 0, 1e-300, 1e-9, 0.3, 1, 2, 300]),
    ).filter(np.any),
    st.integers(1, 7),
    st.data(),
)
def test_property_any_counts_give_distributions(X, n_topics, data):
    finite = st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)
    covariates = data.draw(arrays(float, (2, len(X)), elements=finite))
    model = quick(n_components=n_topics, max_iter=30).fit(X, prevalence=covariates[0])
    for table in (model.components_, model.transform(X, prevalence=covariates[1])):
        assert table.min() >= 0
        assert_allclose(table.sum(axis=1), 1)
    assert np.isfinite(model.bound_)
    assert np.abs(model.topic_correlation_).max() <= 1
