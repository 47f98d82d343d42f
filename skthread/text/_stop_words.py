"""Words that say nothing of a topic, and the languages that a corpus is written in."""

from collections.abc import Iterable, Mapping
from functools import cache

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from skthread.text._tokens import words_in

_TOPICAL = "bill computer cry fire interest mill system thick thin"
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
    way went yeah yep yes
"""
_ENGLISH = (ENGLISH_STOP_WORDS - set(_TOPICAL.split())).union(
    _CONTRACTIONS.split(), _CONVERSATION.split()
)

# A language is present if its stop words are this share of all tokens, and this varied.
_LEAST_SHARE = 0.02
_LEAST_DISTINCT = 20


@cache
def stop_words_of(language: str) -> frozenset[str]:
    """The stop words of the language with this ISO 639-1 code, spelt as our tokens are."""
    if language == "en":
        return _ENGLISH
    import stopwordsiso

    if not stopwordsiso.has_lang(language):
        raise ValueError(
            f"There is no stop-word list for language={language!r}. Use 'auto', None or codes "
            f"among {sorted(stopwordsiso.langs())}, or pass your own words as stop_words=."
        )
    return as_tokens(stopwordsiso.stopwords(language))


def as_tokens(words: Iterable[str]) -> frozenset[str]:
    """`words` as the tokeniser spells them. A phrase doesn't make stop words of its parts."""
    return frozenset(tokens[0] for tokens in map(words_in, words) if len(tokens) == 1)


def detect_languages(frequencies: Mapping[str, int]) -> list[str]:
    """English, which turns up on any forum, and each language that explains enough other tokens."""
    import stopwordsiso

    least = _LEAST_SHARE * sum(frequencies.values())
    unexplained = frequencies.keys() - _ENGLISH
    found = {code: unexplained & stopwordsiso.stopwords(code) for code in stopwordsiso.langs()}
    del found["en"]
    languages = ["en"]
    while True:
        n_tokens, best = max((_evidence(found[code], frequencies), code) for code in found)
        if n_tokens <= least:
            return languages
        languages.append(best)
        found = {code: words - found[best] for code, words in found.items()}


def _evidence(words: set[str], frequencies: Mapping[str, int]) -> int:
    """The tokens of `words` but the top three: "die", "war" and "hat" don't make a text German."""
    if len(words) < _LEAST_DISTINCT:
        return 0
    return sum(sorted(frequencies[word] for word in words)[:-3])
