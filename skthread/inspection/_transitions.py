"""Which topic a reply takes, given its parent's."""

from typing import Any, NamedTuple, Self

import numpy as np

from skthread._forest import Forest
from skthread._messages import Messages
from skthread._table.columns import Rows
from skthread._table.state import read_messages
from skthread.inspection._intervals import Estimates, check_level, degrees_of_freedom, ratio, sum_by
from skthread.inspection._tables import locate, table_like, topic_columns
from skthread.inspection._unmixing import Readings, precision, unmixing_scores

_UNITS = ("auto", "thread", "message")
_MIN_THREADS = 10


class NoTransitionsError(ValueError):
    """The threads have no replies to compare."""


def topic_transitions(model: Any, X: Any, *, unit: str = "auto", level: float = 0.95) -> Any:
    """Which topics the replies to each topic take, beyond what their thread explains.

    The replies to a message are compared with the other replies in its thread. Each message is
    read from its own words alone, so no resemblance comes from smoothing. Flat threads offer no
    such comparison and count for nothing. The intervals take the topics as given.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas or polars table
        The messages, in whole threads.
    unit : {"auto", "thread", "message"}, default="auto"
        What the intervals treat as independent. Those over threads hold for other threads like
        these, and those over answered messages only for these. ``"auto"`` takes threads, except
        for a parent topic that rests on fewer than ten in effect.
    level : float, default=0.95
        The confidence level.

    Returns
    -------
    transitions : table
        One row for each ``parent_topic`` and ``reply_topic``, with ``parent_name`` and
        ``reply_name``. ``share`` is the reply topic's share in the replies to the parent topic,
        ``expected`` its share in the other replies of those threads, and ``estimate`` the
        difference. Then ``low``, ``high``, ``std_error``, ``df``, ``p_value``, ``q_value`` (across
        all rows), ``unit``, and the ``n_replies`` and ``n_threads`` used. Where the two topics are
        the same, the estimate says how well that topic holds a conversation.

        A parent topic's ``share`` sums to 1, as does its ``expected``. They have no prior, so with
        few replies, or ones that are purer than the topics, one may lie below 0 or above 1.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> comments = pd.DataFrame(make_threads(150, n_topics=2, random_state=0).table)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments)
    >>> transitions = topic_transitions(model, comments)
    >>> (transitions.query("parent_topic == reply_topic").low > 0).tolist()
    [True, True]
    """
    check_level(level)
    if unit not in _UNITS:
        raise ValueError(f"unit must be one of {_UNITS}, not {unit!r}.")
    model, X = locate(model, X)
    messages = read_messages(model, Rows(X))
    tables = transition_tables(messages, unmixing_scores(model), unit, level)
    parent, reply = np.indices(tables["share"].shape).reshape(2, -1)
    topics = topic_columns(model, parent, "parent_") | topic_columns(model, reply, "reply_")
    return table_like(X, topics | {name: table.ravel().tolist() for name, table in tables.items()})


def transition_tables(
    messages: Messages, word_scores: np.ndarray, unit: str = "auto", level: float = 0.95
) -> dict[str, np.ndarray]:
    """The columns of `topic_transitions`, by the parent's topic and the reply's."""
    pairs = Pairs.of(Readings.of(messages.counts, word_scores), messages.forest)
    estimates, shares, by_thread = pairs.estimate(unit)
    tables = {
        **estimates.columns(level),
        **estimates.tests(axis=None),
        "share": shares,
        "expected": shares - estimates.estimate,
        "unit": np.where(by_thread, "thread", "message"),
        "n_replies": pairs.n_replies,
        "n_threads": pairs.thread[-1] + 1,
    }
    return {name: np.broadcast_to(table, shares.shape) for name, table in tables.items()}


