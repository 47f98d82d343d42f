"""Reading one thread with a fitted model, twice: with its links and without."""

from numbers import Integral
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_consistent_length, check_scalar

from skthread._forest import Forest, resolve_forest
from skthread._table import ThreadTopicModel
from skthread._table.columns import Rows
from skthread._table.lookup import Located
from skthread._table.state import read_messages, schema_of
from skthread._text.quotes import as_text

_PLEASANT_SIZE = 20


class Thread(NamedTuple):
    """One thread's part of the data. `focus` is the place of the chosen message among `rows`."""

    rows: np.ndarray
    focus: int
    forest: Forest
    counts: Any
    alone: np.ndarray  # the output with every message a thread of its own
    linked: np.ndarray
    texts: list[str] | None


def take_thread(
    fitted: Located, X: Any, row: int | None, texts: Any, metadata: dict[str, Any]
) -> Thread:
    """The thread of the message at `row`. Threads do not affect one another, so it is enough."""
    metadata = {name: value for name, value in metadata.items() if value is not None}
    check_consistent_length(X, texts)
    if isinstance(fitted.model, ThreadTopicModel):
        if metadata:
            raise TypeError(f"ThreadTopicModel reads all from X. Leave out {sorted(metadata)}.")
        return _from_table(fitted.model, Rows(fitted.model_input(X)), row, texts)
    if "parents" not in metadata:
        raise ValueError("To draw a thread, pass parents=reply_links(ids, parent_ids).")
    forest = resolve_forest(metadata.pop("parents"), X.shape[0] if hasattr(X, "shape") else len(X))
    check_consistent_length(X, *metadata.values())
    rows, focus = _choose_rows(forest, row)
    part = _take(X, rows)
    if texts is not None:
        texts = _take(texts, rows)
    elif not hasattr(part, "columns") and isinstance(next(iter(part)), str):
        texts = part
    metadata = {name: _take(value, rows) for name, value in metadata.items()}
    counts, forest = fitted.model_input(part), forest.take(rows)
    alone, linked = (
        np.asarray(fitted.model.transform(counts, parents=links, **metadata))
        for links in (Forest.of_roots(len(rows)), forest)
    )
    return Thread(rows, focus, forest, counts, alone, linked, _as_texts(texts))


def _from_table(model: ThreadTopicModel, table: Rows, row: int | None, texts: Any) -> Thread:
    rows, focus = _choose_rows(schema_of(model).forest(table), row)
    messages = read_messages(model, Rows(table.main[rows]))
    alone, linked = (np.asarray(model.smoother_.transform(m)) for m in (messages.alone(), messages))
    # With its quotes, a reply would open with its parent's words.
    texts = messages.texts if texts is None else _take(texts, rows)
    return Thread(rows, focus, messages.forest, messages.counts, alone, linked, _as_texts(texts))


def _choose_rows(forest: Forest, row: int | None) -> tuple[np.ndarray, int]:
    if row is None:
        thread = np.abs(np.log(np.bincount(forest.thread) / _PLEASANT_SIZE)).argmin()
        row = int(forest.order[(forest.thread[forest.order] == thread).argmax()])
    check_scalar(row, "row", Integral, min_val=0, max_val=forest.n_rows - 1)
    rows = np.flatnonzero(forest.thread == forest.thread[row])
    return rows, int(np.searchsorted(rows, row))


def _take(data: Any, rows: np.ndarray) -> Any:
    table = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(table, nw.DataFrame | nw.Series):
        return table[rows].to_native()
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    return (data.tocsr() if hasattr(data, "tocsr") else data)[rows]


def _as_texts(cells: Any) -> list[str] | None:
    return None if cells is None else list(map(as_text, cells))
