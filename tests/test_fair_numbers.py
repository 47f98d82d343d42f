"""Numbers that outliers, communities, shallow trees or a vocabulary must not flatter."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from forums import KnownTopics, bag_encoder, covers_zero, fit, links_of, match_topics
from numpy.testing import assert_allclose
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skthread import (
    GibbsLDA,
    SmallSampleWarning,
    StructuralTopicModel,
    ThreadSmoothingTransformer,
    ThreadTopicModel,
    compare_fits,
)
from skthread._semantic.neighbours import NeighbourPool
from skthread.datasets import make_threads
from skthread.model_selection import ThreadKFold


def permuted_within(forum, groups, seed=0):
    rows = np.empty(len(groups), int)
    rows[np.argsort(groups, kind="stable")] = np.lexsort(
        [np.random.default_rng(seed).random(len(groups)), groups]
    )
    return Bunch(**forum | {"counts": forum.counts[rows]})


@pytest.mark.parametrize("seed", range(3))
def test_a_pasted_log_weighs_like_one_long_reply(seed):
    forum = make_threads(100, random_state=0)
    table, words = pd.DataFrame(forum.table), forum.vocabulary[seed::25]
    leaf = np.setdiff1d(table.index, forum.parents)[seed]
    spoiled = table.assign(text=table["text"].mask(table.index == leaf, " ".join([*words] * 600)))
    clean, model = (ThreadTopicModel(5, random_state=seed).fit(each) for each in (table, spoiled))
    expected = clean.smoother_.completion_
    assert expected.low - 0.01 < model.smoother_.completion_.estimate < expected.high + 0.01
    order = match_topics(model.components_, clean.components_)
    assert np.abs(model.components_[order] - clean.components_).sum(axis=1).max() / 2 < 0.1
    assert leaf not in model.top_messages(spoiled).index
    assert model.score(spoiled) == pytest.approx(model.score(table), abs=0.03)


def test_top_messages_shows_no_chant_and_no_repost(forum):
    table = pd.DataFrame(forum.table)
    model = ThreadTopicModel(5, random_state=0).fit(table)
    best = model.top_messages(table, 1)
    texts = [*best["text"], *(f"{word} " * 80 for word in model.top_words(1).ravel())]
    added = pd.DataFrame({"id": -np.arange(2, 12), "parent_id": -1, "text": texts})
    shown = model.top_messages(pd.concat([table, added]), 3)
    assert (shown["id"] > 0).all()


def test_a_repost_is_no_neighbour_of_its_held_out_original(forum, monkeypatch):
    n_rows, calls, search = len(forum.parents), [], NeighbourPool.mean_mix
    doubled = Bunch(
        counts=sp.vstack([forum.counts] * 2), links=links_of([*forum.parents, *[-1] * n_rows])
    )

    def record(pool, queries, barred):
        calls.append(np.isin(barred[:, 0], pool.fingerprints))
        return search(pool, queries, barred)

    monkeypatch.setattr(NeighbourPool, "mean_mix", record)
    options = {"contexts": ("semantic", "corpus"), "semantic_min_tokens": 1, "n_neighbors": 1}
    options |= {"encoder": bag_encoder, "vocabulary": forum.vocabulary, "n_placebo": 0}
    with_reposts, without = (fit(f, KnownTopics(forum.topics), **options) for f in (doubled, forum))
    assert calls[0].all()
    assert with_reposts.context_effect_.estimate < without.context_effect_.high


def test_a_communitys_own_mean_is_no_context_effect():
    forum, found = make_threads(120, reply_length=(3, 6), random_state=0), []
    board, rng = forum.threads % 2, np.random.default_rng(0)
    mixes = np.array([rng.dirichlet([3, 3, 1, 0.1, 0.1][::step]) for step in 1 - 2 * board])
    forum.counts = sp.csr_array(rng.multinomial(forum.counts.sum(axis=1), mixes @ forum.topics))
    for seed in range(6):
        shuffled, base = permuted_within(forum, board, seed), GibbsLDA(5, max_iter=120)
        found.append(fit(shuffled, base, communities=board, random_state=seed).context_effect_)
    assert sum(map(covers_zero, found)) >= 5
    assert fit(shuffled, base).context_effect_.low > 0


def test_only_the_net_share_speaks_of_dyadic_talk():
    forum = make_threads(300, follows="op", thread_size=(4, 8), random_state=0)
    replies = np.where(forum.parents < 0, -1 - forum.threads, forum.threads)
    shallow = fit(permuted_within(forum, replies), KnownTopics(forum.topics))
    assert shallow.parent_share_ci_[0] > 0
    assert covers_zero(shallow.net_parent_share_)
    assert "dyadic" not in " ".join(shallow.summary().findings)
    dyadic = fit(make_threads(300, random_state=0), KnownTopics(forum.topics))
    assert dyadic.net_parent_share_.low > 0
    assert "dyadic" in " ".join(dyadic.summary().findings)
    assert compare_fits(dyadic, shallow, "net_parent_share").low > 0
    assert "net of the placebo" in str(compare_fits(dyadic, shallow, "parent_share"))


def test_scores_rank_vocabularies(forum):
    table = pd.DataFrame(forum.table)
    model = ThreadTopicModel(5, random_state=0)
    grid = {"vectorizer__max_features": [20, 100, None]}
    search = GridSearchCV(model, grid, cv=ThreadKFold(2), error_score="raise").fit(table)
    few, more, all_words = search.cv_results_["mean_test_score"]
    assert 0 < few < 0.6 * all_words
    assert few < more < all_words
    assert model.vectorizer is None
    foreign = table.assign(
        text=table["text"].str.replace(r"\b(?!bike|recipe)(\w)", r"zz\1", regex=True)
    )
    assert search.best_estimator_.score(foreign) < 0.3 * search.best_estimator_.score(table)


def test_every_candidate_is_scored_on_the_same_words(forum):
    table, seen = pd.DataFrame(forum.table), []

    class Spy(CountVectorizer):
        def transform(self, texts):
            seen.append(texts)
            return super().transform(texts)

    def hidden_texts(**options):
        ThreadTopicModel(2, **options).fit(table).score(table)
        return seen[-1]

    hidden = hidden_texts(vectorizer=Spy())
    assert hidden == hidden_texts(vectorizer=Spy(min_df=30), copied_run=None, strip_quotes=False)
    assert sum(map(bool, hidden)) == len(np.setdiff1d(table.index, forum.parents))


def test_both_bases_score_by_completion(forum):
    models = GibbsLDA(5, random_state=0), StructuralTopicModel(5, n_restarts=1, random_state=0)
    first, second = (model.fit(forum.counts).score(forum.counts) for model in models)
    assert first == pytest.approx(second, abs=0.05)


def test_covariates_act_on_refined_mixes(forum):
    board = np.eye(5)[forum.mixes.argmax(axis=1)]
    base = StructuralTopicModel(5, n_restarts=1)
    model = ThreadSmoothingTransformer(base, refine=True, n_bootstrap=0, random_state=0)
    model.fit(forum.counts, parents=forum.links, prevalence=board)
    order = match_topics(model.components_, forum.topics)
    shares = [
        model.transform(forum.counts, parents=forum.links, prevalence=0 * board + row).mean(axis=0)
        for row in np.eye(5)
    ]
    assert np.argmax(shares, axis=0)[order].tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="prevalence has shape"):
        model.transform(forum.counts, parents=forum.links, prevalence=board[1:])


@pytest.mark.parametrize("last", ["passthrough", None])
def test_a_frozen_base_is_refused_whatever_follows_it(forum, last):
    with pytest.raises(ValueError, match="frozen base"):
        fit(forum, make_pipeline(FrozenEstimator(NMF(2, max_iter=999).fit(forum.counts)), last))


def test_cautions_travel_with_their_numbers():
    forum = make_threads(25, concentration=1e3, follows="op", random_state=0)
    model = fit(forum, KnownTopics(forum.topics, floor=3), switch=True)
    assert model.rho_ > 0.99
    table = model.summary().to_frame().set_index("quantity")["caution"]
    assert table.str.contains(f"{model.sample_.n_test_tokens} test tokens").all()
    assert "rho is at its upper bound" in table["replies that inherit (rho)"]
    assert "rho is" not in table["completion"]
    with pytest.warns(SmallSampleWarning, match="test tokens"):
        assert "rho is at its upper bound" in str(compare_fits(model, model, "rho"))


@pytest.mark.usefixtures("routing")
def test_pipelines_are_compared_and_scored(forum):
    table = pd.DataFrame(forum.table)
    pipeline = make_pipeline(ThreadTopicModel(5, random_state=0)).fit(table)
    assert pipeline.score(table) == pipeline[0].score(table)
    assert covers_zero(compare_fits(pipeline, pipeline[0], "moved_edge_effect"))


def test_the_default_parts_take_parameters(forum):
    table, nested = pd.DataFrame(forum.table), {"smoother__estimator__max_iter": 40}
    model = ThreadTopicModel(3, stop_words=["bike"]).set_params(vectorizer__min_df=30, **nested)
    counts = model.fit(table).vectorizer_.transform(forum.texts)
    assert counts.getnnz(axis=0).min() >= 30
    assert "bike" not in model.vocabulary_
    assert (model.smoother_.refine, model.smoother_.estimator_.max_iter) == (True, 40)
    assert_allclose(model.components_.sum(axis=1), [1] * 3)
