"""Integer keys that are equal where two ids name the same message."""

from operator import itemgetter

import numpy as np

from skthread._forest.columns import IdColumn, factorize

COMMENT_PREFIX, POST_PREFIX = "t1_", "t3_"  # Reddit's
_BARE, _COMMENT, _POST = 0, 1, 2


def message_keys(
    ids: IdColumn, parent_ids: IdColumn, threads: IdColumn, *, by_thread: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Small non-negative keys for three columns in one form; `threads` may be empty.

    Reddit numbers posts and comments apart, and tells them apart by a prefix that either column
    may lack. So a key is twice the bare id's code, plus one for a comment. With `by_thread`,
    an id matches only in its own thread.
    """
    values = np.concatenate([ids.values, parent_ids.values, threads.values])
    kinds = _strip_prefixes(values)
    bounds = [len(ids), 2 * len(ids)]
    codes = factorize(values)
    if by_thread:
        codes = factorize(codes * len(codes) + np.tile(codes[bounds[1] :], 3))
    own, parent, thread = np.split(2 * codes, bounds)
    own_kind, parent_kind, _ = np.split(kinds, bounds)
    if not kinds[: bounds[1]].any():
        return own, parent, thread
    n_keys = 2 * len(values)
    # A post may name itself as its parent; a comment may share its post's bare id.
    names_itself = (own == parent) & (np.bincount(own)[own] == 1)
    is_reply = (parent_kind != _BARE) & ~names_itself
    own = own + np.where(own_kind == _BARE, is_reply, own_kind == _COMMENT)
    has_comment = _marked(own, n_keys)[parent + 1]
    # A sampled subtree starts at a comment with no parent, which so far passed for a post.
    may_be_comment = _marked(own[own_kind == _BARE], n_keys)
    may_be_comment[parent[parent_kind == _POST]] = False
    to_comment = np.select(
        [parent_kind == _BARE, parent_kind == _COMMENT],
        [has_comment & (parent + 1 != own), has_comment | ~may_be_comment[parent]],
        False,
    )
    return own, np.where(names_itself & (parent_kind == _BARE), own, parent + to_comment), thread


def bare_ids(ids: IdColumn) -> np.ndarray:
    """The ids as text, without Reddit's prefixes."""
    values = ids.spelled().values
    _strip_prefixes(values)
    return values


def _strip_prefixes(values: np.ndarray) -> np.ndarray:
    """Remove Reddit's prefixes in place, and return what each said."""
    if values.dtype != object:
        return np.full(len(values), _BARE)
    prefixes = values.astype("U3")
    kinds = np.select(
        [prefixes == COMMENT_PREFIX, prefixes == POST_PREFIX], [_COMMENT, _POST], _BARE
    )
    prefixed = kinds != _BARE
    values[prefixed] = np.fromiter(map(itemgetter(slice(3, None)), values[prefixed]), object)
    return kinds


def _marked(keys: np.ndarray, n_keys: int) -> np.ndarray:
    marked = np.zeros(n_keys, bool)
    marked[keys] = True
    return marked
