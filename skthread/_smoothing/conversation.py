"""Everything that the contexts read, and the mixes that they offer."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from skthread._bases.reading import TopicFit
from skthread._forest.kin import Relatives, Totals
from skthread._messages import Messages
from skthread._runtime import kernel
from skthread._semantic.neighbours import NeighbourPool
from skthread._storage import check_table, stored

_COMMUNITY_PRIOR = 20.0  # tokens of the whole corpus in each community's mix


class Source(NamedTuple):
    """One mix for each of some rows: `table[lookup]`, or none where `lookup` is -1."""

    table: np.ndarray
    lookup: np.ndarray

    @classmethod
    def where(cls, found: np.ndarray, mixes: np.ndarray) -> Self:
        """Each row's own line of `mixes`, if it was `found`."""
        return cls(mixes, np.where(found, np.arange(len(found)), -1))


@stored("neighbourhood")
@dataclass(frozen=True)
class Neighbourhood:
    """How many semantic neighbours a message has, and how long they must be."""

    n_neighbors: int
    min_tokens: int


@stored("corpus")
@dataclass(frozen=True)
class Corpus:
    """What any message may borrow from the training rows.

    `mixes` has the mean mix of each community, and then that of all.
    """

    mixes: np.ndarray
    pool: NeighbourPool | None

    @classmethod
    def of(cls, messages: Messages, mixes: np.ndarray, neighbourhood: Neighbourhood | None) -> Self:
        """That of `messages`, which have these `mixes`."""
        lengths, n_groups = messages.lengths, messages.n_communities + 1
        cells = lengths + 1e-12, messages.community % n_groups, np.arange(len(lengths) + 1)
        masses = sp.csc_array(cells, shape=(n_groups, len(lengths))) @ mixes
        masses[-1] = masses.sum(axis=0) / masses.sum()
        masses[:-1] += _COMMUNITY_PRIOR * masses[-1]
        pool = None
        if neighbourhood is not None:
            rows = messages.vectors, messages.fingerprints, lengths, mixes
            pool = NeighbourPool.build(*rows, **vars(neighbourhood))
        return cls(masses / masses.sum(axis=1, keepdims=True), pool)

    def __skthread_check__(self) -> None:
        check_table(self.mixes, "the corpus's mixes", None, None)
        if self.pool is not None:
            check_table(self.pool.mixes, "the neighbours' mixes", None, self.mixes.shape[1])


@dataclass(frozen=True, eq=False)
class Conversation:
    """Messages with the mixes that a topic model gave them, and the corpus behind them."""

    messages: Messages
    fit: TopicFit
    corpus: Corpus
    _masses: dict[Totals, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)

    @classmethod
    def closed(cls, messages: Messages, fit: TopicFit, neighbourhood: Neighbourhood | None) -> Self:
        """One in which the messages are their own corpus."""
        return cls(messages, fit, Corpus.of(messages, fit.mixes, neighbourhood))

    @cached_property
    def word_topics(self) -> np.ndarray:
        """The topics, with one row for each word."""
        return np.ascontiguousarray(self.fit.topics.T)

    def mean_mix(self, relatives: Relatives) -> Source:
        """The token-weighted mean mix of each row's `relatives`; none where they have no words."""
        lengths, mixes = self.messages.lengths, self.fit.mixes
        if relatives.labels is None:
            return Source(mixes, np.where(lengths[relatives.key] > 0, relatives.key, -1))
        sources, weights, size = [], [], np.zeros(len(relatives.key))
        for totals, at, sign in relatives.terms:
            table, sizes = (mixes, lengths) if totals is None else self._summed(totals)
            tokens = sign * sizes[at] * (at >= 0)
            sources.append(Source(table, at))
            weights.append(tokens if totals is None else sign)
            size += tokens
        scale = 1 / np.maximum(size, 1)
        mean = blend(sources, [weight * scale for weight in weights])
        return Source.where(size > 0, np.maximum(mean, 0, out=mean))  # rounding can go below zero

    def _summed(self, totals: Totals) -> tuple[np.ndarray, np.ndarray]:
        """Tokens by total and topic, and by total."""
        if totals not in self._masses:
            lengths = self.messages.lengths
            sizes = totals.of(np.ones((len(lengths), 1)), lengths)[:, 0]
            self._masses[totals] = totals.of(self.fit.mixes, lengths), sizes
        return self._masses[totals]


def blend(sources: list[Source], weights: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """For each row, the sum of its sources' mixes times their weights."""
    out = np.zeros((len(sources[0].lookup), sources[0].table.shape[1]))
    for source, weight in zip(sources, weights, strict=True):
        _add_rows(source.table, source.lookup, weight, out)
    return out


@kernel
def _add_rows(table: np.ndarray, index: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        if index[row] >= 0:
            source, weight = np.uint64(index[row]), weights[row]
            for k in range(out.shape[1]):
                out[row, k] += weight * table[source, k]
