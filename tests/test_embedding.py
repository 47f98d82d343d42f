import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from skthread._semantic import embedding
from skthread._semantic.embedding import Embedder, fingerprints, join_words

WORDS = ["ant", "bee", "cow"]


def csr(rows):
    return sp.csr_array(np.array(rows, dtype=float))


def texts(rows):
    return join_words(csr(rows), np.array(WORDS))


def count_words(texts):
    return [[text.split().count(word) for word in WORDS] for text in texts]


class Recorder:
    def __init__(self):
        self.texts = []

    def encode(self, texts):
        self.texts += texts
        return count_words(texts)


def test_fingerprints_tell_rows_apart_and_ignore_their_neighbours():
    counts = csr(list(product(range(4), repeat=8)))
    keys = fingerprints(counts)
    assert len(set(keys.tolist())) == len(keys)
    assert keys[0] == 0
    assert_array_equal(fingerprints(counts[[9, 0, 5, 9]]), keys[[9, 0, 5, 9]])
    assert_allclose(np.unpackbits(keys.view(np.uint8)).reshape(-1, 64).mean(axis=0), 0.5, atol=0.01)


def test_fingerprints_ignore_storage():
    jumbled = sp.csr_array(([2.0, 0.0, 1.0], [2, 1, 0], [0, 3]), shape=(1, 3))
    assert fingerprints(jumbled) == fingerprints(csr([[1, 0, 2]]))


def test_each_distinct_text_is_encoded_once(monkeypatch):
    monkeypatch.setattr(embedding, "_TEXTS_PER_CALL", 1)
    embedder = Embedder(encoder := Recorder())
    assert embedder.embed(texts([[0, 0, 0]])).shape == (1, 0)
    vectors = embedder.embed(texts([[3, 4, 0], [0, 0, 0], [0, 0, 2], [3, 4, 0]]))
    assert vectors.dtype == np.float32
    assert_allclose(vectors, [[0.6, 0.8, 0], [0, 0, 0], [0, 0, 1], [0.6, 0.8, 0]])
    assert_allclose(embedder.embed(texts([[0, 0, 2], [1, 0, 0]])), [[0, 0, 1], [1, 0, 0]])
    assert_array_equal(embedder.embed(texts([[0, 0, 0]])), [[0, 0, 0]])
    assert sorted(encoder.texts) == ["ant", "ant ant ant bee bee bee bee", "cow cow"]


def test_threads_share_one_cache():
    embedder = Embedder(encoder := Recorder())
    blocks = np.random.default_rng(0).integers(1, 6, (16, 50, 3))
    with ThreadPoolExecutor(4) as pool:
        vectors = list(pool.map(embedder.embed, map(texts, blocks)))
    assert_allclose(vectors, blocks / np.linalg.norm(blocks, axis=2, keepdims=True), rtol=1e-6)
    assert len(encoder.texts) == len(set(encoder.texts))


def test_a_copy_for_another_process_keeps_what_was_encoded():
    embedder = Embedder(Recorder())
    vectors = embedder.embed(["ant bee"])
    copy = pickle.loads(pickle.dumps(embedder))
    assert_array_equal(copy.embed(["ant bee"]), vectors)
    assert copy._encoder.texts == ["ant bee"]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ([[1.0, 2.0]], "one row for each text"),
        ([1.0, 2.0], "one row for each text"),
        (np.ones((2, 0)), "one row for each text"),
        (None, "one row for each text"),
        ([[1.0], [np.nan]], "finite"),
        ([[1.0], [1.0, 2.0]], "fixed dimension"),
        ([["a"], ["b"]], "numbers"),
    ],
)
def test_bad_output(output, message):
    with pytest.raises(ValueError, match=message):
        Embedder(lambda texts: output).embed(texts([[1, 0, 0], [0, 1, 0]]))


def test_a_changing_dimension_is_refused_and_spoils_nothing():
    embedder = Embedder(lambda texts: np.ones((len(texts), len(texts))))
    embedder.embed(texts([[1, 0, 0]]))
    with pytest.raises(ValueError, match="gave 1 and then 2"):
        embedder.embed(texts([[2, 0, 0], [3, 0, 0]]))
    assert_array_equal(embedder.embed(texts([[2, 0, 0]])), [[1]])


def test_bad_arguments():
    for encoder in (None, Recorder):
        with pytest.raises(TypeError, match="encoder must be"):
            Embedder(encoder)
