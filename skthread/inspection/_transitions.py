"""Which topic a reply takes, given its parent's."""

from typing import Any, NamedTuple, Self

import numpy as np

from skthread._forest import Forest
from skthread._table.columns import Rows
from skthread._table.model import read_messages
from skthread.inspection._intervals import Estimates, check_level, degrees_of_freedom, ratio, sum_by
from skthread.inspection._tables import locate, table_like, topic_columns
from skthread.inspection._unmixing import Readings, precision, word_scores


def topic_transitions(model: Any, X: Any, *, level: float = 0.95) -> Any:
    """Which topics the replies to each topic take, beyond what their thread explains.

    The replies to a message are compared with the other replies in its thread. Each message is
    read from its own words alone, so no resemblance comes from smoothing. Flat threads offer no
    such comparison and count for nothing. The intervals are clustered by thread, and take the
    topics as given.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas or polars table
        The messages, in whole threads.
    level : float, default=0.95
        The confidence level.

    Returns
    -------
    transitions : table
        One row for each ``parent_topic`` and ``reply_topic``, with ``parent_name`` and
        ``reply_name``. ``share`` is the reply topic's share in the replies to the parent topic,
        ``expected`` its share in the other replies of those threads, and ``estimate`` the
        difference. Then ``low``, ``high``, ``std_error``, ``df``, ``p_value``, ``q_value`` (across
        all rows), and the ``n_replies`` and ``n_clusters`` used. Where the two topics are the
        same, the estimate says how well that topic holds a conversation.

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
    model, X = locate(model, X)
    messages = read_messages(model, Rows(X))
    pairs = Pairs.of(Readings.of(messages.counts, word_scores(model)), messages.forest)
    estimates, shares = pairs.estimate()
    parent, reply = np.indices(shares.shape).reshape(2, -1)
    tables = {**estimates.columns(level), **estimates.tests(axis=None)}
    tables |= {"share": shares, "expected": shares - estimates.estimate}
    sizes = {"n_replies": pairs.n_replies, "n_clusters": pairs.thread[-1] + 1}
    return table_like(
        X,
        topic_columns(model, parent, "parent_")
        | topic_columns(model, reply, "reply_")
        | {name: table.ravel() for name, table in tables.items()}
        | {name: np.full(len(parent), size) for name, size in sizes.items()},
    )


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
            raise ValueError(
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

    def estimate(self) -> tuple[Estimates, np.ndarray]:
        """By parent's topic and reply's: the excess share with its error, and the share."""
        mass = sum_by(self.thread, self.parents * self.replies.sum(axis=1)[:, None])
        total, n_threads = mass.sum(axis=0), len(mass)
        excess = ratio(self.parents.T @ self.contrast, total[:, None])
        jackknife = np.empty_like(excess)
        for topic, row in enumerate(excess):
            sums = sum_by(self.thread, self.contrast, weights=self.parents[:, topic])
            rest = (total[topic] - mass[:, [topic]]) * (n_threads > 1)
            shifts = ratio(sums - mass[:, [topic]] * row, rest, np.inf)
            jackknife[topic] = (shifts**2).sum(axis=0) * max(1 - 1 / n_threads, 0.5)
        # Two rare topics seldom meet, and the jackknife is then too sure that they avoid each
        # other. So the variance is at least that of replies dealt out at random in their threads.
        parts = sum_by(self.thread, ratio(self.parents, total) ** 2 * self.spread[:, None])
        shuffled = np.outer(parts.sum(axis=0), (self.contrast**2).sum(axis=0) / self.spread.sum())
        df = degrees_of_freedom(parts.sum(axis=0), (parts**2).sum(axis=0))
        estimates = Estimates(excess, np.sqrt(np.maximum(jackknife, shuffled)), df[:, None])
        return estimates, ratio(self.parents.T @ self.replies, total[:, None])
