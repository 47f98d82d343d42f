"""Who replies to whom, in a form that survives cross-validation."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from skthread._forest.columns import IdColumn, in_one_form, read_ids
from skthread._forest.keys import message_keys
from skthread._forest.mistakes import ThreadsError, check_forms, check_placeholders, no_match
from skthread._storage import stored

ROOT, ORPHAN = -1, -2
# `row` and `parent_row` count the rows of the one call that `source` identifies.
LINK_FIELDS = ("row", "parent_row", "thread", "source")
# A further field, only where no parent id matched, with the error that `fit` raises.
MISMATCH_FIELD = "mismatch"
_N_EXAMPLES = 5


@stored("root_markers")
@dataclass(frozen=True)
class Markers:
    """What a table has shown of values such as "0": which mark roots, and which are ids."""

    roots: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


def reply_links(ids: Any, parent_ids: Any, *, threads: Any = None) -> np.ndarray:
    """Link each message to its parent, for the `parents` argument of the estimators.

    The result can be sliced, shuffled and pickled along with the messages. A reply whose parent is
    sliced away stays in its thread. The results of two calls cannot be joined: join the ids first.

    Parameters
    ----------
    ids : array-like of shape (n_messages,)
        Each message's id: a list, an array, or a pandas, polars or pyarrow column. `12`, `12.0`
        and `"12"` are one id; `"007"` and `"7"` are two. Reddit's `t1_` and `t3_` prefixes may be
        on either column, or on both.
    parent_ids : array-like of shape (n_messages,)
        The id that each message replies to, in any order. A root has its own id, a null, or a
        usual marker that is no row's id: `""`, `-1`, `0`, `"root"`, `"N/A"`, `"none"`, the nil UUID
        and their like. Any other value names a message, and replies to one that is absent form a
        thread together.
    threads : array-like of shape (n_messages,), default=None
        Each message's thread, to hold together the threads from which messages are missing. Two
        of its values are never joined, and a row with a gap here joins those that it is linked to.

    Returns
    -------
    links : structured ndarray of shape (n_messages,)
        `links["thread"]` numbers the threads. The other fields are private.

    Raises
    ------
    ValueError
        If an id is missing, repeated or too large for its float type, replies form a cycle, a link
        contradicts `threads`, the parent ids are spelled unlike the ids, or an unknown placeholder
        for "no parent" would merge many threads.

    Examples
    --------
    >>> links = reply_links(["a", "b", "c", "d"], [None, "t3_a", None, "t1_b"])
    >>> links["thread"].tolist()
    [0, 0, 1, 0]
    """
    return link_messages(ids, parent_ids, threads)[0]


def link_messages(
    ids: Any,
    parent_ids: Any,
    threads: Any,
    markers: Markers | None = None,
    *,
    by_thread: bool = False,
) -> tuple[np.ndarray, Markers]:
    """`reply_links`, holding to the `markers` of an earlier table; and this table's markers."""
    own, parents, labels = _read_columns(ids, parent_ids, threads)
    own_key, parent_key, label_key = message_keys(own, parents, labels, by_thread=by_thread)
    row_of_key = _index_rows(own, own_key, n_keys=2 * (2 * len(own) + len(labels)))
    label = np.where(labels.looks_like_gap, -1, label_key) if len(labels) else np.full(len(own), -1)
    parent_row = _find_parents(parents, row_of_key[parent_key], label, markers or Markers())
    tree = _find_trees(own, parent_row)
    _check_same_thread(own, labels, label, tree)
    # Reddit's top-level comments name their post both as their parent and as their thread.
    is_lost = (parent_row == ORPHAN) & (parent_key != label)
    check_forms(own, parents, is_lost, n_found=int((parent_row >= 0).sum()))
    named = np.select([parent_row == ROOT, parent_row == ORPHAN], [own_key, parent_key], -1)
    thread = _join_trees(tree, label, named, parent_row == ROOT, len(row_of_key))
    is_root, is_adrift = parent_row == ROOT, is_lost & (label < 0)
    check_placeholders(own, parents, is_adrift, thread, strict=markers is None and is_root.any())
    fields = [np.arange(len(own)), parent_row, thread, _digest(own, parent_row, thread)]
    records = dict(zip(LINK_FIELDS, fields, strict=True))
    if threads is None and is_lost.any() and (parent_row < 0).all():
        records[MISMATCH_FIELD] = no_match(own, parents, is_lost).encode()
    is_marked = is_root & ~parents.is_null & (parent_key != own_key)
    found = _distinct(parents, is_marked), _distinct(own, own.looks_like_root_marker)
    return _as_records(records, len(own)), markers or Markers(*found)


def _read_columns(ids: Any, parent_ids: Any, threads: Any) -> list[IdColumn]:
    own, parents = read_ids(ids, "ids"), read_ids(parent_ids, "parent_ids")
    labels = read_ids([] if threads is None else threads, "threads")
    if len(parents) != len(own):
        raise ValueError(f"ids has {len(own):,} rows, but parent_ids has {len(parents):,}.")
    if threads is not None and len(labels) != len(own):
        raise ValueError(f"ids has {len(own):,} rows, but threads has {len(labels):,}.")
    _check_present(own, parents)
    return in_one_form(own, parents, labels)


def _check_present(ids: IdColumn, parents: IdColumn) -> None:
    missing = ids.is_null
    if ids.is_text and (blank := (ids.values == "") & ~missing).any():
        # "" is an id only where it is a root that others reply to; elsewhere it is an empty cell.
        is_named = parents.is_text and ((parents.values == "") & ~parents.is_null).any()
        missing = missing | (blank & ~(parents.is_null & is_named))
    if missing.any():
        rows = np.flatnonzero(missing)
        raise ValueError(
            f"{len(rows):,} of the rows have no id (missing at positions "
            f"{rows[:_N_EXAMPLES].tolist()}). Give each row an id of its own or drop it, and check "
            "that the ids come first and the parent ids second."
        )


