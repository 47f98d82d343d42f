"""Community labels as rows of a smoother's table."""

from itertools import repeat
from typing import Any

import numpy as np

from skthread._forest.columns import as_array


def list_communities(communities: Any, n_rows: int) -> list[Any]:
    """The distinct labels that are not null, in order."""
    if communities is None:
        return []
    labels = [label for label in dict.fromkeys(_read(communities, n_rows)) if not _is_null(label)]
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def number_communities(communities: Any, known: list[Any], n_rows: int) -> np.ndarray:
    """Each row's place in `known`; -1 for a label that is null or was never seen."""
    if not known:
        return np.full(n_rows, -1)
    if communities is None:
        raise ValueError(
            "This model was fitted with `communities`, so it needs them here too: one label a "
            "row. In a search, score with skthread.model_selection.threaded_scorer, which passes "
            "them on."
        )
    place = {label: number for number, label in enumerate(known)}
    return np.fromiter(map(place.get, _read(communities, n_rows), repeat(-1)), np.int64, n_rows)


def _read(communities: Any, n_rows: int) -> list[Any]:
    labels = as_array(communities, "communities")
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"communities must hold one label for each of the {n_rows:,} rows of X, but has shape "
            f"{labels.shape}."
        )
    return labels.ravel().tolist()


def _is_null(label: Any) -> bool:
    """None, and whatever does not plainly equal itself: NaN, NaT and pandas' NA."""
    return label is None or not isinstance(same := label == label, bool | np.bool_) or not same
