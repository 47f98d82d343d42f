"""A simulated forum whose topics and reply structure are known."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import Bunch, check_random_state, check_scalar, gen_batches

from skthread._forest import Forest, reply_links
from skthread.datasets._words import make_topics

_FOLLOWS = ("parent", "thread", "op", "nothing")
# Dirichlet weights: of each topic in a fresh mix, and added to an inherited one so none dies out.
_FRESH, _FLOOR = 0.3, 0.02
_CELLS_PER_BATCH = 2**20

Size = int | tuple[int, int]


def make_threads(
    n_threads: int = 200,
    *,
    follows: str = "parent",
    rate: float = 1.0,
    n_topics: int = 5,
    thread_size: Size = (6, 24),
    reply_length: Size = (5, 15),
    root_length: Size = 60,
    concentration: float = 8.0,
    n_words: int | None = None,
    with_texts: bool = True,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Simulate a forum in which the true topics, and what each reply follows, are known.

    Each reply answers an earlier message of its thread, chosen at random. Its topic mix is drawn
    near the mix that it follows, or else afresh, and its words are drawn from that mix.

    Parameters
    ----------
    n_threads : int, default=200
        The number of threads.
    follows : {"parent", "thread", "op", "nothing"}, default="parent"
        What replies take their topics from: the message that they answer, a hidden mix that the
        whole thread shares (the original post too), the original post, or nothing.
    rate : float, default=1.0
        The probability that a reply follows it. The other replies draw a fresh mix.
    n_topics : int, default=5
        The number of topics. The first eight have English words, the others invented ones.
    thread_size : int or (int, int), default=(6, 24)
        The messages in a thread, with the original post. A pair is a range, both ends included.
    reply_length : int or (int, int), default=(5, 15)
        The tokens in a reply.
    root_length : int or (int, int), default=60
        The tokens in an original post. With `follows="thread"`, set it to `reply_length` for a post
        that tells no more about its thread than any reply does.
    concentration : float, default=8.0
        The Dirichlet concentration around the followed mix: the higher, the closer.
    n_words : int, default=None
        The size of the vocabulary; by default 60 words a topic and 20 that all share. Words beyond
        those are invented.
    with_texts : bool, default=True
        Whether to write out the texts. The other results are the same either way.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same forum on every call.

    Returns
    -------
    forum : Bunch
        With messages in reading order (thread by thread, parents before replies):

        texts : list of str, or None
            The messages.
        counts : csr_array of shape (n_messages, n_words)
            Their word counts.
        vocabulary : ndarray of shape (n_words,)
            The word of each column, in alphabetical order.
        ids, parent_ids : ndarray of shape (n_messages,)
            Ids from 1 up, and the id that each message answers; -1 for an original post.
        links : ndarray of shape (n_messages,)
            `reply_links(ids, parent_ids)`, to pass as `parents`.
        parents, threads : ndarray of shape (n_messages,)
            Each parent's row (-1 for an original post), and each message's thread.
        mixes : ndarray of shape (n_messages, n_topics)
            The true topic mixes.
        topics : ndarray of shape (n_topics, n_words)
            The true word probabilities.
        topic_names : list of str
            A word that names each topic.
        inherits : ndarray of shape (n_messages,)
            True for the replies that follow something.
        table : dict
            The columns "id", "parent_id" and, with texts, "text": ready for a data frame.

    Examples
    --------
    >>> forum = make_threads(10, thread_size=4, n_topics=2, random_state=0)
    >>> forum.counts.shape, forum.topic_names
    ((40, 140), ['cooking', 'cycling'])
    >>> forum.vocabulary[forum.topics.argmax(axis=1)].tolist()
    ['recipe', 'bike']
    """
    _check_settings(n_threads, follows, rate, n_topics, concentration, n_words)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
    forest = _grow_trees(_draw_sizes(thread_size, "thread_size", 1, n_threads, rng), rng)
    is_reply = forest.parent >= 0
    lengths = _draw_sizes(reply_length, "reply_length", 0, forest.n_rows, rng)
    lengths[~is_reply] = _draw_sizes(root_length, "root_length", 0, n_threads, rng)
    inherits = is_reply & (rng.random(forest.n_rows) < rate) & (follows != "nothing")
    mixes = _draw_mixes(forest, follows, inherits, n_topics, concentration, rng)
    vocabulary, topics, topic_names = make_topics(n_topics, n_words)
    counts = _draw_counts(lengths, mixes, topics, rng)
    ids, parent_ids = np.arange(1, forest.n_rows + 1), np.where(is_reply, forest.parent + 1, -1)
    table: dict[str, Any] = {"id": ids, "parent_id": parent_ids}
    if with_texts:
        table["text"] = _write_texts(counts, vocabulary, rng)
    return Bunch(
        texts=table.get("text"),
        counts=counts,
        vocabulary=vocabulary,
        ids=ids,
        parent_ids=parent_ids,
        links=reply_links(ids, parent_ids),
        parents=forest.parent,
        threads=forest.thread,
        mixes=mixes,
        topics=topics,
        topic_names=topic_names,
        inherits=inherits,
        table=table,
    )


