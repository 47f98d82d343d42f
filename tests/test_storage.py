"""Models outlive the code that stored them. Never edit a file in `stored/`: add a folder."""

import io
import json
import pickle
import pickletools
import re
import zipfile
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from forums import KnownTopics, bag_encoder, fit
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

from skthread import (
    GibbsLDA,
    StructuralTopicModel,
    ThreadSmoothingTransformer,
    ThreadTopicModel,
    load,
)
from skthread._storage import archive
from skthread.text import ForumVectorizer

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]
STORED = Path(__file__).with_name("stored")
OLD = STORED / "3b643c2"
TABLE = pd.read_csv(OLD / "table.csv.gz")
NAMES = ["default", "nmf", "prevalence", "switch_communities"]


def reopened(model, folder, **options):
    model.save(folder / "model")
    return load(folder / "model", **options)


@pytest.fixture(scope="module")
def extras():
    return load(OLD / "search_and_summaries.joblib", trust_pickle=True)


def figures(sentences):
    return [tuple(re.findall(r"\d(?:[\d,.]*\d)?", sentence)) for sentence in sentences]


@pytest.mark.parametrize("name", NAMES)
def test_unversioned_pickles_open_whole_and_then_survive_exactly(name, extras, tmp_path):
    model = load(OLD / f"{name}.pkl", trust_pickle=True)
    mixes, summary, then = model.transform(TABLE), model.summary(), extras["summaries"][name]
    assert_allclose(mixes, np.load(OLD / "expected.npz")[name], atol=1e-3)
    np.testing.assert_equal([row[:6] for row in summary.rows], [row[:6] for row in then.rows])
    assert (summary.title, figures(summary.data)) == (then.title, figures(then.data))
    # The wording has changed, but each caution must still be there, with the same numbers.
    assert Counter(figures(then.cautions)) <= Counter(figures(summary.cautions))
    for copy in (reopened(model, tmp_path), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.transform(TABLE), mixes)
        assert str(copy.summary()) == str(summary)
        assert copy.score(TABLE) == model.score(TABLE) > 0
    assert clone(model).fit_transform(TABLE).shape == mixes.shape


def test_they_open_from_joblib_inside_a_pipeline_or_a_search(extras, tmp_path):
    pipeline = load(OLD / "pipeline.joblib", trust_pickle=True)
    expected = np.load(OLD / "expected.npz")["pipeline"]
    assert_allclose(pipeline.predict_proba(TABLE), expected, atol=1e-3)
    joblib.dump(pipeline, tmp_path / "again", compress=3)
    again = load(tmp_path / "again", trust_pickle=True)
    assert_array_equal(again.predict_proba(TABLE), pipeline.predict_proba(TABLE))
    model = reopened(extras["search"].best_estimator_, tmp_path, encoder=bag_encoder)
    assert_allclose(model.transform(TABLE), extras["mixes"], atol=1e-3)
    assert_allclose(model.inherit_proba(TABLE), extras["inherits"], atol=1e-3)


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("format_*/*_model.*")), ids=lambda path: path.name
)
def test_files_of_each_format_open(path):
    model = load(path, trust_pickle=path.suffix == ".pkl", encoder=bag_encoder)
    found = sp.csr_array(model.transform(TABLE))[::8, :40].toarray()
    assert_allclose(found, np.load(path.with_name("expected.npz"))[path.stem], atol=1e-4)


def test_a_pickle_needs_trust():
    with pytest.raises(ValueError, match="trust_pickle=True"):
        load(OLD / "default.pkl")


def test_a_pickle_names_one_thing_of_ours():
    model = load(OLD / "switch_communities.pkl", trust_pickle=True)
    texts = {
        text for _, text, _ in pickletools.genops(pickle.dumps(model)) if isinstance(text, str)
    }
    assert {text for text in texts if "skthread" in text} == {"skthread"}


@pytest.mark.parametrize(
    "model",
    [
        GibbsLDA(3, max_iter=20, random_state=np.random.RandomState(0)),
        StructuralTopicModel(3, n_restarts=1),
    ],
    ids=type,
)
def test_a_base_is_saved_fitted_or_not(model, forum, tmp_path):
    assert not hasattr(reopened(model, tmp_path), "components_")
    copy = reopened(model.fit(forum.counts), tmp_path)
    assert_array_equal(copy.transform(forum.counts), model.transform(forum.counts))


def test_the_vectorizer_is_saved(forum, tmp_path):
    model = ForumVectorizer(stop_words={"bike"}).fit(forum.texts)
    copy = reopened(model, tmp_path)
    assert copy.get_params() == model.get_params()
    assert (copy.transform(forum.texts) != model.transform(forum.texts)).nnz == 0


