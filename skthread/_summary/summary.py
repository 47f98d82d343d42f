"""A fit's findings as sentences and a table of numbers."""

import html
import textwrap
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

_WIDTH = 88


class Row(NamedTuple):
    """One estimate with its 95% interval. `community` is None where it holds for all."""

    section: str
    quantity: str
    community: Any
    estimate: float
    low: float
    high: float
    caution: str = ""


@dataclass(frozen=True, repr=False)
class Summary:
    """What a fit found. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    title : str
        The kind of model.
    data : tuple of str
        Sentences on what was fitted and held out.
    findings : tuple of str
        Sentences on what was found.
    cautions : tuple of str
        Sentences on what could not be identified, and how far the intervals reach.
    rows : tuple of namedtuple
        The numbers: section, quantity, community, estimate, low, high, and the cautions on each.
    topics : tuple of str
        Each topic's most probable words, after its name if you gave one. Only the table model's.
    units : str
        How to read the numbers.
    """

    title: str
    data: tuple[str, ...]
    findings: tuple[str, ...]
    cautions: tuple[str, ...]
    rows: tuple[Row, ...]
    topics: tuple[str, ...] = ()
    units: str = ""

    def to_dict(self) -> dict[str, list[Any]]:
        """The numbers, as one list for each column."""
        return {name: [getattr(row, name) for row in self.rows] for name in Row._fields}

    def to_frame(self, backend: Any = "pandas", *, fit: str | None = None) -> Any:
        """The numbers as a data frame of `backend`: "pandas", "polars" or "pyarrow".

        With a name for the `fit`, that is the first column, so that several can be stacked.
        """
        names = {} if fit is None else {"fit": [fit] * len(self.rows)}
        table = nw.from_dict(names | self.to_dict(), backend=backend)
        if table.implementation.is_pandas_like():
            return table.to_native()
        # A column of nulls alone has no type, and would not stack on one with communities.
        return table.with_columns(nw.col("community").cast(nw.String)).to_native()

    def __repr__(self) -> str:
        lines = [self.title, "=" * len(self.title), textwrap.fill(" ".join(self.data), _WIDTH)]
        if self.topics:
            lines += ["", "Topics", *(_item(f"{k:3}  ", x) for k, x in enumerate(self.topics))]
        for heading, sentences in self._lists():
            lines += ["", heading, *(_item("- ", sentence) for sentence in sentences)]
        table = self._table()
        width = max((len(name) + 2 * (tag == "td") for tag, (name, _, _) in table), default=0)
        for tag, (name, estimate, interval) in table:
            lines += [""] * (tag == "th")
            lines.append(
                f"{'  ' * (tag == 'td') + name:{width}}  {estimate:>9}  {interval}".rstrip()
            )
        return "\n".join([*lines, "", _item("", self.units)] if self.units else lines)

    def table_html(self) -> str:
        """The numbers as an HTML table, with a note on their units."""
        table = "".join(_html_row(*line) for line in self._table())
        return table and f"<table>{table}</table>{_tag('p', self.units)}"

    def _repr_html_(self) -> str:
        parts = [_tag("h4", self.title), _tag("p", " ".join(self.data))]
        if self.topics:
            items = (_tag("li", topic) for topic in self.topics)
            parts += [_tag("h5", "Topics"), '<ol start="0">', *items, "</ol>"]
        for heading, sentences in self._lists():
            parts += [_tag("h5", heading), "<ul>", *(_tag("li", s) for s in sentences), "</ul>"]
        return f"<div>{''.join(parts)}{self.table_html()}</div>"

    def _table(self) -> list[tuple[str, tuple[str, str, str]]]:
        """The cells of each line, after "th" for a section's heading or else "td"."""
        lines = []
        for section, rows in groupby(self.rows, attrgetter("section")):
            lines.append(("th", (section, "estimate", "95% interval")))
            lines += [("td", _cells(row)) for row in rows]
        return lines

    def _lists(self) -> list[tuple[str, tuple[str, ...]]]:
        lists = [("Found", self.findings), ("Read with care", self.cautions)]
        return [(heading, sentences) for heading, sentences in lists if sentences]


def _item(mark: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=mark, subsequent_indent=" " * len(mark))


def _cells(row: Row) -> tuple[str, str, str]:
    name = row.quantity if row.community is None else f"{row.community}: {row.quantity}"
    spec = "+.4f" if "nats" in row.section else ".2f"
    estimate = "n/a" if np.isnan(row.estimate) else format(row.estimate, spec)
    return name, estimate, "" if np.isnan(row.low) else f"[{row.low:{spec}}, {row.high:{spec}}]"


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{html.escape(text)}</{name}>"


def _html_row(tag: str, cells: tuple[str, str, str]) -> str:
    first, *numbers = cells
    label = _tag(tag, first, ' style="text-align: left"')
    return f"<tr>{label}{''.join(_tag(tag, number) for number in numbers)}</tr>"


def counted(n: int, one: str, several: str = "") -> str:
    """A number with the words that agree with it, as in "1 thread" and "2,000 threads"."""
    return f"{n:,} {one if n == 1 else several or one + 's'}"
