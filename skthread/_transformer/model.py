"""What a fit leaves behind, and how it is applied to messages."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy
from sklearn.preprocessing import normalize

from skthread._bases.completion import token_probabilities
from skthread._bases.reading import TopicFit
from skthread._messages import Messages
from skthread._refinement.refinement import Refinement
from skthread._runtime import Workers
from skthread._semantic.witness import Witness
from skthread._smoothing.conversation import Conversation, Corpus, Neighbourhood
from skthread._smoothing.weights import Weights
from skthread._storage import check_table, stored
from skthread._transformer.base import FittedBase
from skthread._transformer.reading import Reading


@stored("smoothed_topics")
@dataclass(frozen=True)
class SmoothedTopics:
    """A topic model, blind or refined, with the weights that were calibrated on it."""

    source: FittedBase | Refinement
    weights: Weights
    corpus: Corpus

    def read(self, messages: Messages, workers: Workers) -> Conversation:
        """The messages with each one's own mix."""
        return Conversation(messages, self.source.read(messages, workers), self.corpus)

    def __skthread_check__(self) -> None:
        n_groups, n_topics = len(self.weights.table), len(self.source.topics)
        check_table(self.corpus.mixes, "the corpus's mixes", n_groups, n_topics)


@stored("fitted_model")
@dataclass(frozen=True)
class FittedModel:
    """The base with its weights, and the `output` model, which is refined or else the same.

    `blind_corpus` is kept only where the switch of a refined model needs it. `columns` has
    the output column of each topic, or -1 for the background; None gives each its own.
    """

    reading: Reading
    base: FittedBase
    blind_weights: Weights
    blind_corpus: Corpus | None
    refined: SmoothedTopics | None
    unigram: np.ndarray
    neighbourhood: Neighbourhood | None
    columns: np.ndarray | None = None
    witness: Witness | None = None

    @property
    def blind(self) -> SmoothedTopics:
        """The base, which never saw the links, with the weights that describe the conversation."""
        assert self.blind_corpus is not None
        return SmoothedTopics(self.base, self.blind_weights, self.blind_corpus)

    @property
    def output(self) -> SmoothedTopics:
        """The model whose mixes `transform` gives."""
        return self.refined or self.blind

    @property
    def topics(self) -> np.ndarray:
        """The word distributions of all the topics, subjects and background."""
        return self.output.source.topics

    @property
    def unsmoothed_topics(self) -> np.ndarray:
        """The same, as refinement assigned the training words; else `topics`."""
        source = self.output.source
        if not isinstance(source, Refinement) or source.assigned is None:
            return self.topics
        return normalize(source.assigned.T.astype(np.float64) + 1e-9, "l1")

    @property
    def shares(self) -> np.ndarray:
        """Each one's share of the training tokens."""
        return self.output.corpus.mixes[-1]

    @cached_property
    def membership(self) -> np.ndarray:
        """1 where a topic belongs to an output column, and 0 elsewhere."""
        columns = np.arange(len(self.topics)) if self.columns is None else self.columns
        return (columns[:, None] == np.arange(columns.max() + 1)).astype(np.float64)

    def components(self) -> tuple[np.ndarray, np.ndarray]:
        """The word distribution of each output column, and those of the background."""
        if self.columns is None:
            return self.topics, self.topics[:0].copy()
        weights = self.membership * (self.shares[:, None] + 1e-12)
        return (weights / weights.sum(axis=0)).T @ self.topics, self.topics[self.columns < 0]

    def with_corpus(
        self, messages: Messages, trimmed: Messages, workers: Workers
    ) -> tuple[Self, Conversation]:
        """With what it keeps of its training `messages`, and those as it reads them.

        `trimmed` is the same with the outliers cut down.
        """

        def read(source: FittedBase | Refinement, given: Messages) -> Conversation:
            fit = source.read(given, workers)
            return Conversation(given, fit, Corpus.of(trimmed, fit.mixes, self.neighbourhood))

        totals = trimmed.counts.sum(axis=0)
        model = replace(self, unigram=totals / max(totals.sum(), 1e-12))
        if self.refined is None or self.blind_weights.formula.switch:
            conversation = read(self.base, messages)
            model = replace(model, blind_corpus=conversation.corpus)
        if self.refined is not None:
            conversation = read(self.refined.source, self.base.with_expected(messages, workers))
            model = replace(model, refined=replace(self.refined, corpus=conversation.corpus))
        if self.witness is not None:
            mixes = model.output.weights.smooth(conversation, workers)
            shares = normalize(mixes[:, : len(self.witness.centres)], "l1")
            read_by = conversation.messages
            witness = self.witness.relocated(read_by.vectors, shares, trimmed.lengths, read_by.kin)
            model = replace(model, witness=witness)
        return model, conversation

    def regrouped(self, groups: list[list[int]]) -> Self:
        """With one column for each group of its columns, and the others in the background."""
        columns = np.full(len(self.topics), -1)
        for number, group in enumerate(groups):
            columns[self.membership[:, group].any(axis=1)] = number
        return replace(self, columns=columns)

    def read(self, messages: Messages, workers: Workers) -> Conversation:
        """The messages with each one's own mix of the output's topics."""
        if self.refined:
            messages = self.base.with_expected(messages, workers)
        return self.output.read(messages, workers)

    def transform(self, conversation: Conversation, workers: Workers) -> np.ndarray:
        """Each column's share of the subjects in the smoothed mixes of what `read` gave."""
        return self._mixes(conversation, workers, in_columns=self.columns is not None)

    def inherit_proba(self, messages: Messages, workers: Workers) -> np.ndarray:
        """The switch's weights."""
        return self.blind_weights.inherit_probability(self.blind.read(messages, workers), workers)

    def smooth(self, mixes: np.ndarray, messages: Messages, workers: Workers) -> np.ndarray:
        """Another model's `mixes`, smoothed. The switch still reads the base's topics."""
        neighbourhood = self.neighbourhood
        no_topics, own = TopicFit(mixes, np.empty((mixes.shape[1], 0))), None
        if self.blind_weights.formula.switch:
            own = Conversation.closed(messages, self.base.read(messages, workers), neighbourhood)
        other = Conversation.closed(messages, no_topics, neighbourhood)
        return self.blind_weights.smooth(other, workers, weigh_by=own)

    def gain(
        self,
        kept: Messages,
        hidden: sp.csr_array,
        workers: Workers,
        words: np.ndarray | bool = True,
    ) -> tuple[float, float]:
        """The nats gained over the unigram on the `hidden` tokens, and their number.

        Both models predict among the marked `words`. Only those that `fit` saw are scored.
        """
        conversation, words = self.read(kept, workers), np.broadcast_to(words, self.unigram.shape)
        mixes, rows = self._mixes(conversation, workers), np.arange(hidden.shape[0])
        if not (is_scored := (words & (self.unigram > 0))[hidden.indices]).any():
            return 0.0, 0.0
        masses = mixes @ (conversation.fit.topics @ words) / self.unigram[words].sum()
        probabilities = token_probabilities(hidden, mixes, rows, conversation.word_topics)
        probabilities /= np.repeat(masses, np.diff(hidden.indptr))
        ratios = probabilities[is_scored] / self.unigram[hidden.indices[is_scored]]
        return float(xlogy(hidden.data[is_scored], ratios).sum()), float(hidden.data @ is_scored)

    def _mixes(
        self, conversation: Conversation, workers: Workers, *, in_columns: bool = False
    ) -> np.ndarray:
        """Of all the topics, or of the output's columns. Each block is finished by itself."""
        witness, messages = self.witness, conversation.messages
        if witness is not None:
            evidence = witness.evidence(messages.vectors, messages.lengths, messages.kin)

        def finish(mixes: np.ndarray, rows: np.ndarray) -> np.ndarray:
            if witness is not None:
                mixes = witness.reweigh(mixes, evidence[rows])
            if not in_columns:
                return mixes
            subjects = mixes @ self.membership
            subjects[subjects.sum(axis=1) == 0] = self.shares @ self.membership + 1e-12
            return subjects / subjects.sum(axis=1, keepdims=True)

        width = self.membership.shape[1] if in_columns else None
        return self.output.weights.smooth(conversation, workers, then=finish, width=width)

    def __skthread_check__(self) -> None:
        n_groups, n_words = len(self.reading.communities) + 1, len(self.unigram)
        for weights in (self.blind_weights, self.output.weights):
            check_table(weights.table, "the pseudo-counts", n_groups, None)
        for source in (self.base, self.output.source):
            check_table(source.topics, "the topics", None, n_words)
        if self.columns is not None:
            check_table(self.columns, "the topics' columns", len(self.topics), dtype=np.int64)
        if self.blind_corpus is not None:
            self.blind.__skthread_check__()
