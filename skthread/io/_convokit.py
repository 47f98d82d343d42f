"""Corpora in ConvoKit's folder format."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from skthread.io._lines import FilePath, decode, read_records
from skthread.io._messages import message_table, post_text, whole_number

_Id = str | int
_UNSET = msgspec.UNSET


class _Utterance(msgspec.Struct, gc=False):
    id: _Id
    text: str | None
    timestamp: Any = None
    meta: dict[str, Any] | None = None
    parent: _Id | msgspec.UnsetType | None = msgspec.field(name="reply-to", default=_UNSET)
    conversation_id: _Id | None = None
    speaker: _Id | None = None
    # The last three under the names that older corpora use.
    reply_to: _Id | msgspec.UnsetType | None = _UNSET
    root: _Id | None = None
    user: _Id | None = None

    def __post_init__(self) -> None:
        if self.parent is _UNSET:
            self.parent = self.reply_to
        if self.parent is _UNSET:
            raise ValueError("it has neither `reply-to` nor `reply_to`")
        if self.conversation_id is None:
            self.conversation_id = self.root
        if self.speaker is None:
            self.speaker = self.user


def read_convokit(path: FilePath, *, meta: str | Iterable[str] = ()) -> Any:
    """Read a ConvoKit corpus into a table, without ConvoKit.

    Parameters
    ----------
    path : path
        The corpus folder, or its ``utterances.jsonl``. If ``conversations.json`` is there too, a
        conversation's title is put before the text of its root.
    meta : str or list of str, optional
        Metadata fields of the utterances, or else of their conversations, to add as columns
        named ``meta.<field>``.

    Returns
    -------
    pandas.DataFrame
        One row an utterance, with the columns of :func:`read_reddit`. ``community`` and ``score``
        come from the ``subreddit`` and ``score`` metadata, where the corpus has them.
        ``timestamp`` is missing unless it is a number.

    Raises
    ------
    ValueError
        For a bad line, naming the file and the line.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> line = '{"id": "b", "conversation_id": "a", "reply-to": "a", "text": "Agreed."}'
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "utterances.jsonl").write_text(line)
    ...     read_convokit(folder).loc[0, ["id", "parent_id", "text"]].tolist()
    ['b', 'a', 'Agreed.']
    """
    file = Path(path).expanduser()
    if file.is_dir():
        file /= "utterances.jsonl"
    fields = [meta] if isinstance(meta, str) else list(meta)
    conversations = _read_conversations(file.with_name("conversations.json"))
    utterances = read_records(file, _Utterance, "a ConvoKit utterance")
    table = message_table(
        (_row(utterance, conversations, fields) for utterance in utterances),
        [f"meta.{field}" for field in fields],
    )
    if absent := [field for field in fields if table[f"meta.{field}"].isna().all()]:
        raise ValueError(f"No utterance or conversation of {path} has the metadata {absent}.")
    return table


def _read_conversations(file: Path) -> dict[str, dict[str, Any]]:
    if not file.exists():
        return {}
    try:
        entries = decode(msgspec.json.Decoder(dict[str, dict[str, Any]]), file.read_bytes())
    except ValueError as error:
        raise ValueError(f"{file} is not a UTF-8 JSON object of conversations: {error}") from None
    return {key: entry.get("meta") or entry for key, entry in entries.items()}


def _row(
    utterance: _Utterance, conversations: dict[str, dict[str, Any]], fields: list[str]
) -> tuple[Any, ...]:
    conversation = conversations.get(str(utterance.conversation_id), {})
    own = utterance.meta or {}
    text = utterance.text or ""
    if utterance.parent is None and (title := conversation.get("title")):
        text = text if text.startswith(str(title)) else post_text(title, text)
    return (
        utterance.id,
        utterance.parent,
        utterance.conversation_id,
        text,
        own.get("subreddit") or conversation.get("subreddit"),
        utterance.speaker,
        _whole_number_or_none(utterance.timestamp),
        _whole_number_or_none(own.get("score")),
        *(own.get(field, conversation.get(field)) for field in fields),
    )


def _whole_number_or_none(value: Any) -> int | None:
    try:
        return whole_number(value)
    except (TypeError, ValueError):
        return None
