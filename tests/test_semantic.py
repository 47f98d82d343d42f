"""The semantic context inside the transformer."""

import numpy as np
import pandas as pd
import pytest
from forums import KnownTopics, bag_encoder, fit
from numpy.testing import assert_allclose, assert_array_equal

from skthread import ThreadSmoothingTransformer
from skthread._semantic.embedding import fingerprints
from skthread._semantic.neighbours import NeighbourPool
from skthread.datasets import make_threads


def embed(forum):
    texts = [" ".join(np.repeat(forum.vocabulary, row)) for row in forum.counts.toarray()]
    vectors = bag_encoder(texts)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def semantic(forum, **settings):
    options = {"contexts": ("semantic",), "encoder": bag_encoder, "vocabulary": forum.vocabulary}
    return fit(forum, KnownTopics(forum.topics), **options | settings)


@pytest.mark.parametrize("is_seen", [True, False])
def test_neighbours_come_from_the_training_pool_and_never_are_the_row_or_its_parent(forum, is_seen):
    model = semantic(forum, alpha={"semantic": 4}, n_neighbors=3, semantic_min_tokens=12)
    batch = forum if is_seen else make_threads(3, random_state=1)
    output = model.transform(batch.counts, parents=batch.links)
    pool_mixes, mixes = (model.estimator_.transform(each.counts) for each in (forum, batch))
    pool, vectors = embed(forum), embed(batch)
    for row, parent in enumerate(batch.parents[:40]):
        similarity = pool @ (vectors[row] + (vectors[parent] if parent >= 0 else 0))
        similarity[forum.counts.sum(axis=1) < 12] = 0
        if is_seen:
            similarity[[row, parent] if parent >= 0 else row] = 0
        nearest = np.argsort(-similarity)[:3]
        context = similarity[nearest] @ pool_mixes[nearest] / similarity[nearest].sum()
        length = batch.counts[[row]].sum()
        assert_allclose(output[row], (length * mixes[row] + 4 * context) / (length + 4), atol=1e-5)


def test_an_encoder_that_knows_more_than_the_base_is_given_weight():
    forum = make_threads(150, follows="nothing", random_state=0)
    word_topics = dict(zip(forum.vocabulary, (forum.topics / forum.topics.sum(0)).T, strict=True))

    class Encoder:
        def encode(self, texts):
            return [sum(word_topics[word] for word in text.split()) for text in texts]

    blurred = KnownTopics(forum.topics, floor=5)
    options = {"contexts": ("semantic", "corpus"), "vocabulary": forum.vocabulary}
    model = fit(forum, blurred, encoder=Encoder(), **options)
    assert model.alpha_ci_["semantic"][0] > 0
    assert model.context_effect_.low > 0


def test_both_arms_of_a_placebo_bar_both_parents(forum, monkeypatch):
    searches, mean_mix = [], NeighbourPool.mean_mix

    def record(pool, queries, barred):
        searches.append((queries, barred))
        return mean_mix(pool, queries, barred)

    monkeypatch.setattr(NeighbourPool, "mean_mix", record)
    semantic(forum, contexts=("parent", "semantic"), n_placebo=1, n_bootstrap=0)
    _, (true_queries, true_barred), (fake_queries, fake_barred) = searches
    assert_array_equal(true_barred[:, [0, 2, 1]], fake_barred)
    moved = true_barred[:, 1] != fake_barred[:, 1]
    assert moved.any()
    assert_array_equal((true_queries != fake_queries).any(axis=1), moved)
    assert np.isin(true_barred[:, 1], fingerprints(forum.counts)).all()


def test_words_come_from_column_names_or_the_vocabulary(forum):
    options = {"contexts": ("semantic",), "encoder": bag_encoder, "alpha": {"semantic": 2}}
    model = ThreadSmoothingTransformer(KnownTopics(forum.topics), **options)
    with pytest.raises(ValueError, match=r"column names, or set vocabulary="):
        model.fit(forum.counts, parents=forum.links)
    frame = pd.DataFrame(forum.counts.toarray(), columns=forum.vocabulary)
    by_name = model.fit_transform(frame, parents=forum.links)
    by_column = {word: column for column, word in list(enumerate(forum.vocabulary))[::-1]}
    for vocabulary in (forum.vocabulary, by_column):
        model.set_params(vocabulary=vocabulary)
        assert_array_equal(model.fit_transform(forum.counts, parents=forum.links), by_name)


def test_a_missing_or_useless_encoder_is_reported(forum):
    with pytest.raises(ValueError, match="needs encoder="):
        semantic(forum, encoder=None)
    with pytest.warns(UserWarning, match="Only 0% of the held-out replies"):
        model = semantic(forum, encoder=lambda texts: np.zeros((len(texts), 4)))
    assert model.alpha_ == {"semantic": 0}


def test_a_fitted_model_keeps_the_settings_that_it_was_fitted_with(forum):
    model = semantic(forum, alpha={"semantic": 4})
    expected = model.transform(forum.counts, parents=forum.links)
    model.set_params(vocabulary=forum.vocabulary[::-1], encoder=None, contexts=("parent",))
    assert_array_equal(model.transform(forum.counts, parents=forum.links), expected)
