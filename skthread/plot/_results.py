"""A long table of `skthread.inspection` as arrays, and the part of it that fits on a page."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skthread._table.columns import as_table
from skthread.plot._canvas import choose_topics

Q_LEVEL = 0.05


def read_columns(table: Any, source: str, *names: str) -> list[list[Any]]:
    """The columns of a table that the function `source` returned."""
    found = as_table(table, "The table")
    if not len(found) or not set(names) <= set(found.columns):
        raise ValueError(
            f"Expected some rows of what {source} returns, with the columns {list(names)}; got "
            f"{len(found)} rows with {found.columns}."
        )
    return [found.get_column(name).to_list() for name in names]


@dataclass(frozen=True)
class Results:
    """`cells[topic, item]` is an estimate, its two ends, and a number by which to choose it.

    An item is a group, a term or another topic. `notes` say what has been left out.
    """

    topics: list[int]
    names: list[str]
    items: list[Any]
    cells: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, table: Any, source: str, item: str, extra: str, prefix: str = "") -> Self:
        """From any of the table's rows, in the order in which they first come."""
        names = f"{prefix}topic", f"{prefix}name", item, "estimate", "low", "high", extra
        topics, labels, items, *numbers = read_columns(table, source, *names)
        name_of = dict(zip(topics, labels, strict=True))
        row_of, column_of = (
            {x: k for k, x in enumerate(dict.fromkeys(c))} for c in (topics, items)
        )
        cells = np.full((len(row_of), len(column_of), len(numbers)), np.nan)
        places = [row_of[x] for x in topics], [column_of[x] for x in items]
        cells[places] = np.array(numbers, float).T
        return cls(list(name_of), list(map(str, name_of.values())), list(column_of), cells)

    def sizes(self) -> np.ndarray:
        """For shares, with the number of messages as the extra: each topic's over all groups."""
        return np.nansum(self.cells[..., 0] * self.cells[..., 3], axis=1)

    def clarities(self) -> np.ndarray:
        """With q-values as the extra: each topic's least, negated."""
        return -np.nan_to_num(self.cells[..., 3], nan=1).min(axis=1)

    def with_topics(self, topics: Any, merit: np.ndarray, room: int, rule: str) -> Self:
        """The given `topics`, or else as many as there is `room` for, by falling `merit`."""
        notes = self.notes
        if topics is None:
            rows = np.argsort(-merit, kind="stable")[:room]
            notes += _note(len(rows), len(merit), "topics", rule)
        else:
            rows = choose_topics(topics, self.topics, self.names)
        numbers, names = [self.topics[k] for k in rows], [self.names[k] for k in rows]
        return replace(self, topics=numbers, names=names, cells=self.cells[rows], notes=notes)

    def with_items(self, merit: np.ndarray, room: int, kind: str, rule: str) -> Self:
        """As many items as there is `room` for, in their own order."""
        kept = np.sort(np.argsort(-merit, kind="stable")[:room])
        notes = self.notes + _note(len(kept), len(merit), kind, rule)
        items = [self.items[k] for k in kept]
        return replace(self, items=items, cells=self.cells[:, kept], notes=notes)


def _note(n_shown: int, n_all: int, kind: str, rule: str) -> tuple[str, ...]:
    return (f"{n_shown} of {n_all:,} {kind}: {rule}.",) if n_shown < n_all else ()


def view_of(cells: np.ndarray) -> tuple[float, float]:
    """Limits that hold zero, every estimate, and every end but those far beyond the usual."""
    ends = cells[..., 1:3][np.isfinite(cells[..., 1:3]).all(axis=-1)]
    estimates = np.append(cells[..., 0][np.isfinite(cells[..., 0])], 0)
    reach = np.ptp(estimates) / 2 + 1.5 * (np.median(np.diff(ends)) if len(ends) else 0)
    values = np.append(estimates, np.clip(ends, estimates.min() - reach, estimates.max() + reach))
    margin = 0.04 * (np.ptp(values) or 1)
    return values.min() - margin, values.max() + margin


def in_percent(axis: Any, unit: str = "%") -> None:
    """Label an axis of shares in hundredths."""
    axis.set_major_formatter(
        lambda x, _: f"{round(100 * x, 12) + 0:.4g}{unit}".replace("-", "\N{MINUS SIGN}")
    )
