"""Which columns hold what: resolved once in `fit`, and held to afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skthread._forest import Forest, reply_links, resolve_forest
from skthread._forest.columns import factorize, read_ids
from skthread._forest.keys import bare_ids
from skthread._forest.labels import Labels
from skthread._forest.links import Markers, link_messages
from skthread._forest.mistakes import ThreadsError
from skthread._forest.times import read_times
from skthread._runtime.estimators import warn_user
from skthread._storage import stored
from skthread._table.columns import REDDIT_THREAD_COLUMN, Rows, find_thread_column, has_column
from skthread._text.quotes import as_texts, is_blank, join_texts

_LONE_COMMENT = (
    " Even a lone comment needs the id and parent columns: give it any id, and None as its parent, "
    "as in DataFrame({'text': texts, 'id': range(len(texts)), 'parent_id': None})."
)
_NO_LINKS = " If the messages have no reply links, set parent=None."
_MIN_ROOTS, _NEARLY_ALL = 5, 0.9


@stored("schema")
@dataclass(frozen=True)
class Schema:
    """The names of a table's columns, as the estimators take them, and what `fit` saw in them.

    `owner` is the class whose parameters they are. `joins_roots` says that the thread column put
    messages together that no links did. With `by_thread`, ids need be unique only in a thread.
    """

    owner: str
    id: str
    parent: str | None
    thread: str | bool | None
    text: Sequence[str] = ()
    community: str | None = None
    time: str | None = None
    found_thread: str | None = None
    markers: Markers | None = None
    joins_roots: bool = False
    by_thread: bool = False

    def resolve(self, rows: Rows) -> tuple[Self, Forest]:
        """The schema that later tables are held to, and the forest of this one."""
        name = self.thread_column(rows.names)
        forest, markers = self._link(rows, name, fitting=True)
        is_root = (forest.parent < 0) & ~forest.is_orphan
        joins_roots = bool((is_root & (forest.root < 0)).any())
        return replace(self, found_thread=name, markers=markers, joins_roots=joins_roots), forest

    def forest(self, rows: Rows) -> Forest:
        """That of a later table. It may lack the thread column only where that changes nothing."""
        name = self.thread_column(rows.names)
        if name is None or rows.has(name):
            return self._link(rows, name, fitting=False)[0]
        forest = self._link(rows, None, fitting=False)[0]
        if forest.n_threads > 1 and (self.joins_roots or forest.is_orphan.any()):
            raise ValueError(
                f"X has no column {name!r}, from which fit read the threads, and the links of "
                "these rows cannot stand in for it. Add that column."
            )
        return forest

    def thread_column(self, names: Sequence[Any]) -> Any:
        """The thread column's name, if a table with these `names` is to have one."""
        if self.thread is None:
            is_there = has_column(names, self.found_thread)
            return self.found_thread if is_there else find_thread_column(names) or self.found_thread
        return None if self.thread is False else self.thread

    def texts(self, rows: Rows) -> list[Any]:
        """Each row's text, from one column or several."""
        columns = [rows.cells(name, "text") for name in self.text]
        if len(columns) == 1:
            return columns[0]
        return list(map(join_texts, *map(as_texts, columns)))

    def communities(self, rows: Rows) -> Labels | None:
        """Each row's community, if they have any."""
        if self.community is None:
            return None
        source = f"The community column {self.community!r}"
        return Labels.read(rows.column(self.community, "community"), len(rows), source)

    def times(self, rows: Rows) -> np.ndarray | None:
        """Each row's time in seconds, if they have any."""
        if self.time is None:
            return None
        source, parts = f"The time column {self.time!r}", rows.series(self.time, "time")
        return np.concatenate([read_times(part.to_native(), source, len(part)) for part in parts])

    def warn_of_empty_posts(self, rows: Rows, texts: list[Any], forest: Forest) -> None:
        """Posts often keep their text in other columns than comments do."""
        roots = np.flatnonzero((forest.parent < 0) & ~forest.is_orphan)
        roots = roots[:: len(roots) // 1000 + 1]
        n_empty = sum(map(is_blank, as_texts([texts[row] for row in roots])))
        if len(roots) < _MIN_ROOTS or n_empty < _NEARLY_ALL * len(roots):
            return
        others = [column for column in rows.main[roots].iter_columns() if _holds_prose(column)]
        if names := [column.name for column in others if column.name not in self.text]:
            warn_user(
                f"{n_empty / len(roots):.0%} of the opening posts have no text in "
                f"{', '.join(map(repr, self.text))}, but they have in {names}. To read those too, "
                f"set text={[*names, *self.text]}."
            )

    def _link(self, rows: Rows, name: Any, *, fitting: bool) -> tuple[Forest, Markers | None]:
        threads = None if name is None else rows.column(name, "thread", self.owner, gaps=True)
        if self.parent is None:
            has_posts = has_column([name], REDDIT_THREAD_COLUMN) and rows.has(self.id)
            ids = rows.column(self.id, "id", self.owner) if has_posts else None
            return _unlinked(threads, ids, len(rows)), None
        try:
            ids = rows.column(self.id, "id", self.owner)
            parent_ids = rows.column(self.parent, "parent", self.owner)
        except ValueError as error:
            raise ValueError(f"{error}{_NO_LINKS if fitting else _LONE_COMMENT}") from None
        try:
            held = None if fitting else self.markers or Markers()
            links, markers = link_messages(ids, parent_ids, threads, held, by_thread=self.by_thread)
            forest = resolve_forest(links, len(rows), require_links=fitting)
            # A thread column that the user never named must not excuse a wrong parent column.
            if fitting and name != self.thread and _nothing_matches(forest, parent_ids, threads):
                resolve_forest(reply_links(ids, parent_ids), len(rows), require_links=True)
        except ValueError as error:
            where = f"ids are the column id={self.id!r} and parent ids are parent={self.parent!r}"
            where += "; context must not repeat rows of X" * bool(rows.n_context)
            if isinstance(error, ThreadsError):
                where += "; thread= names a column of threads"
                where += "" if name is None else f", now {name!r}, and thread=False uses none"
            raise ValueError(f"{error} (For {self.owner}, {where}.)") from None
        return forest, markers


def as_names(names: Any) -> tuple[Any, ...]:
    """A parameter that takes no column's name, one or several."""
    if isinstance(names, list | tuple):
        return tuple(names)
    return () if names is None else (names,)


def text_columns(names: Any) -> tuple[Any, ...]:
    """The `text` parameter, checked."""
    if not (text := as_names(names)):
        raise ValueError("text= must name at least one column.")
    return text


def _unlinked(threads: Any, post_ids: Any, n_rows: int) -> Forest:
    """A row with no thread is alone, unless others name its id: Reddit's posts have no link_id."""
    if threads is None:
        return Forest.of_roots(n_rows)
    labels = read_ids(threads, "The thread column")
    texts, is_gap = bare_ids(labels), labels.looks_like_gap
    if post_ids is not None:
        ids = read_ids(post_ids, "The id column")
        texts, is_gap = np.where(is_gap, bare_ids(ids), texts), is_gap & ids.looks_like_gap
    thread = np.where(is_gap, n_rows + np.arange(n_rows), factorize(texts))
    return Forest.from_parents(np.full(n_rows, -1), thread)


def _nothing_matches(forest: Forest, parent_ids: Any, threads: Any) -> bool:
    """Whether no parent id is a row's id, nor the id of a thread whose post is absent."""
    if threads is None or (forest.parent >= 0).any():
        return False
    absent = bare_ids(read_ids(parent_ids, "parent_ids"))[forest.is_orphan]
    return set(absent).isdisjoint(bare_ids(read_ids(threads, "threads")))


def _holds_prose(column: Any) -> bool:
    """Whether its cells are varied texts of several words, unlike names, links and dates."""
    cells = {cell for cell in column.to_list() if isinstance(cell, str) and not is_blank(cell)}
    is_prose = [sum(map(str.isalpha, cell.split())) > 1 or not cell.isascii() for cell in cells]
    return len(cells) >= min(_MIN_ROOTS, len(column)) / 2 and 2 * sum(is_prose) > len(cells)
