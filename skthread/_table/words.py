"""The words that show a topic, and the names made of them."""

import numpy as np
from scipy.stats import rankdata

from skthread._table.topics import largest
from skthread._text.phrases import Phrases, display_terms

RANKS = ("probability", "relevance", "frex")
_RELEVANCE_WEIGHT = 0.6  # of a word's probability against its lift, as Sievert and Shirley advise
_EXCLUSIVITY_WEIGHT = 0.5
_NAME_TERMS, _MOST_NAME_TERMS = 3, 8


def word_scores(topics: np.ndarray, frequencies: np.ndarray, rank: str) -> np.ndarray:
    """A score for each topic and word. `frequencies` are the words' shares of the corpus."""
    if rank not in RANKS:
        raise ValueError(f"rank must be one of {RANKS}; got {rank!r}.")
    if rank == "probability":
        return topics
    if rank == "relevance":
        return relevance(topics, frequencies, _RELEVANCE_WEIGHT)
    frequent, exclusive = (rankdata(each, axis=1) for each in (topics, topics / topics.sum(axis=0)))
    return 1 / (_EXCLUSIVITY_WEIGHT / exclusive + (1 - _EXCLUSIVITY_WEIGHT) / frequent)


def relevance(topics: np.ndarray, frequencies: np.ndarray, weight: float) -> np.ndarray:
    """Scores that rank by probability at a `weight` of 1, and by lift at 0."""
    if weight == 1:
        return topics
    known = np.where(frequencies > 0, frequencies, np.inf)
    return np.log(topics) - (1 - weight) * np.log(known)


def top_terms(
    scores: np.ndarray, vocabulary: np.ndarray, phrases: Phrases | None, n: int
) -> np.ndarray:
    """Each topic's `n` best words, with a phrase in the place of its words."""
    if phrases is None:
        return vocabulary[largest(scores, n)]
    words = vocabulary.tolist()
    terms = [display_terms(row, words, phrases, n) for row in largest(scores, 5 * n)]
    width = min(map(len, terms))
    return np.array([row[:width] for row in terms], dtype=object)


def name_topics(
    topics: np.ndarray,
    frequencies: np.ndarray,
    vocabulary: np.ndarray,
    phrases: Phrases | None,
    settled: dict[int, str],
) -> list[str]:
    """Each topic's most relevant terms, and more where it takes those to tell it from the others.

    The topics in `settled` keep those names.
    """
    scores = relevance(topics, frequencies, _RELEVANCE_WEIGHT)
    names = dict(settled)
    taken = {frozenset(name.split(", ")) for name in names.values()}
    best = top_terms(scores, vocabulary, phrases, _MOST_NAME_TERMS).tolist()
    for topic, terms in enumerate(best):
        if topic not in names:
            choices = [terms[:n] for n in range(_NAME_TERMS, _MOST_NAME_TERMS + 1)]
            choices.append([*terms[:_NAME_TERMS], f"topic {topic}"])
            chosen = next((each for each in choices if frozenset(each) not in taken), choices[-1])
            names[topic] = ", ".join(chosen)
            taken.add(frozenset(chosen))
    return [names[topic] for topic in range(len(topics))]
