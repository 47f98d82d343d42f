"""Exports of a Slack workspace."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from skthread.io._files import FilePath, existing_paths, files_in, folder_name
from skthread.io._messages import message_table, whole_number
from skthread.io._records import read_records

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# Any other subtype is an event, whose text Slack wrote.
_WRITTEN = {
    *(None, "", "me_message", "bot_message", "thread_broadcast", "reply_broadcast"),
    *("file_share", "file_comment"),
}
_REFERENCE = re.compile(r"<([@#!]|(?=[a-z]++:))([^<>|\s]++)(?:\|([^<>]*+))?>")


class _User(msgspec.Struct):
    id: str
    name: str | None = None


class _Comment(msgspec.Struct):
    comment: str = ""
    user: str | None = None


class _Upload(msgspec.Struct):
    initial_comment: _Comment | None = None


class _Reaction(msgspec.Struct):
    count: int = 0


class _Message(msgspec.Struct):
    ts: str | float
    thread_ts: str | float | None = None
    subtype: str | None = None
    text: str | None = None
    user: str | None = None
    username: str | None = None
    reactions: list[_Reaction] | None = None
    file: _Upload | None = None
    comment: _Comment | None = None

    def __post_init__(self) -> None:
        self.ts, self.thread_ts = (
            f"{float(ts):.6f}" for ts in (self.ts, self.thread_ts or self.ts)
        )


def read_slack(path: FilePath | Iterable[FilePath]) -> Any:
    """Read a Slack export into a table.

    Joins, renames, pins and other events give no row, unless a thread hangs from one: that stays,
    with no text, as a deleted message does. Mentions become ``@name`` and links ``[label](url)``.

    Parameters
    ----------
    path : path or list of paths
        The export's zip or folder, a channel's folder, or files of messages in such a folder.

    Returns
    -------
    pandas.DataFrame
        One row a message, with the columns of :func:`read_reddit`. ``id`` is ``<channel>/<ts>``,
        ``community`` the channel, and ``score`` the number of reactions. Slack's threads are flat:
        a reply's parent is the message that opened its thread.

    Raises
    ------
    ValueError
        For a file that is not Slack's JSON, naming it, and for an export without messages.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as export:
    ...     pathlib.Path(export, "ops").mkdir()
    ...     _ = pathlib.Path(export, "ops", "2024-05-01.json").write_text(
    ...         '[{"ts": "60.000200", "thread_ts": "50.000100", "text": "Agreed."}]')
    ...     read_slack(export).loc[0, ["id", "parent_id", "text"]].tolist()
    ['ops/60.000200', 'ops/50.000100', 'Agreed.']
    """
    paths = existing_paths(path)
    given = {each for each in paths if each.name != "users.json"}
    with files_in(paths, ".json") as files:
        names = {
            user.id: user.name or user.id
            for file in files
            if file.name in ("users.json", "org_users.json")
            for user in read_records(file, _User, "a Slack user")
        }
        days = [file for file in files if _DAY.match(file.name) or file in given]
        messages = [
            (channel, message)
            for file, channel in zip(days, map(folder_name, days), strict=True)
            for message in read_records(file, _Message, "a Slack message", _unwrap)
        ]
    if not messages:
        raise ValueError(
            f"{path} holds no Slack messages. Pass the export's zip or folder, in which each "
            "channel has a folder of files such as 2024-05-01.json."
        )
    answered = {
        (channel, each.thread_ts) for channel, each in messages if each.thread_ts != each.ts
    }
    return message_table(
        _row(message, channel, names)
        for channel, message in messages
        if message.subtype in _WRITTEN or (channel, message.ts) in answered
    )


def _unwrap(value: dict[str, Any]) -> list[Any] | None:
    return value.get("messages")  # as the API's conversations.history gives them


def _row(message: _Message, channel: str, names: dict[str, str]) -> tuple[Any, ...]:
    text, user = message.text if message.subtype in _WRITTEN else "", message.user
    if message.file and message.subtype in ("file_share", "file_comment"):
        # Older exports wrap the author's words in "... uploaded a file ... and commented".
        is_upload = message.subtype == "file_share"
        comment = (message.file.initial_comment if is_upload else message.comment) or _Comment()
        text, user = comment.comment, user or comment.user
    thread = f"{channel}/{message.thread_ts}"
    return (
        f"{channel}/{message.ts}",
        None if message.thread_ts == message.ts else thread,
        thread,
        _REFERENCE.sub(lambda reference: _spell_out(reference, names), text or ""),
        channel,
        names.get(user, user) if user else message.username,
        whole_number(message.ts),
        sum(reaction.count for reaction in message.reactions or ()),
    )


def _spell_out(reference: re.Match[str], names: dict[str, str]) -> str:
    sign, target, label = reference.groups()
    if not sign:
        return f"[{label}]({target})" if label and label not in target else target
    name = (label or names.get(target, target)).removeprefix("@")
    return f"#{name}" if sign == "#" else f"@{name}"
