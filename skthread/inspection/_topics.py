"""The table that introduces the topics."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from skthread._table.columns import Rows
from skthread._table.state import read_messages
from skthread._table.topics import coherence, exemplars
from skthread.inspection._intervals import ratio
from skthread.inspection._tables import locate, table_like, topic_columns
from skthread.inspection._unmixing import Readings, precision, unmixing_scores


def topic_table(model: Any, X: Any, *, n_words: int = 10, rank: str = "probability") -> Any:
    """One row a topic: its name, share, words, coherence and an example.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas or polars table
        The messages.
    n_words : int, default=10
        How many words to list.
    rank : {"probability", "relevance", "frex"}, default="probability"
        How to choose them, as for :meth:`~skthread.ThreadTopicModel.top_words`.

    Returns
    -------
    topics : table
        ``topic``, ``name``, ``share`` of the average message as :func:`topic_shares` estimates it,
        ``words``, ``coherence`` (the mean NPMI of its ten most probable words), and as ``example``
        the message that shows it best, without its quotes.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> comments = pd.DataFrame(make_threads(150, n_topics=2, random_state=0).table)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments)
    >>> sorted(topic_table(model, comments, n_words=1).words)
    ['bike', 'recipe']
    """
    check_scalar(n_words, "n_words", Integral, min_val=1)
    model, X = locate(model, X)
    words = model.top_words(n_words, rank)
    messages = read_messages(model, Rows(X))
    best = exemplars(np.asarray(model.smoother_.transform(messages)), messages.counts, 1)[:, 0]
    readings = Readings.of(messages.counts, unmixing_scores(model))
    totals = precision(readings.lengths) @ readings.subjects
    assert messages.texts is not None
    columns = {
        "share": ratio(totals, totals.sum()),
        "words": [", ".join(row) for row in words],
        "coherence": coherence(messages.counts, model.components_),
        "example": [" ".join(messages.texts[row].split()) for row in best],
    }
    return table_like(X, topic_columns(model, np.arange(len(words))) | columns)
