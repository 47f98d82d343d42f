"""Reddit dumps, as Pushshift and Arctic Shift publish them."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from skthread.io._lines import FilePath, read_records
from skthread.io._messages import message_table, post_text, whole_number

_COMMENT, _POST = "t1_", "t3_"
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

    def __post_init__(self) -> None:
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
) -> Any:
    """Read Reddit comment and submission dumps into one table.

    Files are streamed, so memory grows only with the rows that are kept. They hold one JSON object
    a line, and may be compressed (``.zst``, ``.gz``, ``.bz2`` or ``.xz``).

    Parameters
    ----------
    comments : path or list of paths
        Comment dumps.
    submissions : path or list of paths, optional
        Submission dumps. Without them threads lack their opening posts, and ``thread_id`` still
        holds each thread together.
    subreddits : str or list of str, optional
        Keep only these, matched without regard to case.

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
    paths = [*_existing_files(submissions), *_existing_files(comments)]
    if not paths:
        raise ValueError("read_reddit was given no files. If you used a glob, it matched nothing.")
    records: Iterator[_Record] = (
        record
        for path in paths
        for record in read_records(path, _Record, "a Reddit comment or submission")
    )
    if subreddits is not None:
        records = _within(records, [subreddits] if isinstance(subreddits, str) else subreddits)
    return message_table(map(_row, records)).drop_duplicates("id", ignore_index=True)


def _existing_files(given: FilePath | Iterable[FilePath] | None) -> list[FilePath]:
    paths = [given] if isinstance(given, str | os.PathLike) else list(given or ())
    for path in paths:
        Path(path).expanduser().stat()  # fail now, not after an hour spent on the other files
        if Path(path).expanduser().is_dir():
            raise IsADirectoryError(
                f"{path} is a folder, but read_reddit takes files. Pass the comment dumps and the "
                "submission dumps, each as a path or a list such as "
                "sorted(Path(folder).glob('RC_*'))."
            )
    return paths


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
        warnings.warn(complaint, stacklevel=4)


def _row(record: _Record) -> tuple[Any, ...]:
    details = record.subreddit, record.author, record.created_utc, record.score
    if not record.is_comment:
        post = _full_name(record.id, _POST)
        return post, None, post, post_text(record.title, record.selftext), *details
    post = _full_name(record.link_id, _POST)
    parent = _parent(record.parent_id, post)
    return _full_name(record.id, _COMMENT), parent, post, record.body or "", *details


def _parent(parent_id: str | int | None, post: str) -> str:
    if isinstance(parent_id, int):
        parent_id = np.base_repr(parent_id, 36).lower()
    if not parent_id or parent_id == post.removeprefix(_POST):
        return post
    return _full_name(parent_id, _COMMENT)


def _full_name(identifier: str, prefix: str) -> str:
    return identifier if identifier.startswith((_COMMENT, _POST)) else prefix + identifier
