"""Background topics, the encoder, seed words and warm starts, against planted truth."""

import pickle
import zlib

import numpy as np
import pandas as pd
import pytest
from forums import match_topics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import NMF
from sklearn.metrics import adjusted_mutual_info_score

from skthread import ThreadSmoothingTransformer, ThreadTopicModel, load
from skthread._transformer import job
from skthread.datasets import make_threads

REGISTERS = [[f"{kind}{letter}" for letter in "abcdefghijklmnopqrst"] for kind in ("rant", "joke")]


def chatty(n_threads, seed=0, n_topics=5):
    """Half of each reply is in one of two registers, and each thread has pet words of its own."""
    forum = make_threads(
        n_threads, follows="thread", reply_length=(3, 8), n_topics=n_topics, random_state=seed
    )
    rng, texts = np.random.default_rng(seed), []
    pets = rng.choice(
        [f"pet{a}{b}" for a in "abcdefghijkl" for b in "abcdefghijkl"], (n_threads, 2)
    )
    for text, thread in zip(forum.texts, forum.threads, strict=True):
        words = [
            *text.split(),
            *rng.choice(REGISTERS[rng.integers(2)], 6),
            rng.choice(pets[thread]),
        ]
        texts.append(" ".join(rng.permutation(words)))
    table = pd.DataFrame(forum.table).assign(text=texts, label=forum.mixes.argmax(axis=1))
    return forum, table


FORUM, TABLE = chatty(150)


@pytest.fixture(scope="module")
def model():
    return ThreadTopicModel(5, random_state=0).fit(TABLE)


def agreement(model, table=TABLE):
    return adjusted_mutual_info_score(table["label"], model.transform(table).argmax(axis=1))


def test_registers_go_to_the_background_and_leave_the_columns_to_subjects(model):
    assert model.background_.shape == (3, len(model.vocabulary_))
    assert set(model.top_words(1).ravel()) == set(FORUM.vocabulary[FORUM.topics.argmax(axis=1)])
    assert_allclose(model.transform(TABLE).sum(axis=1), 1)
    is_register = np.isin(model.vocabulary_, REGISTERS)
    without = clone(model).set_params(n_background=0).fit(TABLE)
    assert (
        (model.components_ @ is_register).max() < 0.15 < (without.components_ @ is_register).max()
    )
    assert model.smoother_.completion_.low > 0
    assert "3 background topics" in str(model.summary())


@pytest.mark.parametrize(
    "options", [{}, {"follows": "nothing"}, {"n_threads": 20}, {"n_topics": 12}]
)
def test_a_simulated_forum_has_exactly_its_planted_topics(options):
    forum = make_threads(**options, random_state=0)
    model = ThreadTopicModel(len(forum.topics), random_state=0).fit(pd.DataFrame(forum.table))
    truth = forum.topics[:, np.searchsorted(forum.vocabulary, model.vocabulary_)]
    errors = np.abs(model.components_[match_topics(model.components_, truth)] - truth).sum(axis=1)
    assert len(model.background_) == 0
    assert errors.max() / 2 < (0.25 if "n_threads" in options else 0.15)


def test_the_background_of_many_subjects_tells_the_registers_apart():
    table = chatty(400, n_topics=12)[1]
    model = ThreadTopicModel(12, random_state=0).fit(table)
    shares = np.array([model.background_ @ np.isin(model.vocabulary_, each) for each in REGISTERS])
    assert shares.max(axis=1).min() > 0.7
    assert (model.components_ @ np.isin(model.vocabulary_, REGISTERS)).max() < 0.15


def test_a_background_needs_refinement(forum):
    with pytest.raises(ValueError, match="refine=True"):
        ThreadSmoothingTransformer(n_background=2).fit(forum.counts, parents=forum.links)


def test_the_workers_change_nothing(model):
    assert_array_equal(clone(model).set_params(n_jobs=2).fit(TABLE).components_, model.components_)


def noise(texts):
    return [np.random.default_rng(zlib.crc32(text.encode())).normal(size=24) for text in texts]


def reads_numbers(texts):
    """It knows what the words cannot tell: the number that ends a text is its subject."""
    subjects = [int(text[-1]) if text[-1].isdigit() else 5 for text in texts]
    return np.eye(24)[subjects] + 0.1 * np.array(noise(texts))


NUMBERED = TABLE.assign(text=TABLE["text"] + " " + TABLE["label"].astype(str))


def test_a_useless_encoder_gets_no_weight(model):
    with_noise = clone(model).set_params(encoder=noise).fit(TABLE)
    assert with_noise.smoother_.encoder_weight_ == 0
    assert_array_equal(with_noise.transform(TABLE), model.transform(TABLE))
    assert "gets no weight" in str(with_noise.summary())


def test_an_encoder_that_knows_more_is_heard_and_reads_each_sentence_once(model, tmp_path):
    seen = []

    def encoder(texts):
        seen.extend(texts)
        return reads_numbers(texts)

    quoted = NUMBERED.assign(text="> somebody else\n" + NUMBERED["text"])
    heard = clone(model).set_params(encoder=encoder).fit(quoted)
    assert len(seen) == len(set(seen))
    assert set(NUMBERED["text"]) <= set(seen)
    assert heard.smoother_.encoder_weight_ > 0
    assert heard.smoother_.encoder_effect_.estimate > 0
    unseen = chatty(40, seed=1)[1]
    unseen["text"] += " " + unseen["label"].astype(str)
    assert agreement(heard, unseen) > agreement(model, unseen) + 0.1
    heard.save(tmp_path / "model")
    assert_array_equal(
        load(tmp_path / "model", encoder=encoder).transform(unseen), heard.transform(unseen)
    )


