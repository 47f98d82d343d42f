"""HTML and BBCode to plain text, less the quotations that they mark.

Forum text mixes markup with prose such as ``vector<int>`` or ``a <b and c> d``, which a browser
would swallow. So the parser gets only the tags that are closed, and to a limited depth, because
its time grows with the square of the depth.
"""

import html
import re
from functools import lru_cache
from operator import itemgetter

from selectolax.lexbor import LexborHTMLParser

FENCED_CODE = r"^[ ]{0,3}(?:```[^`\n]*+$(?s:.*?)(?:```|\Z)|~~~\w*+[ \r]*+$(?s:.*?)^[ ]{0,3}~~~)"

# Quotations with their headers, previews of links and files, names, icons and hidden content.
_NOT_THE_AUTHORS = """
    blockquote, .quote, .gmail_quote, .moz-cite-prefix, .onebox, .message_embed, .lightbox .meta,
    [class*=mention]:not(.hashtag), .emoji, svg, iframe, script, style, title, template, [hidden]
"""
_WITHIN_A_LINE = """
    a abbr b big cite code del em font i ins kbd mark q s small span strike strong sub sup time tt u
"""
_SEPARATORS = {**dict.fromkeys(_WITHIN_A_LINE.split(), ""), "img": " ", "td": " ", "th": " "}
_DEEPEST = 64
_LAST_KNOWN_TAG_ID = 1000  # the parser numbers other names by their address in memory

_ATTRIBUTE = r"""[\w:-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++))?+"""
_TOKEN = re.compile(
    rf"""( <(/?)([a-z][a-z0-9:-]{{0,40}}+)((?:\s++{_ATTRIBUTE}){{0,50}}+\s*+/?)>
         | <!--(?:[^<-]++|(?!<!--|-->).)*+--> | <[!?](?:doctype|xml)[^<>]*+>
         | {FENCED_CODE} | `[^`\n]++` | < )""",
    re.IGNORECASE | re.ASCII | re.MULTILINE | re.VERBOSE,
)
_BREAK = re.compile(r"</?p>|<br ?/?>")
_LINK = re.compile(r'<a href="[^"<]*+"(?: rel="[^"<]*+")?>([^<]*+)</a>')
_NAME_OR_ICON = re.compile(
    r'<span (?:[\w-]++="[^"<>]*+" )?class="(?:user-mention|emoji)[ "][^<>]*+>[^<]*+</span>'
)
_ESCAPED_HTML = ("&lt;div", "&lt;p&gt;", "&lt;!--")
# Hacker News leaves its paragraphs open, and its users quote by setting a whole one in italics.
_ITALIC_PARAGRAPH = re.compile(r'(?:\A|<p>)\s*+"?<i>[^<]*+</i>"?\s*+(?=<p>)')
_MARKDOWN_IMAGE = re.compile(r"!\[[^\[\]\n]*+\]\([^()\n]*+\)")

_BBCODE = re.compile(r"\[(/?)([a-z]{1,12})((?:[=: ][^\[\]\n]*+)?)\]", re.IGNORECASE | re.ASCII)
_BBCODE_AS_HTML = {
    **dict.fromkeys(["list", "center", "tr", "td"], "div"),
    **dict.fromkeys(["quote", "img", "attach", "attachment", "user", "mention"], "blockquote"),
    "code": "pre",
}
# The semicolon is required, or "cats&notes" would lose letters to "&not".
ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")


def markup_to_text(text: str) -> str:
    """`text` without tags, entities, images, or the content of closed quotation elements."""
    if text.startswith(_ESCAPED_HTML):
        text = html.unescape(text)
    if "[/" in text:
        text = _bbcode_to_html(text)
    if "![" in text:
        text = _MARKDOWN_IMAGE.sub(" ", text)
    if "<" in text and ">" in text:
        text = _html_to_text(text)
    return ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    return html.unescape(f"&{entity[1]};")


