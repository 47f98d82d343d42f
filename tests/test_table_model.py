import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import NMF
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from skthread import (
    GibbsLDA,
    StructuralTopicModel,
    ThreadSmoothingTransformer,
    ThreadTopicModel,
)
from skthread.datasets import make_threads
from skthread.io import read_reddit
from skthread.model_selection import ThreadKFold

pytestmark = pytest.mark.filterwarnings("ignore::skthread.SmallSampleWarning")

FORUM = make_threads(40, n_topics=2, thread_size=(6, 12), random_state=0)
LABELS = FORUM.mixes.argmax(axis=1)
COLUMNS = {name: np.asarray(values).tolist() for name, values in FORUM.table.items()}
ALPHA = {"parent": 4.0, "thread": 2.0, "corpus": 1.0}


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def make_table(request):
    return lambda **changes: request.param({**COLUMNS, **changes})


@pytest.fixture(scope="module")
def fitted():
    return ThreadTopicModel(2, random_state=0).fit(pd.DataFrame(COLUMNS))


def quick(**options):
    smoother = ThreadSmoothingTransformer(alpha=ALPHA)
    return ThreadTopicModel(2, smoother=smoother, random_state=0).set_params(**options)


def test_defaults_find_the_planted_topics(fitted, make_table):
    assert isinstance(fitted.smoother_.estimator_, GibbsLDA)
    assert fitted.smoother_.refine
    assert set(fitted.top_words(1).ravel()) == set(FORUM.vocabulary[FORUM.topics.argmax(axis=1)])
    assert abs(np.corrcoef(fitted.transform(make_table())[:, 0], FORUM.mixes[:, 0])[0, 1]) > 0.95
    assert fitted.score(make_table()) > 0
    assert str(replace(fitted.summary(), topics=())) == str(fitted.smoother_.summary())
    first, second = (", ".join(words) for words in fitted.top_words(8))
    named = fitted.rename_topics({1: "<b>"}).summary()
    assert f"Topics 0 {first} 1 <b>: {second} Found" in " ".join(str(named).split())
    assert f"<li>&lt;b&gt;: {second}</li>" in named._repr_html_()


def test_it_is_the_smoother_over_the_counts(make_table):
    communities = (FORUM.threads % 2).tolist()
    model = ThreadTopicModel(2, vectorizer=CountVectorizer(), copied_run=None, community="board")
    mixes = model.set_params(random_state=0).fit_transform(make_table(board=communities))
    expected = ThreadSmoothingTransformer(GibbsLDA(2), refine=True, random_state=0).fit_transform(
        CountVectorizer().fit_transform(FORUM.texts), parents=FORUM.links, communities=communities
    )
    np.testing.assert_allclose(mixes, expected)
    np.testing.assert_allclose(model.transform(make_table(board=communities)), mixes)
    assert set(model.smoother_.alpha_by_community_) == {0, 1}


@pytest.mark.parametrize("vectorizer", [None, CountVectorizer(min_df=2)])
def test_any_vectorizer_gets_cleaned_text(make_table, vectorizer):
    noisy = [
        f"<p>&gt; quoted words</p><p>{text}</p>{FORUM.texts[parent] if parent >= 0 else ''}"
        for text, parent in zip(FORUM.texts, FORUM.parents, strict=True)
    ]
    model = quick(vectorizer=vectorizer).fit(make_table(text=noisy))
    assert set(model.vocabulary_) <= set(FORUM.vocabulary)
    np.testing.assert_allclose(
        model.transform(make_table(text=noisy)), model.transform(make_table()), atol=0.1
    )
    assert "quoted" in model.set_params(strip_quotes=False).fit(make_table(text=noisy)).vocabulary_


def test_stop_words(make_table):
    table = make_table(text=[f"{text} aquesta" for text in FORUM.texts])
    assert {"aquesta", "bike"} <= set(quick().fit(table).vocabulary_)
    chosen = quick(language="ca", stop_words=["bike"]).fit(table)
    assert not {"aquesta", "bike"} & set(chosen.vocabulary_)


