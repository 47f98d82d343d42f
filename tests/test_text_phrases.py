import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from skthread._text.phrases import display_terms, learn_phrases
from skthread.datasets import make_threads
from skthread.text import ForumVectorizer


def terms(inserts, ranked, n):
    texts = make_threads(60, random_state=0).texts
    texts = [f"{text}. {inserts[i % len(inserts)]}" for i, text in enumerate(texts)]
    vectorizer = ForumVectorizer().fit(texts)
    vocabulary = vectorizer.get_feature_names_out()
    columns = [vectorizer.vocabulary_[word] for word in ranked.split()]
    return display_terms(columns, vocabulary, learn_phrases(texts, vocabulary), n)


def test_a_phrase_stands_in_for_its_words_where_the_topic_has_both():
    inserts = ["Climate change", "New York Times", ""]
    assert terms(inserts, "change bike climate oven soil", 3) == ["climate change", "bike", "oven"]
    assert terms(inserts, "change bike oven", 3) == ["change", "bike", "oven"]
    assert terms(inserts, "york bike times new", 3) == ["new york times", "bike"]


def test_two_phrases_that_share_a_word_do_not_chain():
    inserts = ["climate change", "climate change", "change trains"]
    assert terms(inserts, "climate change trains", 3) == ["climate change", "trains"]


def test_punctuation_and_stop_words_part_words():
    assert terms(["climate, change", "climate of change"], "climate change", 2) == [
        *("climate", "change")
    ]


def test_chinese_pairs_chain_into_a_word():
    inserts = ["食品安全", "食品安全", "食品", "安全", "地铁"]
    assert terms(inserts, "安全 地铁 食品 品安", 2) == ["食品安全", "地铁"]


def test_no_texts_have_no_phrases():
    phrases = learn_phrases([], ["ferry"])
    assert display_terms(np.array([0]), ["ferry"], phrases, 5) == ["ferry"]


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(2, 30), st.integers(1, 60), st.integers(2, 30), st.integers(0, 99))
def test_property_random_word_order_has_no_phrases(n_topics, each, length, seed):
    forum = make_threads(
        150, n_topics=n_topics, n_words=n_topics * each, reply_length=length, random_state=seed
    )
    assert not len(learn_phrases(forum.texts, forum.vocabulary).first)


def test_any_space_but_a_plain_one_parts_two_words():
    for space in "\n\r\x0c\u2028\u3000":
        assert terms([f"climate{space}change", ""], "climate change", 2) == ["climate", "change"]
    assert terms(["climate\tchange", ""], "climate change", 2) == ["climate change"]