def _bbcode_to_html(text: str) -> str:
    # "a[i]" with no "[/i]" is not markup, nor is the Markdown link "[/r](...)" with no "[r]".
    tags = {(slash, name.lower()) for slash, name, _ in _BBCODE.findall(text)}

    def as_html(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        is_markup = ("/", name) in tags and (("", name) in tags or name in _BBCODE_AS_HTML)
        return f"<{tag[1]}{_BBCODE_AS_HTML.get(name, 'span')}>" if is_markup else tag[0]

    return _BBCODE.sub(as_html, text)


def _html_to_text(markup: str) -> str:
    if "<i>" in markup and "</p>" not in markup:
        markup = _ITALIC_PARAGRAPH.sub("", markup)
    if "`" not in markup and "~~~" not in markup:
        markup = _BREAK.sub("\n", markup)  # most messages have no other tags, and skip the parser
        markup = _NAME_OR_ICON.sub("", _LINK.sub(itemgetter(1), markup))
        if "<" not in markup:
            return markup
    # Entities are decoded afterwards, with or without tags.
    balanced = _balance(markup.replace("&", "&amp;"))
    if "<" not in balanced:
        return balanced.replace("&lt;", "<").replace("&amp;", "&")
    tree = LexborHTMLParser(f"<body>{balanced}")
    for node in reversed(tree.css(_NOT_THE_AUTHORS)):
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)
    if "<code" in balanced or "<pre" in balanced:
        # Written as Markdown would, a prompt in code is not taken for a quote later.
        for node in tree.css("pre"):
            node.replace_with(f"\n{node.text()}".replace("\n", "\n    "))
        for node in tree.css("code"):
            node.replace_with(f"`{node.text()}`")
    return tree.body.text() if tree.body else ""


def _balance(markup: str) -> str:
    """`markup` with only tags that pair up, line breaks around blocks, and prose escaped."""
    parts = _TOKEN.split(markup)
    tokens, slashes, names, attributes = (parts[group::5] for group in range(1, 5))
    partner = _pair(slashes, names)
    depth = 0
    for i, (token, name) in enumerate(zip(tokens, names, strict=True)):
        if not name:
            tokens[i] = "" if token.startswith(("<!", "<?")) else token.replace("<", "&lt;")
            continue
        name = name.lower()
        separator = _SEPARATORS.get(name, "\n")
        if i in partner:
            depth += partner[i] > i
            tokens[i] = f"{separator}{token if depth <= _DEEPEST else ''}{separator}"
            depth -= partner[i] < i
        elif _is_lone_tag(name, slashes[i] + attributes[i]):
            tokens[i] = separator
        else:
            tokens[i] = token.replace("<", "&lt;")
    return "".join(map(str.__add__, parts[::5], [*tokens, ""]))


def _pair(slashes: list[str], names: list[str]) -> dict[int, int]:
    """The place of each tag's partner, for the tags that have one."""
    waiting: dict[str, list[int]] = {}
    partner = {}
    for i, name in enumerate(names):
        if name and not slashes[i]:
            waiting.setdefault(name.lower(), []).append(i)
        elif name and (opened := waiting.get(name.lower())):
            partner[i] = opened.pop()
            partner[partner[i]] = i
    return partner


def _is_lone_tag(name: str, rest: str) -> bool:
    """Whether a tag with no partner is markup: ``<br>`` is, ``<int>`` and ``<b and c>`` are not."""
    if "=" in rest or "/" in rest:
        return True
    is_element, is_void = _ask_the_parser(name)
    return is_void if rest.strip() else is_element


@lru_cache(maxsize=1024)
def _ask_the_parser(name: str) -> tuple[bool, bool]:
    """Whether HTML has an element of this name, and whether that takes no content."""
    body = LexborHTMLParser(f"<body><{name}>x").body
    if body is None or body.child is None or body.child.tag != name:
        return True, False  # such as "td", which is ignored out of its place
    return body.child.tag_id <= _LAST_KNOWN_TAG_ID, body.child.child is None
