import numpy as np
import pytest

from skthread._text.stop_words import offered_languages, stop_words_of
from skthread.datasets import make_threads
from skthread.text import ForumVectorizer

ENGLISH = "the of and to in is that it for with was on are this but not".split()  # noqa: SIM905
FUNCTION_WORDS = {
    "ca": "el la els les amb per que del una és això però més sense fan molt també perquè",
    "de": "der die das und ist nicht mit auf für von dem ein auch sich war hat aber noch",
}


def vocabulary(*texts, **options):
    return set(ForumVectorizer(**options).fit(texts).vocabulary_)


@pytest.mark.parametrize(
    ("language", "topical", "function"),
    [
        ("es", "guerra trabajo dinero mujer estado país verdad", "aunque nosotros están"),
        ("ru", "война работа деньги жизнь страна ребенок город", "который потому были"),
        ("de", "arbeit recht mensch zeit jahr ende", "weil dieser wurde"),
        ("fr", "état travail droit valeur personnes parole", "dont nous étaient"),
        ("it", "governo lavoro vita casa ministro paese", "questo della sono"),
        ("pt", "estado trabalho poder sistema grupo povo", "porque eles estão"),
        ("no", "arbeid folk makt verdi", "ikke eller"),
        ("hi", "घर वर्ग", "लेकिन नहीं"),
        ("zh", "问题 經濟 成都 目的", "我们 什麼 的人"),
    ],
)
def test_lists_hold_function_words_only(language, topical, function):
    assert vocabulary(f"{topical} {function}", language=language) == set(topical.split())


def test_every_language_has_a_list():
    assert all(len(stop_words_of(language)) > 20 for language in offered_languages())


@pytest.mark.parametrize("share", [0.02, 0.09])
@pytest.mark.parametrize(("language", "shared"), [("ca", "sense fan"), ("de", "die war hat")])
def test_a_minority_language_loses_its_function_words_and_english_keeps_its_own(
    language, shared, share
):
    rng, foreign = np.random.default_rng(0), FUNCTION_WORDS[language].split()
    texts = [" ".join([*rng.choice(ENGLISH, 6), "ferry"]) for _ in range(1000)]
    texts[:30] = [f"{text} {shared}" for text in texts[:30]]
    n_foreign = int(1000 * share)
    texts[-n_foreign:] = [" ".join([*rng.choice(foreign, 9), "metro"]) for _ in range(n_foreign)]
    vectorizer = ForumVectorizer()
    counts = vectorizer.fit_transform(texts)
    assert vectorizer.languages_ == ["en", language]
    assert set(vectorizer.vocabulary_) == {"ferry", "metro", *shared.split()}
    assert counts[-n_foreign:].sum() == n_foreign
    assert counts[:30].sum() == 30 * (1 + len(shared.split()))
    assert (vectorizer.transform(texts) != counts).nnz == 0
    assert vectorizer.transform([shared]).sum() == len(shared.split())


def test_dropped_words_are_listed_and_any_word_can_be_kept():
    texts = ["We use R and Go for the US census of 2020", "census", "census"]
    assert ForumVectorizer(stop_words=["Census"]).fit([*texts, "x1"]).stop_words_ == [
        *("and", "census", "for", "go", "of", "the", "us", "use", "we")
    ]
    kept = ForumVectorizer(keep_words=["R", "go", "US", "2020"], min_df=3).fit(texts)
    assert set(kept.vocabulary_) == {"r", "go", "us", "2020", "census"}
    assert "go" not in kept.stop_words_
    assert kept.transform(["(R), 2020!"]).sum() == 2
    with pytest.raises(ValueError, match="keep_words takes a list"):
        vocabulary("ferry", keep_words="go")


def test_a_stop_phrase_goes_where_its_words_stand_together():
    vectorizer = ForumVectorizer(stop_words=["New York", "北京大学"])
    counts = vectorizer.fit_transform(["NEW\nYork, new-york", "new ferry to York", "去北京大学"])
    assert set(vectorizer.vocabulary_) == {"new", "ferry", "york", "去"}
    assert counts.sum(axis=1).A1.tolist() == [0, 3, 1]
    assert vectorizer.transform(["in New York", "renew york"]).sum(axis=1).A1.tolist() == [0, 1]


def test_nicknames_are_dropped_wherever_they_stand():
    texts = make_threads(40, random_state=0).texts
    names = ["kimbo", "jo_77", "sailor"]
    chat = [
        [f"{names[i % 3]}: {text}", f"{names[i % 3]}, {text}", f"{text} {names[i % 3]}", text][
            i % 4
        ]
        for i, text in enumerate(texts)
    ]
    chat[:2] = ["bike: which one?", "bike, I said"]
    vectorizer = ForumVectorizer().fit(chat)
    assert set(vectorizer.stop_words_) & {*names, "bike"} == set(names)
    assert not set(vectorizer.vocabulary_) & set(names)
    assert "sailor" in vocabulary(*chat, keep_words=["sailor"])


def test_a_few_labels_do_not_make_a_chat():
    texts = [*make_threads(40, random_state=0).texts, *["alpha: a", "beta: b", "gamma: c"] * 2]
    assert {"alpha", "beta", "gamma"} <= vocabulary(*texts, min_df=1)
