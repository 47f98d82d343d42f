"""The words in a piece of text that holds no white space."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import regex

from skthread.text._markup import ENTITY, TAG
from skthread.text._pieces import HAN, HIRAGANA, KATAKANA, THAI_LIKE, UNSPACED

_LONGEST_WORD = 40
_APOSTROPHES = re.compile("[\u2018\u2019\u02bc\u00b4`]")
_PUNCTUATION = "!\"'()*,.:;?"

_REST_OF_ADDRESS = rf"[^\s{UNSPACED}\u3000-\u303f]*+"
_NOISE = re.compile(
    rf"""(?:https?|ftp)://{_REST_OF_ADDRESS} | \bwww\.{_REST_OF_ADDRESS}
      | \]\([^()\s]*+\)?                                        # the target of a Markdown link
      | (?<![a-z0-9_.+-]) (?: [a-z0-9_.+-]*+ @ [a-z0-9_.-]++    # mail addresses and mentions
                            | u/[a-z0-9_-]++
                            | [a-z0-9-]++ (?:\.[a-z0-9-]++)++ (?<=[a-z]{{2}}) /{_REST_OF_ADDRESS} )
      | (?<![a-z0-9]) </?[a-z_]++>                              # unknown tags and placeholders
      | \.(?:com|org|edu|gov)\b
      | \[(?:deleted|removed|email|phone|url|link)\]            # left by moderators and anonymisers
      | {ENTITY.pattern.replace("#", "[#]")}
    """,
    re.VERBOSE,
)
_ENCODED_DATA = re.compile(r"[!-`]{45,}+|[A-Za-z0-9+/=]{64,}+")  # uuencode and base64

_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_NAME_WITH_SYMBOLS = r"c\+\+|[cf]#"
_WORD = regex.compile(
    rf"{_NAME_WITH_SYMBOLS}|{_LETTER}(?:{_LETTER}|\p{{M}}|['_\u00b7\u200c\u200d](?={_LETTER}))*+"
    rf"|[{HAN}]++|[{HIRAGANA}]++|[{KATAKANA}]++|[[{THAI_LIKE}]&&[\p{{L}}\p{{M}}]]++",
    regex.VERSION1,
)
_ASCII_WORD = re.compile(rf"{_NAME_WITH_SYMBOLS}|[a-z0-9]++(?:['_][a-z0-9]++)*+")
_CLITICS = re.compile(
    r"^(?:[cdjlmnst]|qu|un|[dn]?[aeu]ll)'(?=\w\w)|(?:'(?:s|re|ve|ll|d|m|ns?|ls?|hi|ho)){1,2}$"
)
_READ_IN_PAIRS = re.compile(f"[{HAN}{HIRAGANA}{THAI_LIKE}]")
_KANJI_OR_KATAKANA = re.compile(f"[{HAN}{KATAKANA}]")
_HIRAGANA = re.compile(f"[{HIRAGANA}]+")
_HAN = re.compile(f"[{HAN}]")
# A letter with the vowels and marks that cannot stand without it.
_CLUSTER = regex.compile(r"[\u0e40-\u0e44\u0ec0-\u0ec4]?.[\p{M}\u0e30\u0e32\u0e33\u0eb0\u0eb2]*")


def words_in(piece: str) -> list[str]:
    """The lower-case words of `piece`, without addresses, markup, numbers or clitics."""
    word = piece.strip(_PUNCTUATION).lower()
    if word.isascii() and word.isalpha():
        return [word] if 1 < len(word) <= _LONGEST_WORD else []
    if _ENCODED_DATA.fullmatch(piece):
        return []
    text = _normalise(piece)
    if "<" in text:
        text = TAG.sub(" ", text)
    text = _NOISE.sub(" ", text)
    if not text.isascii() and _KANJI_OR_KATAKANA.search(text):
        text = _HIRAGANA.sub(" ", text)  # beside those, it writes mostly particles and endings
    runs = (_ASCII_WORD if text.isascii() else _WORD).findall(text)
    return [word for run in runs for word in _words_in_run(run)]


def _normalise(text: str) -> str:
    if text.isascii():
        return text.lower().replace("`", "'")
    text = unicodedata.normalize("NFKC", _APOSTROPHES.sub("'", text.replace("\u2122", " ")))
    # Undo two side effects: Thai's vowel "am" split in two, and a second dot on Turkish's "i".
    return (
        text.lower().replace("\u0e4d\u0e32", "\u0e33").replace("i\u0307", "i").replace("\xad", "")
    )


def _words_in_run(run: str) -> Iterator[str]:
    if _READ_IN_PAIRS.match(run):
        # Without a dictionary, overlapping pairs are the usual stand-in for words.
        clusters = _CLUSTER.findall(run)
        yield from map("".join, pairwise(clusters))
        if len(clusters) == 1 and _HAN.match(run):
            yield run
        return
    if "'" in run:
        run = _CLITICS.sub("", run)
    if (
        1 < len(run) <= _LONGEST_WORD
        and not run.endswith("n't")
        and not run.replace("'", "").isnumeric()
    ):
        yield run
