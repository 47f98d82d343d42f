"""What mail programs add to a message: attributions, the history of the exchange, a signature."""

import re

_FROM = (
    "From|Von|De|Da|Van|Från|Fra|Od|Lähettäjä|Feladó|Kimden|Від|发件人|寄件者|差出人|\u041e\u0442"
)
_FIELD = r"[ *]{0,8}+[^\s:\uff1a>][^\n:\uff1a]{0,24}+[:\uff1a].*+(?:\n|\Z)"
# A sender and at least two more fields, each of which may be wrapped, perhaps under a rule.
_HEADERS = re.compile(
    rf"^(?:[ ]{{0,8}}+[-_]{{4}}.{{0,80}}+\n{{1,2}}+)?[ *]{{0,8}}+(?:{_FROM})[ ?\xa0]?[:\uff1a].*+\n"
    rf"(?:(?:.++\n)??{_FIELD}){{2,7}}+",
    re.MULTILINE,
)
_DATE_OR_ADDRESS = re.compile(r"\d:\d\d|\w@\w|\w at \w++\.\w")
_SENDER = re.compile(rf"\n[ *]{{0,8}}+(?:{_FROM})[ ?\xa0]?[:\uff1a]")
# The standard's "-- ". Without its space it may be a rule in prose, so less must follow it.
_SIGNATURE = re.compile(
    r"\n--(?: \r?(?:\n\s*+[^\n]{1,200}+){1,20}+|\r?(?:\n(?!--)[^\n]{2,79}+){1,8}+)\s*+\Z"
)
# With a time of day it is a program's line, even if no marked quote follows.
_TIMED_ATTRIBUTION = re.compile(
    r"^[ >|-]{0,12}+(?:On|Le|Am|El|Il|Op|Em|Den) (?=.{0,40}\d:\d\d).{0,160}?(?:\n.{0,120}?)??"
    r"(?:\b(?:wrote|crit|escribi.|ha scritto|escreveu|skrev).?"
    r"|\b(?:schrieb|schreef) .{0,80}):[ \r]*+$",
    re.MULTILINE,
)
# As archives hide them.
_SPELT_ADDRESS = re.compile(r"<[\w.+-]++ (?:at|using) [\w-]++\.[\w.-]++>?")
_INDENTED_QUOTE = re.compile(r"^ {4}>", re.MULTILINE)


def with_plain_quotes(text: str) -> str:
    """Emacs indents quotes as if they were code, under an attribution that starts with ">>>>>"."""
    return _INDENTED_QUOTE.sub(">", text) if ">>>>> " in text and "writes:" in text else text


def without_senders(text: str) -> str:
    """`text` less the attributions and spelt-out addresses that stand above no marked quote."""
    if ":\n" in text or ":\r" in text or text.endswith(":"):
        text = _TIMED_ATTRIBUTION.sub("", text)
    return _SPELT_ADDRESS.sub(" ", text)


def without_history(text: str) -> str:
    """`text` less each block of mail headers, and the unmarked message that one introduces."""
    if not _SENDER.search(f"\n{text}"):
        return text
    kept, start, has_own_text = [], 0, False
    for headers in _HEADERS.finditer(text):
        if not _DATE_OR_ADDRESS.search(headers[0]):
            continue  # "From: Leeds", "To: York", "Fare: 9"
        kept.append(text[start : headers.start()])
        start = headers.end()
        has_own_text = has_own_text or bool(kept[-1].strip())
        if has_own_text and not text[start : start + 10].lstrip().startswith(">"):
            return "".join(kept)
    return "".join([*kept, text[start:]])


def without_signature(text: str) -> str:
    """`text` less the few closing lines under a signature's delimiter."""
    found = _SIGNATURE.search(text)
    return text[: found.start()] if found and text.count("```", found.start()) == 0 else text
