"""Labels of any kind as columns to regress on, and the two halves of them that choose weights."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from skthread._forest import Forest
from skthread._forest.columns import as_array, is_missing
from skthread._forest.labels import Labels

_FEW_VALUES = 20  # whole numbers with no more values than this are classes
_MOST_COLUMNS = 64
_SMALLEST_HALF = 0.1


class Targets(NamedTuple):
    """The labelled `rows`, with their `classes` or else their `numbers`, one column a target."""

    rows: np.ndarray
    classes: np.ndarray
    numbers: np.ndarray | None = None

    @classmethod
    def read(cls, y: Any, n_rows: int) -> "Targets":
        """Any row with a missing value is left out. Numbers are all of class 0."""
        cells = y.toarray() if sp.issparse(y) else as_array(y, "y")
        if cells.ndim not in (1, 2) or len(cells) != n_rows or not cells.size:
            raise ValueError(
                f"y must hold one label for each of the {n_rows:,} rows of X, but has shape "
                f"{cells.shape}. Give None as the label of a row that is only context."
            )
        cells = cells.reshape(n_rows, -1)
        is_gap = np.frompyfunc(is_missing, 1, 1)(cells) if cells.dtype == object else cells != cells
        rows = np.flatnonzero(~is_gap.astype(bool).any(axis=1))
        is_category = str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum"))
        numbers = None if is_category else _as_numbers(cells[rows])
        if numbers is not None and (cells.shape[1] > 1 or not _are_codes(numbers)):
            return cls(rows, np.zeros(len(rows), np.int64), numbers)
        if cells.shape[1] > 1:
            raise ValueError("A y of several columns must hold numbers. Encode its classes first.")
        return cls(rows, Labels.read(cells[rows], len(rows), "y").codes)

    def describe(self) -> str:
        """What kind of labels these are."""
        return "numbers" if self.numbers is not None else f"{self.classes.max() + 1:,} classes"

    def columns(self, sample: np.ndarray) -> np.ndarray:
        """Centred targets for those places among the `rows`: indicators, or standard scores."""
        if self.numbers is None:
            codes, sizes = np.unique(self.classes[sample], return_counts=True)
            commonest = codes[np.argsort(-sizes, kind="stable")[:_MOST_COLUMNS]]
            return ((self.classes[sample, None] == commonest) - 1 / len(codes)).astype(np.float32)
        numbers = self.numbers[sample]
        numbers = numbers[:, np.argsort(-numbers.std(axis=0), kind="stable")[:_MOST_COLUMNS]]
        # Else a few outliers, such as a post with a huge score, would choose the weights.
        low, high = np.quantile(numbers, [0.01, 0.99], axis=0)
        numbers = np.where(low < high, np.clip(numbers, low, high), numbers)
        deviation = numbers.std(axis=0)
        scores = (numbers - numbers.mean(axis=0)) / np.where(deviation > 0, deviation, np.inf)
        return scores.astype(np.float32)

    def importance(self, sample: np.ndarray) -> np.ndarray:
        """Weights that average 1, under which every class of the sample counts alike."""
        shares = 1 / np.bincount(self.classes[sample])[self.classes[sample]]
        return shares / shares.mean()

    def halves(self, forest: Forest, rng: np.random.Generator) -> tuple[list[np.ndarray], bool]:
        """Places among the `rows` in two sets, and whether a thread had to be cut to get them.

        Each is in random order, with rare classes sooner, so that its start is a good sample.
        """
        thread = rng.permutation(forest.n_threads)[forest.thread[self.rows]]
        order = np.lexsort((np.argsort(forest.order)[self.rows], thread))
        borders, middle = np.flatnonzero(np.diff(thread[order], prepend=-1)), len(order) // 2
        border = borders[np.abs(borders - middle).argmin()]
        cuts_thread = bool(min(border, len(order) - border) < _SMALLEST_HALF * len(order))
        keys = rng.exponential(size=len(order)) * np.sqrt(np.bincount(self.classes))[self.classes]
        halves = np.split(order, [middle if cuts_thread else border])
        return [half[np.argsort(keys[half])] for half in halves], cuts_thread


def _as_numbers(cells: np.ndarray) -> np.ndarray | None:
    is_text = cells.dtype.kind in "US" or (
        cells.dtype == object and any(isinstance(cell, str | bytes) for cell in cells.flat)
    )
    try:
        numbers = None if is_text else cells.astype(np.float64)
    except (TypeError, ValueError):
        return None
    if numbers is not None and not np.isfinite(numbers).all():
        raise ValueError("y holds an infinite number. Make it NaN to leave that row unlabelled.")
    return numbers


def _are_codes(numbers: np.ndarray) -> bool:
    """Whether they are whole, and either few or a run with no gap in which values recur."""
    values = np.unique(numbers)
    is_run = (np.diff(values) == 1).all() and 2 * len(values) <= len(numbers)
    return bool((values % 1 == 0).all() and (len(values) <= _FEW_VALUES or is_run))
