"""Mail archives in the mbox format."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import Any

from skthread._runtime.estimators import warn_user
from skthread._text.quotes import join_texts
from skthread.io._files import File, FilePath, existing_paths, files_in, folder_name, numbered_lines
from skthread.io._mail import Mail, parse_mail
from skthread.io._messages import message_table

# Many archives do not escape a sentence that starts with "From ", so that alone opens no mail. The
# line must give a time and a year, or nothing but a sender, and a header must follow it.
_ENVELOPE = re.compile(
    rb"From (?:.* \d\d?:\d\d(?::\d\d)? (?:\S++ ){0,2}\d{4}\b.{0,40}|[^\s:]*+)\s*+"
)
_HEADER = re.compile(rb"[A-Za-z][\w-]*+:(?!//)")
_MAIL_HEADER = re.compile(rb"^(?:from|message-id|date|subject):", re.IGNORECASE | re.MULTILINE)


def read_mbox(path: FilePath | Iterable[FilePath], *, encoding: str = "utf-8") -> Any:
    """Read a mailing list's archive, or any mbox, into a table.

    A mail's parent is the nearest one in the archive that its ``In-Reply-To`` or ``References``
    names, or else the absent mail that it answers. Subjects make no links. A mail that is there
    twice gives one row. One that has no ``Message-ID``, or reuses another mail's, gets an id.

    Parameters
    ----------
    path : path or list of paths
        Files, which may be compressed (``.gz``, ``.bz2``, ``.xz`` or ``.zst``), or a folder or zip
        of them. A file may also be a single mail. Files that hold no mail are named in a warning.
    encoding : str, default="utf-8"
        The encoding of mails that declare none. Bytes that do not fit it become U+FFFD.

    Returns
    -------
    pandas.DataFrame
        One row a mail, with the columns of :func:`read_reddit`. ``text`` is the plain text, or else
        the HTML, without attachments; the subject comes before it in a mail that answers none.
        ``community`` is the ``List-Id``, or else the name of the folder in which the file was
        found. ``author`` is the ``From`` header, and ``score`` is missing.

    Raises
    ------
    ValueError
        For a truncated archive, and if there is no mail.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "2021-May.txt").write_text(
    ...         "From bo@example.org Mon May  3 11:00:00 2021\\n"
    ...         "Message-ID: <2@example.org>\\nIn-Reply-To: <1@example.org>\\n\\nAgreed.\\n")
    ...     read_mbox(folder).loc[0, ["id", "parent_id", "text"]].tolist()
    ['2@example.org', '1@example.org', 'Agreed.']
    """
    codecs.lookup(encoding)
    paths = existing_paths(path)
    given = set(paths)
    mails, unread = [], []
    with files_in(paths) as files:
        for file in files:
            folder = None if file in given else folder_name(file)
            for start, data in _split(file):
                if start == 0 and not _is_mail(data):
                    unread += [str(file)] if data.strip() else []
                    continue
                mails.append(mail := parse_mail(data, encoding))
                mail.list_name = mail.list_name or folder
    expected = (
        "In an mbox, each mail starts with a line such as 'From ann Mon May 3 10:00:00 2021'."
    )
    if not mails:
        raise ValueError(f"{path} holds no mail. {expected}")
    if unread:
        warn_user(
            f"Left out text that is not mail, at the start of {len(unread):,} of the files: "
            f"{unread[:3]}. {expected}"
        )
    return message_table(_rows(_distinct(mails)))


def _split(file: File) -> Iterator[tuple[int, bytes]]:
    """The line of each envelope and the mail under it, after 0 and whatever precedes the first."""
    start, envelope, n_lines = 0, b"", 0
    lines: list[bytes] = []
    for number, line in numbered_lines(file):
        if envelope and _HEADER.match(line) and _ENVELOPE.fullmatch(envelope):
            yield start, b"".join(lines[:-n_lines])
            start, lines = number - 1, []
        lines.append(line)
        if envelope and n_lines < 3 and line.startswith((b" ", b"\t")):  # a long sender is folded
            envelope, n_lines = envelope.rstrip() + line, n_lines + 1
        else:
            envelope, n_lines = line if line.startswith(b"From ") else b"", 1
    yield start, b"".join(lines)


def _is_mail(data: bytes) -> bool:
    return bool(_HEADER.match(data) and _MAIL_HEADER.search(data))


def _distinct(mails: list[Mail]) -> dict[str, Mail]:
    """Each mail once, by id. A copy has the same date or, if it was sent again, the same text."""
    by_id: dict[str, Mail] = {}
    seen: set[tuple[str, object]] = set()
    for mail in mails:
        marks = {(mail.id, mark) for mark in (mail.timestamp, mail.text) if mark is not None}
        if seen.isdisjoint(marks):
            by_id[f"{mail.id} #{len(by_id)}" if mail.id in by_id else mail.id] = mail
        seen |= marks
    return by_id


def _rows(mails: dict[str, Mail]) -> Iterator[tuple[Any, ...]]:
    # Replies to absent mails still share a thread if they name the same first mail.
    first = {
        ancestor: mail.ancestors[-1]
        for mail in mails.values()
        for ancestor in mail.ancestors
        if ancestor not in mails and ancestor != mail.ancestors[-1]
    }
    for name, mail in mails.items():
        parent = next((ancestor for ancestor in mail.ancestors if ancestor in mails), None)
        thread = None
        if parent is None and mail.ancestors:
            parent = mail.ancestors[0]
            thread = first.get(parent, parent)
        text = mail.text if parent else join_texts(mail.subject, mail.text)
        yield name, parent, thread, text, mail.list_name, mail.author, mail.timestamp, None
