"""Making a table's ids, links and threads agree."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from skthread._runtime.estimators import warn_user


def as_forest(table: Any) -> Any:
    """`table` with each id once, no circle of replies, and one `thread_id` for each tree.

    A tree without a `thread_id` is named after its absent parent, or else its root.
    """
    table = table.drop_duplicates("id", ignore_index=True)
    rows = np.arange(len(table))
    parent = table.set_index("id").index.get_indexer(table["parent_id"])
    given = table["thread_id"].factorize()[0]
    crosses = (parent >= 0) & (given >= 0) & (given[parent] >= 0) & (given != given[parent])
    parent[crosses] = -1
    circle = _components(parent, "strong")
    _, first, size = np.unique(circle, return_index=True, return_counts=True)
    wrong = crosses | np.isin(rows, first[size > 1])
    if wrong.any():
        warn_user(
            f"{wrong.sum():,} messages, such as {table['id'][wrong].iloc[0]!r}, reply to another "
            "thread or to their own replies. They are kept, without a parent."
        )
    is_cut = wrong | (parent == rows)
    parent[is_cut] = -1
    table["parent_id"] = table["parent_id"].mask(is_cut)
    tree = _components(parent, "weak")
    top = table["parent_id"].fillna(table["id"]).where(parent < 0)
    named, unnamed = (ids.groupby(tree).transform("first") for ids in (table["thread_id"], top))
    return table.assign(thread_id=named.fillna(unnamed))


def _components(parent: np.ndarray, connection: str) -> np.ndarray:
    (replies,) = np.nonzero(parent >= 0)
    links = np.ones(len(replies), dtype=bool), (replies, parent[replies])
    graph = sp.csr_matrix(links, shape=(len(parent), len(parent)))
    return connected_components(graph, connection=connection)[1]
