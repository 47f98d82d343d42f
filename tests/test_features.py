"""ThreadFeatures against plain loops and planted labels."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from forums import bag_encoder, messy_forests
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize
from test_relations import past_of

from skthread import ThreadFeatures, ThreadTopicModel
from skthread._features import matrices as mx
from skthread._features import recipe
from skthread._features.contexts import PARTS
from skthread._features.ridge import Half, Ridge
from skthread._features.targets import Targets
from skthread.datasets import make_threads
from skthread.model_selection import ThreadKFold

FORUM = make_threads(40, n_topics=3, reply_length=(1, 4), random_state=0)
STEPS = np.random.default_rng(0).integers(0, 3, len(FORUM.ids))
TABLE = pd.DataFrame(FORUM.table).assign(
    thread_id=FORUM.threads, time=pd.Series(STEPS).groupby(FORUM.threads).cumsum()
)
SUBJECTS = FORUM.mixes.argmax(axis=1)
EVERY_PART = {part.name: 1 + place / 4 for place, part in enumerate(PARTS)}


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def with_every_part(features, table, limit=None):
    """Fitted, with a weight on each part whatever labels would choose."""
    with pytest.warns(UserWarning, match="cannot choose"):
        features.fit(table, np.zeros(len(table)))
    features.recipe_ = recipe.Recipe(EVERY_PART, features.recipe_.tree)
    features.limit_ = limit or features.limit_
    return features


def unit(vector):
    return normalize(vector[None])[0]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(messy_forests(14), st.sampled_from(["all", "ancestors", "time"]), st.booleans())
def test_property_blocks_are_the_plain_sums_over_what_each_row_sees(data, sees, is_sparse):
    counts, parents = data
    n_rows, rng = len(parents), np.random.default_rng(counts.nnz)
    times, lengths = rng.integers(4, size=n_rows), rng.integers(1, 30, n_rows)
    table = pd.DataFrame({"id": range(n_rows), "parent_id": parents, "time": times})
    table = table.assign(
        v=list(counts.toarray()), text=[f"{r:<{n + 2}}" for r, n in enumerate(lengths)]
    )
    lookup = FunctionTransformer(lambda texts: counts[list(map(int, texts))])
    features = ThreadFeatures(
        lookup if is_sparse else "v",
        past_only=sees != "all",
        time="time" if sees == "time" else None,
    )
    found = dense(with_every_part(features, table).transform(table))

    def top(row):
        return top(parents[row]) if 0 <= parents[row] < n_rows else row

    thread = np.array([top(r) if parents[top(r)] < 0 else parents[top(r)] for r in range(n_rows)])
    plain, rarity = normalize(counts.toarray()), np.ones(12)
    if is_sparse:
        n_uses = sum(plain[thread == each].any(axis=0) for each in set(thread))
        rarity = 1 + np.log((1 + len(set(thread))) / (1 + n_uses))
    subjects = normalize(plain * rarity)

    def total(rows):
        return unit(sum((subjects[r] * np.sqrt(lengths[r] + 3) for r in rows), np.zeros(12)))

    for row in range(n_rows):
        seen = past_of(row, parents, times if sees == "time" else None)
        seen = {row, *(range(n_rows) if sees == "all" else seen)}
        parent = [r for r in seen if r == parents[row]]
        pooled = total(r for r in seen if thread[r] == thread[row])
        post = total([top(row)] if parents[top(row)] < 0 else [])
        replies = total(r for r in seen if parents[r] == row)
        apart = [
            plain[row],
            plain[parent].sum(axis=0),
            unit(replies / rarity),
            unit(pooled / rarity),
        ]
        parts = [subjects[row], total(parent), post, pooled, *apart]
        parts = [weight * part for weight, part in zip(EVERY_PART.values(), parts, strict=False)]
        assert_allclose(found[row, :60], np.hstack([sum(parts[:4]), *parts[4:]]), atol=2e-5)


def test_the_tree_is_described_as_it_is():
    texts = ["a b", "a c?", "d! see x.org/?q=1", "a c"]
    table = pd.DataFrame({"id": range(4), "parent_id": [None, 0, 0, 1], "text": texts})
    features = with_every_part(ThreadFeatures(past_only=False), table)
    output = pd.DataFrame(
        dense(features.transform(table)), columns=features.get_feature_names_out()
    )
    expected = {
        "is_post": [1, 0, 0, 0],
        "answers_post": [0, 1, 1, 0],
        "log_depth": np.log([1, 2, 2, 3]),
        "log_replies": np.log([3, 2, 1, 1]),
        "log_length": np.log1p(list(map(len, texts))),
        "asks": [0, 1, 0, 0],
        "parent_asks": [0, 0, 0, 1],
        "exclaims": [0, 0, 1, 0],
    }
    for name, values in expected.items():
        assert np.corrcoef(output[f"tree__{name}"], values)[0, 1] == pytest.approx(1)
    assert output["tree__cosine_parent"].rank().tolist() == [1.5, 3, 1.5, 4]


@pytest.fixture(scope="module")
def past_only_models():
    topics = ThreadTopicModel(3, random_state=0)
    options = [{}, {"time": "time"}, {"time": "time", "parent": None}]
    options += [{"time": "time", "transformer": each} for each in (bag_encoder, topics)]
    # So low a limit that nearly every sparse sum is cut.
    return [with_every_part(ThreadFeatures(**each), TABLE, limit=9) for each in options]


@settings(derandomize=True, deadline=None, max_examples=6)
@given(cut=st.integers(0, 12), seed=st.integers(0, 99))
def test_property_later_rows_change_no_earlier_output(past_only_models, cut, seed):
    table = TABLE[TABLE["thread_id"] % 4 == seed % 4].sample(frac=1, random_state=seed)
    is_early = (table["time"] <= cut).to_numpy()
    changed = table.assign(text=np.where(is_early, table["text"], table["text"][::-1]))
    for model in past_only_models:
        expected = dense(model.transform(table))[is_early]
        assert_allclose(dense(model.transform(changed))[is_early], expected, atol=1e-5)
        assert_allclose(dense(model.transform(table[is_early][::-1]))[::-1], expected, atol=1e-5)


def test_replies_sent_one_at_a_time_get_what_the_batch_gives(past_only_models):
    thread = TABLE[TABLE["thread_id"] == 3]
    for model in past_only_models:
        rows = [model.transform(thread[i : i + 1], context=thread[:i]) for i in range(len(thread))]
        assert_allclose(
            np.vstack(list(map(dense, rows))), dense(model.transform(thread)), atol=1e-5
        )


def test_a_chain_keeps_short_rows_and_chunks_change_nothing(monkeypatch):
    rows = np.arange(300)
    table = pd.DataFrame(
        {"id": rows, "parent_id": rows - 1, "text": [f"w{r} w{r + 1}" for r in rows]}
    )
    features = with_every_part(ThreadFeatures(), table, limit=20)
    whole = features.transform(table)
    assert whole.getnnz(axis=1).max() <= 2 * 20 + 4 + len(features.recipe_.tree.names)
    assert whole.has_canonical_format
    assert whole.indices.dtype == np.int32
    monkeypatch.setattr(recipe, "_ROWS_PER_CHUNK", 70)
    assert_array_equal(dense(features.set_params(n_jobs=2).transform(table)), dense(whole))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 30), st.integers(0, 99))
def test_property_shortened_rows_keep_their_largest_entries(limit, seed):
    values = np.random.default_rng(seed).integers(-3, 4, (5, 30)).astype(np.float32)
    kept = mx.shortened(sp.csr_array(values), limit).toarray()
    assert ((kept == values) | (kept == 0)).all()
    largest = np.sort(abs(values)) * (np.arange(30) >= 30 - limit)
    assert_array_equal(np.sort(abs(kept)), largest)


def test_the_ridge_and_its_gradient_are_those_of_the_assembled_features():
    rng = np.random.default_rng(0)

    def half(n_rows):
        parts = {p: sp.csr_array(sp.random(n_rows, 400, 0.03, "csr", "f4", rng)) for p in PARTS}
        return Half(parts, rng.normal(size=(n_rows, 2)).astype("f4"), rng.uniform(0.5, 2, n_rows))

    def predict(weights):
        def assembled(rows):
            terms = [w * dense(each) for w, each in zip(weights, rows.parts.values(), strict=True)]
            return np.hstack([sum(terms[:4]), *terms[4:], np.ones((len(rows.targets), 1))])

        model = PlainRidge(fit_intercept=False).fit(assembled(train), *train[1:])
        return model.predict(assembled(test))

    train, test, weights = half(40), half(30), rng.uniform(0.1, 1, len(PARTS)) * (np.arange(9) != 1)
    ridge = Ridge(train, test)
    assert_allclose(ridge.predict(weights), predict(weights), atol=1e-4)
    numeric = approx_fprime(weights, lambda w: (predict(w) * test.targets).sum(), 1e-6)
    assert_allclose(ridge.gradient(test.targets), numeric, atol=1e-3)


@pytest.fixture(scope="module")
def random_vectors():
    forum = make_threads(50, thread_size=12, with_texts=False, random_state=0)
    vectors = np.random.default_rng(0).normal(size=(len(forum.ids), 8))
    table = pd.DataFrame({"id": forum.ids, "parent_id": forum.parent_ids, "v": list(vectors)})
    return table, normalize(vectors), forum


@pytest.mark.parametrize("source", ["own", "parent", "op", "replies", "thread", "tree"])
@pytest.mark.parametrize("as_classes", [False, True])
def test_labels_find_the_context_that_they_were_made_from(random_vectors, source, as_classes):
    table, vectors, forum = random_vectors
    signal, parents = pd.Series(vectors[:, 0]), forum.parents
    y = {
        "own": signal,
        "parent": signal.reindex(parents),  # posts have no label, and are context
        "op": signal.groupby(forum.threads).transform("first"),
        "replies": signal.groupby(parents).mean().reindex(signal.index),
        "thread": signal.groupby(forum.threads).transform("mean"),
        "tree": pd.Series(parents < 0) - 0.5,
    }[source]
    y = (y > 0).map({True: "up", False: "down"}).where(y.notna()) if as_classes else y
    summary = ThreadFeatures("v", past_only=False, random_state=0).fit(table, y).summary()
    rows = summary.to_frame().query("section == 'Points lost without'")
    best = rows.loc[rows["estimate"].idxmax()]
    names = {"own": "own vector", "op": "original post", "tree": "place in the tree"}
    assert best["quantity"] == names.get(source, source)
    assert best["low"] > 0
    assert ("2 classes" if as_classes else "numbers") in " ".join(summary.data)


def accuracy(step, y):
    pipeline = make_pipeline(step, RidgeClassifier())
    return cross_val_score(pipeline, TABLE, y, cv=ThreadKFold(3), error_score="raise").mean()


def test_context_beats_the_text_alone_and_shuffled_labels_score_at_chance():
    features = ThreadFeatures(random_state=0)
    alone = ThreadFeatures(parent=None, thread=False, random_state=0)
    assert accuracy(features, SUBJECTS) > accuracy(alone, SUBJECTS) + 0.03
    rng = np.random.default_rng(0)
    scores = [accuracy(features, rng.permutation(len(TABLE)) % 2) for _ in range(4)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.035)


def test_labels_reach_the_output_only_through_the_weights():
    class Spy(FunctionTransformer):
        def fit(self, X, y=None):
            assert y is None
            return self

    first, second = (
        ThreadFeatures(Spy(bag_encoder), random_state=0).fit(TABLE, y) for y in (SUBJECTS, STEPS)
    )
    second.recipe_ = recipe.Recipe(first.weights_, second.recipe_.tree)
    assert_allclose(second.transform(TABLE), first.transform(TABLE), atol=1e-6)


def test_without_labels_the_vectors_keep_their_width_and_cluster_better():
    vectors = ThreadFeatures(bag_encoder, past_only=False).fit_transform(TABLE)
    assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    ours, plain = (
        adjusted_mutual_info_score(SUBJECTS, KMeans(3, n_init=3, random_state=0).fit_predict(each))
        for each in (vectors, normalize(bag_encoder(FORUM.texts)))
    )
    assert vectors.shape[1] == 16
    assert ours > plain + 0.05


@pytest.mark.parametrize(
    ("y", "kind", "n_labelled"),
    [
        (["a", None, "b", np.nan] * 15, "2 classes", 30),
        (pd.array([True, None, False] * 20), "2 classes", 40),
        (np.arange(60) % 30, "30 classes", 60),
        (np.arange(60) ** 2, "numbers", 60),
        (pd.Categorical(np.arange(60) ** 2), "60 classes", 60),
        (pd.Series([0.5, np.nan, 1.5] * 20), "numbers", 40),
        (sp.csr_array(np.eye(60, 3)), "numbers", 60),
    ],
)
def test_labels_are_read_as_what_they_are(y, kind, n_labelled):
    targets = Targets.read(y, 60)
    assert (targets.describe(), len(targets.rows)) == (kind, n_labelled)


def test_one_thread_can_choose_weights_and_says_how():
    features = ThreadFeatures(parent=None, time="time", random_state=0)
    features.fit(TABLE.assign(thread_id=0), SUBJECTS)
    assert "both halves have part of it" in " ".join(features.summary().cautions)
