"""Transforming a Dask table, some whole threads at a time."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from skthread._features import ThreadFeatures
from skthread._forest.columns import read_ids
from skthread._table import ThreadTopicModel
from skthread._table.columns import has_column
from skthread._table.schema import Schema
from skthread._table.state import schema_of
from skthread.distributed._columns import Links, empty_table, find_column, thread_labels

# Columns added for the shuffle.
_ID, _PARENT, _THREAD, _POSITION = (f"__skthread_{x}" for x in ("id", "parent", "thread", "row"))


def transform_partitions(model: ThreadTopicModel | ThreadFeatures, table: Any) -> Any:
    """The topic mixes or features of every row of a Dask DataFrame, as a lazy Dask DataFrame.

    The columns that the model reads are shuffled so that each thread is in one partition, and
    each worker gets one copy of the model. Nothing is collected, so the table may be larger than
    memory as long as each partition fits. The results are those of ``model.transform`` on the whole
    table, except that a parent is looked for only in its reply's own thread.

    Parameters
    ----------
    model : ThreadTopicModel or ThreadFeatures
        A fitted model. Its `thread` column, by default ``thread_id`` or else ``link_id``, must
        have no gaps, except that posts need no ``link_id``.
    table : dask.dataframe.DataFrame
        One row a message. A thread may be spread over any partitions.

    Returns
    -------
    output : dask.dataframe.DataFrame
        One row for each row of `table`, with its index, its id (or else its thread) and the columns
        ``model.get_feature_names_out()``. The rows are in another order: join on the id.
        Sparse features would make too many columns, so they come as two columns of lists:
        ``indices``, each row's places among those names, and its ``values`` there. pandas and Dask
        read those back from Parquet only with ``dtype_backend="pyarrow"``.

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
    shipped, grouped = group_threads(model, table)
    from dask import delayed

    meta = _transform(empty_table(grouped), shipped)
    # As one key of the graph, the model is sent once and not with each task.
    return grouped.map_partitions(_transform, delayed(shipped), meta=meta)


def group_threads(
    model: ThreadTopicModel | ThreadFeatures, table: Any, columns: Iterable[str] = ()
) -> tuple[Any, Any]:
    """Bring each thread of a Dask DataFrame into one partition, to apply any function to those.

    Parameters
    ----------
    model, table
        As for :func:`transform_partitions`.
    columns : list of str, optional
        Columns to keep besides those that the model reads.

    Returns
    -------
    model : ThreadTopicModel or ThreadFeatures
        A copy that reads any one partition as the model reads the whole table.
    table : dask.dataframe.DataFrame
        The lazy table of whole threads. Its first column is the id, or else the thread.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from skthread.datasets import make_threads
    >>> forum = make_threads(100, n_topics=2, random_state=0)
    >>> comments = dd.from_dict({**forum.table, "thread_id": forum.threads}, npartitions=3)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments.compute())
    >>> reader, threads = group_threads(model, comments)
    >>> reader.score(threads.partitions[0].compute()) > 0
    True
    """
    if not isinstance(model, ThreadTopicModel | ThreadFeatures):
        raise TypeError(
            "A Dask table needs a ThreadTopicModel or ThreadFeatures, which read the links from "
            f"their table, not a {type(model).__name__}."
        )
    schema, empty = schema_of(model), empty_table(table)
    thread = find_column(empty, _thread_column(schema, empty), "thread")
    if schema.parent is None:
        links = Links(schema.id if schema.id in empty else thread, thread, thread)
    else:
        links = Links(
            find_column(empty, schema.id, "id"), find_column(empty, schema.parent, "parent"), thread
        )
    content = {find_column(empty, name, "columns"): "columns" for name in columns}
    content |= _content_columns(model, schema, empty)
    empty = empty[list(dict.fromkeys([*links, *content]))]
    add_keys = partial(_add_keys, links=links, content=content, types=empty.dtypes.to_dict())
    keyed_meta = add_keys(empty)
    keyed = table[list(empty)].map_partitions(add_keys, meta=keyed_meta)
    # Whether a bare Reddit id is a post's or a comment's must not depend on a partition's threads.
    shipped = copy(model).set_params(thread=None)
    parent = None if schema.parent is None else _PARENT
    shipped.schema_ = replace(schema, id=_ID, parent=parent, thread=_THREAD, by_thread=True)
    # A shuffle delivers rows in any order.
    return shipped, keyed.shuffle(_THREAD).map_partitions(_in_order, meta=keyed_meta)


