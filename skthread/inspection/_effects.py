"""How topics' shares change with covariates."""

from itertools import compress
from typing import Any

import numpy as np

from skthread._table.columns import header_of
from skthread.inspection._design import Design, parse
from skthread.inspection._intervals import check_level
from skthread.inspection._regression import regress
from skthread.inspection._sums import Blocks
from skthread.inspection._tables import by_topic, locate, table_like


def topic_effects(
    model: Any,
    X: Any,
    covariates: Any,
    *,
    cluster: str | None = None,
    weights: str = "precision",
    level: float = 0.95,
) -> Any:
    """How each topic's share changes with covariates, with intervals that allow for threads.

    The outcome is read from each message's own words, with no prior and no smoothing, so effects
    are not shrunk as those on `transform` are. The intervals take the topics as given. See
    :doc:`/results`.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas, polars or Dask table
        The messages, with their covariates. Those that lack one are left out, with a warning.
    covariates : str or list of str
        Columns, or a formula such as ``"community * np.log1p(score) + bs(date, df=4)"``. Numbers
        are used as they are, and dates as years since the earliest. Categories are compared with
        the first. A formula is Python code: never take one from a stranger.
    cluster : str, optional
        A column, such as the author, whose groups are independent. By default threads are.
    weights : {"precision", "message", "word", "thread"}, default="precision"
        What counts equally. By default a message of `n` words weighs ``n / (n + 5)``.
    level : float, default=0.95
        The confidence level.

    Returns
    -------
    effects : table
        One row for each topic and term but the intercept: ``topic``, ``name``, ``term``,
        ``estimate``, ``low``, ``high``, ``std_error``, ``df``, ``p_value``, ``q_value`` (across
        the topics of a term), the ``n_messages`` and ``n_clusters`` used, and ``per``, which is
        ``"year"`` for the slope of a date and else empty. An estimate of 0.03 is three points of
        share. A term that rests on one cluster has infinite ends.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> forum = make_threads(150, n_topics=2, random_state=0)
    >>> comments = pd.DataFrame(forum.table).assign(cook=forum.mixes[:, 0] > 0.5)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments)
    >>> effects = topic_effects(model, comments, "cook")
    >>> effects.term.tolist(), bool(effects.q_value.max() < 0.001)
    (['cook', 'cook'], True)
    """
    check_level(level)
    model, X = locate(model, X)
    formula, names = parse(covariates, header_of(X))
    blocks = Blocks.read(model, X, names, cluster, weights)
    design = Design.learn(formula, names, blocks)
    is_shown = np.array(design.names) != "Intercept"
    estimates, sizes = regress(blocks, design, np.eye(len(is_shown))[is_shown])
    terms = list(compress(design.names, is_shown))
    units = ["year" if is_date else "" for is_date in compress(design.per_year, is_shown)]
    columns = {"term": terms, **estimates.columns(level), **estimates.tests(axis=1), **sizes}
    return table_like(X, by_topic(model, columns | {"per": units}))
