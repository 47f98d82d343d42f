"""From a table's cells to cleaned texts and their word counts."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from skthread._forest import Forest
from skthread.text._copies import check_run_length, without_copied_runs
from skthread.text._quotes import as_text, is_blank, strip_quotes


class Cleaned(NamedTuple):
    """Each author's own text, and its counts."""

    texts: list[str]
    counts: Any


@dataclass(frozen=True)
class Cleaner:
    """What to remove before words are counted: settings, and what `fit` has learned."""

    strip_quotes: bool = True
    copied_run: int | None = 5
    strip_boilerplate: bool = True

    def fit(self, cells: list[Any], forest: Forest, vectorizer: Any) -> tuple[Self, Cleaned]:
        """A cleaner that has learned from `cells`, and those cleaned. Fits `vectorizer`."""
        texts = self._clean(cells, forest)
        return self, Cleaned(texts, vectorizer.fit_transform(texts))

    def apply(self, cells: list[Any], forest: Forest, vectorizer: Any) -> Cleaned:
        """`cells` cleaned as in `fit`, and counted by the fitted `vectorizer`."""
        texts = self._clean(cells, forest)
        return Cleaned(texts, vectorizer.transform(texts))

    def describe(self) -> list[str]:
        """Sentences for the summary, on what was removed from the training texts."""
        return []

    def _clean(self, cells: list[Any], forest: Forest) -> list[str]:
        texts = list(map(strip_quotes if self.strip_quotes else _unless_deleted, cells))
        if self.copied_run is None:
            return texts
        n = check_run_length(self.copied_run, "copied_run")
        return without_copied_runs(texts, forest.parent, n)


def _unless_deleted(cell: Any) -> str:
    text = as_text(cell)
    return "" if is_blank(text) else text