@pytest.mark.parametrize(
    "base",
    [LatentDirichletAllocation(3, max_iter=2), make_pipeline(TfidfTransformer(), GibbsLDA(3))],
    ids=type,
)
def test_other_bases_labels_and_settings_are_saved(base, forum, tmp_path):
    days = pd.Series(pd.to_datetime("2020-01-01") + pd.to_timedelta(forum.threads % 2, "D")).dt.date
    model = fit(forum, base, communities=days, n_bootstrap=20).set_output(transform="pandas")
    with config_context(enable_metadata_routing=True):
        model.set_score_request(sample_weight="weights")
    copy = reopened(model, tmp_path)
    metadata = {"parents": forum.links, "communities": days}
    assert copy.transform(forum.counts, **metadata).equals(
        model.transform(forum.counts, **metadata)
    )
    assert copy.alpha_by_community_ == model.alpha_by_community_
    assert copy.get_metadata_routing().consumes("score", ["weights"]) == {"weights"}


def test_the_encoder_is_left_out_and_asked_for(extras, tmp_path):
    extras["search"].best_estimator_.save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"needs its encoder \(bag_encoder\).*encoder="):
        load(tmp_path / "model")


def test_code_that_a_file_names_must_be_trusted(forum, tmp_path):
    model = fit(forum, KnownTopics(forum.topics), n_bootstrap=0)
    with pytest.raises(ValueError, match=r"trusted=\['forums.KnownTopics'\]"):
        reopened(model, tmp_path)
    assert reopened(model, tmp_path, trusted=["forums.KnownTopics"]).alpha_ == model.alpha_


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_failed_save_leaves_the_earlier_file(interrupted, tmp_path, monkeypatch):
    GibbsLDA(7).save(tmp_path / "model")
    model = ThreadTopicModel(vectorizer=CountVectorizer(tokenizer=lambda text: text.split()))
    if interrupted:
        monkeypatch.setattr(archive, "_write_leaf", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt if interrupted else TypeError):
        model.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert load(tmp_path / "model").n_components == 7


@pytest.fixture(scope="module", params=["default", "prevalence", "switch_communities"])
def members(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"
    load(OLD / f"{request.param}.pkl", trust_pickle=True).save(path)
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewritten(members, path):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def test_truncated_and_newer_files_are_refused(members, tmp_path):
    content = rewritten(members, tmp_path / "model").read_bytes()
    for size in (0, 1, 100, len(content) // 2, len(content) - 30):
        (tmp_path / "model").write_bytes(content[:size])
        with pytest.raises(ValueError, match="truncated or damaged"):
            load(tmp_path / "model")
    index = json.dumps(json.loads(members["model.json"]) | {"format_version": 99})
    with pytest.raises(ValueError, match=r"version 99.*Upgrade skthread"):
        load(rewritten(members | {"model.json": index}, tmp_path / "model"))
    (tmp_path / "old").write_bytes((OLD / "default.pkl").read_bytes()[:9000])
    with pytest.raises(ValueError, match="truncated or damaged"):
        load(tmp_path / "old", trust_pickle=True)


def test_no_array_of_another_shape_reaches_a_kernel(members, tmp_path):
    """Even where the index agrees with it. One that no output reads may pass."""
    expected = load(rewritten(members, tmp_path / "model")).transform(TABLE)
    for name in [name for name in members if name.endswith(".npy")]:
        array = np.load(io.BytesIO(members[name]))
        for axis in np.flatnonzero(array.shape):
            np.save(content := io.BytesIO(), cut := np.delete(array, 0, axis))
            changed = members | {name: content.getvalue()}
            with pytest.raises(ValueError, match="has shape"):
                load(rewritten(changed, tmp_path / "model"))
            before, after = (f'"{name}", "shape": {list(x.shape)}'.encode() for x in (array, cut))
            changed["model.json"] = members["model.json"].replace(before, after)
            try:
                model = load(rewritten(changed, tmp_path / "model"))
            except ValueError as error:
                assert "arrays disagree" in str(error)  # noqa: PT017
            else:
                assert_array_equal(model.transform(TABLE), expected)


def test_a_scikit_learn_base_and_vectorizer_need_no_trust(tmp_path):
    smoother = ThreadSmoothingTransformer(NMF(3), n_bootstrap=0)
    model = ThreadTopicModel(smoother=smoother, vectorizer=CountVectorizer(stop_words="english"))
    assert_array_equal(model.fit_transform(TABLE), reopened(model, tmp_path).transform(TABLE))


def test_settings_and_labels_may_come_from_pandas(tmp_path):
    words, rows = pd.Series(["bike", "wheel"]), np.arange(len(TABLE))
    table = TABLE.assign(day=pd.Timestamp(0) + pd.to_timedelta(rows % 2, "D"), bin=pd.cut(rows, 2))
    for community in ("day", "bin"):
        settings = {"stop_words": words.unique(), "keep_words": pd.Index(["the"])}
        model = ThreadTopicModel(2, community=community, random_state=0, **settings).fit(table)
        copy = reopened(model, tmp_path)
        assert list(copy.stop_words) == ["bike", "wheel"]
        assert_array_equal(copy.transform(table), model.transform(table))
