"""Corpora in ConvoKit's folder format."""

from collections.abc import Iterable
from typing import Any

import msgspec

from skthread._text.quotes import join_texts
from skthread.io._files import File, FilePath, existing_paths, files_in, plain_name
from skthread.io._messages import message_table, whole_number
from skthread.io._records import read_records

_Id = str | int
_UTTERANCES = ("utterances.jsonl", "utterances.json")


class _Utterance(msgspec.Struct, gc=False):
    id: _Id
    text: str | None
    timestamp: Any = None
    meta: dict[str, Any] | None = None
    parent: _Id | None = msgspec.field(name="reply-to", default=None)
    conversation_id: _Id | None = None
    speaker: _Id | None = None
    # The last three under the names that older corpora use.
    reply_to: _Id | None = None
    root: _Id | None = None
    user: _Id | None = None

    def __post_init__(self) -> None:
        if self.parent is None:
            self.parent = self.reply_to
        if self.conversation_id is None:
            self.conversation_id = self.root
        if self.speaker is None:
            self.speaker = self.user


def read_convokit(path: FilePath, *, meta: str | Iterable[str] = ()) -> Any:
    """Read a ConvoKit corpus into a table, without ConvoKit.

    Parameters
    ----------
    path : path
        The corpus folder, its zip, or its ``utterances.jsonl`` or ``utterances.json``. If
        ``conversations.json`` is there too, a conversation's ``title`` or ``op-title`` is put
        before the text of its root.
    meta : str or list of str, optional
        Metadata fields of the utterances, or else of their conversations, to add as columns
        named ``meta.<field>``.

    Returns
    -------
    pandas.DataFrame
        One row an utterance, with the columns of :func:`read_reddit`. ``community`` and ``score``
        come from the ``subreddit`` and ``score`` metadata, where the corpus has them.
        ``timestamp`` is missing unless it is a number. An utterance without ``reply-to`` has no
        parent.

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
    fields = [meta] if isinstance(meta, str) else list(meta)
    paths = existing_paths(path)
    with files_in(paths, _UTTERANCES) as files:
        file = _utterances_among(files, path, is_given=files == paths)
        folder: Any = file.parent
        conversations = _read_conversations(folder / "conversations.json")
        utterances = read_records(file, _Utterance, "a ConvoKit utterance")
        table = message_table(
            (_row(utterance, conversations, fields) for utterance in utterances),
            [f"meta.{field}" for field in fields],
        )
    if absent := [field for field in fields if table[f"meta.{field}"].isna().all()]:
        raise ValueError(f"No utterance or conversation of {path} has the metadata {absent}.")
    return table


def _utterances_among(files: list[File], path: FilePath, is_given: bool) -> File:
    files = [file for file in files if is_given or plain_name(file.name) in _UTTERANCES]
    if not files:
        raise FileNotFoundError(f"{path} holds no utterances.jsonl. Pass a corpus's folder or zip.")
    if len(corpora := sorted({str(file.parent) for file in files})) > 1:
        raise ValueError(f"{path} holds several corpora. Pass one of them, such as {corpora[0]}.")
    return files[-1]  # of the two forms, ConvoKit too prefers the newer


def _read_conversations(file: File) -> dict[str, dict[str, Any]]:
    if not file.exists():
        return {}
    objects = read_records(file, dict[str, dict[str, Any]], "an object of conversations")
    return {key: entry.get("meta") or entry for each in objects for key, entry in each.items()}


def _row(
    utterance: _Utterance, conversations: dict[str, dict[str, Any]], fields: list[str]
) -> tuple[Any, ...]:
    thread = utterance.id if utterance.conversation_id is None else utterance.conversation_id
    conversation = conversations.get(str(thread), {})
    own = utterance.meta or {}
    text = utterance.text or ""
    title = conversation.get("title") or conversation.get("op-title")
    if title and utterance.parent in (None, utterance.id):
        text = text if text.startswith(str(title)) else join_texts(title, text)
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
