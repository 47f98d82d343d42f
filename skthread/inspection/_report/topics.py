"""Each topic's words at every relevance, and its place on the map."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale, normalize

from skthread._messages import Messages
from skthread._table import ThreadTopicModel
from skthread._table.topics import coherence, largest
from skthread._table.words import relevance, top_terms
from skthread.inspection._report.estimates import rounded

_WEIGHTS = np.arange(11) / 10  # the slider's stops
_N_TERMS, _N_LISTED, _N_SIMILAR = 15, 10, 3
_CELLS_A_TOPIC = 1.6


def describe(model: ThreadTopicModel, messages: Messages) -> list[dict[str, Any]]:
    """What the page says of each topic, apart from estimates and messages."""
    coherences = rounded(coherence(messages.counts, model.components_))
    # Less their mean, since the words that every topic uses make none like another.
    roots = np.sqrt(model.components_)
    vectors = normalize(roots - roots.mean(axis=0))
    likeness = vectors @ vectors.T - 3 * np.eye(len(vectors))
    similar, places = largest(likeness, _N_SIMILAR)[:, : len(vectors) - 1], _places(vectors)
    listed, ranked = model.top_words(_N_LISTED), _ranked_terms(model)
    return [
        {
            "name": str(name),
            "words": listed[topic].tolist(),
            "coherence": coherences[topic],
            "similar": similar[topic].tolist(),
            "place": rounded(places[topic]),
            **ranked[topic],
        }
        for topic, name in enumerate(model.topic_names_)
    ]


def _ranked_terms(model: ThreadTopicModel) -> list[dict[str, Any]]:
    """By topic: `terms` with their uses in 1,000 words, there and overall; `orders` by stop."""
    topics, unigram, words = model.components_, model.smoother_.model_.unigram, model.vocabulary_
    seen: list[dict[tuple[str, int], int]] = [{} for _ in topics]
    orders: list[list[list[int]]] = [[] for _ in topics]
    for weight in _WEIGHTS:
        scores = relevance(topics, unigram, weight)
        terms = top_terms(scores, words, model.phrases_, _N_TERMS)
        for topic, columns in enumerate(largest(scores, 5 * _N_TERMS).tolist()):
            remaining, known = iter(columns), seen[topic]
            # A phrase is measured by the word that earned it its place.
            pairs = [(x, next(c for c in remaining if _is_in(words[c], x))) for x in terms[topic]]
            orders[topic].append([known.setdefault(pair, len(known)) for pair in pairs])
    return [
        {
            "terms": [[x, *rounded(1000 * np.array([row[c], unigram[c]]))] for x, c in known],
            "orders": order,
        }
        for row, known, order in zip(topics, seen, orders, strict=True)
    ]


def _is_in(word: str, term: str) -> bool:
    is_unspaced = len(word) == 2 and not word.isascii()  # as a pair of Chinese characters is
    return word in term if is_unspaced else f" {word} " in f" {term} "


def _places(vectors: np.ndarray) -> np.ndarray:
    """Cells of a honeycomb, so that no topic hides another; near ones for like topics."""
    n_topics = len(vectors)
    side = int(np.ceil(np.sqrt(_CELLS_A_TOPIC * n_topics)))
    row, column = np.indices((side, side)).reshape(2, -1)
    cells = np.column_stack([column + 0.5 + row % 2 / 2, row + 0.5])
    if n_topics < 4:
        return cells[:n_topics]
    layout = TSNE(
        perplexity=min(n_topics / 4, 10),
        metric="precomputed",
        init="random",
        method="exact",
        learning_rate=10,
        max_iter=500,
        random_state=0,
    )
    points = side * minmax_scale(layout.fit_transform(np.maximum(1 - vectors @ vectors.T, 0)))
    return cells[linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]]
