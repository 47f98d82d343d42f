"""Posts of a Discourse forum, as its API gives them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from skthread._text.quotes import join_texts
from skthread.io._files import FilePath, existing_paths, files_in
from skthread.io._messages import message_table, unix_seconds
from skthread.io._records import read_records

_SMALL_ACTION = 3  # the `post_type` of a notice such as "This topic was closed"
_LIKE = 2


class _Action(msgspec.Struct):
    id: int
    count: int = 0


class _Post(msgspec.Struct):
    topic_id: int
    post_number: int
    id: int | None = None
    reply_to_post_number: int | None = None
    cooked: str | None = None
    raw: str | None = None
    post_type: int | None = None
    user_deleted: bool | None = None
    username: str | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None
    actions_summary: list[_Action] | None = None
    topic_title: str | None = None
    category_id: int | None = None

    def __post_init__(self) -> None:
        if self.cooked is None and self.raw is None:
            raise ValueError("it has neither `cooked` nor `raw`")


def read_discourse(path: FilePath | Iterable[FilePath]) -> Any:
    """Read saved responses of a Discourse forum's API into a table.

    A file holds a post, a topic with its ``post_stream``, a page of ``latest_posts``, or many of
    these, in an array or one a line. It may be compressed. Of a post that was saved twice, the
    version that was edited last is kept.

    Parameters
    ----------
    path : path or list of paths
        Files, or a folder or zip whose JSON files are all read. They must be of one forum.

    Returns
    -------
    pandas.DataFrame
        One row a post, with the columns of :func:`read_reddit`. ``id`` is
        ``<topic id>/<post number>``, ``community`` the category's id, and ``score`` the number of
        likes. ``text`` is the post's HTML, after the topic's title in a first post; a withdrawn
        post or a notice has none. A reply to the topic as a whole has the first post as its parent.

    Raises
    ------
    ValueError
        For a file that holds something else, naming it, and if there are no posts.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "31.json").write_text(
    ...         '{"topic_id": 7, "post_number": 2, "cooked": "<p>Agreed.</p>"}')
    ...     read_discourse(folder).loc[0, ["id", "parent_id", "text"]].tolist()
    ['7/2', '7/1', '<p>Agreed.</p>']
    """
    with files_in(existing_paths(path), (".json", ".jsonl", ".ndjson")) as files:
        posts = [
            post
            for file in files
            for post in read_records(file, _Post, "a Discourse post", _unwrap)
        ]
    if not posts:
        raise ValueError(
            f"{path} holds no Discourse posts. Save the JSON of /t/<topic id>.json or /posts.json."
        )
    posts.sort(key=lambda post: unix_seconds(post.updated_at) if post.updated_at else 0)
    titles = {post.topic_id: post.topic_title for post in posts if post.topic_title}
    categories = {post.topic_id: post.category_id for post in posts if post.category_id}
    # A post that was moved keeps its id and changes its place.
    latest = {post.id or (post.topic_id, post.post_number): post for post in posts}
    placed = {(post.topic_id, post.post_number): post for post in latest.values()}
    return message_table(
        _row(post, titles.get(topic), categories.get(topic))
        for (topic, _), post in sorted(placed.items())
    )


def _unwrap(value: dict[str, Any]) -> list[Any] | None:
    stream = value.get("post_stream")
    posts = (stream if isinstance(stream, dict) else value).get("posts", value.get("latest_posts"))
    if not isinstance(posts, list):
        return None
    topic = {"topic_title": value.get("title"), "category_id": value.get("category_id")}
    if "id" in value:
        topic["topic_id"] = value["id"]
    return [topic | post if isinstance(post, dict) else post for post in posts]


def _row(post: _Post, title: str | None, category: int | None) -> tuple[Any, ...]:
    is_notice = post.user_deleted or post.post_type == _SMALL_ACTION
    text = "" if is_notice else post.cooked or post.raw or ""
    is_first = post.post_number == 1
    return (
        f"{post.topic_id}/{post.post_number}",
        None if is_first else f"{post.topic_id}/{post.reply_to_post_number or 1}",
        f"{post.topic_id}/1",
        join_texts(title, text) if is_first else text,
        category,
        post.username,
        post.created_at and unix_seconds(post.created_at),
        sum(action.count for action in post.actions_summary or () if action.id == _LIKE),
    )
