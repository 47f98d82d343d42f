"""What a fitted table model holds, and how it reads rows with that."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skthread._forest import Forest
from skthread._messages import Messages
from skthread._storage import check_table
from skthread._table.cleaning import Cleaned, Cleaner
from skthread._table.columns import Rows
from skthread._table.prevalence import PrevalenceDesign
from skthread._table.schema import Schema
from skthread._table.words import name_topics
from skthread._text.hiding import without_words
from skthread._text.phrases import Phrases
from skthread._transformer import ThreadSmoothingTransformer


class FittedTable(BaseEstimator):
    """The fitted attributes. The public ones are documented on `ThreadTopicModel`."""

    thread: str | bool | None
    smoother_: ThreadSmoothingTransformer
    vectorizer_: Any
    vocabulary_: np.ndarray
    components_: np.ndarray
    background_: np.ndarray
    topic_names_: list[str]
    prevalence_names_: list[str]
    n_features_in_: int
    feature_names_in_: np.ndarray
    schema_: Schema
    cleaner_: Cleaner
    design_: PrevalenceDesign
    phrases_: Phrases | None
    renamed_: list[int]
    unknown_seed_words_: list[str]

    def __skthread_check__(self) -> None:
        if hasattr(self, "smoother_"):
            check_table(self.components_, "components_", *self.smoother_.components_.shape)
            check_table(self.vocabulary_, "vocabulary_", self.components_.shape[1], dtype=object)


def adopt_smoother(
    model: FittedTable,
    smoother: ThreadSmoothingTransformer,
    names: dict[int, str],
    renamed: list[int],
) -> None:
    """Give `model` the topics of a fitted `smoother`, and names for those that have none."""
    model.smoother_, model.renamed_ = smoother, renamed
    model.components_, model.background_ = smoother.components_, smoother.background_
    words = smoother.model_.unigram, model.vocabulary_, model.phrases_
    model.topic_names_ = name_topics(model.components_, *words, names)


def schema_of(model: Any) -> Schema:
    """The schema of `fit`, with any thread column that has been named since."""
    check_is_fitted(model)
    return model.schema_ if model.thread is None else replace(model.schema_, thread=model.thread)


def read_messages(model: FittedTable, rows: Rows, schema: Schema | None = None) -> Messages:
    """The rows as a fitted `model` reads them, which its `smoother_` takes in place of counts."""
    schema = schema or schema_of(model)
    cells, forest = schema.texts(rows), schema.forest(rows)
    cleaned = model.cleaner_.apply(cells, forest, model.vectorizer_)
    return gather(rows, schema, model.design_, forest, cleaned, model.vectorizer_)


def gather(
    rows: Rows,
    schema: Schema,
    design: PrevalenceDesign,
    forest: Forest,
    cleaned: Cleaned,
    vectorizer: Any,
) -> Messages:
    """The one record of some `cleaned` rows."""
    covariates = {}
    if design.levels:
        covariates["prevalence"] = np.vstack([design.encode(part) for part in rows.parts])
    return Messages(
        as_counts(cleaned.counts),
        forest,
        schema.communities(rows),
        schema.times(rows),
        covariates=covariates,
        texts=cleaned.texts,
        redact=partial(without_words, vectorizer=vectorizer),
    )


def as_counts(table: Any) -> sp.csr_array:
    """A vectorizer's output as kernels take it."""
    return sp.csr_array(table, dtype=np.float64).sorted_indices()
