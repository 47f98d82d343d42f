"""From each accepted form of `parents` to a forest."""

from collections.abc import Mapping, Set
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from skthread._forest.columns import as_array, read_ids
from skthread._forest.forest import Forest
from skthread._forest.links import LINK_FIELDS, MISMATCH_FIELD, ROOT, reply_links

_REMEDY = "Pass parents=skthread.reply_links(ids, parent_ids)"


def resolve_forest(parents: Any, n_rows: int | None, *, require_links: bool = False) -> Forest:
    """The forest that `parents` describes.

    Parameters
    ----------
    parents : array-like or Forest
        The result of `reply_links`; a table or array of (id, parent id); a pandas Series of parent
        ids whose named index holds the ids; or each parent's position, -1 for roots, in reading
        order.
    n_rows : int or None
        The number of rows that `parents` must have, if known.
    require_links : bool, default=False
        Whether to refuse parent ids of which none matches an id.
    """
    if isinstance(parents, Forest):
        _check_length(parents.n_rows, n_rows)
        return parents
    columns = _split_columns(parents)
    _check_length(len(columns[0]), n_rows)
    if len(columns) == 2:
        return _from_links(reply_links(*columns), require_links)
    if _is_links(columns[0]):
        return _from_links(columns[0], require_links)
    return _from_positions(columns[0])


def _is_links(parents: Any) -> bool:
    return isinstance(parents, np.ndarray) and (parents.dtype.names or ())[:4] == LINK_FIELDS


def _split_columns(parents: Any) -> list[Any]:
    """Ids and parent ids, or else one column of links or of positions."""
    if isinstance(parents, tuple | Mapping):
        raise TypeError(
            f"parents is a {type(parents).__name__}, which cross-validation cannot slice by row "
            f"as it does X. {_REMEDY}."
        )
    columns = _columns_of(parents)
    if len(columns) == 1 and getattr(getattr(parents, "index", None), "name", None) is not None:
        return [parents.index, *columns]
    if len(columns) not in (1, 2):
        raise ValueError(
            f"parents has {len(columns)} columns, but a table of links has two: id and parent id. "
            f"{_REMEDY}, which also takes threads=."
        )
    return columns


def _columns_of(parents: Any) -> list[Any]:
    if _is_links(parents) and parents.ndim == 1:
        return [parents]
    table = nw.from_native(parents, eager_only=True, pass_through=True)
    if isinstance(table, nw.DataFrame):
        return [column.to_native() for column in table.iter_columns()]
    if isinstance(parents, list) and parents and isinstance(parents[0], np.void):
        parents = np.array(parents)  # links, taken row by row
    if not hasattr(parents, "__len__") or isinstance(parents, str | Set) or sp.issparse(parents):
        raise TypeError(f"parents cannot be of type {type(parents).__name__}. {_REMEDY}.")
    values = as_array(parents, "parents")
    if values.ndim == 2 and not values.dtype.names:
        return list(values.T)
    if values.ndim != 1:
        raise ValueError(f"parents has shape {values.shape}, not one entry a row. {_REMEDY}.")
    if values.dtype.names and not _is_links(values):
        return [values[name] for name in values.dtype.names]
    return [values]


def _check_length(n_parents: int, n_rows: int | None) -> None:
    if n_rows is not None and n_parents != n_rows:
        raise ValueError(
            f"parents has {n_parents:,} rows, but X has {n_rows:,}: their lengths must be equal. "
            f"{_REMEDY}, and select the same rows of it as of X."
        )


def _from_links(links: np.ndarray, require_links: bool) -> Forest:
    if (links["source"] != links["source"][:1]).any():
        raise ValueError(
            "parents joins the results of several calls of reply_links, and each call numbers its "
            "own rows. Join the ids and the parent ids first, then call reply_links once."
        )
    if require_links and len(links) and MISMATCH_FIELD in (links.dtype.names or ()):
        raise ValueError(links[MISMATCH_FIELD][0].decode())
    parent = _locate(links["parent_row"], links["row"])
    return Forest.from_parents(parent, links["thread"], is_orphan=links["parent_row"] != ROOT)


def _locate(wanted: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is in `rows`, or -1."""
    if np.array_equal(rows, np.arange(len(rows))):
        return np.where((wanted >= 0) & (wanted < len(rows)), wanted, -1)
    order = np.argsort(rows)
    ordered = rows[order]
    if len(repeated := ordered[1:][np.diff(ordered) == 0]):
        raise ValueError(
            f"parents holds duplicates: row {repeated[0]} of the result of reply_links is there "
            "more than once, so its replies have no one parent. Sample without replacement."
        )
    found = np.minimum(np.searchsorted(ordered, wanted), len(rows) - 1)
    return np.where(ordered[found] == wanted, order[found], -1)


def _from_positions(column: Any) -> Forest:
    """Slicing moves rows but not the positions that point at them, which breaks reading order."""
    positions = read_ids(column, "parents")
    if positions.is_text or positions.is_null.any():
        raise ValueError(
            "One column of parents is read as row positions, with -1 for roots, but this one holds "
            f"text, fractions or gaps. If these are parent ids, the ids are needed too. {_REMEDY}."
        )
    parent, rows = positions.values, np.arange(len(positions))
    is_root = parent == -1
    latest_root = np.maximum.accumulate(np.where(is_root, rows, 0))
    if (misplaced := ~is_root & ((parent < latest_root) | (parent >= rows))).any():
        row = misplaced.argmax()
        raise ValueError(
            "One column of parents is read as row positions, which must be in reading order (each "
            f"thread in one block, parents before replies), but row {row} has parent "
            f"{parent[row]}. Splitting or shuffling rows, as cross-validation does, makes "
            f"positions point at the wrong rows. {_REMEDY}; the ids may be range(n_rows)."
        )
    return Forest.from_parents(parent, latest_root)
