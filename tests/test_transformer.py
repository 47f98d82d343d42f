"""`ThreadSmoothingTransformer` as a scikit-learn estimator."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from forums import KnownTopics, bag_encoder, fit
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, LatentDirichletAllocation, MiniBatchNMF, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skthread import GibbsLDA, StructuralTopicModel, ThreadSmoothingTransformer, reply_links
from skthread.datasets import make_threads
from skthread.model_selection import ThreadKFold, threaded_scorer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ALPHA = {"parent": 2, "thread": 1}


@pytest.mark.filterwarnings("ignore:fit got no `parents`")
@parametrize_with_checks([GibbsLDA(), ThreadSmoothingTransformer()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "base",
    [
        LatentDirichletAllocation(5, max_iter=3),
        NMF(5),
        MiniBatchNMF(5),
        make_pipeline(TfidfTransformer(), NMF(5)),
        make_pipeline(TfidfTransformer(), GibbsLDA(5, max_iter=100)),
    ],
    ids=str,
)
def test_any_base_is_improved(forum, base):
    model, control = fit(forum, base), fit(forum, base, contexts=())
    assert model.context_effect_.low > 0
    assert model.components_.min() > 1e-12
    assert_allclose(model.components_.sum(axis=1), 1)
    assert model.score(forum.counts, parents=forum.links) > control.score(
        forum.counts, parents=forum.links
    )
    assert not hasattr(base, "n_features_in_")


def test_no_contexts_give_the_bases_own_mixes(forum):
    lda = LatentDirichletAllocation(3, max_iter=2, random_state=1)
    mixes = fit(forum, lda, contexts=(), refine=True).transform(forum.counts, parents=forum.links)
    assert_allclose(mixes, lda.fit(forum.counts).transform(forum.counts))


def test_a_factorisations_mixes_reproduce_its_reconstruction(forum):
    model = fit(forum, NMF(5), contexts=())
    rebuilt = model.estimator_.transform(forum.counts) @ model.estimator_.components_
    predicted = model.transform(forum.counts) @ model.components_
    assert_allclose(predicted, rebuilt / rebuilt.sum(axis=1, keepdims=True), atol=1e-3)


@pytest.mark.parametrize(
    ("base", "message"),
    [
        (KMeans(3), "no `components_`"),
        (TruncatedSVD(3), "non-negative"),
        (LogisticRegression(), "must be a scikit-learn topic model"),
        (NMF, "must be a scikit-learn topic model"),
        (make_pipeline(VarianceThreshold(0.1), NMF(2)), "before the smoother"),
    ],
)
def test_a_base_that_cannot_serve_is_refused(forum, base, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(forum, base)


def test_a_frozen_base_needs_alpha_and_stays_as_it_is(forum):
    lda = GibbsLDA(5, max_iter=20).fit(forum.counts)
    with pytest.raises(ValueError, match="alpha="):
        fit(forum, FrozenEstimator(lda))
    model = fit(forum, FrozenEstimator(lda), alpha=ALPHA)
    assert_allclose(model.components_, lda.components_ / lda.components_.sum(axis=1)[:, None])
    assert lda.random_state is None
    assert "fixed by `alpha`" in " ".join(model.summary().data)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"contexts": "parent"}, "tuple of names"),
        ({"contexts": ("parent", "sibling")}, "distinct names among"),
        ({"contexts": ("parent", "parent")}, "distinct names among"),
        ({"alpha": 2.0}, "dict of pseudo-counts"),
        ({"alpha": {"op": 1}}, "add the context"),
        ({"alpha": {"parent": -1}}, r"alpha\['parent'\]"),
        ({"alpha": {"parent": np.nan}}, "NaN"),
        ({"alpha": ALPHA, "switch": True}, r"\['rho', 'concentration'\]"),
        ({"holdout_share": 1}, "holdout_share"),
        ({"n_refit": -1}, "n_refit"),
        ({"refine": "yes"}, "refine"),
    ],
)
def test_bad_settings_are_named(forum, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(forum, **settings)


def test_missing_parents_never_give_unsmoothed_mixes_in_silence(forum):
    with pytest.raises(ValueError, match=r"threaded_scorer.*ThreadTopicModel"):
        fit(forum, alpha=ALPHA).transform(forum.counts)
    model = ThreadSmoothingTransformer(KnownTopics(forum.topics))
    with pytest.warns(UserWarning, match="nothing to borrow from"):
        mixes = model.fit_transform(forum.counts)
    assert_allclose(mixes, model.estimator_.transform(forum.counts))
    with pytest.raises(ValueError, match="fitted without `parents`"):
        model.transform(forum.counts, parents=forum.links)


@pytest.mark.parametrize(
    ("switch", "refine", "has_prevalence"),
    [*itertools.product([False, True], [False, True], [False]), (True, True, True)],
)
def test_the_options_compose(forum, switch, refine, has_prevalence):
    contexts = ("parent", "op", "ancestors", "thread", "semantic", "corpus")
    metadata = {"parents": forum.links, "communities": forum.threads % 2}
    base = GibbsLDA(5, max_iter=60)
    if has_prevalence:
        base, metadata["prevalence"] = StructuralTopicModel(5, n_restarts=1), forum.threads % 3
    options = {"encoder": bag_encoder, "vocabulary": forum.vocabulary, "n_refit": 1}
    options |= {"switch": switch, "refine": refine, "n_bootstrap": 30, "n_placebo": 1}
    model = ThreadSmoothingTransformer(base, contexts=contexts, random_state=0, **options)
    mixes = model.fit_transform(forum.counts, **metadata)
    assert_allclose(mixes.sum(axis=1), 1)
    assert model.completion_.low > 0
    assert np.isfinite([model.edge_effect_.low, model.op_effect_.low, model.decay_]).all()

    twin = sklearn.clone(model).set_params(n_jobs=2).fit(forum.counts, **metadata)
    assert_array_equal(pickle.loads(pickle.dumps(twin)).transform(forum.counts, **metadata), mixes)
    assert_array_equal(twin.draws_["edge_effect"], model.draws_["edge_effect"])

    rows = np.random.default_rng(0).permutation(np.flatnonzero(forum.threads % 7 == 3))
    some = {name: values[rows] for name, values in metadata.items()}
    assert_allclose(model.transform(forum.counts[rows], **some), mixes[rows], atol=1e-5)
    assert model.smooth(forum.mixes[rows, :3] + 0.01, forum.counts[rows], **some).shape[1] == 3
    if switch:
        weights = model.inherit_proba(forum.counts[rows], **some)
        assert_allclose(weights, model.inherit_weights_[rows], atol=1e-5)


@pytest.mark.parametrize("switch", [False, True])
def test_smoothing_the_bases_own_mixes_and_fixing_the_chosen_values_both_give_transform(
    forum, switch
):
    model = fit(forum, switch=switch)
    expected = model.transform(forum.counts, parents=forum.links)
    own = model.estimator_.transform(forum.counts)
    assert_allclose(model.smooth(own, forum.counts, parents=forum.links), expected)
    fixed = fit(forum, switch=switch, alpha=model.applied_parameters_)
    assert_allclose(fixed.transform(forum.counts, parents=forum.links), expected)
    with pytest.raises(ValueError, match="one mix for each message"):
        model.smooth(own[1:], forum.counts, parents=forum.links)


def test_another_models_refits_in_other_processes_give_the_same_numbers(forum):
    one, two = (fit(forum, NMF(5), n_refit=1, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert_allclose(one.draws_["completion"], two.draws_["completion"], atol=1e-6)


def test_output_is_named_and_can_be_a_frame(forum):
    expected = fit(forum, NMF(3), alpha=ALPHA).transform(forum.counts, parents=forum.links)
    frame = pd.DataFrame(forum.counts.toarray(), index=forum.ids, columns=forum.vocabulary)
    with sklearn.config_context(transform_output="pandas"):
        model = ThreadSmoothingTransformer(NMF(3), alpha=ALPHA, random_state=0)
        mixes = model.fit_transform(frame, parents=forum.links)
    assert list(mixes.columns) == [f"threadsmoothingtransformer{k}" for k in range(3)]
    assert_array_equal(mixes.index, forum.ids)
    assert_allclose(mixes, expected)


def test_progress_shows_only_when_asked_for(forum, capsys):
    fit(forum, refine=True)
    assert capsys.readouterr() == ("", "")
    fit(forum, refine=True, verbose=1)
    shown = capsys.readouterr().err
    assert all(stage in shown for stage in ("GibbsLDA", "Calibrating", "Refining"))


def test_metadata_that_nothing_requests_is_refused(forum):
    with pytest.raises(TypeError, match="prevalence"):
        ThreadSmoothingTransformer().fit(
            forum.counts, parents=forum.links, prevalence=forum.threads
        )


@pytest.mark.usefixtures("routing")
class TestRouted:
    def test_a_pipeline_passes_the_links(self, forum):
        smoother = ThreadSmoothingTransformer(GibbsLDA(5, max_iter=120), random_state=0)
        pipe = make_pipeline(CountVectorizer(vocabulary=forum.vocabulary), smoother)
        mixes = pipe.fit_transform(forum.texts, parents=forum.links)
        direct = fit(forum)
        assert_array_equal(mixes, direct.transform(forum.counts, parents=forum.links))
        assert_array_equal(mixes, pipe.transform(forum.texts, parents=forum.links))
        assert pipe.score(forum.texts, parents=forum.links) == direct.score(
            forum.counts, parents=forum.links
        )

    def test_a_search_ranks_bases_and_numbers_of_topics(self, forum):
        bases = [LatentDirichletAllocation(max_iter=5), NMF(), GibbsLDA(max_iter=120)]
        search = selection.GridSearchCV(
            ThreadSmoothingTransformer(n_bootstrap=0, n_placebo=0, random_state=0),
            {"estimator": bases, "estimator__n_components": [2, 5, 20]},
            cv=ThreadKFold(2),
            error_score="raise",
        ).fit(forum.counts, parents=forum.links)
        scores = search.cv_results_["mean_test_score"].reshape(3, 3)
        assert (scores.argmax(axis=1) > 0).all()
        assert search.best_params_["estimator__n_components"] != 2

    @pytest.mark.parametrize(
        "splitter",
        [
            selection.KFold(3, shuffle=True, random_state=0),
            selection.ShuffleSplit(2, random_state=0),
        ],
    )
    def test_no_splitter_gives_a_row_a_wrong_parent(self, forum, splitter):
        model = ThreadSmoothingTransformer(KnownTopics(forum.topics), alpha={"parent": 1e9})
        own, checked = model.estimator.fit(None).transform(forum.counts), []

        def inspect(model, X, rows, parents):
            has_parent = np.isin(forum.parents[rows], rows)
            expected = own[np.where(has_parent, forum.parents[rows], rows)]
            assert_allclose(model.transform(X, parents=parents), expected, atol=1e-6)
            checked.append(has_parent.sum())

        rows = np.arange(len(own))
        run = selection.cross_validate(
            model,
            forum.counts,
            cv=splitter,
            params={"parents": forum.links},
            return_estimator=True,
            return_indices=True,
            error_score="raise",
        )
        for fitted, test in zip(run["estimator"], run["indices"]["test"], strict=True):
            inspect(fitted, forum.counts[test], rows[test], forum.links[test])
        assert min(checked) > 0

    def test_positions_in_cross_validation_meet_our_error(self, forum):
        model = ThreadSmoothingTransformer(KnownTopics(forum.topics), alpha=ALPHA)
        with pytest.raises(ValueError, match="reply_links"):
            selection.cross_val_score(
                model, forum.counts, params={"parents": forum.parents}, error_score="raise"
            )

    @pytest.fixture
    def classifier(self, forum):
        smoother = ThreadSmoothingTransformer(KnownTopics(forum.topics), alpha=ALPHA)
        return make_pipeline(smoother, LogisticRegression())

    def test_where_scikit_learn_drops_the_links_we_raise(self, forum, classifier):
        X, y, links = forum.counts, forum.mixes[:, 0] > 0.2, {"parents": forum.links}
        grid = {"logisticregression__C": [1.0]}
        search = selection.GridSearchCV(classifier, grid, scoring=threaded_scorer("f1_macro"))
        strict = {"scoring": "f1_macro", "error_score": "raise", "params": links}
        for attempt in (
            lambda: selection.cross_val_score(classifier, X, y, **strict),
            lambda: selection.cross_val_predict(classifier, X, y, params=links),
            lambda: CalibratedClassifierCV(classifier).fit(X, y, **links),
            lambda: search.fit(X, y, **links).predict(X),
        ):
            with pytest.raises(ValueError, match="threaded_scorer"):
                attempt()

    def test_a_nested_parallel_search_routes_communities_and_prevalence(self):
        forum = make_threads(40, random_state=0)
        base = StructuralTopicModel(5, n_restarts=1, max_iter=10)
        smoother = ThreadSmoothingTransformer(base, n_bootstrap=0, n_placebo=0, random_state=0)
        common = {
            "cv": ThreadKFold(2),
            "scoring": threaded_scorer("f1_macro"),
            "error_score": "raise",
        }
        search = selection.GridSearchCV(
            make_pipeline(smoother, LogisticRegression()),
            {"threadsmoothingtransformer__contexts": [(), ("parent", "thread")]},
            **common,
        )
        metadata = {
            "parents": reply_links(forum.ids, forum.parent_ids),
            "communities": forum.threads % 2,
            "prevalence": forum.threads % 3,
        }
        y = forum.mixes[:, 0] > 0.2
        one, two = (
            selection.cross_val_score(search, forum.counts, y, params=metadata, n_jobs=n, **common)
            for n in (1, 2)
        )
        assert_allclose(one, two)
        assert one.min() > 0.7
