"""Reading one thread with a fitted model, twice: with its links and without."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, check_consistent_length, check_scalar

from skthread._forest import Forest, resolve_forest
from skthread._table import ThreadTopicModel
from skthread._table.columns import as_table, get_column, read_links
from skthread.plot._fitted import Fitted
from skthread.text._quotes import as_text, strip_quotes

_PLEASANT_SIZE = 20


class Thread(NamedTuple):
    """One thread's part of the data. `focus` is the place of the chosen message among `rows`."""

    rows: np.ndarray
    focus: int
    forest: Forest
    counts: Any
    metadata: dict[str, Any]
    texts: list[str] | None

    def mixes(self, smoother: Any) -> tuple[np.ndarray, np.ndarray]:
        """The output with every message a thread of its own, and the output as it is."""
        unlinked = Forest.from_parents(np.full(len(self.rows), -1))
        alone, linked = (
            np.asarray(smoother.transform(self.counts, **self.metadata | {"parents": forest}))
            for forest in (unlinked, self.forest)
        )
        return alone, linked


def take_thread(
    fitted: Fitted, X: Any, row: int | None, texts: Any, metadata: dict[str, Any]
) -> Thread:
    """The thread of the message at `row`. Threads do not affect one another, so it is enough."""
    metadata = {name: value for name, value in metadata.items() if value is not None}
    check_consistent_length(X, texts)
    if isinstance(fitted.model, ThreadTopicModel):
        if metadata:
            raise TypeError(f"ThreadTopicModel reads all from X. Leave out {sorted(metadata)}.")
        return _from_table(fitted.model, as_table(fitted.model_input(X)), row, texts)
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
    counts = fitted.model_input(part)
    return Thread(rows, focus, forest.take(rows), counts, metadata, _as_texts(texts))


def _from_table(model: ThreadTopicModel, table: Any, row: int | None, texts: Any) -> Thread:
    forest = read_links(table, model.id, model.parent, model.thread, fitting=False)[1]
    rows, focus = _choose_rows(forest, row)
    part = table[rows]
    counts, metadata = model._prepare(part.to_native())
    if texts is not None:
        texts = _take(texts, rows)
    else:  # with its quotes, a reply would open with its parent's words
        cells = get_column(part, model.text, "text").to_list()
        texts = map(strip_quotes, cells) if model.strip_quotes else cells
    return Thread(rows, focus, forest.take(rows), counts, metadata, _as_texts(texts))


def _choose_rows(forest: Forest, row: int | None) -> tuple[np.ndarray, int]:
    if row is None:
        thread = np.abs(np.log(np.bincount(forest.thread) / _PLEASANT_SIZE)).argmin()
        row = int(forest.order[(forest.thread[forest.order] == thread).argmax()])
    check_scalar(row, "row", Integral, min_val=0, max_val=forest.n_rows - 1)
    rows = np.flatnonzero(forest.thread == forest.thread[row])
    return rows, int(np.searchsorted(rows, row))


def _take(data: Any, rows: np.ndarray) -> Any:
    return _safe_indexing(data.tocsr() if hasattr(data, "tocsr") else data, rows)


def _as_texts(cells: Any) -> list[str] | None:
    return None if cells is None else list(map(as_text, cells))
