"""One mail's headers and text."""

import email
import email.policy
import email.utils
import re
from dataclasses import dataclass
from email.message import Message
from hashlib import sha1

from skthread.io._messages import unix_seconds

# The standard library's parser of ids cuts or refuses many that real mailers write.
_ID = re.compile(r"<([^<>]++)>")
_TEXT_TYPES = ("text/plain", "text/html", "text/enriched", "text/markdown")
_ESCAPED_FROM = re.compile(rb"^>(>*+From )", re.MULTILINE)
_SUBJECT_PREFIX = re.compile(r"\A(?:\s*+(?:\[[^\[\]]*+\]|(?:re|aw|sv|fwd?):))*+\s*+", re.IGNORECASE)
# Mailman's archives flatten a mail's parts, and leave a stub with a link for each attachment.
_NEXT_PART = re.compile(r"^-{14} next part -{14}$", re.MULTILINE)
_STUB = re.compile(r"\s*+.*\.\.\.\n(?:.++\n){0,8}?(?i:url) ?: \S*/attachments/\S++\s*+")


@dataclass(slots=True)
class Mail:
    id: str
    ancestors: list[str]  # the nearest first
    subject: str
    text: str
    list_name: str | None
    author: str | None
    timestamp: int | None


def parse_mail(data: bytes, encoding: str) -> Mail:
    message = email.message_from_bytes(_ESCAPED_FROM.sub(rb"\1", data))
    headers = {
        name.lower(): " ".join(
            value.encode("ascii", "surrogateescape").decode(encoding, "replace").split()
        )
        for name, value in reversed(list(message.raw_items()))
    }
    author, subject = (_decode_words(headers.get(name, "")) for name in ("from", "subject"))
    parts = _NEXT_PART.split(_text(message, encoding).replace("\r\n", "\n"))
    text = "".join(part for part in parts if not _STUB.fullmatch(part)).strip()
    if not (own := _ids(headers.get("message-id", ""))):
        content = ascii((author, headers.get("date"), subject, text)).encode()
        own = [f"{sha1(content, usedforsecurity=False).hexdigest()}@no-id"]
    ancestors = _ancestors(headers.get("in-reply-to", ""), headers.get("references", ""))
    return Mail(
        id=own[0],
        ancestors=[ancestor for ancestor in ancestors if ancestor != own[0]],
        subject=_SUBJECT_PREFIX.sub("", subject),
        text=text,
        list_name=next(iter(_ids(headers.get("list-id", ""))), None),
        author=author or None,
        timestamp=_time(headers.get("date", "")),
    )


def _ids(header: str) -> list[str]:
    if bracketed := _ID.findall(header.replace("&lt;", "<").replace("&gt;", ">")):
        return [each.replace(" ", "") for each in bracketed]  # a long id may be folded
    return [header.strip("<>")] if header.strip("<>") and " " not in header else []


def _ancestors(in_reply_to: str, references: str) -> list[str]:
    # In "Message from Ann <address> of Monday <id>", only the last brackets hold an id.
    in_reply_to = re.sub(r"(?i)\bfrom [^<>]{0,99}<[^<>]*+>|<[^<>]*+>'s", "", in_reply_to)
    return [*_ids(in_reply_to), *reversed(_ids(references))]


def _decode_words(header: str) -> str:
    return str(email.policy.default.header_factory("subject", header)) if "=?" in header else header


def _time(header: str) -> int | None:
    try:
        return unix_seconds(email.utils.parsedate_to_datetime(header))
    except (ValueError, OverflowError):
        return None


def _text(part: Message, encoding: str) -> str:
    """What the sender wrote: no attachments, and of several versions the plainest."""
    if part.get_content_disposition() == "attachment":
        return ""
    content = part.get_payload(decode=not part.is_multipart())  # type: ignore[call-overload]
    if isinstance(content, list):
        is_mail = [each.get_content_maintype() == "message" for each in content]
        texts = [_text(each, encoding).strip() for each in content]
        own = [text for text, enclosed in zip(texts, is_mail, strict=True) if text and not enclosed]
        if part.get_content_subtype() == "alternative":
            own = own[:1]
        return "\n\n".join(own or filter(None, texts))
    # An archive may keep the multipart header of a mail that it has flattened.
    if part.get_content_maintype() != "multipart" and part.get_content_type() not in _TEXT_TYPES:
        return ""
    try:
        return content.decode(part.get_content_charset(encoding), "replace")
    except (LookupError, ValueError):  # "unknown-8bit" and its like declare no charset
        return content.decode(encoding, "replace")
