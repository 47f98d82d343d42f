import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

from skthread._forest import Forest, reply_links
from skthread._table.cleaning import Cleaner
from skthread._text import copies as _copies
from skthread.text import ForumVectorizer, strip_copied_runs

POST = "The night bus will stop running in June."


def reply_to(post, reply, **options):
    return strip_copied_runs([post, reply], [-1, 0], **options)[1]


def test_wrapping_case_and_punctuation_do_not_hide_a_copy():
    reply = 'So:\nwell, "the NIGHT bus will\n| stop running" -- who says?'
    assert reply_to(POST, reply) == "So:\nwell, -- who says?"


def test_shorter_runs_stay():
    assert reply_to(POST, "The night bus will go on") == "The night bus will go on"
    assert reply_to(POST, "The night bus will go on", n=4) == "go on"


@pytest.mark.parametrize(
    "vectorizer",
    [
        ForumVectorizer(),
        CountVectorizer(stop_words="english", ngram_range=(1, 2)),
        make_pipeline(CountVectorizer(stop_words="english"), TfidfTransformer()),
    ],
)
def test_a_run_is_five_counted_words(vectorizer):
    post = "The cost of the night bus to the harbour doubled in June."
    texts = [post, "I doubt the cost of the night bus to the harbour matters.", f"{post} Really?"]
    forest = Forest.from_parents([-1, 0, 0])
    cleaner, cleaned = Cleaner().fit(texts, forest, vectorizer)
    assert cleaned.texts == [*texts[:2], "Really?"]
    assert cleaner.apply(texts, forest, vectorizer).texts == cleaned.texts
    assert strip_copied_runs(texts, forest.parent, vectorizer=vectorizer) == cleaned.texts


def test_the_users_stop_words_do_not_count_towards_a_run():
    post = "el precio de la luz en el barrio"
    assert reply_to(post, post, vectorizer=CountVectorizer()) == ""
    assert reply_to(post, post, vectorizer=ForumVectorizer(language="es")) == post


def test_only_parents_and_grandparents_are_sources():
    ids, parent_ids = ["great", "grand", "child", "root", "other"], ["grand", "child", "root"]
    links = reply_links(ids, [*parent_ids, None, None])
    assert strip_copied_runs([POST, "a", "b", POST, POST], links) == [POST, "a", "b", POST, POST]
    assert strip_copied_runs(["a", POST, "b", POST, POST], links) == ["a", "", "b", POST, POST]


def test_mail_history_in_any_language():
    first = "Die Fähre fällt morgen wegen Sturm aus."
    second = f"Dann nehme ich eben den Zug.\nVon: A\n{first}"
    third = f"Gute Idee!\nVon: B\n{second}"
    assert strip_copied_runs([first, second, third], [-1, 0, 1])[2] == "Gute Idee!\nVon: B"


def test_unspaced_scripts_need_more_than_five_characters():
    post = "这个城市的房租实在太贵了大家都想搬走"
    assert reply_to(post, "你说这个城市的房租实在太贵了可是工资高") == "你说 可是工资高"
    assert reply_to(post, "这个城市的房租还行") == "这个城市的房租还行"


def test_missing_messages_keep_their_rows():
    texts = pd.Series([POST, None, POST], index=[7, 8, 9])
    assert strip_copied_runs(texts, [-1, 0, 1]) == [POST, "", ""]
    assert strip_copied_runs([None, ""], [-1, 0]) == ["", ""]


def test_bad_input():
    with pytest.raises(TypeError, match="list or one column"):
        strip_copied_runs(POST, [-1])
    with pytest.raises(ValueError, match="rows"):
        strip_copied_runs([POST], [-1, 0])
    with pytest.raises(ValueError, match="n == 0"):
        strip_copied_runs([POST], [-1], n=0)


def test_many_replies_split_over_kernel_calls(monkeypatch):
    monkeypatch.setattr(_copies, "_STEPS_IN_A_CALL", 100)
    assert strip_copied_runs([POST] + [f"{POST} No!"] * 50, [-1] + [0] * 50)[1:] == ["No!"] * 50


def by_plain_loops(documents, parents, n):
    result = []
    for tokens, parent in zip(documents, parents, strict=True):
        ancestors = [row for row in (parent, parents[parent]) if parent >= 0 and row >= 0]
        runs = [documents[row][i : i + n] for row in ancestors for i in range(len(documents[row]))]
        starts = [i for i in range(len(tokens) - n + 1) if tokens[i : i + n] in runs]
        result.append([t for j, t in enumerate(tokens) if not any(i <= j < i + n for i in starts)])
    return result


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from("abc"), max_size=12), min_size=1, max_size=8),
    st.integers(1, 4),
    st.integers(0, 99),
)
def test_property_matches_plain_loops(documents, n, seed):
    rows = np.arange(len(documents))
    parents = np.random.default_rng(seed).integers(-1, rows)
    links, expected = reply_links(rows, parents), by_plain_loops(documents, parents, n)
    assert strip_copied_runs(documents, links, n) == expected
    assert strip_copied_runs(map(" ".join, documents), links, n) == list(map(" ".join, expected))
