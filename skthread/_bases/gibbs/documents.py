"""Counts as the sampler takes them: in shards, each with its prior."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import row_lengths
from skthread._bases.gibbs.priors import RowPrior
from skthread._runtime import split_evenly


class Cells(NamedTuple):
    """Some rows of a CSR matrix. Their `offsets` need not start at 0."""

    offsets: np.ndarray
    words: np.ndarray
    counts: np.ndarray


class Documents:
    """Counts that can be cut into shards, with the kind of prior that they take."""

    def __init__(self, counts: sp.csr_array) -> None:
        self.counts, self.n_words = counts, counts.shape[1]

    @cached_property
    def lengths(self) -> np.ndarray:
        """The tokens in each row."""
        return row_lengths(self.counts)

    def split(self, n_parts: int) -> list[tuple[int, int]]:
        """Ranges of rows whose priors do not depend on one another."""
        return split_evenly(self.counts.indptr, n_parts)

    def cells(self, start: int, stop: int) -> Cells:
        """The counts of one of those ranges."""
        return Cells(self.counts.indptr[start : stop + 1], self.counts.indices, self.counts.data)

    def places(self, start: int, stop: int) -> slice | np.ndarray:
        """Where its rows were given."""
        return slice(start, stop)

    def prior(self, start: int, stop: int) -> RowPrior:
        """Its prior."""
        return RowPrior()
