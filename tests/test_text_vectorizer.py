import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from skthread._text.tokens import words_in
from skthread.text import ForumVectorizer

GERMAN = (
    "Wir haben das Fahrrad nicht mit dem Zug, aber auch nur bei der Fähre und auf einem Schiff, "
    "weil es sich für uns oder euch schon wieder sehr lohnt, wenn sie noch zum Hafen sind."
)


def vocabulary(*texts, **options):
    return set(ForumVectorizer(**options).fit(texts).vocabulary_)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don't, we've, they'd've, dont, isn\u2019t Sam\u2019s O'Neill", "sam o'neill"),
        ("l'escola d\u2019estiu col·legi", "escola estiu col·legi"),
        (
            "**bold** _slanted_ ~~struck~~ `snake_case` >!twist!<",
            "bold slanted struck snake_case twist",
        ),
        ("[manual](https://example.com/a_(b)) www.example.com example.net/page", "manual"),
        ("<p>ferry&nbsp;boat</p> &amp;gt; <nick> [deleted]", "ferry boat"),
        ("ask b.c@example.com @handle /u/user_name r/cycling", "ask cycling"),
        ("1999 3.5 5'6 x mp3 C++ C#", "mp3 c++ c#"),
        ("data " + "M%AB>'CD" * 8 + " " + "aGVsbG8" * 10, "data"),
        ("किराया बहुत महंगा।", "किराया बहुत महंगा"),
        ("Cafe\u0301 CAFÉ İzmir Москва 임대료 👍\ufe0f", "café izmir москва 임대료"),
        ("房租太贵。用iPhone看", "房租 租太 太贵 用 iphone 看"),
        ("東京のアパートはとても高いです ねこだ", "東京 アパート 高 ねこ こだ"),
        ("ค่าเช่าแพง", "ค่าเช่า เช่าแพ แพง"),
    ],
)
def test_tokens(text, expected):
    assert vocabulary(text) == set(expected.split())


def test_topical_words_of_scikit_learns_list_stay():
    assert vocabulary("the fire system bill") == {"fire", "system", "bill"}


def test_languages_are_found_only_where_they_are_used():
    found = ForumVectorizer().fit([GERMAN])
    assert found.languages_ == ["en", "de"]
    assert set(found.vocabulary_) == {"fahrrad", "zug", "fähre", "schiff", "lohnt", "hafen"}
    english = ["Soldiers die in a war, hat in hand."] * 300
    assert {"die", "war", "hat"} <= vocabulary(*english, GERMAN)


def test_choosing_stop_words():
    text = "the bici i la l'escola https://example.com"
    assert vocabulary(text, language="ca") == {"the", "bici", "escola"}
    assert vocabulary(text, language=["ca", "en"]) == {"bici", "escola"}
    assert vocabulary(text, stop_words=["La", "BICI"]) == {"escola"}
    assert vocabulary(text, language=None) == {"the", "bici", "la", "escola"}


def test_rare_words_go_unless_the_corpus_needs_them():
    assert vocabulary(*["ferry harbour"] * 100, "ferry typo") == {"ferry", "harbour"}
    assert len(vocabulary(*[f"ferry word{i}" for i in range(100)])) == 101
    assert vocabulary("ferry ferry boat", "boat", min_df=2) == {"boat"}
    assert vocabulary("ferry ferry boat", "boat", max_features=1) == {"boat"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "klingon"}, "no stop-word list"),
        ({"stop_words": "english"}, "language="),
        ({"min_df": 9}, "No words are left"),
        ({"min_df": 0}, "min_df"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        vocabulary("ferry", **options)


def test_a_table_is_refused():
    with pytest.raises(TypeError, match="ThreadTopicModel"):
        ForumVectorizer().fit(pd.DataFrame({"text": ["ferry"]}))


def test_counts_match_count_vectorizer_on_plain_words():
    train, test = ["ferry boat ferry", "", "quay boat"], ["boat boat unknown", "unknown", ""]
    ours = pickle.loads(pickle.dumps(clone(ForumVectorizer()).fit(train)))
    theirs = CountVectorizer().fit(train)
    assert ours.vocabulary_ == theirs.vocabulary_
    np.testing.assert_array_equal(ours.transform(test).toarray(), theirs.transform(test).toarray())
    assert ours.transform([None, np.nan]).nnz == 0


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text() | st.text("ab /'房租[]@の\uff0c")))
def test_property_counts_match_a_plain_loop(texts):
    texts = [*texts, "ferry"]
    vectorizer = ForumVectorizer(language=None, min_df=1)
    counts = vectorizer.fit_transform(texts).toarray()
    np.testing.assert_array_equal(counts, vectorizer.transform(texts).toarray())
    for text, row in zip(texts, counts, strict=True):
        expected = Counter(word for piece in text.split() for word in words_in(piece))
        assert Counter(dict(zip(vectorizer.vocabulary_, row, strict=True))) == expected
