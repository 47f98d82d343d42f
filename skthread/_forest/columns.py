"""Columns of ids, from any library and of any type, in a form that can be compared."""

import re
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

# What a gap becomes in a file, a database or `astype(str)`, in lower case.
_GAPS = frozenset(
    [
        *("", "-", "--", "-1", "?", "\\n", "na", "<na>", "n/a", "#n/a", "nan", "nat", "nil"),
        *("none", "(none)", "null", "(null)", "undefined", "0" * 32),
        "00000000-0000-0000-0000-000000000000",
    ]
)
# As a parent these mark a root too, but a thread may well be called 0.
_ROOT_MARKERS = _GAPS | {"0", "root", "false"}
_ZERO_FRACTION = re.compile(r"^(-?\d+)\.0+$")
_TRAILING_ZEROS = re.compile(r"^(-?\d+\.\d*[1-9])0+$")


@dataclass(frozen=True)
class IdColumn:
    """Ids as int64, or as str objects. Where `is_null`, the value is -1 or empty."""

    values: np.ndarray
    is_null: np.ndarray
    has_fractions: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    @cached_property
    def looks_like_gap(self) -> np.ndarray:
        """Where the value is null, or a usual stand-in for null."""
        return self.is_among(_GAPS)

    @cached_property
    def looks_like_root_marker(self) -> np.ndarray:
        """Where the value is a gap, 0 or "root"."""
        return self.is_among(_ROOT_MARKERS)

    def is_among(self, texts: Collection[str]) -> np.ndarray:
        """Where the value is one of `texts`, which are in lower case."""
        if self.is_text:
            return np.fromiter(
                map(texts.__contains__, map(str.lower, self.values)), bool, len(self)
            )
        found = np.zeros(len(self), bool)
        for number in (-1, 0):  # the only markers that are numbers
            found |= (self.values == number) & (str(number) in texts)
        return found

    def as_text(self) -> "IdColumn":
        if self.is_text:
            return self
        return IdColumn(np.where(self.is_null, "", _texts(self.values.tolist())), self.is_null)

    def spelled(self, *, trim_fractions: bool = False) -> "IdColumn":
        """As text without padding, in which "12.0" is "12" and, if asked for, "1.50" is "1.5"."""
        if not self.is_text:
            return self.as_text()
        values = np.fromiter(map(str.strip, self.values), object, len(self))
        dotted = np.fromiter(map(str.__contains__, values, repeat(".")), bool, len(self))
        for zeros in (_ZERO_FRACTION, _TRAILING_ZEROS)[: 1 + trim_fractions]:
            values[dotted] = _texts(map(zeros.sub, repeat(r"\1"), values[dotted]))
        return IdColumn(values, self.is_null)

    def show(self, rows: Iterable[int]) -> str:
        """The ids of these rows, for an error message."""
        return ", ".join(repr(self.values.item(row))[:60] for row in rows)


def read_ids(column: Any, name: str) -> IdColumn:
    """The ids in a list, an array, or a pandas, polars or pyarrow column."""
    values = as_array(column, name)
    if values.ndim != 1:
        raise ValueError(f"{name} must be one column, but has shape {values.shape}.")
    if values.dtype.kind in "iuf":
        return _read_numbers(values, name)
    if values.dtype.kind in "mM":
        return IdColumn(np.where(np.isnat(values), "", _texts(values)), np.isnat(values))
    return _read_objects(values.astype(object, copy=False), name)


def as_array(column: Any, name: str) -> np.ndarray:
    """`column` as an array, without turning integers into floats or numbers into text."""
    if isinstance(column, str | bytes | Mapping | Set) or not hasattr(column, "__len__"):
        raise TypeError(f"{name} must be a column with one value a row, not {_describe(column)}.")
    if isinstance(column, np.ma.MaskedArray):
        column = column.tolist()
    if not hasattr(column, "__array__"):
        return np.array(column, dtype=object)
    values = np.asarray(column)
    declared = str(getattr(column, "dtype", getattr(column, "type", "float"))).lower()
    if values.dtype.kind == "f" and "float" not in declared:  # nullable integers
        exact = column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
        return np.array(exact, dtype=object)
    return values


