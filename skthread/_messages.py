"""The one record in which messages pass between the layers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import row_lengths
from skthread._forest import Forest
from skthread._forest.kin import Kin
from skthread._forest.labels import Labels
from skthread._semantic.embedding import Embedder, fingerprints, join_words


@dataclass(frozen=True, eq=False)
class Messages:
    """Everything that is known of some messages, with one entry for each.

    Attributes
    ----------
    counts, forest
        Their words and their links.
    communities, times
        Their labels, and their times in seconds.
    past_only
        Whether each may see only what came before it.
    covariates, expected
        The metadata for the base's `transform`, and the mix that it expects from those alone.
    texts, redact
        Their cleaned sentences, and a function that takes hidden counts out of such sentences.
    words, embedder
        The word of each column, which stand in where there are no `texts`; and what embeds them.
    unmasked
        The counts before any were hidden, by which to know a repost.
    """

    counts: sp.csr_array
    forest: Forest
    communities: Labels | None = None
    times: np.ndarray | None = None
    past_only: bool = False
    covariates: dict[str, Any] = field(default_factory=dict)
    expected: np.ndarray | None = None
    texts: list[str] | None = None
    redact: Callable[[list[str], sp.csr_array], list[str]] | None = None
    words: np.ndarray | None = None
    embedder: Embedder | None = None
    unmasked: sp.csr_array | None = None

    @cached_property
    def lengths(self) -> np.ndarray:
        """The tokens in each."""
        return row_lengths(self.counts)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        """Whether each has no replies but empty leaves, which is what cleaning makes of a bot's."""
        counts_as_reply = (self.lengths > 0) | ~self.forest.is_leaf
        return ~np.isin(np.arange(self.forest.n_rows), self.forest.parent[counts_as_reply])

    @cached_property
    def kin(self) -> Kin:
        """Their true relations."""
        return Kin.of(self.forest, self.times, past_only=self.past_only)

    @cached_property
    def community(self) -> np.ndarray:
        """The number of each one's community, or -1."""
        return self.communities.codes if self.communities else np.full(self.forest.n_rows, -1)

    @property
    def n_communities(self) -> int:
        """How many labels those numbers stand for."""
        return len(self.communities.values) if self.communities else 0

    @cached_property
    def vectors(self) -> np.ndarray:
        """The encoder's unit vector of each; zeros for an empty one."""
        assert self.embedder is not None
        if self.texts is None:
            assert self.words is not None
            return self.embedder.embed(join_words(self.counts, self.words))
        return self.embedder.embed(self.texts)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A hash of each, which its reposts share."""
        return fingerprints(self.counts if self.unmasked is None else self.unmasked)

    def without(self, hidden: sp.csr_array, kept: sp.csr_array) -> "Messages":
        """With the `hidden` tokens out of the counts, which leaves `kept`, and out of the texts."""
        texts = self.redact(self.texts, hidden) if self.texts and self.redact else None
        unmasked = self.counts if self.unmasked is None else self.unmasked
        return replace(self, counts=kept, texts=texts, unmasked=unmasked)

    def take(self, rows: np.ndarray) -> "Messages":
        """Those `rows`. Any covariates must be arrays, as those of a table are."""

        def part(table: Any) -> Any:
            return None if table is None else table[rows]

        labels = self.communities
        return replace(
            self,
            counts=self.counts[rows],
            forest=self.forest.take(rows),
            communities=labels and labels._replace(codes=labels.codes[rows]),
            times=part(self.times),
            covariates={name: table[rows] for name, table in self.covariates.items()},
            expected=part(self.expected),
            texts=self.texts and [self.texts[row] for row in rows],
            unmasked=part(self.unmasked),
        )

    def alone(self) -> "Messages":
        """Each as a thread of its own."""
        return replace(self, forest=Forest.of_roots(self.forest.n_rows))
