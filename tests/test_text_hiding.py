import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from skthread._text.hiding import without_words
from skthread.text import ForumVectorizer


def stems(text):
    return [word.strip(".,")[:4].upper() for word in text.split()]


def hide(text, words, vectorizer):
    hidden = vectorizer.fit([text]).transform([words])
    return without_words([text], hidden, vectorizer)[0]


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        (
            "The Ferry is late, and the ferry is full.",
            "ferry",
            "The is late, and the ferry is full.",
        ),
        ("Is it late?\nTake the bus/tram", "late bus", "Is it ?\nTake the /tram"),
        ("See https://ferry.example for the ferry", "ferry", "See https://ferry.example for the"),
        ("Nothing  is hidden ", "", "Nothing  is hidden "),
        ("今天地铁很挤", "地铁", "今天 很挤"),
    ],
)
def test_the_rest_of_the_sentence_is_intact(text, words, expected):
    assert hide(text, words, ForumVectorizer()) == expected


def test_stemmed_words_are_found():
    assert hide("Ferries run late", "ferry", CountVectorizer(analyzer=stems)) == "run late"


def test_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="a row for each"):
        without_words(["ferry"], sp.csr_array((2, 1)), ForumVectorizer().fit(["ferry"]))


@pytest.mark.parametrize(
    "vectorizer",
    [
        ForumVectorizer(min_df=1),
        CountVectorizer(ngram_range=(1, 2), stop_words="english"),
        CountVectorizer(analyzer="char", ngram_range=(2, 3)),
        CountVectorizer(analyzer=stems),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(
        st.lists(st.sampled_from(["Bus", "late", "the", "İ", "地", "铁", " ", " ", ".", "\n"]))
    ),
    st.integers(0, 99),
)
def test_property_no_hidden_token_survives(vectorizer, parts, seed):
    texts = ["late bus", *map("".join, parts)]
    counts = vectorizer.fit_transform(texts).toarray()
    hidden = np.random.default_rng(seed).binomial(counts, 0.4)
    result = without_words(texts, sp.csr_array(hidden), vectorizer)
    assert (vectorizer.transform(result).toarray() <= counts - hidden).all()
    assert result == without_words(texts, sp.csr_array(hidden), vectorizer)
