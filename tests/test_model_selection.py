import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss, make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from skthread._forest import reply_links, resolve_forest
from skthread.datasets import make_threads
from skthread.model_selection import ThreadKFold, threaded_scorer

FORUM = make_threads(30, n_topics=2, reply_length=1, root_length=3, random_state=0)
X, Y = FORUM.counts, FORUM.mixes.argmax(axis=1)
METADATA = {"parents": FORUM.links, "communities": FORUM.threads % 2, "prevalence": FORUM.mixes}


class AddParent(TransformerMixin, BaseEstimator):
    """Fails unless all its metadata arrives, aligned with the rows."""

    __metadata_request__fit = __metadata_request__transform = dict.fromkeys(METADATA, True)

    def __init__(self, weight=1.0):
        self.weight = weight

    def fit(self, X, y=None, parents=None, communities=None, prevalence=None):
        self.is_fitted_ = True
        return self

    def fit_transform(self, X, y=None, **metadata):
        return self.fit(X).transform(X, **metadata)

    def transform(self, X, parents=None, communities=None, prevalence=None):
        assert len(communities) == len(prevalence) == X.shape[0]
        forest = resolve_forest(parents, X.shape[0])
        assert not forest.is_orphan.any()
        return X + self.weight * X[np.where(forest.parent < 0, forest.root, forest.parent)]


def pipeline():
    return make_pipeline(AddParent(), LogisticRegression())


def sliced(rows):
    return {name: values[rows] for name, values in METADATA.items()}


def scores_by_hand(model, score):
    return [
        score(clone(model).fit(X[train], Y[train], **sliced(train)), test)
        for train, test in ThreadKFold(3).split(X, parents=FORUM.links)
    ]


def folds(splitter, data=X, **kwargs):
    return [test.tolist() for _, test in splitter.split(data, **kwargs)]


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 0}])
def test_folds_are_whole_threads_and_balanced(options):
    rows = np.random.default_rng(0).permutation(len(Y))
    threads, tests = FORUM.threads[rows], []
    for train, test in ThreadKFold(4, **options).split(X, parents=FORUM.links[rows]):
        assert not set(threads[train]) & set(threads[test])
        assert len(train) + len(test) == len(Y)
        tests.append(test)
    assert sorted(np.concatenate(tests)) == list(range(len(Y)))
    assert np.ptp([len(test) for test in tests]) <= 12


def test_the_seed_fixes_the_shuffle():
    splitters = (ThreadKFold(shuffle=True, random_state=seed) for seed in (0, 0, 1))
    first, again, other = (folds(splitter, parents=FORUM.links) for splitter in splitters)
    assert first == again
    assert sorted(first) != sorted(other)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_threads_from_a_table_without_routing(frame):
    table = frame(FORUM.table)
    model = make_pipeline(make_column_transformer((CountVectorizer(), "text")), MultinomialNB())
    splits = list(ThreadKFold(3).split(X, parents=FORUM.links))
    assert_allclose(*(cross_val_score(model, table, Y, cv=cv) for cv in (ThreadKFold(3), splits)))
    table = frame({"a": [1, 2, 3], "b": [7, 8, 9], "c": ["x", "y", "x"]})
    assert folds(ThreadKFold(2, id="a", parent="b", thread="c"), table) == [[0, 2], [1]]
    with pytest.raises(ValueError, match="No parent id matches"):
        folds(ThreadKFold(2, id="a", parent="b"), table)
    with pytest.raises(ValueError, match=r"no column 'id'.*\['a', 'b', 'c'\]"):
        folds(ThreadKFold(2), table)


def test_a_thread_id_column_is_found():
    table = pd.DataFrame(
        {"id": [1, 2, 3, 4], "parent_id": [None, 1, None, 9], "thread_id": [1, 1, 3, 1]}
    )
    assert folds(ThreadKFold(2), table) == [[0, 1, 3], [2]]
    assert folds(ThreadKFold(2, thread=False), table) == [[0, 1], [2, 3]]