def in_one_form(ids: IdColumn, parent_ids: IdColumn, threads: IdColumn) -> list[IdColumn]:
    """The columns as all integers or all text, with one spelling for each number."""
    if not (ids.is_text or parent_ids.is_text or threads.is_text):
        return [ids, parent_ids, threads]
    # A float has lost its trailing zeros, so what it is compared with must lose them too.
    has_floats = ids.has_fractions or parent_ids.has_fractions
    links = [column.spelled(trim_fractions=has_floats) for column in (ids, parent_ids)]
    is_respelled = ids.is_text and (links[0].values != ids.values).any()
    if is_respelled and len(set(links[0].values)) < len(set(ids.values)):  # both "1" and "1.0"
        links = [ids, parent_ids.as_text()]
    return [*links, threads.spelled()]


def is_missing(value: Any) -> bool:
    """None, and whatever does not plainly equal itself: NaN, NaT and pandas' NA."""
    if value is None:
        return True
    same = value == value
    return not same if isinstance(same, bool | np.bool_) else type(same).__name__ == "NAType"


def factorize(values: np.ndarray) -> np.ndarray:
    """A code below `len(values)` for each value, equal where the values are."""
    if values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    first_row: dict[str, int] = {}
    return np.fromiter(map(first_row.setdefault, values, range(len(values))), np.int64, len(values))


def _describe(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def _texts(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(map(str, values), object)


def _read_numbers(values: np.ndarray, name: str) -> IdColumn:
    if values.dtype.kind != "f":
        no_nulls = np.zeros(len(values), bool)
        if not len(values) or -(2**63) <= int(values.min()) <= int(values.max()) < 2**63:
            return IdColumn(values.astype(np.int64), no_nulls)
        return IdColumn(_texts(values.tolist()), no_nulls)
    is_null = np.isnan(values)
    values = np.where(is_null, -1, values)
    _check_precision(values, name)
    whole = IdColumn(values.astype(np.int64), is_null)
    if (is_whole := whole.values == values).all():
        return whole
    texts = np.where(is_whole, whole.as_text().values, _texts(values.tolist()))
    return IdColumn(texts, is_null, has_fractions=True)


def _check_precision(values: np.ndarray, name: str) -> None:
    n_bits = min(np.finfo(values.dtype).nmant + 1, 53)
    if (too_large := np.abs(values) >= 2.0**n_bits).any():
        raise ValueError(
            f"{name} holds floats such as {values[too_large][0]}, and from 2**{n_bits} up a float "
            "has lost precision: its last digits are gone. Read the column as text, for example "
            "with pandas.read_csv(..., dtype=str)."
        )


def _read_objects(values: np.ndarray, name: str) -> IdColumn:
    """Read the values of each type together, and put them back in their rows."""
    kinds = list(dict.fromkeys(map(type, values)))
    kind_of_row = np.fromiter(map(kinds.index, map(type, values)), np.int64, len(values))
    rows = [np.flatnonzero(kind_of_row == position) for position in range(len(kinds))]
    parts = [_read_one_type(values[at], kind, name) for at, kind in zip(rows, kinds, strict=True)]
    is_text = any(part.is_text for part in parts)
    merged = np.empty(len(values), object if is_text else np.int64)
    is_null = np.empty(len(values), bool)
    for at, part in zip(rows, parts, strict=True):
        merged[at] = part.as_text().values if is_text else part.values
        is_null[at] = part.is_null
    return IdColumn(merged, is_null, any(part.has_fractions for part in parts))


def _read_one_type(values: np.ndarray, kind: type, name: str) -> IdColumn:
    no_nulls = np.zeros(len(values), bool)
    if issubclass(kind, float | np.floating):
        return _read_numbers(values.astype(kind), name)
    if is_missing(values[0]):
        return IdColumn(np.full(len(values), -1, np.int64), ~no_nulls)
    if issubclass(kind, int | np.integer):
        return _read_numbers(values, name)
    if issubclass(kind, list | tuple | np.ndarray | Mapping | Set):
        raise TypeError(f"{name} must hold one id a row, but holds {_describe(values[0])}.")
    if issubclass(kind, bytes):
        decoded = map(bytes.decode, values, repeat("utf-8"), repeat("backslashreplace"))
        return IdColumn(_texts(decoded), no_nulls)
    return IdColumn(values if kind is str else _texts(values), no_nulls)
