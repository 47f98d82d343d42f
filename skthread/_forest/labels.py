"""A column of labels, such as communities, whatever type a file has given them."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np

from skthread._forest.columns import as_array, is_missing


class Labels(NamedTuple):
    """Each row's place among the sorted `values`, or -1 for none. `source` is for messages."""

    values: Sequence[Any]
    codes: np.ndarray
    source: str

    @classmethod
    def read(cls, column: Any, n_rows: int, source: str) -> Self:
        """`1`, `1.0` and `"1"` are one label."""
        cells = as_array(column, source)
        if cells.shape not in ((n_rows,), (n_rows, 1)):
            raise ValueError(
                f"{source} must hold one label for each of the {n_rows:,} rows of X, but has shape "
                f"{cells.shape}."
            )
        listed = cells.ravel().tolist()
        distinct = [label for label in dict.fromkeys(listed) if not is_missing(label)]
        spelled = {_spelling(label): label for label in reversed(distinct)}
        values = sorted(spelled.values(), key=lambda label: (isinstance(label, str), label))
        code_of = dict(zip(distinct, _places(distinct, values), strict=True))
        return cls(values, np.fromiter(map(code_of.get, listed, repeat(-1)), np.int64), source)

    def among(self, known: Sequence[Any]) -> "Labels":
        """The same rows, numbered by the `known` labels of a fit; -1 for any other."""
        places, kinds = _places(self.values, known), {isinstance(label, str) for label in known}
        if max(places, default=0) < 0 and isinstance(self.values[0], str) not in kinds:
            raise ValueError(
                f"{self.source} holds labels such as {self.values[0]!r}, but in fit they were like "
                f"{known[0]!r}. Give it the type that it had then."
            )
        return Labels(known, np.array([*places, -1])[self.codes], self.source)


def _places(labels: Sequence[Any], known: Sequence[Any]) -> list[int]:
    place = {_spelling(label): number for number, label in enumerate(known)}
    return [place.get(_spelling(label), -1) for label in labels]


def _spelling(label: Any) -> str:
    text = str(label).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text
