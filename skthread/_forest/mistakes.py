"""Parent ids that would link without complaint, and give the wrong threads."""

import re

import numpy as np

from skthread._forest.columns import IdColumn, factorize
from skthread._forest.keys import POST_PREFIX

_MANY_REPLIES = 10  # fewer can look like a mistake by chance
_NEXT_TO_NONE = 0.1  # of the replies
_LARGE_PART = 0.25  # of the rows
_N_SAMPLED = 1000
_DIGIT = re.compile(r"\d")
# Less any word in front, quotes and padding zeros: "c12", "'12'", "msg_012" and "12" are alike.
_CORE = re.compile(r"(?:\D*0*(?=\d+\W*$)|\W*(?:.*[_:/-])?)(.*?)\W*", re.DOTALL)


class ThreadsError(ValueError):
    """An error in the links, of which a column of threads is the cause or the remedy."""


def no_match(ids: IdColumn, parents: IdColumn, is_lost: np.ndarray) -> str:
    """What to tell a user whose parent ids all name absent messages."""
    if _look_like_positions(parents.values[~parents.looks_like_gap], len(ids)):
        remedy = (
            "The parent ids look like row positions. If so, the ids must be positions too: before "
            "dropping or sorting any rows, call table.reset_index() (in polars, with_row_index()) "
            "and pass id='index', or use reply_links(range(n_rows), parent_ids)."
        )
    else:
        remedy = (
            "Check that these are the right columns, with ids of one form. If every parent really "
            "is absent, name each message's thread: reply_links(ids, parent_ids, threads=...), or "
            "thread= for a table."
        )
    return f"No parent id matches any id: {_examples(ids, parents, is_lost)}. {remedy}"


def check_forms(ids: IdColumn, parents: IdColumn, is_lost: np.ndarray, n_found: int) -> None:
    """Refuse parent ids that are nearly all absent, but would be found if spelled otherwise."""
    lost = np.flatnonzero(is_lost)
    if len(lost) < _MANY_REPLIES or n_found > _NEXT_TO_NONE * len(lost) or not ids.is_text:
        return
    lost_sample = lost[:: len(lost) // _N_SAMPLED + 1]
    pairs = zip(ids.values[lost_sample], parents.values[lost_sample], strict=True)
    wanted = {parent for own, parent in pairs if _core(own) != _core(parent)}
    cores = set(map(_core, ids.values))
    n_alike = sum(_core(name) in cores for name in wanted if not name.startswith(POST_PREFIX))
    if n_alike > max(0.8 * len(wanted), 2):
        raise ValueError(
            f"{no_match(ids, parents, is_lost)} They would match if both were spelled one way."
            if not n_found
            else f"{len(lost):,} parent ids match no id, but would if both were spelled one way: "
            f"{_examples(ids, parents, is_lost)}. Give the two columns one form."
        )


def check_placeholders(
    ids: IdColumn, parents: IdColumn, is_adrift: np.ndarray, thread: np.ndarray, *, strict: bool
) -> None:
    """Refuse an absent parent that gathers much of the table, unless it can be a missing post.

    It can if it looks like the ids. Being `strict`, because the other threads do have their posts,
    even that is no excuse.
    """
    rows = np.flatnonzero(is_adrift)
    if len(rows) < _MANY_REPLIES:
        return
    code = factorize(parents.values[rows])
    n_replies, shares = np.bincount(code)[code], np.bincount(thread)[thread[rows]] / len(thread)
    suspects = np.flatnonzero((n_replies >= _MANY_REPLIES) & (shares >= _LARGE_PART))
    for at in suspects[np.unique(code[suspects], return_index=True)[1]]:
        name = str(parents.values[rows[at]])
        if not name.startswith(POST_PREFIX) and (strict or not _looks_like(name, ids)):
            raise ThreadsError(
                f"{n_replies[at]:,} messages reply to {parents.show([rows[at]])}, which is no "
                f"row's id, and that puts {shares[at]:.0%} of the rows in one thread. If it stands "
                "for 'no parent', replace it with None. If it is a post that is missing, name each "
                "message's thread: reply_links(ids, parent_ids, threads=...)."
            )


def _examples(ids: IdColumn, parents: IdColumn, is_lost: np.ndarray) -> str:
    return f"ids look like {ids.show([0])}, parent ids like {parents.show([int(is_lost.argmax())])}"


def _core(name: str) -> str:
    match = _CORE.fullmatch(name[:200].lower())
    return match[1] if match else name


def _looks_like(name: str, ids: IdColumn) -> bool:
    """A placeholder is a word among ids with digits, or a number far outside their range."""
    sample = ids.values[:: len(ids) // _N_SAMPLED + 1].astype(str)
    if name.removeprefix("-").isdecimal():
        highest = max((int(each) for each in sample if each.isdecimal()), default=np.inf)
        return 0 < int(name) <= 2 * highest and set(name) != {"9"}
    return bool(_DIGIT.search(name) or np.mean([not _DIGIT.search(x) for x in sample]) > 0.1)


def _look_like_positions(parent_ids: np.ndarray, n_rows: int) -> bool:
    """Whether these are whole numbers, mostly below `n_rows`: rows may have been dropped since."""
    try:
        numbers = parent_ids.astype(np.float64)
    except ValueError:
        return False
    return bool(((numbers >= 0) & (numbers == numbers.round())).all()) and (
        2 * int(np.count_nonzero(numbers < n_rows)) >= len(numbers)
    )
