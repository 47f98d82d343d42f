"""Forums with planted effects and transitions, and models that know their topics."""

import numpy as np
import pandas as pd
from forums import KnownTopics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils import Bunch

from skthread import ThreadSmoothingTransformer, ThreadTopicModel
from skthread.datasets import make_threads

N_TOPICS, EFFECT = 6, 0.15
# The share that each covariate moves to each topic. Those that end in "null" move none.
TRUTH = {
    "message": EFFECT * np.array([1, -1, 0, 0, 0, 0]),
    "thread": EFFECT * np.array([0, 0, 1, -1, 0, 0]),
    **dict.fromkeys(["message_null", "thread_null", "rare_null", "slope_null"], np.zeros(N_TOPICS)),
}
_BACKGROUND = np.array([f"chat{a}{b}" for a in "abcdefgh" for b in "klmnp"], object)


def plant(n_threads, seed=0, *, background=0.0, repeats=0.0, likeness=0.0, leads=0.0):
    """Threads of very unequal size, each with its own mix, in which a tenth of messages are empty.

    `background` is the share of words on no subject, half as much again where a null covariate is
    1. A word comes once more with the chance `repeats`. Topics 0 and 1 have the share `likeness`
    in common. A reply moves the share `leads` of its parent's topic 4 to its own topic 5.
    """
    rng = np.random.default_rng(seed)
    sizes = 2 + rng.lognormal(2.3, 1, n_threads).astype(int)
    thread, root = np.repeat(np.arange(n_threads), sizes), np.repeat(sizes.cumsum() - sizes, sizes)
    row = np.arange(n_rows := len(thread))
    parent = np.where(row > root, root + rng.integers(np.maximum(row - root, 1)), -1)

    def some_threads(share):
        return (rng.permutation(n_threads) < max(share * n_threads, 2))[thread]

    columns = {
        "message": rng.random(n_rows) < rng.beta(2, 2, n_threads)[thread],
        "thread": some_threads(0.5),
        "message_null": rng.random(n_rows) < 0.5,
        "thread_null": some_threads(0.5),
        "rare_null": some_threads(0.1),
        "slope_null": rng.lognormal(0, 1, n_threads)[thread],
    }
    mixes = rng.standard_gamma(5 * rng.dirichlet([0.3] * N_TOPICS, n_threads)[thread] + 0.05)
    mixes *= (1 - 2 * EFFECT) / mixes.sum(axis=1, keepdims=True)
    mixes[row, 1 - columns["message"]] += EFFECT
    mixes[row, 3 - columns["thread"]] += EFFECT
    moved = leads * mixes[parent, 4] * (parent >= 0)
    mixes *= 1 - moved[:, None]
    mixes[:, 5] += moved

    forum = make_threads(1, n_topics=N_TOPICS, random_state=0)
    words, topics = forum.vocabulary, forum.topics.copy()
    topics[:2] += likeness * (topics[:2].mean(axis=0) - topics[:2])
    if background:
        chatter = np.append(0.2 * topics.mean(axis=0), np.full(len(_BACKGROUND), 0.02))
        words = np.append(words, _BACKGROUND)
        topics = np.vstack([np.pad(topics, [(0, 0), (0, len(_BACKGROUND))]), chatter])
        marked = columns["message_null"] | columns["thread_null"]
        idle = background * (0.7 + 0.35 * marked) * rng.uniform(0.5, 1.5, n_rows)
        mixes = np.column_stack([mixes * (1 - idle[:, None]), idle])
    lengths = np.ceil(rng.lognormal(2.2, 0.9, n_rows)).astype(int) * (rng.random(n_rows) > 0.1)
    texts = _write(rng.multinomial(lengths, mixes @ topics), words, repeats, rng)
    links = {"id": row + 1, "parent_id": np.where(parent < 0, -1, parent + 1), "thread_id": thread}
    table = pd.DataFrame({**links, "text": texts, **columns})
    return Bunch(table=table, topics=topics, words=words, parents=parent)


def _write(counts, words, repeats, rng):
    counts[counts > 0] += rng.negative_binomial(counts[counts > 0], 1 - repeats)
    return [" ".join(rng.permutation(np.repeat(words, row))) for row in counts]


def bare_model(words, **settings):
    """One that counts exactly these words, and removes nothing."""
    cleaning = {"strip_quotes": False, "copied_run": None, "strip_boilerplate": False}
    return ThreadTopicModel(vectorizer=CountVectorizer(vocabulary=words), **cleaning, **settings)


def knowing(forum):
    """A model with the true topics, of which any past the subjects are its background."""
    smoother = ThreadSmoothingTransformer(KnownTopics(forum.topics), alpha={"parent": 5.0})
    model = bare_model(forum.words, smoother=smoother).fit(forum.table)
    return model.drop_topics([N_TOPICS]) if len(forum.topics) > N_TOPICS else model
