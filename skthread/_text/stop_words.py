"""Words that say nothing of a topic, by language."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import numpy as np
import scipy.sparse as sp
import stopwordsiso
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from skthread._text.pieces import as_code_points
from skthread._text.tokens import words_in

_TOPICAL = """
    amount bill bottom call computer cry describe detail empty fill fire front full interest mill
    move name serious show side sincere system thick thin top
"""
_CONTRACTIONS = """
    aint arent cant couldnt couldve didnt doesnt dont hadnt hasnt havent hes im isnt itll ive lets
    shes shouldnt shouldve thats theres theyd theyll theyre theyve wasnt werent weve whats whos
    wont wouldnt wouldve y'all youd youll youre youve gonna gotta wanna kinda dunno ll ve nt
"""
_CONVERSATION = """
    able actually anybody basically came come comes coming definitely did does doing edit everybody
    exactly gets getting goes going gone got guess haha having hello hey hi hmm just know let like
    lol lot lots make makes making maybe mean need oh ok okay pretty probably quite really said say
    saying says shall somebody sure thank thanks thing things think tho thought use used using want
    way went xd yeah yep yes
"""
_ENGLISH = (ENGLISH_STOP_WORDS - set(_TOPICAL.split())).union(
    _CONTRACTIONS.split(), _CONVERSATION.split()
)


@cache
def offered_languages() -> list[str]:
    """The ISO 639-1 codes of the languages that have a list."""
    return sorted(stopwordsiso.langs())


@cache
def stop_words_of(language: str) -> frozenset[str]:
    """The stop words of the language with this ISO 639-1 code, spelt as our tokens are."""
    if language.lower() == "en":
        return _ENGLISH
    if language.lower() not in offered_languages():
        raise ValueError(
            f"There is no stop-word list for language={language!r}. Use 'auto', None or codes "
            f"among {offered_languages()}, or pass your own words as stop_words=."
        )
    lists, language = _lists(), language.lower()
    if language in lists["function_words"]:
        return as_tokens(lists["function_words"][language].split())
    topical = as_tokens(lists["topical"].get(language, "").split())
    return as_tokens(stopwordsiso.stopwords(language)) - topical


def as_tokens(words: Iterable[str]) -> frozenset[str]:
    """`words` as the tokeniser spells them. A phrase doesn't make stop words of its parts."""
    spelt = ([token for piece in word.split() for token in words_in(piece)] for word in words)
    return frozenset(tokens[0] for tokens in spelt if len(tokens) == 1)


def mark_stop_words(words: list[str], languages: list[str]) -> sp.csc_matrix:
    """A matrix of `words` by `languages`, with a 1 for each stop word."""
    lists = list(map(stop_words_of, languages))
    anywhere = frozenset().union(*lists)
    row_of = {word: row for row, word in enumerate(words) if word in anywhere}
    rows = [{row_of[word] for word in row_of.keys() & listed} for listed in lists]
    if "zh" in languages:
        rows[languages.index("zh")].update(_with_particles(words))
    offsets = np.cumsum([0, *map(len, rows)])
    indices = np.array([row for found in rows for row in sorted(found)], np.int32)
    return sp.csc_matrix((np.ones_like(indices), indices, offsets), (len(words), len(languages)))


def _with_particles(words: list[str]) -> list[int]:
    """Chinese is read in pairs, and most pairs with a particle or a pronoun are no word at all."""
    chinese = _lists()["chinese"]
    particles = as_code_points("".join(chinese["particles"].split()))
    pairs = np.array(words, "<U2").view("<u4").reshape(-1, 2)
    spared = set(chinese["words"].split())
    found = np.flatnonzero(np.isin(pairs, particles).any(axis=1)).tolist()
    return [row for row in found if words[row] not in spared]


@cache
def _lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("stop_words.toml").read_text("utf-8"))
