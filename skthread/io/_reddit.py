"""Reddit dumps, as Pushshift and Arctic Shift publish them, and the listings of Reddit's API."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec
import numpy as np

from skthread._forest.keys import COMMENT_PREFIX, POST_PREFIX
from skthread._runtime.estimators import warn_user
from skthread._text.quotes import join_texts
from skthread.io._files import FilePath, existing_paths, files_in
from skthread.io._messages import message_table, whole_number
from skthread.io._records import BadRecordError, read_records

_POST_IN_ADDRESS = re.compile(r"/comments/(\w+)")
_Id = Annotated[str, msgspec.Meta(min_length=1)]


class _Record(msgspec.Struct, gc=False):
    id: _Id
    subreddit: str | None = None
    author: str | None = None
    created_utc: int | float | str | None = None
    score: int | float | str | None = None
    title: str | None = None
    selftext: str | None = None
    link_id: str = ""
    parent_id: str | Annotated[int, msgspec.Meta(ge=0)] | None = None
    body: str | msgspec.UnsetType | None = msgspec.UNSET
    context: Any = None  # a comment's address, which an inbox gives in place of `link_id`
    replies: str | None = None  # so that a comment with nested replies is unwrapped first

    def __post_init__(self) -> None:
        if self.context and (post := _POST_IN_ADDRESS.search(str(self.context))):
            self.link_id = self.link_id or post[1]
        if not self.is_comment and self.title is None and self.selftext is None:
            raise ValueError("a comment needs `body` and `link_id`, and a submission `title`")
        self.created_utc = whole_number(self.created_utc)
        self.score = whole_number(self.score)

    @property
    def is_comment(self) -> bool:
        return self.body is not msgspec.UNSET and self.link_id != ""


def read_reddit(
    comments: FilePath | Iterable[FilePath],
    submissions: FilePath | Iterable[FilePath] = (),
    *,
    subreddits: str | Iterable[str] | None = None,
    skip_bad_lines: bool = False,
) -> Any:
    """Read Reddit dumps, or saved responses of Reddit's API, into one table.

    A file holds one JSON object a line, a JSON array, or listings with their nested replies. It may
    be compressed (``.zst``, ``.gz``, ``.bz2``, ``.xz`` or ``.zip``). Lines are streamed, so memory
    grows only with the rows that are kept. A listing's ``more`` stubs hold no text and give no row.

    Parameters
    ----------
    comments : path or list of paths
        Comment dumps, or listings of comments and posts.
    submissions : path or list of paths, optional
        Submission dumps. Without them threads lack their opening posts, and ``thread_id`` still
        holds each thread together.
    subreddits : str or list of str, optional
        Keep only these, matched without regard to case.
    skip_bad_lines : bool, default=False
        Whether to leave out lines and entries that cannot be read, with a warning that counts them.

    Returns
    -------
    pandas.DataFrame
        Submissions, then comments, with the columns ``id``, ``parent_id``, ``thread_id``,
        ``text``, ``community``, ``author``, ``timestamp`` (Unix seconds) and ``score``. Ids start
        with ``t1_`` or ``t3_``, since a comment and a post can share a bare id. A submission's
        text is its title and body. A message that was dumped twice is kept as first read.

    Raises
    ------
    ValueError
        For a bad line or a truncated archive, naming the file and the line.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dump = pathlib.Path(folder, "comments.ndjson")
    ...     _ = dump.write_text('{"id": "b", "link_id": "t3_a", "body": "Agreed."}')
    ...     read_reddit(dump).loc[0, ["id", "parent_id", "text"]].tolist()
    ['t1_b', 't3_a', 'Agreed.']
    """
    paths = [*existing_paths(submissions), *existing_paths(comments)]
    if folders := [path for path in paths if path.is_dir()]:
        raise IsADirectoryError(
            f"{folders[0]} is a folder, but read_reddit takes files. Pass the comment dumps and "
            "the submission dumps, each as a path or a list such as "
            "sorted(Path(folder).glob('RC_*'))."
        )
    n_skipped, first_skipped = 0, ""

    def on_error(error: BadRecordError) -> None:
        nonlocal n_skipped, first_skipped
        if not skip_bad_lines:
            raise ValueError(f"{error} To read the rest, pass skip_bad_lines=True.") from None
        n_skipped, first_skipped = n_skipped + 1, first_skipped or str(error)

    with files_in(paths) as files:
        records: Iterator[_Record] = (
            record
            for file in files
            for record in read_records(
                file, _Record, "a Reddit comment or submission", _unwrap, on_error
            )
        )
        if subreddits is not None:
            records = _within(records, [subreddits] if isinstance(subreddits, str) else subreddits)
        table = message_table(map(_row, records))
    if n_skipped and table.empty:
        raise ValueError(f"No line could be read. The first is {first_skipped}")
    if n_skipped:
        warn_user(f"Skipped {n_skipped:,} bad lines, the first {first_skipped}")
    return table


def _unwrap(value: dict[str, Any]) -> list[Any] | None:
    if "id" in value:
        replies = value.pop("replies", None)
        if isinstance(replies, list):  # some scrapers nest the replies, and some list their ids
            return [value, *(reply for reply in replies if isinstance(reply, dict))]
        return [value, replies] if isinstance(replies, dict) else None
    if value.get("kind") == "more":
        return []
    if value.get("kind") not in (None, "Listing", "t1", "t3"):
        return None  # a private message, a user or a subreddit
    return [value[key] for key in ("json", "data", "children", "things") if key in value] or None


def _within(records: Iterable[_Record], subreddits: Iterable[str]) -> Iterator[_Record]:
    wanted = {name.lower().strip("/").removeprefix("r/") for name in subreddits}
    seen = set()
    for record in records:
        seen.add(name := (record.subreddit or "").lower())
        if name in wanted:
            yield record
    complaint = f"No message is from {sorted(wanted - seen)}. The files have {sorted(seen)[:10]}"
    complaint += " and more." if len(seen) > 10 else "."
    if wanted.isdisjoint(seen):
        raise ValueError(complaint)
    if not wanted <= seen:
        warn_user(complaint)


def _row(record: _Record) -> tuple[Any, ...]:
    details = record.subreddit, record.author, record.created_utc, record.score
    if not record.is_comment:
        post = _full_name(record.id, POST_PREFIX)
        return post, None, post, join_texts(record.title, record.selftext), *details
    post = _full_name(record.link_id, POST_PREFIX)
    parent = _parent(record.parent_id, post)
    return _full_name(record.id, COMMENT_PREFIX), parent, post, record.body or "", *details


def _parent(parent_id: str | int | None, post: str) -> str:
    if isinstance(parent_id, int):
        parent_id = np.base_repr(parent_id, 36).lower()
    if not parent_id or parent_id == post.removeprefix(POST_PREFIX):
        return post
    return _full_name(parent_id, COMMENT_PREFIX)


def _full_name(identifier: str, prefix: str) -> str:
    is_full = identifier.startswith((COMMENT_PREFIX, POST_PREFIX))
    return identifier if is_full else prefix + identifier
