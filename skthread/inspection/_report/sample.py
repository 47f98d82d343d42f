"""The messages that the page holds: each topic's best in their threads, and random threads."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest import Forest
from skthread._messages import Messages
from skthread._runtime.estimators import make_rng
from skthread._table import ThreadTopicModel
from skthread._table.topics import exemplars, largest
from skthread.inspection._report.estimates import rounded

_N_BEST, _N_ANCESTORS, _N_REPLIES = 4, 3, 2
_THREAD_ROWS = 30
_TEXT_BYTES, _AUTHOR_LENGTH = 1000, 60
_N_SHARES, _LEAST_SHARE = 6, 0.01


def draw(
    model: ThreadTopicModel,
    messages: Messages,
    n_messages: int,
    authors: nw.Series[Any] | None,
    random_state: Any,
) -> dict[str, Any]:
    """The `messages` in the order of their trees, their `threads`, and each topic's `best`."""
    if not n_messages:
        return {"messages": [], "threads": [], "best": [[] for _ in model.topic_names_]}
    forest, texts = messages.forest, messages.texts or []
    mixes = np.asarray(model.smoother_.transform(messages))
    best = exemplars(mixes, messages.counts, _N_BEST)
    rows = _choose(forest, best, n_messages, make_rng(random_state))
    mixes, alone = mixes[rows], np.asarray(model.smoother_.transform(messages.take(rows).alone()))
    place = {row: at for at, row in enumerate(rows.tolist())}
    threads, starts, thread = np.unique(forest.thread[rows], return_index=True, return_inverse=True)
    records = [
        {
            "row": row,
            "thread": int(thread[at]),
            "parent": next((place[x] for x in _ancestors(forest, row) if x in place), None),
            "depth": int(forest.depth[row]),
            "is_orphan": bool(forest.is_orphan[row]),
            "text": _shortened(texts[row]),
            "alone": _main_shares(alone[at]) if messages.lengths[row] else [],
            "mix": _main_shares(mixes[at]),
        }
        for row, at in place.items()
    ]
    if authors is not None:
        held = authors[rows]
        for record, name, is_gap in zip(records, held.to_list(), held.is_null(), strict=True):
            record["author"] = "" if is_gap else str(name)[:_AUTHOR_LENGTH]
    sizes, ends = np.bincount(forest.thread)[threads].tolist(), [*starts[1:].tolist(), len(rows)]
    return {
        "messages": records,
        "threads": [
            {
                "start": start,
                "end": end,
                "size": size,
                "mix": _main_shares(mixes[start:end].mean(0)),
            }
            for start, end, size in zip(starts.tolist(), ends, sizes, strict=True)
        ],
        "best": [[place[row] for row in found if row in place] for found in best.tolist()],
    }


def _choose(forest: Forest, best: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `n` rows, in the order of their trees."""
    if n >= forest.n_rows:
        return forest.order
    threads = np.split(forest.order, np.cumsum(np.bincount(forest.thread))[:-1])
    firsts = best.T.ravel().tolist()  # every topic's best, before any topic's second

    def around(row: int) -> Iterator[int]:
        yield from islice(_ancestors(forest, row), _N_ANCESTORS)
        members = threads[forest.thread[row]]
        yield members[0]
        yield from members[forest.parent[members] == row][:_N_REPLIES]

    # The random threads take turns with those of the best messages, which are not typical.
    theirs = list(dict.fromkeys(forest.thread[firsts].tolist()))
    shuffled = rng.permutation(forest.n_threads).tolist()
    turns = chain(chain.from_iterable(zip(shuffled, theirs, strict=False)), shuffled)
    wishes = chain(
        firsts,
        chain.from_iterable(map(around, firsts)),
        chain.from_iterable(threads[thread][:_THREAD_ROWS] for thread in turns),
        chain.from_iterable(threads[thread] for thread in shuffled),
    )
    is_chosen = np.zeros(forest.n_rows, bool)
    for row in wishes:
        n, is_chosen[row] = n - (not is_chosen[row]), True
        if not n:
            break
    return forest.order[is_chosen[forest.order]]


def _ancestors(forest: Forest, row: int) -> Iterator[int]:
    while (row := int(forest.parent[row])) >= 0:
        yield row


def _main_shares(mix: np.ndarray) -> list[tuple[int, float]]:
    first, *others = largest(mix[None], _N_SHARES)[0].tolist()
    topics = [first, *(topic for topic in others if mix[topic] >= _LEAST_SHARE)]
    return list(zip(topics, rounded(mix[topics]), strict=True))


def _shortened(text: str) -> str:
    """Cut by bytes, so that the file's size has the same bound in every script."""
    encoded = "\n".join(filter(None, map(str.strip, text.splitlines()))).encode(errors="replace")
    return encoded[:_TEXT_BYTES].decode(errors="ignore") + " […]" * (len(encoded) > _TEXT_BYTES)
