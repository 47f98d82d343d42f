"""Sums over the blocks of a table, be it in memory or in Dask."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_dask_dataframe

from skthread._forest.columns import read_ids
from skthread._messages import Messages
from skthread._runtime.estimators import warn_user
from skthread._runtime.workers import reduce_in_tree
from skthread._table import ThreadTopicModel
from skthread._table.columns import Rows, as_table, get_column, header_of
from skthread._table.state import read_messages
from skthread.distributed import group_threads
from skthread.inspection._blocks import WEIGHTS, Partition, Request
from skthread.inspection._unmixing import unmixing_scores

_KEY = "__skthread_cluster"


@dataclass(frozen=True)
class Blocks:
    """The parts of a table, which stay with Dask's workers if it `is_lazy`. `n_rows` count."""

    parts: list[Any]
    is_lazy: bool
    n_rows: int = 0

    @classmethod
    def read(
        cls, model: ThreadTopicModel, X: Any, names: list[Any], cluster: Any, weights: str
    ) -> Self:
        """The messages of `X` with the columns `names`. Warns of those that lack one."""
        if not isinstance(weights, str) or weights not in WEIGHTS:
            raise ValueError(f"weights must be one of {WEIGHTS}, not {weights!r}.")
        if cluster is not None:
            cluster = get_column(header_of(X), cluster, "cluster").name
            names = list(dict.fromkeys([*names, cluster]))
        request = Request(model, unmixing_scores(model), names, cluster, weights)
        if is_dask_dataframe(X):
            return cls(_distribute(request, X), is_lazy=True)._counted()
        rows = Rows(X)
        return cls.of(request, read_messages(model, rows), rows.main)

    @classmethod
    def of(cls, request: Request, messages: Messages, table: nw.DataFrame[Any]) -> Self:
        """The same, of `messages` that have been read from `table` already."""
        return cls([request.cut(request.measure(messages, table), table)], is_lazy=False)._counted()

    def map(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """`function(block, *args)` for each block."""
        return list(self._reduce(partial(_over_blocks, _join, function, args), _join))

    def sum(self, function: Callable[..., tuple[Any, ...]], *args: Any) -> Any:
        """The sums of the arrays that `function(block, *args)` returns."""
        return self._reduce(partial(_over_blocks, _add, function, args), _add)[0]

    def _counted(self) -> Self:
        n_kept, n_rows, gaps = self._reduce(_census, _add)
        _report(gaps, n_rows, n_kept)
        return replace(self, n_rows=n_kept)

    def _reduce(self, function: Callable[[Partition], Any], combine: Callable[..., Any]) -> Any:
        if not self.is_lazy:
            return combine(*map(function, self.parts))
        from dask import delayed

        return reduce_in_tree(combine, [delayed(function)(part) for part in self.parts])


def _over_blocks(combine: Any, function: Any, args: Any, part: Partition) -> Any:
    results: tuple[Any, ...] = ()
    for block in part.blocks:
        results = combine(results, (function(block, *args),))
    return results


def _join(*lists: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(item for items in lists for item in items)


def _add(*terms: Any) -> Any:
    """The sum of nested tuples, place by place. An empty one adds nothing."""
    if not isinstance(terms[0], tuple):
        return sum(terms[1:], terms[0])
    return tuple(_add(*place) for place in zip(*filter(len, terms), strict=True))


def _census(part: Partition) -> tuple[int, int, Counter[Any]]:
    return sum(len(block.lengths) for block in part.blocks), part.n_rows, part.gaps


def _report(gaps: Counter[Any], n_rows: int, n_kept: int) -> None:
    each = ", ".join(f"{name!r} in {n:,}" for name, n in gaps.items() if n and name is not None)
    if not n_kept:
        raise ValueError(
            "No message of X has both a word that the model knows and every column that is needed."
            + (f" Values are missing or infinite: {each} of {n_rows:,} rows." if each else "")
        )
    if each:
        warn_user(
            f"{gaps[None]:,} of {n_rows:,} messages were left out for missing or infinite values: "
            f"{each}. To keep them, fill those in, with a category of their own if need be."
        )


def _distribute(request: Request, X: Any) -> list[Any]:
    """Read each text once, and leave its numbers with the workers for the passes to come."""
    from dask import delayed, persist

    model, threads = group_threads(request.model, X, request.names)
    request = replace(request, model=model)
    meta = _measure(header_of(threads).to_native(), request)
    shipped = delayed(request, traverse=False)
    measured = threads.map_partitions(_measure, shipped, meta=meta)
    if request.cluster is not None:
        measured = measured.shuffle(_KEY)
    return list(persist(*(delayed(_cut)(part, shipped) for part in measured.to_delayed())))


def _numbers(request: Request) -> list[str]:
    return [f"__skthread_{k}" for k in range(request.scores.shape[1] + 3)]


def _measure(part: Any, request: Request) -> Any:
    import pandas as pd

    names, part = _numbers(request), part.reset_index(drop=True)
    numbers = np.empty((0, len(names)))
    if len(part):
        rows = Rows(part)
        numbers = request.measure(read_messages(request.model, rows), rows.main)
    kept = [pd.DataFrame(numbers, columns=names), part[request.names]]
    if request.cluster is not None:  # as text, since one partition's 1 may be another's 1.0
        labels = read_ids(part[request.cluster], "The cluster column").spelled().values
        kept.append(pd.Series(labels, dtype="string", name=_KEY))
    return pd.concat(kept, axis=1)


def _cut(part: Any, request: Request) -> Partition:
    return request.cut(part[_numbers(request)].to_numpy(), as_table(part))
