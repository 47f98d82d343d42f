"""The words that the table model's `score` hides, which depend on the table alone."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import hide_half, row_lengths
from skthread._forest import Forest
from skthread._table.cleaning import Cleaner
from skthread._text.units import WORD, read_units, without_units
from skthread.text import ForumVectorizer

_UNSPACED_RUN = 4  # characters of a script without spaces that are hidden together


class Halves(NamedTuple):
    """Each row's kept and hidden text, the weight of its hidden words, and their weighted number.

    Only leaves have either. The table's `stop_words` are not scored.
    """

    kept: list[str]
    hidden: list[str]
    weights: np.ndarray
    n_words: float
    stop_words: set[str]


def halve_leaves(cells: list[Any], forest: Forest, sample_weight: Any) -> Halves:
    """Under the default cleaning, so that no candidate earns anything from quotes or bots."""
    vectorizer = ForumVectorizer(min_df=1, max_features=None)
    cleaned = Cleaner().fit(cells, forest, vectorizer)[1].texts
    texts = [text if is_leaf else "" for text, is_leaf in zip(cleaned, forest.is_leaf, strict=True)]
    units = read_units(texts)
    place = np.arange(len(units.sizes)) - np.repeat(units.offsets[:-1], np.diff(units.offsets))
    starts_run = (units.sizes == WORD) | (place % _UNSPACED_RUN == 0)
    n_runs = np.append(0, np.cumsum(starts_run))
    cells_of_runs = np.ones(n_runs[-1]), np.arange(n_runs[-1]), n_runs[units.offsets]
    runs = sp.csr_array(cells_of_runs, shape=(len(texts), n_runs[-1] + 1))
    kept, hidden = hide_half(runs, row_weights=sample_weight)
    weights = row_lengths(hidden) / np.maximum(np.diff(hidden.indptr), 1)
    is_kept = (np.bincount(kept.indices, minlength=n_runs[-1]) > 0)[n_runs[1:] - 1]
    hidden_texts = without_units(texts, units, is_kept)
    if not (n_words := float(row_lengths(vectorizer.transform(hidden_texts)) @ weights)):
        raise ValueError("X has no words to score. Pass messages with text.")
    return Halves(
        without_units(texts, units, ~is_kept),
        hidden_texts,
        weights,
        n_words,
        set(vectorizer.stop_words_),
    )
