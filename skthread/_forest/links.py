"""Who replies to whom, in a form that survives cross-validation."""

import hashlib
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from skthread._forest.columns import IdColumn, in_one_form, read_ids
from skthread._forest.keys import message_keys

ROOT, ORPHAN = -1, -2
# `row` and `parent_row` count the rows of the one call that `source` identifies.
LINK_FIELDS = ("row", "parent_row", "thread", "source")
# Further fields, only where no parent id matched, for the error that `fit` raises.
MISMATCH_FIELD, POSITIONS_FIELD = "mismatch", "looks_like_positions"
_N_EXAMPLES = 5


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
        stand-in for null (`""`, `-1`, `"nan"`, `"NULL"`) that is no row's id. If there is no such
        root, `0` and `"root"` mark roots too, unless a row has that id. Any other value names a
        message, and replies to one that is absent form a thread together.
    threads : array-like of shape (n_messages,), default=None
        Each message's thread, to hold together the threads from which messages are missing. Rows
        are in one thread if they share a value or are linked, so the column may have gaps. A reply
        and its parent may not have different values.

    Returns
    -------
    links : structured ndarray of shape (n_messages,)
        `links["thread"]` numbers the threads. The other fields are private.

    Raises
    ------
    ValueError
        If an id is missing, repeated or too large for its float type, replies form a cycle, or a
        link contradicts `threads`.

    Examples
    --------
    >>> links = reply_links(["a", "b", "c", "d"], [None, "t3_a", None, "t1_b"])
    >>> links["thread"].tolist()
    [0, 0, 1, 0]
    """
    own, parents, labels = _read_columns(ids, parent_ids, threads)
    own_key, parent_key, thread_key = message_keys(own, parents, labels)
    row_of_key = _index_rows(own, own_key, n_keys=2 * (2 * len(own) + len(labels)))
    parent_row = _find_parents(parents, row_of_key[parent_key])
    _check_same_thread(own, parent_row, labels, thread_key)
    _check_acyclic(own, parent_row)
    # Rows are joined through the keys that they mention: their own, their parent's, their thread's.
    is_reply = parent_row != ROOT
    thread_key = _label_keys(labels, thread_key, row_of_key, parent_row)
    thread = _join(own_key, [np.where(is_reply, parent_key, -1), thread_key])
    fields = [np.arange(len(own)), parent_row, thread, _digest(own, parent_row, thread)]
    named = dict(zip(LINK_FIELDS, fields, strict=True))
    if threads is None and is_reply.any() and (parent_row < 0).all():
        examples = f"ids look like {own.show([0])}, parent ids like "
        named[MISMATCH_FIELD] = (examples + parents.show([is_reply.argmax()])).encode()
        named[POSITIONS_FIELD] = _look_like_positions(parents.values[is_reply], len(own))
    return _as_records(named, len(own))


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


def _find_parents(parents: IdColumn, matched_row: np.ndarray) -> np.ndarray:
    is_root = parents.is_null | (matched_row == np.arange(len(parents)))
    is_root |= (matched_row == ORPHAN) & parents.looks_like_gap
    if not is_root.any():  # beside other roots, 0 is more likely a first row that was dropped
        is_root = (matched_row == ORPHAN) & parents.looks_like_root_marker
    return np.where(is_root, ROOT, matched_row)


def _look_like_positions(parent_ids: np.ndarray, n_rows: int) -> bool:
    """Whether these are whole numbers, mostly below `n_rows`: rows may have been dropped since."""
    try:
        numbers = parent_ids.astype(np.float64)
    except ValueError:
        return False
    return bool(((numbers >= 0) & (numbers == numbers.round())).all()) and (
        2 * int(np.count_nonzero(numbers < n_rows)) >= len(numbers)
    )


def _check_same_thread(
    ids: IdColumn, parent_row: np.ndarray, labels: IdColumn, keys: np.ndarray
) -> None:
    if not len(labels):
        return
    has_label = ~labels.looks_like_gap
    replies = np.flatnonzero((parent_row >= 0) & has_label)
    above = parent_row[replies]
    crossing = replies[has_label[above] & (keys[above] != keys[replies])]
    if len(crossing):
        reply, parent = crossing[:1], parent_row[crossing[:1]]
        raise ValueError(
            f"{len(crossing):,} of the links contradict the threads: message {ids.show(reply)} of "
            f"thread {labels.show(reply)} replies to {ids.show(parent)} of thread "
            f"{labels.show(parent)}. If the parent ids are row positions, number the rows before "
            "dropping or sorting any. Otherwise correct these rows, or leave out the threads."
        )


def _check_acyclic(ids: IdColumn, parent_row: np.ndarray) -> None:
    rows = np.arange(len(parent_row))
    if (parent_row < rows).all():
        return
    group = _components(rows, parent_row, len(rows), "strong")
    sizes = np.bincount(group)
    if sizes.max() > 1:
        cycle = np.flatnonzero(group == sizes.argmax())
        raise ValueError(
            f"{len(cycle):,} messages reply to one another in a cycle, among them the ids "
            f"{ids.show(cycle[:_N_EXAMPLES])}. Set the parent id of the earliest to None."
        )


def _label_keys(
    labels: IdColumn, keys: np.ndarray, row_of_key: np.ndarray, parent_row: np.ndarray
) -> np.ndarray:
    """The key through which each row's `threads` value joins it to others, or -1."""
    if not len(labels):
        return np.full(len(parent_row), -1)
    is_gap = labels.looks_like_gap
    # Exports often label comments with their post's id, and leave the post's own label empty.
    # Otherwise labels are no ids (thread 3 is not message 3), and take keys beyond theirs.
    row = row_of_key[keys]
    names_post = (row >= 0) & (is_gap & (parent_row == ROOT))[np.maximum(row, 0)]
    return np.select([is_gap, names_post], [-1, keys], keys + len(row_of_key))


def _join(own_key: np.ndarray, mentions: list[np.ndarray]) -> np.ndarray:
    """Number the groups of rows that mention one another, or the same key."""
    sources, targets = np.tile(own_key, len(mentions)), np.concatenate(mentions)
    is_used = np.zeros(max(own_key.max(initial=0), targets.max(initial=0)) + 1, bool)
    is_used[own_key] = is_used[targets[targets >= 0]] = True
    node = np.append(np.cumsum(is_used) - 1, -1)
    group = _components(node[sources], node[targets], is_used.sum(), "weak")
    return np.unique(group[node[own_key]], return_inverse=True)[1]


def _components(sources: np.ndarray, targets: np.ndarray, n_nodes: int, kind: str) -> np.ndarray:
    is_edge = targets >= 0
    edges = sources[is_edge].astype(np.int32), targets[is_edge].astype(np.int32)
    graph = sp.csr_array((np.ones(is_edge.sum()), edges), shape=(n_nodes, n_nodes))
    return connected_components(graph, connection=kind)[1]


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
