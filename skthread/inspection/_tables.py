"""The model and table that a function is given, and the table that it returns."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_dask_dataframe

from skthread._table import ThreadTopicModel
from skthread._table.columns import as_table
from skthread._table.lookup import Located


def locate(estimator: Any, X: Any) -> tuple[ThreadTopicModel, Any]:
    """The table model in a fitted `estimator`, and `X` as that model receives it."""
    found = Located.within(estimator)
    if not isinstance(found.model, ThreadTopicModel):
        raise TypeError(
            "skthread.inspection reads texts, links and covariates from one table, so it needs a "
            "ThreadTopicModel. Fit ThreadTopicModel(smoother=your_transformer) on that table."
        )
    return found.model, found.model_input(X)


def topic_columns(model: ThreadTopicModel, topics: Any, prefix: str = "") -> dict[str, Any]:
    """The numbers of `topics`, with their names beside them."""
    return {f"{prefix}topic": topics, f"{prefix}name": [model.topic_names_[k] for k in topics]}


def by_topic(model: ThreadTopicModel, columns: dict[str, Any]) -> dict[str, Any]:
    """Long columns, topic after topic, from tables by item and topic and from lists by item."""
    n_items, n_topics = np.shape(columns["estimate"])
    long = topic_columns(model, np.repeat(np.arange(n_topics), n_items))
    for name, values in columns.items():
        if isinstance(values, list):
            long[name] = values * n_topics
        else:
            long[name] = values.T.ravel() if values.ndim == 2 else np.tile(values, n_topics)
    return long


def table_like(X: Any, columns: dict[str, Any]) -> Any:
    """A table of the library of `X`; of pandas for Dask."""
    backend: Any = "pandas" if is_dask_dataframe(X) else as_table(X).implementation
    return nw.from_dict(columns, backend=backend).to_native()
