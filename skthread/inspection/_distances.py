"""How far each reply's subject is from its parent's and its post's."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._table.columns import Rows, get_column
from skthread._table.state import read_messages
from skthread.inspection._intervals import ratio
from skthread.inspection._tables import locate
from skthread.inspection._unmixing import precision


def reply_distances(model: Any, X: Any) -> Any:
    """How far each message's topics are from its parent's and from its opening post's.

    Each message is read alone, and described by how its mix departs from the table's usual one.
    The distance is one less the cosine between two such departures: 0 for the same subject, and
    about 1 for unrelated messages. A short message's distance is noisy, so use them to find
    where a thread turns, and :func:`topic_transitions` to test whether replies stay on subject.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas or polars table
        The messages, in whole threads.

    Returns
    -------
    distances : table
        One row for each row of `X`, in order: its id, ``depth``, ``n_words``, ``from_parent`` and
        ``from_post``. A distance is NaN where either message is absent or has no known word, and
        for an opening post. A pandas table keeps its index.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> forum = make_threads(150, rate=0.7, random_state=0)
    >>> comments = pd.DataFrame(forum.table)
    >>> model = ThreadTopicModel(5, random_state=0).fit(comments)
    >>> distance = reply_distances(model, comments).from_parent
    >>> bool(distance[forum.inherits].mean() < 0.5 < distance[~forum.inherits].mean())
    True
    """
    model, X = locate(model, X)
    rows = Rows(X)
    messages = read_messages(model, rows)
    forest, weights = messages.forest, precision(messages.lengths)
    # One community for all, or each one's prior would make its short messages look alike.
    alone = messages.alone()
    if alone.communities is not None:
        alone = replace(alone, communities=alone.communities._replace(codes=0 * forest.parent - 1))
    mixes = np.asarray(model.smoother_.transform(alone))
    departures = mixes - ratio(weights @ mixes, weights.sum())
    sizes = np.linalg.norm(departures, axis=1) * (weights > 0)
    directions = ratio(departures, sizes[:, None])

    def distance_to(other: np.ndarray) -> np.ndarray:
        cosines = np.einsum("nk,nk->n", directions, directions[other])
        is_other = (other >= 0) & (other != np.arange(len(other)))
        return np.where(is_other, np.clip(1 - cosines, 0, 2), np.nan)

    columns = {
        "depth": forest.depth,
        "n_words": np.rint(messages.lengths).astype(np.int64),
        "from_parent": distance_to(forest.parent),
        "from_post": distance_to(forest.root),
    }
    ids = [get_column(rows.main, x, "id").name for x in [model.schema_.id] if rows.has(x)]
    backend = rows.main.implementation
    added = [nw.new_series(name, values, backend=backend) for name, values in columns.items()]
    return rows.main.with_columns(added).select(*ids, *columns).to_native()