def _check_settings(
    n_threads: int,
    follows: str,
    rate: float,
    n_topics: int,
    concentration: float,
    n_words: int | None,
) -> None:
    if follows not in _FOLLOWS:
        raise ValueError(f"follows must be one of {_FOLLOWS}, not {follows!r}.")
    check_scalar(n_threads, "n_threads", Integral, min_val=1)
    check_scalar(n_topics, "n_topics", Integral, min_val=1)
    if n_words is not None:
        check_scalar(n_words, "n_words", Integral, min_val=n_topics)
    if not (isinstance(rate, Real) and 0 <= rate <= 1):
        raise ValueError(f"rate must be between 0 and 1, not {rate!r}.")
    if not (isinstance(concentration, Real) and 0 < concentration < np.inf):
        raise ValueError(f"concentration must be positive and finite, not {concentration!r}.")


def _draw_sizes(size: Size, name: str, least: int, n: int, rng: np.random.Generator) -> np.ndarray:
    ends = np.atleast_1d(size)
    if (
        ends.dtype.kind not in "iu"
        or ends.shape not in [(1,), (2,)]
        or not (least <= ends[0] <= ends[-1])
    ):
        raise ValueError(
            f"{name} must be an integer of {least} or more, or a (low, high) pair, not {size!r}."
        )
    return rng.integers(ends[0], ends[-1], n, endpoint=True)


def _grow_trees(sizes: np.ndarray, rng: np.random.Generator) -> Forest:
    root = np.repeat(np.cumsum(sizes) - sizes, sizes)
    n_earlier = np.arange(len(root)) - root
    parent = root + rng.integers(np.maximum(n_earlier, 1))
    return Forest.from_parents(np.where(n_earlier > 0, parent, -1), root)


def _draw_mixes(
    forest: Forest,
    follows: str,
    inherits: np.ndarray,
    n_topics: int,
    concentration: float,
    rng: np.random.Generator,
) -> np.ndarray:
    fresh = np.full(n_topics, _FRESH)
    mixes = np.empty((forest.n_rows, n_topics))
    if follows == "thread":
        sources, source = rng.dirichlet(fresh, forest.n_threads), forest.thread
        inherits = inherits | (forest.parent < 0)
    else:
        sources, source = mixes, forest.root if follows == "op" else forest.parent
    # Level by level, so that a mix is drawn before the mixes that follow it.
    for depth in range(forest.depth.max() + 1):
        level = np.flatnonzero(forest.depth == depth)
        for batch in _batches(len(level), n_topics):
            rows = level[batch]
            weights = np.tile(fresh, (len(rows), 1))
            follow = inherits[rows]
            weights[follow] = concentration * sources[source[rows[follow]]] + _FLOOR
            draws = rng.standard_gamma(weights) + np.finfo(float).tiny
            mixes[rows] = draws / draws.sum(axis=1, keepdims=True)
    return mixes


def _draw_counts(
    lengths: np.ndarray, mixes: np.ndarray, topics: np.ndarray, rng: np.random.Generator
) -> sp.csr_array:
    n_topics, n_words = topics.shape
    blocks = []
    for batch in _batches(len(lengths), n_topics + lengths.mean()):
        by_topic = rng.multinomial(lengths[batch], mixes[batch]).T
        n_rows = by_topic.shape[1]
        rows = np.repeat(np.tile(np.arange(n_rows, dtype=np.int32), n_topics), by_topic.ravel())
        # Counting and shuffling is faster than drawing each word by itself.
        tallies = rng.multinomial(by_topic.sum(axis=1), topics)
        words = [rng.permutation(np.repeat(np.arange(n_words), tally)) for tally in tallies]
        cells = rows, np.concatenate(words, dtype=np.int32)
        blocks.append(sp.csr_array((np.ones_like(rows), cells), shape=(n_rows, n_words)))
    return sp.vstack(blocks, format="csr")


def _write_texts(
    counts: sp.csr_array, vocabulary: np.ndarray, rng: np.random.Generator
) -> list[str]:
    texts: list[str] = []
    spaced = vocabulary + " "
    for batch in _batches(counts.shape[0], counts.sum() / counts.shape[0]):
        block = counts[batch]
        lengths = block.sum(axis=1)
        words = np.repeat(block.indices, block.data)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        words = words[np.argsort(rows + rng.random(len(rows)) / 2)]
        pieces = np.insert(spaced[words], np.cumsum(lengths), "\n")
        texts += "".join(pieces).replace(" \n", "\n").splitlines()
    return texts


def _batches(n_rows: int, cells_per_row: float) -> list[slice]:
    return list(gen_batches(n_rows, int(_CELLS_PER_BATCH / (cells_per_row + 1)) + 1))