def test_splitter_errors():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        folds(ThreadKFold())
    with pytest.raises(ValueError, match="from 1 thread"):
        folds(ThreadKFold(2), [0, 0], parents=reply_links([1, 2], [None, 1]))
    with pytest.raises(ValueError, match="parents has 3 rows"):
        folds(ThreadKFold(), parents=FORUM.links[:3])
    with pytest.raises(ValueError, match="n_splits"):
        ThreadKFold(1)
    with pytest.raises(ValueError, match="shuffle=True"):
        ThreadKFold(random_state=0)
    with pytest.warns(UserWarning, match="ignores groups"):
        folds(ThreadKFold(), groups=Y, parents=FORUM.links)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize(("wrap_each", "n_jobs"), [(True, None), (False, 2)])
def test_scores_equal_those_computed_by_hand(wrap_each, n_jobs):
    metrics = {
        "f1": ("predict", f1_score),
        "roc_auc": ("decision_function", roc_auc_score),
        "neg_log_loss": ("predict_proba", lambda *args: -log_loss(*args)),
    }
    scoring = {name: threaded_scorer(name) for name in metrics}
    scoring = scoring if wrap_each else threaded_scorer(list(metrics))
    options = {"cv": ThreadKFold(3), "params": METADATA, "n_jobs": n_jobs, "error_score": "raise"}
    result = cross_validate(pipeline(), X, Y, scoring=scoring, **options)
    for name, (method, metric) in metrics.items():

        def score(model, rows, method=method, metric=metric):
            return metric(Y[rows], getattr(model, method)(X[rows], **sliced(rows)))

        assert_allclose(result[f"test_{name}"], scores_by_hand(pipeline(), score))


@pytest.mark.usefixtures("routing")
def test_nested_search():
    scorer = pickle.loads(pickle.dumps(threaded_scorer("accuracy")))
    options = {"cv": ThreadKFold(3), "scoring": scorer, "error_score": "raise"}
    search = GridSearchCV(pipeline(), {"addparent__weight": [0, 1]}, **options)

    def score(model, rows):
        expected = accuracy_score(Y[rows], model.best_estimator_.predict(X[rows], **sliced(rows)))
        assert model.score(X[rows], Y[rows], **sliced(rows)) == expected
        return expected

    scores = cross_val_score(search, X, Y, params=METADATA, **options)
    assert_allclose(scores, scores_by_hand(search, score))


@pytest.mark.usefixtures("routing")
def test_the_wrapped_scorer_keeps_its_own_requests():
    weights = FORUM.ids % 3
    model = make_pipeline(AddParent(), LogisticRegression().set_fit_request(sample_weight=False))
    scorer = threaded_scorer(make_scorer(accuracy_score).set_score_request(sample_weight="weights"))

    def score(model, rows):
        predicted = model.predict(X[rows], **sliced(rows))
        return accuracy_score(Y[rows], predicted, sample_weight=weights[rows])

    params = {**METADATA, "weights": weights}
    scores = cross_val_score(model, X, Y, cv=ThreadKFold(3), scoring=scorer, params=params)
    assert_allclose(scores, scores_by_hand(model, score))


@pytest.mark.usefixtures("routing")
def test_callables_and_models_that_take_no_metadata():
    model = LogisticRegression().fit(X, Y)
    assert threaded_scorer("accuracy")(model, X, Y, **METADATA) == model.score(X, Y)
    model = pipeline().fit(X, Y, **METADATA)
    scorer = threaded_scorer(lambda estimator, X, y: estimator.predict(X).sum())
    assert scorer(model, X, Y, **METADATA) == model.predict(X, **METADATA).sum()


def test_scorer_errors():
    with pytest.raises(ValueError, match="not a valid scoring value"):
        threaded_scorer("f1_marco")
    with pytest.raises(TypeError, match="scorer or its name"):
        threaded_scorer(None)
    with pytest.raises(TypeError, match="in a dict"):
        threaded_scorer([make_scorer(f1_score)])
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        threaded_scorer("accuracy")(pipeline(), X, Y, **METADATA)