def test_empty_messages_keep_their_rows(fitted, make_table):
    mixes = [
        fitted.transform(make_table(text=[blank, blank, *FORUM.texts[2:]]))
        for blank in ("", None, "[deleted]", "[removed]")
    ]
    np.testing.assert_allclose(mixes[0].sum(axis=1), np.ones(len(LABELS)))
    assert all(np.array_equal(mixes[0], other) for other in mixes)


def test_a_thread_id_column_is_used_unless_refused(fitted):
    table = pd.DataFrame({**COLUMNS, "thread_id": FORUM.threads}).iloc[::2]
    found = fitted.transform(table)
    model = pickle.loads(pickle.dumps(fitted))
    named = model.set_params(thread="t").transform(table.rename(columns={"thread_id": "t"}))
    refused = model.set_params(thread=False).transform(table)
    np.testing.assert_array_equal(found, named)
    np.testing.assert_array_equal(refused, fitted.transform(table.drop(columns="thread_id")))
    assert not np.allclose(found, refused)


def test_a_thread_id_column_does_not_excuse_wrong_parents(make_table):
    table = make_table(parent_id=[f"x{i}" for i in FORUM.ids], thread_id=FORUM.threads.tolist())
    with pytest.raises(ValueError, match=r"No parent id matches.*parent='parent_id'"):
        quick().fit(table)


def test_a_dump_of_top_level_comments_goes_in_as_it_is(tmp_path):
    dump = pd.DataFrame({"id": FORUM.ids, "link_id": FORUM.threads, "body": FORUM.texts})
    dump.astype(str).to_json(tmp_path / "dump", orient="records", lines=True)
    assert quick().fit_transform(read_reddit(tmp_path / "dump")).shape == (len(LABELS), 2)


def test_prevalence_reaches_a_structural_model(make_table):
    table = make_table(board=np.where(LABELS, "bikes", "food").tolist())
    model = quick(prevalence="board").fit(table)
    base = model.smoother_.estimator_
    assert isinstance(base, StructuralTopicModel)
    assert model.prevalence_names_ == ["board=bikes", "board=food"]
    cycling = model.top_words(1).ravel().tolist().index("bike")
    assert base.prevalence_coef_[cycling, 0] > 0.5 > -0.5 > base.prevalence_coef_[cycling, 1]
    on_bikes, on_food = (
        model.transform(make_table(board=[board] * len(LABELS))) for board in ("bikes", "food")
    )
    assert on_bikes[:, cycling].mean() > on_food[:, cycling].mean()


def test_prevalence_is_never_ignored(make_table):
    model = ThreadTopicModel(smoother=ThreadSmoothingTransformer(NMF(2)), prevalence="id")
    with pytest.raises((TypeError, ValueError), match="prevalence"):
        model.fit(make_table())


def test_top_messages(fitted, make_table):
    table = make_table()
    best = fitted.top_messages(table, 2)
    assert type(best) is type(table)
    assert list(best.columns) == ["topic", "share", "id", "text"]
    assert list(best["topic"]) == [0, 0, 1, 1]
    rows = np.asarray(best["id"]) - 1
    assert list(best["text"]) == [FORUM.texts[row] for row in rows]
    np.testing.assert_allclose(best["share"], fitted.transform(table)[rows, [0, 0, 1, 1]])
    assert min(best["share"]) > 0.9


def test_coherence_matches_plain_loops(make_table):
    model = quick(copied_run=None).fit(make_table())
    messages = [set(text.split()) for text in FORUM.texts]

    def share(*words):
        return np.mean([message.issuperset(words) for message in messages])

    def npmi(a, b):
        return np.log(share(a, b) / share(a) / share(b)) / -np.log(share(a, b))

    expected = [np.mean([npmi(*x) for x in combinations(top, 2)]) for top in model.top_words(4)]
    np.testing.assert_allclose(model.coherence(make_table(), 4), expected)
    assert model.coherence(make_table(text=["bike"] * len(LABELS))).tolist() == [-1, -1]