def test_no_hidden_word_reaches_the_encoder_before_the_polish(monkeypatch):
    found, seen, masks, hold_out = [], [], [], job.hold_out

    def record(*args):
        found.append((args[-1], list(seen)))
        raise KeyboardInterrupt

    def encoder(texts):
        seen.extend(texts)
        return reads_numbers(texts)

    monkeypatch.setattr(job.Refiner, "search", record)
    monkeypatch.setattr(job, "hold_out", lambda *args: masks.append(hold_out(*args)) or masks[-1])
    model = ThreadTopicModel(5, encoder=encoder, copied_run=None, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(NUMBERED)
    (vectors, texts), holdout = found[0], masks[0]
    assert vectors is not None
    words = holdout.kept.words
    for row in holdout.rows:
        kept = np.repeat(words, holdout.kept.counts[[row]].toarray()[0].astype(int))
        assert sorted(w for w in holdout.kept.texts[row].split() if w in words) == sorted(kept)
    assert set(texts) <= set(holdout.kept.texts)
    assert set(texts).isdisjoint(NUMBERED["text"][holdout.rows])


def test_past_only_holds_with_an_encoder():
    model = ThreadTopicModel(5, encoder=reads_numbers, past_only=True, random_state=0).fit(NUMBERED)
    assert model.smoother_.encoder_weight_ > 0
    is_early = NUMBERED.groupby(FORUM.threads).cumcount().to_numpy() < 4
    assert_allclose(
        model.transform(NUMBERED[is_early]), model.transform(NUMBERED)[is_early], atol=1e-5
    )


def test_seed_words_give_a_topic_that_the_plain_fit_misses():
    sewing = ["needle", "thread", "fabric", "stitch", "cotton", "hem", "seam", "pattern"]
    rng, is_seeded = np.random.default_rng(0), FORUM.threads % 50 == 0
    table = TABLE.copy()
    table.loc[is_seeded, "text"] = [" ".join(rng.choice(sewing, 5)) for _ in range(is_seeded.sum())]
    plain = ThreadTopicModel(4, random_state=0)
    assert not set(sewing) & set(plain.fit(table).top_words(5).ravel())
    seeded = plain.set_params(seed_words={"sewing": ["Needle", "fabric", "thimble"]})
    with pytest.warns(UserWarning, match=r"\['thimble'\] are not in the vocabulary"):
        mixes = seeded.fit_transform(table)
    assert set(seeded.top_words(6)[0]) <= set(sewing)
    assert (mixes[is_seeded].argmax(axis=1) == 0).mean() > 0.9
    assert seeded.topic_names_[0] == "sewing"
    assert "thimble" in str(seeded.summary())


def test_seeding_a_large_subject_gives_a_topic_of_its_whole_size():
    planted = FORUM.topics[0].argsort()[::-1]
    seeded = ThreadTopicModel(
        6, seed_words=[FORUM.vocabulary[planted[:3]].tolist()], random_state=0
    )
    main = seeded.fit_transform(TABLE).argmax(axis=1)
    assert (main[FORUM.mixes[:, 0] > 0.7] == 0).mean() > 0.8


@pytest.mark.parametrize("seed", range(1, 5))
def test_registers_get_a_background_whatever_the_seed(seed):
    assert len(ThreadTopicModel(5, random_state=seed).fit(TABLE).background_) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed_words": ["bike", "wheel"]}, "a list of words for each topic"),
        ({"seed_words": [["thimble"]]}, "None of the seed words"),
        ({"seed_words": [["bike"]] * 6}, "Raise n_components"),
        ({"seed_words": [["bike"]], "smoother": ThreadSmoothingTransformer()}, "refine=True"),
        ({"encoder": noise, "smoother": ThreadSmoothingTransformer(alpha={"parent": 1})}, "alpha="),
    ],
)
def test_guidance_that_cannot_act_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ThreadTopicModel(5, **options).fit(TABLE)


@pytest.mark.parametrize(
    "smoother", [None, ThreadSmoothingTransformer(NMF(5), refine=True, switch=True)]
)
def test_a_warm_start_keeps_each_topic_as_the_vocabulary_grows(smoother):
    old, more = TABLE[FORUM.threads < 120], TABLE.copy()
    more.loc[len(old) :, "text"] = more["text"][len(old) :].str.replace("bike", "velocipede")
    model = ThreadTopicModel(5, smoother=smoother, warm_start=True, random_state=0).fit(old)
    model = model.rename_topics({2: "mine"}).merge_topics([[0, 4]])
    before, names, words = model.transform(old), model.topic_names_, set(model.vocabulary_)
    cycling = model.components_[:, list(model.vocabulary_).index("bike")].argmax()
    model = pickle.loads(pickle.dumps(model.fit(more).fit(more)))
    assert words | {"velocipede"} <= set(model.vocabulary_)
    assert model.components_[:, list(model.vocabulary_).index("velocipede")].argmax() == cycling
    assert (model.transform(old).argmax(axis=1) == before.argmax(axis=1)).mean() > 0.9
    assert (model.topic_names_, model.get_feature_names_out()[2]) == (names, "mine")
    assert "last cold fit" in str(model.summary())
    with pytest.raises(ValueError, match="warm start cannot make it True"):
        model.set_params(past_only=True).fit(more)


@pytest.mark.parametrize(
    "change",
    [{"encoder": noise}, {"community": "id"}, {"smoother__contexts": ("parent", "corpus")}],
    ids=lambda change: next(iter(change)),
)
def test_a_warm_start_refuses_what_it_would_ignore(change):
    model = ThreadTopicModel(2, warm_start=True, random_state=0).fit(TABLE[FORUM.threads < 30])
    with pytest.raises(ValueError, match="Set warm_start=False"):
        model.set_params(**change).fit(TABLE)