def _index_rows(ids: IdColumn, keys: np.ndarray, n_keys: int) -> np.ndarray:
    """The row that has each key, or ORPHAN."""
    row_of_key = np.full(n_keys, ORPHAN)
    row_of_key[keys] = np.arange(len(keys))
    repeated = np.unique(row_of_key[keys[row_of_key[keys] != np.arange(len(keys))]])
    if len(repeated):
        raise ValueError(
            f"Duplicate ids: {len(repeated):,} are on more than one row, such as "
            f"{ids.show(repeated[:_N_EXAMPLES])}. Drop the repeated rows or, if ids are unique "
            "only within a thread, put the thread's id in front of both ids and parent ids."
        )
    return row_of_key


def _find_parents(
    parents: IdColumn, matched_row: np.ndarray, label: np.ndarray, markers: Markers
) -> np.ndarray:
    is_root = parents.is_null | (matched_row == np.arange(len(parents)))
    is_absent, above = matched_row == ORPHAN, label[np.maximum(matched_row, 0)]
    crosses = ~is_absent & (label >= 0) & (above >= 0) & (above != label)
    if markers.ids:
        is_absent &= (label >= 0) | ~parents.is_among(markers.ids)
    if markers.roots:
        is_root |= parents.is_among(markers.roots)
    if (doubtful := (is_absent | crosses) & ~is_root).any():
        is_root |= doubtful & parents.looks_like_root_marker
    return np.where(is_root, ROOT, matched_row)


def _distinct(ids: IdColumn, among: np.ndarray) -> tuple[str, ...]:
    return tuple(sorted({str(value).lower() for value in set(ids.values[among].tolist())}))


def _find_trees(ids: IdColumn, parent_row: np.ndarray) -> np.ndarray:
    """A number for each row, shared by those that the links join."""
    replies = np.flatnonzero(parent_row >= 0).astype(np.int32)
    edges = replies, parent_row[replies].astype(np.int32)
    graph = sp.csr_array((np.ones(len(replies)), edges), shape=(len(ids), len(ids)))
    n_trees, tree = connected_components(graph, connection="weak")
    if n_trees > len(ids) - len(replies):  # one of them has no top
        group = connected_components(graph, connection="strong")[1]
        cycle = np.flatnonzero(group == np.bincount(group).argmax())
        raise ValueError(
            f"{len(cycle):,} messages reply to one another in a cycle, among them the ids "
            f"{ids.show(cycle[:_N_EXAMPLES])}. Set the parent id of the earliest to None."
        )
    return tree


def _check_same_thread(
    ids: IdColumn, labels: IdColumn, label: np.ndarray, tree: np.ndarray
) -> None:
    rows = np.flatnonzero(label >= 0)
    first = np.empty(len(tree), np.int64)
    first[tree[rows[::-1]]] = rows[::-1]
    if len(crossing := rows[label[rows] != label[first[tree[rows]]]]):
        one, other = crossing[:1], first[tree[crossing[:1]]]
        raise ThreadsError(
            f"{len(crossing):,} of the links contradict the threads: message {ids.show(one)} of "
            f"thread {labels.show(one)} replies to {ids.show(other)} of thread "
            f"{labels.show(other)}, or is linked to it through others. If the parent ids are row "
            "positions, number the rows before dropping or sorting any. Otherwise correct these "
            "rows, or leave out the threads."
        )


def _join_trees(
    tree: np.ndarray, label: np.ndarray, named: np.ndarray, is_root: np.ndarray, n_keys: int
) -> np.ndarray:
    """Number the threads. The top of a tree has `named` a key: its own, or its absent parent's.

    A tree with no label takes the one that is that key, since exports often label comments with
    their post's id; or else the only label of the other trees that name it.
    """
    tops, labelled = np.flatnonzero(named >= 0), np.flatnonzero(label >= 0)
    tops = tops[np.argsort(tree[tops])]
    key, own_label = named[tops], np.full(len(tops), -1)
    own_label[tree[labelled]] = label[labelled]
    thread = key + n_keys  # thread 3 is not message 3
    if len(labelled):
        lowest, highest = np.full(n_keys, n_keys), np.full(n_keys, -1)
        has_label = (own_label >= 0) & ~is_root[tops]
        np.minimum.at(lowest, key[has_label], own_label[has_label])
        np.maximum.at(highest, key[has_label], own_label[has_label])
        low, high = lowest[key], highest[key]
        choices = [own_label, key, low, tops + 2 * n_keys]
        cases = [own_label >= 0, np.isin(key, label[labelled]), low == high, low < high]
        thread = np.select(cases, choices, thread)
    _, first, number = np.unique(thread, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[number][tree]


def _digest(ids: IdColumn, parent_row: np.ndarray, thread: np.ndarray) -> int:
    """Tells two calls' results apart, yet is equal for equal input, so that caching works."""
    content = "\0".join(ids.values).encode(errors="replace") if ids.is_text else ids.values.data
    digest = hashlib.sha256(content)
    digest.update(parent_row.data)
    digest.update(thread.data)
    return int.from_bytes(digest.digest()[:7])


def _as_records(fields: dict[str, Any], n_rows: int) -> np.ndarray:
    records = np.empty(n_rows, [(name, np.asarray(value).dtype) for name, value in fields.items()])
    for name, value in fields.items():
        records[name] = value
    return records
