"""Transforming a Dask table, some whole threads at a time."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skthread._forest.columns import read_ids
from skthread._table import ThreadTopicModel
from skthread._table.columns import find_thread_column
from skthread.distributed._columns import (
    IN_THREAD,
    Links,
    empty_table,
    find_column,
    ids_in_threads,
    root_markers,
    thread_labels,
)

# Columns added for the shuffle.
_ID, _PARENT, _THREAD, _POSITION = (f"__skthread_{x}" for x in ("id", "parent", "thread", "row"))


def transform_partitions(model: ThreadTopicModel, table: Any) -> Any:
    """The topic mixes of every row of a Dask DataFrame, as a lazy Dask DataFrame.

    The columns that the model reads are shuffled so that each thread is in one partition, and
    each worker gets one copy of the model. Nothing is collected, so the table may be larger than
    memory as long as each partition fits. The mixes are those of ``model.transform`` on the whole
    table, except that a parent is looked for only in its reply's own thread.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model. Its `thread` column, by default ``thread_id`` or else ``link_id``, must
        have no gaps, except that posts need no ``link_id``.
    table : dask.dataframe.DataFrame
        One row a message. A thread may be spread over any partitions.

    Returns
    -------
    mixes : dask.dataframe.DataFrame
        One row for each row of `table`, with its index, its id and the columns
        ``model.get_feature_names_out()``. The rows are in another order: join on the id.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> from skthread.distributed import sample_threads
    >>> forum = make_threads(400, n_topics=2, thread_size=10, random_state=0)
    >>> comments = dd.from_dict({**forum.table, "thread_id": forum.threads}, npartitions=3)
    >>> sample = sample_threads(comments, 2000, random_state=0)
    >>> mixes = transform_partitions(ThreadTopicModel(2, random_state=0).fit(sample), comments)
    >>> list(mixes.columns), len(mixes)
    (['id', 'threadtopicmodel0', 'threadtopicmodel1'], 4000)
    """
    if not isinstance(model, ThreadTopicModel):
        raise TypeError(
            "transform_partitions needs a ThreadTopicModel, which reads the links from its table, "
            f"not a {type(model).__name__}."
        )
    check_is_fitted(model)
    empty = empty_table(table)
    named = {"id": model.id, "parent": model.parent, "thread": _thread_column(model, empty)}
    links = Links(*(find_column(empty, name, parameter) for parameter, name in named.items()))
    content = _content_columns(model, empty)
    empty = empty[list(dict.fromkeys([*links, *content]))]
    from dask import delayed

    add_keys = partial(_add_keys, links=links, content=content, types=empty.dtypes.to_dict())
    keyed_meta = add_keys(empty)
    keyed = table[list(empty)].map_partitions(add_keys, meta=keyed_meta)
    # As one key of the graph, the model is sent once and not with each task.
    shipped = delayed(copy(model).set_params(id=_ID, parent=_PARENT, thread=_THREAD))
    meta = _transform(keyed_meta, model, links.id, set())
    markers = root_markers(table, links)
    return keyed.shuffle(_THREAD).map_partitions(_transform, shipped, links.id, markers, meta=meta)


def _thread_column(model: ThreadTopicModel, empty: Any) -> Any:
    name = find_thread_column(empty) if model.thread is None else model.thread
    if name is None or name is False:
        raise ValueError(
            "A column of thread ids is needed to bring each thread into one partition, and this "
            f"model has thread={model.thread}. Name one of {list(empty)}, as in "
            "model.set_params(thread='post_id'); there is no need to fit again."
        )
    return name


def _content_columns(model: ThreadTopicModel, empty: Any) -> list[str]:
    """The columns that the model reads besides the links, the texts first."""
    several = isinstance(model.prevalence, list | tuple)
    covariates: Any = model.prevalence if several else [model.prevalence]
    named = [("text", model.text), ("community", model.community)]
    named += [("prevalence", name) for name in covariates]
    used = {name: parameter for parameter, name in named if name is not None}
    return [find_column(empty, name, parameter) for name, parameter in used.items()]


def _add_keys(
    part: Any,
    links: Links,
    content: list[str],
    types: dict[str, Any],
    partition_info: dict[str, int] | None = None,
) -> Any:
    """The links as text, which no shuffle can round, and each row's place in the table."""
    labels = thread_labels(part, links)
    has_floats = "f" in (types[links.id].kind, types[links.parent].kind)
    number = partition_info["number"] if partition_info else 0
    keyed = _with_types(part, content, links.id, types)
    keyed[_ID] = ids_in_threads(part[links.id], labels, has_floats=has_floats).array
    keyed[_PARENT] = ids_in_threads(part[links.parent], labels, has_floats=has_floats).array
    keyed[_THREAD], keyed[_POSITION] = labels.array, (number << 32) + np.arange(len(part))
    return keyed


def _with_types(part: Any, content: list[str], id: str, types: dict[str, Any]) -> Any:
    """A shuffle cannot join text with numbers, which is what a column of gaps is read as."""
    typed = part[list(dict.fromkeys([id, *content]))].copy()
    for name in content:
        is_text = name == content[0] or types[name].kind == "O"
        if is_text and typed[name].dtype.kind != "O":
            typed[name] = typed[name].astype("string")
    if part[id].dtype.kind != types[id].kind:
        typed[id] = read_ids(part[id], id).as_text().values
        typed[id] = typed[id].astype(types[id])
    return typed


def _transform(part: Any, model: ThreadTopicModel, id: str, markers: set[str]) -> Any:
    import pandas as pd

    part = part.sort_values(_POSITION)  # a shuffle delivers rows in any order
    for marker in markers:
        part[_PARENT] = part[_PARENT].mask(
            part[_PARENT].str.startswith(marker + IN_THREAD, na=False)
        )
    names = model.get_feature_names_out()
    mixes = np.asarray(model.transform(part)) if len(part) else np.empty((0, len(names)))
    result = pd.DataFrame(mixes, index=part.index, columns=names)
    result.insert(0, id, part[id].array)
    return result