def _in_order(part: Any) -> Any:
    return part.sort_values(_POSITION)


def _thread_column(schema: Schema, empty: Any) -> Any:
    if (name := schema.thread_column(list(empty))) is None or not has_column(empty, name):
        raise ValueError(
            "A column of thread ids is needed to bring each thread into one partition, and this "
            f"model has thread={schema.thread!r}. Name one of {list(empty)}, as in "
            "model.set_params(thread='post_id'); there is no need to fit again."
        )
    return name


def _content_columns(model: Any, schema: Schema, empty: Any) -> dict[str, str]:
    """The columns that the model reads besides the links, with the parameter that names each."""
    named = [("community", schema.community), ("time", schema.time)]
    named += [("text", name) for name in schema.text]
    inner = {}
    if isinstance(model, ThreadTopicModel):
        named += [("prevalence", name) for name in model.design_.levels]
    else:
        named += [("transformer", name) for name in model.source_.columns]
        if topics := model.source_.topic_model:
            inner = _content_columns(topics, topics.schema_, empty)
    own = {find_column(empty, name, role): role for role, name in named if name is not None}
    return inner | own


def _add_keys(
    part: Any,
    links: Links,
    content: dict[str, str],
    types: dict[str, Any],
    partition_info: dict[str, int] | None = None,
) -> Any:
    """The links as text, which no shuffle can round, and each row's place in the table."""
    import pandas as pd

    keyed = _with_types(part, content, links.id, types)
    # Where some ids are floats, a fraction has lost its trailing zeros, so all fractions must.
    has_floats = "f" in (types[links.id].kind, types[links.parent].kind)
    for key, name in ((_ID, links.id), (_PARENT, links.parent)):
        ids = read_ids(part[name], f"The column {name!r}").spelled(trim_fractions=has_floats)
        keyed[key] = pd.Series(ids.values, dtype="string").mask(ids.is_null).array
    keyed[_THREAD] = pd.array(thread_labels(part, links), "string")
    keyed[_POSITION] = ((partition_info or {}).get("number", 0) << 32) + np.arange(len(part))
    return keyed


def _with_types(part: Any, content: dict[str, str], id: str, types: dict[str, Any]) -> Any:
    """A shuffle cannot join text with numbers, which is what a column of gaps is read as."""
    typed = part[list(dict.fromkeys([id, *content]))].copy()
    for name, role in content.items():
        if (role == "text" or types[name].kind == "O") and typed[name].dtype.kind != "O":
            typed[name] = typed[name].astype("string")
    if part[id].dtype.kind != types[id].kind:
        typed[id] = read_ids(part[id], id).as_text().values
        typed[id] = typed[id].astype(types[id])
    return typed


def _transform(part: Any, model: Any) -> Any:
    import pandas as pd

    is_features = isinstance(model, ThreadFeatures)
    if is_features and model.source_.is_sparse:
        output = model.transform(part) if len(part) else sp.csr_array((0, 1), dtype=np.float32)
        result = pd.DataFrame(_as_lists(output), index=part.index)
    else:
        names, dtype = model.get_feature_names_out(), np.float32 if is_features else np.float64
        output = model.transform(part) if len(part) else np.empty((0, len(names)), dtype)
        result = pd.DataFrame(np.asarray(output), index=part.index, columns=names)
    result.insert(0, part.columns[0], part.iloc[:, 0].array)
    return result


def _as_lists(matrix: Any) -> dict[str, Any]:
    """In Arrow's types, which cost no more memory than the matrix, and which Parquet takes."""
    import pandas as pd
    import pyarrow as pa

    cells = {"indices": matrix.indices.astype(np.int32, copy=False), "values": matrix.data}
    ends = matrix.indptr.astype(np.int64)
    return {
        name: pd.arrays.ArrowExtensionArray(pa.LargeListArray.from_arrays(ends, values))
        for name, values in cells.items()
    }
