"""From a table's cells to cleaned texts and their word counts."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from skthread._forest import Forest
from skthread._storage import stored
from skthread._text.boilerplate import Boilerplate, find_boilerplate, learn_boilerplate
from skthread._text.copies import check_run_length, confirm_copies, find_copies
from skthread._text.quotes import as_texts, is_blank, strip_quotes
from skthread._text.units import Units, read_units, spans_of, without_units


class Cleaned(NamedTuple):
    """Each author's own text, and its counts."""

    texts: list[str]
    counts: Any


@stored("cleaner")
@dataclass(frozen=True)
class Cleaner:
    """What to remove before words are counted: settings, and what `fit` has learned."""

    strip_quotes: bool = True
    copied_run: int | None = 5
    strip_boilerplate: bool = True
    boilerplate: Boilerplate | None = None
    languages: list[str] | None = None  # whose stop words don't count towards a copied run
    # What the training texts lost as boilerplate.
    n_shortened: int = 0
    n_emptied: int = 0
    share_removed: float = 0.0

    def fit(self, cells: list[Any], forest: Forest, vectorizer: Any) -> tuple[Self, Cleaned]:
        """A cleaner that has learned from `cells`, and those cleaned. Fits `vectorizer`."""
        blank = type(self)(self.strip_quotes, self.copied_run, self.strip_boilerplate)
        cleaner, texts = blank._clean(cells, forest, vectorizer, learning=True)
        return cleaner, Cleaned(texts, vectorizer.fit_transform(texts))

    def apply(self, cells: list[Any], forest: Forest, vectorizer: Any) -> Cleaned:
        """`cells` cleaned as in `fit`, and counted by the fitted `vectorizer`."""
        cleaner = self
        if self.languages is None:  # else the rows that come with a text would choose them
            cleaner = replace(self, languages=getattr(vectorizer, "languages_", ["en"]))
        _, texts = cleaner._clean(cells, forest, vectorizer, learning=False)
        return Cleaned(texts, vectorizer.transform(texts))

    def describe(self) -> list[str]:
        """Sentences for the summary, on what was removed from the training texts."""
        if not self.n_shortened:
            return []
        return [
            f"Boilerplate that recurs across threads was removed from {self.n_shortened:,} "
            f"messages, {self.n_emptied:,} of which held nothing else: {self.share_removed:.1%} of "
            "all words. strip_boilerplate=False keeps it."
        ]

    def _clean(
        self, cells: list[Any], forest: Forest, vectorizer: Any, *, learning: bool
    ) -> tuple[Self, list[str]]:
        texts = list(map(strip_quotes if self.strip_quotes else _unless_deleted, as_texts(cells)))
        learning = learning and self.strip_boilerplate
        if self.copied_run is None and self.boilerplate is None and not learning:
            return self, texts
        units = read_units(texts)
        boilerplate = learn_boilerplate(units, forest.thread) if learning else self.boilerplate
        cleaner, removed = self, np.zeros(len(units.words), bool)
        if boilerplate is not None:
            removed = find_boilerplate(units, boilerplate)
            cleaner = replace(self, boilerplate=boilerplate, **_losses(units, removed))
        if self.copied_run is not None:
            n = check_run_length(self.copied_run, "copied_run")
            own = units._replace(sizes=units.sizes * ~removed)
            copied = find_copies(own, forest.parent, n) & ~removed
            copied, languages = confirm_copies(texts, units, copied, n, vectorizer, self.languages)
            cleaner, removed = replace(cleaner, languages=languages), removed | copied
        return cleaner, without_units(texts, units, removed)


def _unless_deleted(text: str) -> str:
    return "" if is_blank(text) else text


def _losses(units: Units, removed: np.ndarray) -> dict[str, Any]:
    rows, firsts, ends = spans_of(units, removed)
    return {
        "n_shortened": len(np.unique(rows)),
        "n_emptied": int((ends - firsts == np.diff(units.offsets)[rows]).sum()),
        "share_removed": float(units.sizes[removed].sum() / max(units.sizes.sum(), 1)),
    }
