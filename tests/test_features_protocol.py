"""ThreadFeatures with every kind of vector, table and scikit-learn tool, in files and on Dask."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from forums import bag_encoder
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from test_features import FORUM, SUBJECTS, TABLE, dense

from skthread import ThreadFeatures, ThreadTopicModel, load
from skthread.distributed import transform_partitions
from skthread.model_selection import ThreadKFold

VECTORS = bag_encoder(FORUM.texts)
NUMBERS = [f"v{column}" for column in range(16)]
WIDE = TABLE.assign(v=list(VECTORS), **dict(zip(NUMBERS, VECTORS.T, strict=True)))


class Encoder:
    """Like a SentenceTransformer, which has a `fit` that must not be called."""

    encode, fit = staticmethod(bag_encoder), None


def fitted(transformer=None, table=TABLE, **settings):
    return ThreadFeatures(transformer, random_state=0, **settings).fit(table, SUBJECTS)


@pytest.fixture(scope="module")
def topics():
    return ThreadTopicModel(3, time="time", past_only=True, random_state=0).fit(TABLE)


def test_every_way_to_give_the_same_vectors_gives_the_same_features():
    as_polars = pl.DataFrame({**FORUM.table, "v": VECTORS})
    expected = fitted(bag_encoder).transform(TABLE)
    for transformer, table in [
        (Encoder(), TABLE),
        (FunctionTransformer(bag_encoder), TABLE),
        ("v", WIDE),
        ("v", as_polars),
        ("v", as_polars.with_columns(pl.col("v").arr.to_list())),
    ]:
        assert_allclose(fitted(transformer, table).transform(table), expected, atol=2e-3)
    expected = fitted("v", WIDE.drop(columns="text")).transform(WIDE)
    for transformer, text in [(None, "v"), ("passthrough", "v"), ("passthrough", NUMBERS)]:
        assert_array_equal(fitted(transformer, WIDE, text=text).transform(WIDE), expected)


@pytest.mark.parametrize("transformer", [None, HashingVectorizer(n_features=256), bag_encoder])
def test_output_is_named_repeatable_and_sparse_if_the_vectors_are(transformer):
    features = ThreadFeatures(transformer, time="time", random_state=0)
    output = features.fit_transform(TABLE, SUBJECTS)
    names = features.get_feature_names_out()
    assert sp.issparse(output) == (transformer is not bag_encoder)
    assert (output.dtype, output.shape[1]) == (np.float32, len(set(names)))
    assert any(name.endswith("__bike") for name in names) == (transformer is None)
    again = clone(features).set_params(n_jobs=2).fit(pl.from_pandas(TABLE), pl.Series(SUBJECTS))
    assert_allclose(dense(again.transform(TABLE)), dense(output), atol=1e-6)
    empty = pd.DataFrame({"id": [1], "parent_id": [None], "text": [None], "time": [0]})
    assert np.isfinite(dense(features.transform(empty))).all()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output(library):
    features = fitted(bag_encoder).set_output(transform=library)
    output = features.transform(TABLE[5:9], context=TABLE[:5])
    assert list(output.columns) == features.get_feature_names_out().tolist()
    assert len(output) == 4
    assert library == "polars" or output.index.tolist() == [5, 6, 7, 8]


def test_a_topic_model_is_given_our_columns_and_our_past(topics):
    table = TABLE.rename(columns={"text": "body", "id": "key"})
    given = make_pipeline(ThreadTopicModel(3), StandardScaler())
    features = fitted(given, table, text="body", id="key", time="time")
    assert_allclose(features.transformer_[0].transform(table), topics.transform(TABLE))
    assert not given[0].past_only
    frozen = fitted(make_pipeline(FrozenEstimator(topics), StandardScaler()), time="time")
    assert_allclose(frozen.transform(TABLE), features.transform(table), atol=1e-4)
    with pytest.raises(ValueError, match="sees later messages"):
        fitted(FrozenEstimator(topics))  # by time, it sees more than ancestors
    with pytest.raises(TypeError, match="first step"):
        fitted(make_union(ThreadTopicModel(3), TfidfVectorizer()))


def test_in_searches_and_column_transformers_with_routing(routing):
    features = ThreadFeatures(random_state=0)
    pipeline = make_pipeline(features, RidgeClassifier())
    grid = {"threadfeatures__transformer__min_df": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=ThreadKFold(2), error_score="raise")
    best = search.fit(TABLE, SUBJECTS).best_estimator_
    served = best.decision_function(TABLE[3:5], context=TABLE[:3])
    assert_allclose(served, best.decision_function(TABLE[:5])[3:], atol=1e-5)
    columns = make_column_transformer((features, ["id", "parent_id", "text"]), ("drop", ["time"]))
    pipeline = make_pipeline(columns, RidgeClassifier())
    assert (
        cross_val_predict(pipeline, TABLE, SUBJECTS, cv=ThreadKFold(2)) == SUBJECTS
    ).mean() > 0.7


def test_files_and_pickles_give_the_same_features(tmp_path, topics):
    path, frozen = tmp_path / "features.skthread", FrozenEstimator(topics)
    for transformer in (None, "v", frozen, Encoder()):
        features = fitted(transformer, WIDE, time="time")
        features.save(path)
        encoder = transformer if isinstance(transformer, Encoder) else None
        for copy in (load(path, encoder=encoder), pickle.loads(pickle.dumps(features))):
            assert_array_equal(dense(copy.transform(WIDE)), dense(features.transform(WIDE)))
            assert str(copy.summary()) == str(features.summary())
            assert clone(copy).get_params().keys() == features.get_params().keys()
    with pytest.raises(ValueError, match="needs its encoder"):
        load(path)
    with pytest.raises(ValueError, match="3 columns, but had 16"):
        load(path, encoder=lambda texts: np.ones((len(texts), 3))).transform(TABLE)


@pytest.mark.parametrize(
    ("settings", "y", "error", "message"),
    [
        ({"text": "body"}, SUBJECTS, ValueError, "no column 'body'"),
        ({"time": "text"}, SUBJECTS, ValueError, "time column 'text'"),
        ({"past_only": "yes"}, SUBJECTS, TypeError, "past_only"),
        ({"transformer": 3}, SUBJECTS, TypeError, "transformer must be"),
        ({"transformer": TfidfVectorizer}, SUBJECTS, TypeError, "transformer must be"),
        ({"transformer": "passthrough"}, SUBJECTS, ValueError, "must hold numbers"),
        ({"transformer": bag_encoder, "text": "v"}, SUBJECTS, ValueError, "needs texts"),
        ({"transformer": FunctionTransformer()}, SUBJECTS, ValueError, "finite numbers"),
        ({"transformer": FunctionTransformer(lambda _: [[1]])}, None, ValueError, "one vector for"),
        ({}, SUBJECTS[1:], ValueError, "one label for each"),
        ({}, np.full(len(TABLE), np.inf), ValueError, "infinite"),
    ],
)
def test_a_failed_fit_says_why_and_changes_nothing(settings, y, error, message):
    features = ThreadFeatures().fit(TABLE[:30])
    before = dense(features.transform(TABLE[:30]))
    with pytest.raises(error, match=message):
        features.set_params(**settings).fit(WIDE, y)
    assert_array_equal(dense(features.transform(TABLE[:30])), before)


def test_what_cannot_work_is_said():
    for method in (ThreadFeatures().summary, lambda: ThreadFeatures().transform(TABLE)):
        with pytest.raises(NotFittedError):
            method()
    with pytest.warns(UserWarning, match="Name a time= column"):
        ThreadFeatures(parent=None).fit(TABLE)
    with pytest.warns(UserWarning, match="under 20 labels"):
        assert "fixed ones" in str(ThreadFeatures().fit(TABLE, [None] * len(TABLE)).summary())


@pytest.mark.parametrize("kind", ["topics", "tfidf", "numbers", "wrapped topics"])
def test_dask_gives_what_one_call_gives_by_time(topics, kind, tmp_path):
    model = {
        "topics": lambda: topics,
        "tfidf": lambda: fitted(time="time"),
        "numbers": lambda: fitted("passthrough", WIDE, text=NUMBERS, time="time"),
        "wrapped topics": lambda: fitted(FrozenEstimator(topics), time="time"),
    }[kind]()
    table = WIDE.drop(columns="v").sample(frac=1, random_state=0)
    table["time"] = pd.to_datetime(table["time"], unit="s", utc=True)
    lazy = transform_partitions(model, dd.from_pandas(table, npartitions=3, sort=False))
    lazy.to_parquet(tmp_path, write_index=False, compute_kwargs={"scheduler": "sync"})
    found = pq.read_table(tmp_path).to_pandas(ignore_metadata=True).set_index("id").loc[table["id"]]
    expected = dense(model.transform(table))
    if kind == "tfidf":
        ends = np.cumsum([0, *found["indices"].map(len)])
        cells = np.concatenate(found["values"].tolist()), np.concatenate(found["indices"].tolist())
        found = sp.csr_array((*cells, ends), expected.shape).toarray()
    assert_allclose(found, expected, atol=1e-5)
    assert len(lazy.compute(scheduler="sync")) == len(table)


def test_a_frozen_topic_model_must_read_the_same_links(topics):
    with pytest.raises(ValueError, match="Give both the same"):
        fitted(FrozenEstimator(topics), TABLE.assign(key=TABLE["id"]), id="key", time="time")


def test_a_mistyped_column_is_not_taken_for_an_encoders_name():
    with pytest.raises(ValueError, match="Did you mean 'vector'"):
        fitted("vectors", WIDE.rename(columns={"v": "vector"}))