class Pairs(NamedTuple):
    """For each answered message, thread after thread: its subjects, and those of two sets.

    The sets are its replies and the thread's other replies. Each set's subjects are multiplied by
    the other's total, in place of dividing by its own. No message is in two factors of a product,
    so every product is unbiased, and a difference in background alone leaves `contrast` at zero.
    """

    parents: np.ndarray
    replies: np.ndarray
    contrast: np.ndarray
    spread: np.ndarray  # the contrast's variance in a shuffled thread, up to a factor
    thread: np.ndarray
    n_replies: int

    @classmethod
    def of(cls, readings: Readings, forest: Forest) -> Self:
        """The answered messages that have words, and other replies to compare with."""
        weights = precision(readings.lengths)
        is_reply = ((forest.parent >= 0) | forest.is_orphan) & (weights > 0)
        # Beside the subjects go the weights and a count, to be summed with them.
        own = np.column_stack([readings.subjects * weights[:, None], weights, is_reply])
        as_reply = own * is_reply[:, None]
        below = sum_by(forest.parent + 1, as_reply, forest.n_rows + 1)[1:]
        rows = np.flatnonzero((weights > 0) & (below[:, -1] > 0))
        rows = rows[np.argsort(forest.thread[rows], kind="stable")]
        below = below[rows]
        others = sum_by(forest.thread, as_reply)[forest.thread[rows]] - below - as_reply[rows]
        if not (has_others := others[:, -1] > 0).any():
            raise NoTransitionsError(
                "Transitions compare the replies to a message with the other replies in its "
                "thread, and no thread of X has both. They need whole threads in which some "
                "replies answer other replies."
            )
        rows, below, others = rows[has_others], below[has_others], others[has_others]
        total = below[:, -2] + others[:, -2]
        replies, rest = (
            one[:, :-2] * (other[:, :-2].sum(axis=1) / total)[:, None]
            for one, other in [(below, others), (others, below)]
        )
        spread = below[:, -2] * others[:, -2] / total
        thread = np.unique(forest.thread[rows], return_inverse=True)[1]
        return cls(own[rows, :-2], replies, replies - rest, spread, thread, int(below[:, -1].sum()))

    def estimate(self, unit: str) -> tuple[Estimates, np.ndarray, np.ndarray]:
        """By parent's topic and reply's: the excess with its error, and the share.

        And for each parent's topic, whether the error is one over threads.
        """
        mass = sum_by(self.thread, self.parents * self.replies.sum(axis=1)[:, None])
        total = mass.sum(axis=0)[:, None]
        excess, terms = ratio(self.parents.T @ self.contrast, total), self._uncorrelated()
        parts = ratio(terms.parents, total.T) ** 2 * terms.spread[:, None]
        thread_df, message_df = (
            degrees_of_freedom(each.sum(axis=0), (each**2).sum(axis=0))[:, None]
            for each in (sum_by(terms.thread, parts), parts)
        )
        by_thread = thread_df >= {"thread": 0, "auto": _MIN_THREADS - 1, "message": np.inf}[unit]
        within = ratio((terms.parents**2).T @ terms.contrast**2, total**2)
        variance = np.where(by_thread, self._jackknife(excess, mass), within)
        # Two rare topics seldom meet, and either variance is then too sure that they avoid each
        # other. So it is at least that of replies dealt out at random in their threads.
        shuffled = np.outer(parts.sum(axis=0), (self.contrast**2).sum(axis=0) / self.spread.sum())
        error = np.sqrt(np.maximum(variance, shuffled))
        estimates = Estimates(excess, error, np.where(by_thread, thread_df, message_df))
        return estimates, ratio(self.parents.T @ self.replies, total), by_thread

    def _jackknife(self, excess: np.ndarray, mass: np.ndarray) -> np.ndarray:
        variance, n_threads = np.full_like(excess, np.inf), len(mass)
        for topic, own in enumerate(mass.T[:, :, None] if n_threads > 1 else ()):
            sums = sum_by(self.thread, self.contrast, weights=self.parents[:, topic])
            shifts = ratio(sums - own * excess[topic], own.sum() - own, np.inf)
            variance[topic] = (shifts**2).sum(axis=0) * (1 - 1 / n_threads)
        return variance

    def _uncorrelated(self) -> Self:
        """The same sum of products, with what a thread's parents share in a row of its own.

        A thread's contrasts nearly cancel, so that row adds little, however large the thread.
        """
        spreads, threads = np.bincount(self.thread, self.spread), np.arange(self.thread[-1] + 1)
        means = sum_by(self.thread, self.parents, weights=self.spread) / spreads[:, None]
        return self._replace(
            parents=np.vstack([self.parents - means[self.thread], means]),
            contrast=np.vstack([self.contrast, sum_by(self.thread, self.contrast)]),
            spread=np.append(self.spread, spreads / np.bincount(self.thread)),
            thread=np.append(self.thread, threads),
        )