def test_inherit_proba(make_table):
    model = quick(smoother=ThreadSmoothingTransformer(switch=True), copied_run=None)
    found = model.fit(make_table()).inherit_proba(make_table())
    counts = model.vectorizer_.transform(FORUM.texts)
    np.testing.assert_array_equal(found, model.smoother_.inherit_proba(counts, parents=FORUM.links))


def test_pandas_output_keeps_the_index(fitted):
    table = pd.DataFrame(COLUMNS).sample(frac=1, random_state=0)
    with config_context(transform_output="pandas"):
        outputs = [fitted.transform(table), quick().fit_transform(table)]
        best = fitted.top_messages(table)
    assert table.loc[best.index, "text"].equals(best["text"])
    for mixes in outputs:
        assert mixes.index.equals(table.index)
        assert list(mixes.columns) == ["threadtopicmodel0", "threadtopicmodel1"]
    in_order = fitted.transform(table.sort_index())
    np.testing.assert_allclose(outputs[0].sort_index(), in_order, atol=1e-6)  # float32 sums


def test_a_pickle_holds_no_messages():
    texts = [f"{FORUM.texts[0]} secretword", *FORUM.texts[1:]]
    for vectorizer in (None, CountVectorizer(min_df=2)):
        stored = pickle.dumps(
            quick(vectorizer=vectorizer).fit(pd.DataFrame(COLUMNS | {"text": texts}))
        )
        assert b"secretword" not in stored
        assert FORUM.texts[1].encode() not in stored


def test_a_failed_fit_changes_nothing(make_table):
    model = quick(smoother__alpha={"nonsense": 1})
    with pytest.raises(ValueError, match="nonsense"):
        model.fit(make_table())
    with pytest.raises(NotFittedError):
        model.transform(make_table())
    before = model.set_params(smoother__alpha=ALPHA).fit_transform(make_table())
    with pytest.raises(ValueError, match="nonsense"):
        model.set_params(smoother__alpha={"nonsense": 1}).fit(
            make_table(text=["ferry"] * len(LABELS))
        )
    np.testing.assert_array_equal(model.transform(make_table()), before)


def test_threads_transform_alone_and_concurrently(fitted):
    table = pd.DataFrame(COLUMNS)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(fitted.transform, [rows for _, rows in table.groupby(FORUM.threads)]))
    np.testing.assert_allclose(np.vstack(parts), fitted.transform(table))


