"""HTML and BBCode to plain text, less the quotations that they mark.

Forum text mixes markup with prose such as ``vector<int>`` or ``a <b and c> d``, which a browser
would swallow. So only a well-formed tag with a known name reaches the parser. That also keeps it
linear: it never searches ahead for the end of a tag, and it builds no tree.
"""

import html
import re
from html.parser import HTMLParser

FENCED_CODE = r"^[ ]{0,3}(?:```[^`\n]*+$(?s:.*?)(?:```|\Z)|~~~\w*+[ \r]*+$(?s:.*?)^~~~)"

_DROPPED = {"blockquote", "head", "script", "style"}
_BLOCK_NAMES = """
    article aside body br center dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6
    header hr html li ol p pre section summary table tbody td tfoot th thead tr ul
"""
_INLINE_NAMES = """
    a abbr audio b big cite code del em font i iframe img ins kbd mark meta o:p q s small source
    span strike strong sub sup tt u video wbr
"""
_BLOCKS = _DROPPED.union(_BLOCK_NAMES.split())
_NAMES = "|".join(sorted(_BLOCKS.union(_INLINE_NAMES.split())))
_ATTRIBUTE = r"""[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
_FLAG = r"(?:data-[\w-]++|allowfullscreen|async|autoplay|controls|hidden|loop|muted|nowrap|open)"
_AFTER_BRACKET = (
    rf"(?:/?(?:{_NAMES})(?:\s++(?:{_ATTRIBUTE}|{_FLAG}))*+\s*+/?>"
    r"|!--[^<>]*+(?<=--)>|!doctype[^<>]*+>)"
)
_FLAGS = re.IGNORECASE | re.ASCII
TAG = re.compile(f"<{_AFTER_BRACKET}", _FLAGS)
_LITERAL = re.compile(rf"{FENCED_CODE}|`[^`\n]++`|<(?!{_AFTER_BRACKET})", _FLAGS | re.MULTILINE)
_BREAK = re.compile(r"</?p>|<br ?/?>")
_ESCAPED_HTML = ("&lt;div", "&lt;p&gt;", "&lt;!--")
# Hacker News leaves its paragraphs open, and its users quote by setting a whole one in italics.
_ITALIC_PARAGRAPH = re.compile(r'(?:\A|<p>)\s*+"?<i>[^<]*+</i>"?\s*+(?=<p>)')

_BBCODE = re.compile(r"\[(/?)([a-z]{1,7})((?:[= ][^\[\]\n]*+)?)\](?!\()", _FLAGS)
_BBCODE_AS_HTML = {
    **dict.fromkeys(["b", "i", "u", "s", "url", "color", "size", "font", "spoiler"], "span"),
    **dict.fromkeys(["list", "center", "img"], "div"),
    "quote": "blockquote",
    "code": "pre",
}
# The semicolon is required, or "cats&notes" would lose letters to "&not".
ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")


def markup_to_text(text: str) -> str:
    """`text` without tags, entities, or the content of closed quotation elements."""
    if text.startswith(_ESCAPED_HTML):
        text = html.unescape(text)
    if "[/" in text:
        text = _bbcode_to_html(text)
    if "<" in text and TAG.search(text):
        text = _html_to_text(text)
    return ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    return html.unescape(f"&{entity[1]};")


def _bbcode_to_html(text: str) -> str:
    closed = {name.lower() for slash, name, _ in _BBCODE.findall(text) if slash}
    known = closed & _BBCODE_AS_HTML.keys()  # "a[i]" with no "[/i]" is not markup

    def as_html(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        return f"<{tag[1]}{_BBCODE_AS_HTML[name]}>" if name in known else tag[0]

    return _BBCODE.sub(as_html, text)


def _html_to_text(markup: str) -> str:
    if "<i>" in markup and "</p>" not in markup:
        markup = _ITALIC_PARAGRAPH.sub("", markup)
    if "`" not in markup and "~~~" not in markup:
        markup = _BREAK.sub("\n", markup)  # most messages have no other tag, and skip the parser
        if "<" not in markup:
            return markup
    markup = markup.replace("&", "&amp;")  # entities are decoded afterwards, with or without tags
    parser = _TextCollector()
    parser.feed(_LITERAL.sub(lambda literal: literal[0].replace("<", "&lt;"), markup))
    parser.close()
    return "".join(parser.pieces)


class _TextCollector(HTMLParser):
    """Writes code as Markdown would, so that a prompt in it is not taken for a quote later."""

    # An unclosed <script> is somebody talking about scripts: it must not hide the rest.
    CDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._opened_at: dict[str, list[int]] = {}
        self._in_pre = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _DROPPED:
            self._opened_at.setdefault(tag, []).append(len(self.pieces))
        self._separate(tag)
        self._in_pre |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if starts := self._opened_at.get(tag):
            del self.pieces[starts.pop() :]
        self._in_pre &= tag != "pre"
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if self._in_pre:
            indent = "    " if self.pieces[-1:] == ["\n"] else ""
            data = indent + data.replace("\n", "\n    ")
        self.pieces.append(data)

    def _separate(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.pieces.append("\n")
        elif tag == "code" and not self._in_pre:
            self.pieces.append("`")
        elif tag == "img":
            self.pieces.append(" ")
