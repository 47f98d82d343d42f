"""Collapsed Gibbs sampling over shards that the data fixes, so that `n_jobs` changes nothing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from skthread._bases.gibbs.inference import SampledTopics
from skthread._bases.gibbs.priors import Documents, Priors, row_evidence, step, word_evidence
from skthread._bases.gibbs.sweep import BATCH, invert_topic_totals, sweep, sweep_tables, tally
from skthread._bases.reading import TopicFit
from skthread._runtime import Workers
from skthread._runtime.lanes import WIDTH, padded, padded_zeros, vectors_in

MAX_TOPICS = 4096
SWEEPS_PER_ROUND = 4  # between rounds the shards exchange counts and rebuild their priors
_ROUNDS_PER_UPDATE = 3
_ROUNDS_PER_CHECK = 10
_HEAT = (3.0, 11.0)  # pseudo-counts of one word over all topics, as annealing begins
_SHUFFLED_RUN = 4096  # tokens: short enough that their rows stay in the cache
_MIN_TOKENS_TO_SHARD = 20_000
_TOKENS_PER_SHARD = 250_000
_MAX_SHARDS = 64


class _Shard:
    """The tokens of a range of rows, with its own copy of the word counts."""

    def __init__(
        self, documents: Documents, rows: tuple[int, int], n_topics: int, rng: np.random.Generator
    ) -> None:
        self.rows, self._rng = slice(*rows), rng
        self.prior = documents.prior(*rows)
        counts = documents.counts[self.rows]
        self._tokens = _expand(counts, n_topics, rng)
        self.row_counts = padded_zeros(counts.shape[0], n_topics)
        self.word_counts = padded_zeros(counts.shape[1], n_topics)
        width = self.row_counts.shape[1]
        self._scale = padded_zeros(n_topics)
        # Among few tokens, those of one batch would too often share a row or a word.
        batch = int(np.clip(len(self._tokens[0]) // 64, 1, BATCH))
        scratch = padded_zeros(BATCH * (width + WIDTH))
        self._fixed = (self._scale, *sweep_tables(n_topics, width), scratch, batch)

    def start(self, mixes: np.ndarray | None, topics: np.ndarray | None) -> None:
        """Count the tokens, after drawing their topics from `mixes` and padded `topics`, if any."""
        rows, words, weights, assigned = self._tokens
        if mixes is not None and topics is not None:
            self._scale[:] = 1
            weightless = (rows, words, np.zeros_like(weights), assigned)  # so no count moves
            self._sweep(weightless, padded(mixes[self.rows]), topics.copy(), 0.0)
        tally(rows, assigned, weights, self.row_counts)
        tally(words, assigned, weights, self.word_counts)

    def advance(self, word_counts: np.ndarray, priors: Priors) -> None:
        """One round from the shared `word_counts`, leaving in ours the change that it made."""
        np.copyto(self.word_counts, word_counts)
        table = self.prior.table(self.row_counts, priors)
        for _ in range(SWEEPS_PER_ROUND):
            invert_topic_totals(self.word_counts, priors.word, self._scale)
            self._sweep(self._tokens, table, self.word_counts, priors.word)
        self.word_counts -= word_counts

    def masses(self, priors: Priors) -> np.ndarray:
        """Counts plus pseudo-counts, by row and topic."""
        masses = self.row_counts + self.prior.table(self.row_counts, priors)
        return masses[:, : len(priors.topic)]

    def _sweep(self, tokens: tuple, table: np.ndarray, words: np.ndarray, prior: float) -> None:
        seed = int(self._rng.integers(2**63))
        vectors = vectors_in(words)
        sweep(vectors, tokens, self.row_counts, table, words, prior, *self._fixed, seed)


class Sampler:
    """One Markov chain. It starts from the given mixes and topics, or else at random.

    `learned` names the fields of `priors` that `burn_in` updates. `anchor` holds counts by word
    and topic that no token owns: they steer every draw, and are part of the result.
    """

    def __init__(
        self,
        documents: Documents,
        priors: Priors,
        *,
        learned: tuple[str, ...] = (),
        start: TopicFit | None = None,
        anchor: np.ndarray | float = 0.0,
        rng: np.random.Generator,
        workers: Workers,
        on_sweeps: Callable[[int], object] = lambda n_sweeps: None,
    ) -> None:
        self.priors, self.n_sweeps = priors, 0
        self._learned, self._workers, self._on_sweeps = learned, workers, on_sweeps
        mixes, topics = (None, None) if start is None else (start.mixes, padded(start.topics.T))

        def build(part: tuple[tuple[int, int], np.random.Generator]) -> _Shard:
            shard = _Shard(documents, part[0], len(priors.topic), part[1])
            shard.start(mixes, topics)
            return shard

        ranges = documents.split(_count_shards(documents.counts))
        self._shards = workers.map(build, list(zip(ranges, rng.spawn(len(ranges)), strict=True)))
        self._word_counts = padded_zeros(documents.counts.shape[1], len(priors.topic))
        self._word_counts[:, : len(priors.topic)] = anchor
        self._merge()

    def anneal(self, n_sweeps: int) -> None:
        """Lower the word prior step by step. While it is high, words change topic freely."""
        heat = np.clip(np.sqrt(self._word_counts.sum()) / 16, *_HEAT)  # a small corpus melts sooner
        hottest = min(heat / len(self.priors.topic), 1.0)
        for word_prior in np.geomspace(hottest, hottest / 7, n_sweeps // SWEEPS_PER_ROUND):
            self._advance(replace(self.priors, word=float(word_prior)))

    def burn_in(self, n_sweeps: int) -> None:
        """Run on, and learn the priors."""
        for count in range(1, n_sweeps // SWEEPS_PER_ROUND + 1):
            self._advance(self.priors)
            if self._learned and count % _ROUNDS_PER_UPDATE == 0:
                self._learn()

    def average(self, max_sweeps: int, tol: float) -> SampledTopics:
        """The mean topics from here on, once a check finds under `tol` of their mass moved."""
        total = np.zeros(self._word_counts.shape)
        previous = np.zeros_like(total)
        for count in range(1, max(max_sweeps // SWEEPS_PER_ROUND, 1) + 1):
            self._advance(self.priors)
            total += self._word_counts
            if count % _ROUNDS_PER_CHECK == 0:
                self._learn()
                mean = total / count
                if np.abs(mean - previous).sum() / 2 <= tol * mean.sum():
                    break
                previous = mean
        return self._fitted(total / count)

    def state(self) -> TopicFit:
        """The mixes and topics of the current draw, from which another chain can start."""
        masses = np.vstack(self._workers.map(lambda shard: shard.masses(self.priors), self._shards))
        masses /= masses.sum(axis=1, keepdims=True)
        return TopicFit(masses, self._fitted(self._word_counts).topics)

    def _fitted(self, word_counts: np.ndarray) -> SampledTopics:
        counts = np.maximum(word_counts[:, : len(self.priors.topic)], 0)  # fractions leave dust
        return SampledTopics(counts.astype(np.float64), self.priors)

    def _advance(self, priors: Priors) -> None:
        shared = self._word_counts
        self._workers.map(lambda shard: shard.advance(shared, priors), self._shards)
        self._merge()
        self.n_sweeps += SWEEPS_PER_ROUND
        self._on_sweeps(SWEEPS_PER_ROUND)

    def _merge(self) -> None:
        for shard in self._shards:
            self._word_counts += shard.word_counts

    def _learn(self) -> None:
        priors = self.priors
        if "topic" in self._learned:
            evidence = self._workers.map(
                lambda shard: row_evidence(shard.row_counts, shard.prior, priors), self._shards
            )
            weights = step(np.append(priors.topic, priors.context), np.sum(evidence, axis=0))
            topic, context = np.split(weights, [len(priors.topic)])
            n_subjects = len(topic) - priors.n_background
            topic[n_subjects:] = priors.topic[n_subjects:]
            self.priors = replace(priors, topic=topic, context=context)
        if "word" in self._learned:
            word = step(priors.word, word_evidence(self._word_counts, priors.word))
            self.priors = replace(self.priors, word=float(word))


def _count_shards(counts: sp.csr_array) -> int:
    """A power of two, with each shard large beside its copy of the word counts."""
    n_tokens = counts.data.sum()
    if n_tokens < _MIN_TOKENS_TO_SHARD:
        return 1
    affordable = n_tokens / max(_TOKENS_PER_SHARD, 16 * counts.shape[1])
    return 2 ** int(np.log2(np.clip(affordable, 2, _MAX_SHARDS)))


def _expand(counts: sp.csr_array, n_topics: int, rng: np.random.Generator) -> tuple:
    """The row, word, weight and a random topic of each token, in the order of a sweep.

    A count of 2.4 becomes three tokens that weigh 0.8 each.
    """
    repeats = np.ceil(counts.data).astype(np.int64)
    cells = np.repeat(np.arange(counts.nnz), repeats)
    n_runs = len(cells) // _SHUFFLED_RUN
    runs = cells[: n_runs * _SHUFFLED_RUN].reshape(n_runs, _SHUFFLED_RUN)
    runs[:] = runs[:, rng.permutation(_SHUFFLED_RUN)]
    rng.shuffle(cells[n_runs * _SHUFFLED_RUN :])
    rows = np.repeat(np.arange(counts.shape[0], dtype=np.uint32), np.diff(counts.indptr))
    weights = (counts.data / repeats).astype(np.float32)
    topics = rng.integers(n_topics, size=len(cells), dtype=np.uint16)
    return rows[cells], counts.indices.astype(np.uint32)[cells], weights[cells], topics