def test_settings_override_the_smoother_only_when_set(make_table):
    smoother = ThreadSmoothingTransformer(alpha=ALPHA, random_state=1, n_jobs=1)
    model = ThreadTopicModel(smoother=smoother, random_state=2, n_refit=3).fit(make_table())
    assert (model.smoother_.random_state, model.smoother_.n_jobs) == (2, 1)
    assert model.smoother_.n_refit == 3
    assert len(model.components_) == 20
    assert (smoother.random_state, smoother.estimator, smoother.vocabulary) == (1, None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "txt"}, r"no column 'txt'.*'parent_id', 'text'.*Did you mean text='text'"),
        ({"community": "board"}, "Set community="),
        ({"thread": [1, 2]}, "column's name"),
        ({"smoother": NMF()}, "must be a ThreadSmoothingTransformer"),
        ({"smoother": ThreadSmoothingTransformer(NMF(3))}, "has its own"),
        ({"vectorizer": CountVectorizer(), "language": "ca"}, "default vectorizer"),
        ({"vectorizer": HashingVectorizer()}, "get_feature_names_out"),
        ({"vectorizer": TfidfVectorizer()}, "counts"),
    ],
)
def test_bad_settings(make_table, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quick(**options).fit(make_table())


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FORUM.counts, "Expected a pandas or polars table.*ThreadSmoothingTransformer"),
        (FORUM.texts, "is a list"),
        (pl.LazyFrame(COLUMNS), "collect"),
        (pd.DataFrame(COLUMNS).head(0), "no rows"),
        (pd.DataFrame({"id;parent_id;text": ["1;;a"]}), "sep=';'"),
    ],
)
def test_bad_tables(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quick().fit(X)


def test_searches_and_wrappers_need_no_routing(make_table):
    table, cv = make_table(), ThreadKFold(2)
    pipeline = make_pipeline(quick(), LogisticRegression())
    grid = {"threadtopicmodel__n_components": [2, 3]}
    search = GridSearchCV(pipeline, grid, scoring="f1_macro", cv=cv, error_score="raise")
    beside_tfidf = make_column_transformer((quick(), list(COLUMNS)), (TfidfVectorizer(), "text"))
    for predicted in [
        clone(search).fit(table, LABELS).predict(table),
        cross_val_predict(pipeline, table, LABELS, cv=cv),
        CalibratedClassifierCV(pipeline, cv=cv).fit(table, LABELS).predict(table),
        make_pipeline(beside_tfidf, LogisticRegression()).fit(table, LABELS).predict(table),
    ]:
        assert f1_score(LABELS, predicted, average="macro") > 0.9
    assert cross_val_score(search, table, LABELS, cv=cv, error_score="raise").min() > 0.9


def test_headers_may_differ_in_case_and_spaces(fitted):
    table = pd.DataFrame(COLUMNS)
    typed = table.rename(columns={"id": "ID", "parent_id": " Parent Id", "text": "text "})
    np.testing.assert_array_equal(fitted.transform(typed), fitted.transform(table))
    assert list(fitted.top_messages(typed).columns) == ["topic", "share", "ID", "text "]
    with pytest.raises(ValueError, match="no column 'text'"):
        fitted.transform(typed.assign(Text="another"))


def test_positions_are_explained_without_steering_to_threads(make_table):
    table = make_table(id=[f"m{i}" for i in FORUM.ids], parent_id=FORUM.parents.tolist())
    with pytest.raises(ValueError, match=r"reset_index\(\).*id='index'") as error:
        quick().fit(table)
    assert "thread" not in str(error.value)


def test_positions_that_went_stale_are_refused():
    table = pd.DataFrame(
        {"text": FORUM.texts, "parent_id": FORUM.parents, "link_id": FORUM.threads}
    )
    stale = table.iloc[20:].reset_index(drop=True).reset_index()
    with pytest.raises(ValueError, match=r"contradict the threads.*'link_id'.*thread=False"):
        quick(id="index").fit(stale)


def reddit_table():
    """Posts have no link_id, and a third of the messages were filtered out."""
    post = pd.Series(FORUM.ids).groupby(FORUM.threads).transform("first")
    link_id = ("t3_" + post.astype(str)).where(FORUM.parents >= 0)
    return pd.DataFrame({**COLUMNS, "link_id": link_id}).query("index % 3 > 0")


def test_link_id_holds_filtered_threads_together(fitted):
    table = reddit_table()
    threads = FORUM.threads[table.index]
    expected = fitted.transform(table.drop(columns="link_id").assign(thread_id=threads))
    np.testing.assert_array_equal(fitted.transform(table), expected)
    for train, test in ThreadKFold(3).split(table):
        assert set(threads[train]).isdisjoint(threads[test])


def test_link_id_does_not_excuse_wrong_parents():
    table = reddit_table()
    table["parent_id"] = ("x" + table["id"].astype(str)).where(table["link_id"].notna())
    with pytest.raises(ValueError, match="No parent id matches"):
        quick().fit(table)


def test_errors_name_remedies_that_the_object_has(fitted, make_table):
    with pytest.raises(ValueError, match=r"No words are left.*language=None\.$"):
        quick().fit(make_table(text=[""] * len(LABELS)))
    for name in ("key", "ids"):
        with pytest.raises(ValueError, match=r"ThreadKFold\(id="):
            next(ThreadKFold().split(pd.DataFrame(COLUMNS).rename(columns={"id": name})[[name]]))
    texts = ["bike", "recipe"]
    for X in (texts, pd.Series(texts), pd.DataFrame({"text": texts})):
        with pytest.raises((TypeError, ValueError), match=r"lone comment.*any id, and None"):
            fitted.transform(X)
    lone = pd.DataFrame({"text": texts, "id": range(len(texts)), "parent_id": None})
    assert sorted(fitted.transform(lone).argmax(axis=1)) == [0, 1]
