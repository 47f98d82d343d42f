"""The words in pieces of text that hold no white space."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise

import numpy as np
import regex
import scipy.sparse as sp

from skthread._text.markup import ENTITY
from skthread._text.pieces import (
    HAN,
    HIRAGANA,
    KATAKANA,
    THAI_LIKE,
    UNSPACED,
    as_code_points,
    is_han,
    number_keys,
    number_pieces,
)

_LONGEST_WORD = 40
_APOSTROPHES = re.compile("[\u2018\u2019\u02bc\u00b4`]")
_PUNCTUATION = "!\"'()*,.:;?"

# Shortcuts for the commonest pieces: Latin, Greek and Cyrillic words, and links and numbers.
_PLAIN_WORD = re.compile("[a-z\xdf-\u0131\u0141-\u0148\u014d-\u017e\u03ac-\u03ce\u0430-\u045f]++")
_PLAIN_NOISE = re.compile(r"https?://[!-{]*+|[!-@]*+")

_REST_OF_ADDRESS = rf"[^\s|{UNSPACED}\u3000-\u303f]*+"
# Each pattern starts at a mark, which lets the search skip from one to the next.
_NOISE = re.compile(
    rf"""\]\([^()\s]*+\)?                                       # the target of a Markdown link
      | <(?:[@\#!][^\s<>]*+>?|a?:\w++:\d++>)                    # Slack's and Discord's references
      | <(?:/|(?<![a-z0-9]<))[a-z_]++/?> | <(?:br|p)/?>         # stray tags and placeholders
      | :(?:(?<![a-z0-9:]:)|(?=[a-z]++_))[a-z0-9_+-]++:(?::[a-z0-9_+-]++:)*+(?![a-z0-9:])  # emoji
      | \[(?:[a-z]{{0,5}}+[{HAN}]{{1,7}}+[a-z]{{0,3}}+          # emoticons, as on Weibo
           | [a-z]{{2,5}}+(?=\][{HAN}\[]) | (?<=[{HAN}\]]\[)[a-z]{{2,5}}+
           | deleted|removed|email|phone|url|link               # left by moderators and anonymisers
          )\](?!\()
      | (?:'''|~~~)(?<=^...)[a-z+]{{1,12}}+$                    # the language of a block of code
      | 回[复覆]@[\w-]{{1,30}}+ | @(?<![a-z0-9]@)[\w-]{{1,30}}+(?:\.[a-z0-9_-]++)*+  # mentions
      | {ENTITY.pattern.replace("#", "[#]")}
    """,
    re.VERBOSE,
)
_ADDRESS = re.compile(
    rf"""(?:https?|ftp):{_REST_OF_ADDRESS} | \bwww\.{_REST_OF_ADDRESS}
      | (?<![a-z0-9_.+-]) (?: [a-z0-9_.+-]*+ @ [a-z0-9_.-]++    # mail addresses
                            | u/[a-z0-9_-]++
                            | [a-z0-9_.+-]++ (?:(?<=\.png)|(?<=\.jpg)|(?<=\.gif)|(?<=\.jpeg))
                            | [a-z0-9-]++ (?:\.[a-z0-9-]++)++ (?<=[a-z]{{2}}) /{_REST_OF_ADDRESS} )
      | \.(?:com|org|edu|gov)\b | \bmailto:
    """,
    re.VERBOSE,
)
_MAY_HOLD_ADDRESS = re.compile(r"[.:@/](?<=[a-z0-9_+-].)(?:(?<=[ps]:)|[a-z0-9_/-])")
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
_HIRAGANA = re.compile(f"[{HIRAGANA}]")
_HAN = re.compile(f"[{HAN}]")
# A letter with the vowels and marks that cannot stand without it.
_CLUSTER = regex.compile(r"[\u0e40-\u0e44\u0ec0-\u0ec4]?.[\p{M}\u0e30\u0e32\u0e33\u0eb0\u0eb2]*")


def words_in(piece: str) -> list[str]:
    """The lower-case words of `piece` in order, without addresses, markup, numbers or clitics."""
    word = piece.strip(_PUNCTUATION).lower()
    if word in ("http", "https") and ":" in piece:  # a link that was cut short
        return []
    if word.isalpha() and (word.isascii() or _PLAIN_WORD.fullmatch(word)):
        return [word] if 1 < len(word) <= _LONGEST_WORD else []
    if _PLAIN_NOISE.fullmatch(word):
        return []
    return _split(_without_noise(piece))


def bare(piece: str) -> str:
    """`piece` in lower case, without the punctuation around it."""
    return _normalise(piece).strip(_PUNCTUATION)


def count_words(pieces: list[str], literal: set[str]) -> tuple[list[str], sp.csr_matrix]:
    """The distinct `words_in` these pieces, and a matrix of pieces by words.

    A piece that is one of the `literal` words counts as it is. Chinese pieces are whole sentences
    that seldom recur, so they are read in bulk.
    """
    is_chinese = np.fromiter(map(_is_chinese, pieces), bool, len(pieces))
    order = np.argsort(is_chinese, kind="stable")
    n_others = len(pieces) - int(is_chinese.sum())
    ordered = [pieces[i] for i in order.tolist()]
    points = as_code_points("\n".join(map(_without_noise, ordered[n_others:])))
    han = is_han(points)
    pairs, pair_codes, pair_rows = _pairs(points, han)
    rests = _rests(points, han) if n_others < len(pieces) else []
    others: Iterable[list[str]] = map(words_in, ordered[:n_others])
    if literal:
        others = ([bare(p)] if bare(p) in literal else words_in(p) for p in ordered[:n_others])
    words = number_pieces(chain(others, map(cache(_split), rests), [pairs]))
    n_plain = words.offsets[-2]
    rows = np.r_[np.repeat(order, np.diff(words.offsets[:-1])), order[n_others + pair_rows]]
    columns = np.r_[words.codes[:n_plain], words.codes[n_plain + pair_codes]]
    shape = len(pieces), len(words.distinct)
    return words.distinct, sp.csr_matrix((np.ones(len(rows), np.int32), (rows, columns)), shape)


def _is_chinese(piece: str) -> bool:
    return not piece.isascii() and _HAN.search(piece) is not None


def _pairs(points: np.ndarray, han: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct pairs and lone characters; then the number and the line of each in `points`."""
    follows, is_followed = np.r_[False, han[:-1]], np.r_[han[1:], False]
    starts = np.flatnonzero(han & (is_followed | ~follows))
    seconds = np.where(is_followed[starts], points[np.minimum(starts + 1, len(points) - 1)], 0)
    keys, codes = number_keys(points[starts] | seconds.astype(np.uint64) << 32)
    lines = np.cumsum(points == ord("\n"), dtype=np.int32)[starts]
    return keys.astype("<u8").view("<U2").tolist(), codes, lines


def _rests(points: np.ndarray, han: np.ndarray) -> list[str]:
    """The lines of `points`, with a space for each run of Chinese characters."""
    rest = np.where(han, ord(" "), points)[~(han & np.r_[False, han[:-1]])]
    return rest.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass").split("\n")


def _without_noise(piece: str) -> str:
    if len(piece) > _LONGEST_WORD and _ENCODED_DATA.fullmatch(piece):
        return ""
    text = _NOISE.sub(" ", _normalise(piece))
    if _MAY_HOLD_ADDRESS.search(text):
        text = _ADDRESS.sub(" ", text)
    if not text.isascii() and _HIRAGANA.search(text) and _KANJI_OR_KATAKANA.search(text):
        return _HIRAGANA.sub(" ", text)  # beside those, it writes mostly particles and endings
    return text


def _split(text: str) -> list[str]:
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
