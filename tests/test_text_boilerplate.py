import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from skthread._forest import Forest
from skthread._table.cleaning import Cleaner
from skthread._text import boilerplate as _boilerplate
from skthread.datasets import make_threads
from skthread.text import ForumVectorizer

FORUM = make_threads(100, random_state=0)
POSTS = np.flatnonzero(FORUM.parents < 0)
FOOTER = "To leave this list, write to the harbour office and quote your membership number."


def clean(texts, parents=FORUM.parents, **options):
    vectorizer = ForumVectorizer()
    cleaner = Cleaner(copied_run=None, **options)
    cleaner, cleaned = cleaner.fit(texts, Forest.from_parents(parents), vectorizer)

    def alone(text):
        return cleaner.apply([text], Forest.from_parents([-1]), vectorizer).texts[0]

    return cleaner, cleaned.texts, alone


def name(number):
    return "".join("bdfgklmnpr"[int(digit)] + "a" for digit in str(number + 100)).title()


def with_replies(template, n):
    replies = [template.format(name=name(i), link=f"https://example.com/{i}") for i in range(n)]
    return FORUM.texts + replies, np.r_[FORUM.parents, POSTS[:n]]


@pytest.mark.parametrize("n", [16, 100])  # 1% and 6% of the messages
@pytest.mark.parametrize(
    "template",
    [
        FOOTER,
        "Hello {name}!\n\nYour post awaits approval. The rules are at {link}, so please read them.",
        "Thank you for posting, {name} {name}, and remember to choose a flair within one hour.",
        "{name} has joined the channel",
        "<@U1|{name}> has left the channel",
        "An attachment was scrubbed...\nName: {name}.pdf\nURL: <{link}>",
        "{name}你好，你的帖子已经进入审核队列，请耐心等待管理员处理。",  # noqa: RUF001
    ],
)
def test_a_bots_reply_becomes_empty(template, n):
    cleaner, texts, alone = clean(*with_replies(template, n))
    assert texts == FORUM.texts + [""] * n
    assert alone(template.format(name="Newcomer", link="https://example.com/new")) == ""
    assert f"from {n} messages, {n} of which held nothing else" in cleaner.describe()[0]


@pytest.mark.parametrize(
    "ending",
    [f"\n____\n{FOOTER}", f" {FOOTER}", "\n\nKim Lee\nHarbour Office", " Sent from my old phone"],
)
def test_a_footer_goes_and_the_message_stays(ending):
    _, texts, alone = clean([text + ending * (i % 3 == 0) for i, text in enumerate(FORUM.texts)])
    assert [text.rstrip("_\n") for text in texts] == FORUM.texts
    assert alone(f"Ferries run late.{ending}").rstrip("_\n") == "Ferries run late."


def test_what_is_learned_holds_no_text_and_can_be_turned_off():
    texts, parents = with_replies(FOOTER, 50)
    assert b"harbour" not in pickle.dumps(clean(texts, parents)[0])
    cleaner, kept, _ = clean(texts, parents, strip_boilerplate=False)
    assert (kept, cleaner.describe()) == (texts, [])


@pytest.mark.parametrize("reply", ["Same problem here", "Thanks!", "natural gas"])
def test_short_replies_that_people_repeat_stay(reply):
    texts, parents = with_replies(reply, 100)
    assert clean(texts, parents)[1] == texts


def test_a_message_pasted_into_a_few_of_many_threads_stays():
    forum = make_threads(600, random_state=0)
    texts = forum.texts + [FOOTER] * 8
    parents = np.r_[forum.parents, np.flatnonzero(forum.parents < 0)[:8]]
    assert clean(texts, parents)[1] == texts


def test_a_phrase_inside_new_sentences_stays():
    texts = [
        f"{text} the price of natural gas in the north of Spain {text}" for text in FORUM.texts
    ]
    assert clean(texts)[1] == texts


def test_repeats_within_one_thread_stay():
    texts = FORUM.texts + [FOOTER] * 50
    assert clean(texts, np.r_[FORUM.parents, [0] * 50])[1] == texts


def test_a_corpus_of_repeats_is_not_wiped_out():
    texts = [FOOTER] * len(FORUM.texts)
    assert clean(texts)[1] == texts


def test_a_large_corpus_is_learned_from_a_sample_and_cleaned_in_blocks(monkeypatch):
    monkeypatch.setattr(_boilerplate, "_UNITS_AT_ONCE", 5_000)
    assert clean(*with_replies(FOOTER, 100))[1] == FORUM.texts + [""] * 100


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(4, 140), st.integers(1, 12), st.integers(0, 99))
def test_property_random_words_are_never_boilerplate(n_words, length, seed):
    forum = make_threads(300, n_topics=2, n_words=n_words, reply_length=length, random_state=seed)
    assert clean(forum.texts, forum.parents)[1] == forum.texts


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.lists(
        st.lists(st.sampled_from([FOOTER, "\n", "42", "-", " ferry ", "渡", "@a"])), max_size=4
    )
)
def test_property_a_text_is_cleaned_alike_in_any_batch(parts):
    cleaner, _, alone = clean(*with_replies(FOOTER, 50))
    texts = ["", *map("".join, parts)]
    forest, vectorizer = Forest.from_parents([-1] * len(texts)), CountVectorizer().fit(["ferry"])
    assert cleaner.apply(texts, forest, vectorizer).texts == list(map(alone, texts))
