"""Collapsed Gibbs sampling over shards that the data fixes, so that `n_jobs` changes nothing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skthread._bases.gibbs.documents import Documents
from skthread._bases.gibbs.inference import SampledTopics
from skthread._bases.gibbs.priors import Priors, row_evidence, updated_weights, word_evidence
from skthread._bases.gibbs.sweep import Tokens
from skthread._bases.reading import TopicFit
from skthread._runtime import Workers
from skthread._runtime.lanes import N_TAGS
from skthread._runtime.padding import Scratch, padded, padded_zeros

# Between rounds the shards exchange counts and rebuild their priors. With rounds twice as long, one
# fit in seven loses a planted topic.
SWEEPS_PER_ROUND = 4
_ROUNDS_PER_UPDATE = 3
_ROUNDS_PER_CHECK = 10
_HEAT = (3.0, 11.0)  # pseudo-counts of one word over all topics, as annealing begins
_MIN_TOKENS_TO_SHARD = 20_000
_TOKENS_PER_SHARD = 250_000
_MAX_SHARDS = 64
_CELLS_PER_MERGE = 2**18
_ROUNDS_TO_START = 2  # of inference, where a chain starts from topics alone


class _Shard:
    """The tokens of a range of rows, and their counts by word.

    Their counts by row would take most of a fit's memory, so those are tallied when needed.
    """

    def __init__(
        self,
        documents: Documents,
        rows: tuple[int, int],
        n_topics: int,
        scratch: Scratch,
        rng: np.random.Generator,
    ) -> None:
        self.rows, self.prior, self._scratch = rows, documents.prior(*rows), scratch
        self._tokens = Tokens(documents.cells(*rows), n_topics, rng)
        self.word_counts = padded_zeros(documents.n_words, n_topics)

    def start(self, mixes: np.ndarray | None, topics: np.ndarray | None) -> None:
        """Count the tokens, after drawing their topics from padded `mixes` and `topics`, if any."""
        if mixes is not None and topics is not None:
            np.copyto(self.word_counts, topics)  # even a weightless token writes
            self._tokens.draw_from(mixes, self.word_counts)
        self._tokens.tally(self._tokens.words, self.word_counts)

    def advance(self, word_counts: np.ndarray, priors: Priors, uncounted: np.ndarray) -> None:
        """One round from the shared `word_counts`."""
        by_word = np.add(word_counts, np.float32(priors.word), out=self.word_counts)
        self._tokens.sweep(self.masses(priors), by_word, SWEEPS_PER_ROUND, uncounted)
        self._tokens.tally(self._tokens.words, self.word_counts)

    def row_counts(self) -> np.ndarray:
        """Padded counts by row and topic, good until this thread asks any shard again."""
        shape = self.rows[1] - self.rows[0], self.word_counts.shape[1]
        return self._tokens.tally(self._tokens.rows, self._scratch.table(*shape))

    def masses(self, priors: Priors) -> np.ndarray:
        """Those plus their pseudo-counts."""
        masses = self.row_counts()
        self.prior.add(masses, priors, masses)
        return masses


class Sampler:
    """One Markov chain. It starts from the given topics, with or without mixes, or at random.

    `learned` names the fields of `priors` that `burn_in` updates. `anchor` holds counts by word
    and topic that no token owns: they steer every draw, and are part of the result. `seeded`
    counts only draw their words to their topic: they do not crowd its other words out.
    """

    def __init__(
        self,
        documents: Documents,
        priors: Priors,
        *,
        learned: tuple[str, ...] = (),
        start: TopicFit | SampledTopics | None = None,
        anchor: np.ndarray | float = 0.0,
        seeded: np.ndarray | float = 0.0,
        rng: np.random.Generator,
        workers: Workers,
        on_sweeps: Callable[[int], object] = lambda n_sweeps: None,
    ) -> None:
        if len(priors.topic) > N_TAGS:
            raise ValueError(
                f"Refinement takes up to {N_TAGS:,} topics with the background, not "
                f"{len(priors.topic):,}. Use fewer, or set refine=False."
            )
        self.priors, self.n_sweeps = priors, 0
        self._learned, self._workers, self._on_sweeps = learned, workers, on_sweeps
        topics, scratch = None if start is None else padded(start.topics.T), Scratch()

        def build(part: tuple[tuple[int, int], np.random.Generator]) -> _Shard:
            rows, mixes = part[0], None
            shard = _Shard(documents, rows, len(priors.topic), scratch, part[1])
            if isinstance(start, SampledTopics):
                mixes = start.masses(documents.cells(*rows), shard.prior, _ROUNDS_TO_START)
            elif start is not None:
                mixes = padded(start.mixes[slice(*rows)])
            shard.start(mixes, topics)
            return shard

        ranges = documents.split(_count_shards(documents))
        self._shards = workers.map(build, list(zip(ranges, rng.spawn(len(ranges)), strict=True)))
        self._word_counts = padded_zeros(documents.n_words, len(priors.topic))
        self._anchor = np.zeros_like(self._word_counts)
        self._anchor[:, : len(priors.topic)] = seeded
        self._seeded, self._uncounted = seeded, self._anchor.sum(axis=0)
        self._anchor[:, : len(priors.topic)] += anchor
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
        total, previous = np.zeros((2, *self._word_counts.shape), np.float32)
        for count in range(1, max(max_sweeps // SWEEPS_PER_ROUND, 1) + 1):
            self._advance(self.priors, total)
            if count % _ROUNDS_PER_CHECK == 0:
                self._learn()
                previous -= total
                moved = np.abs(previous, out=previous).sum(dtype=np.float64) / 2
                if moved <= tol * total.sum(dtype=np.float64):
                    break
                np.multiply(total, (count + _ROUNDS_PER_CHECK) / count, out=previous)
        mean = np.divide(total[:, : len(self.priors.topic)], count, dtype=np.float64)
        return SampledTopics(np.maximum(mean - self._seeded, 0, out=mean), self.priors)

    def add_up(self, function: Callable[[tuple[int, int], np.ndarray], np.ndarray]) -> np.ndarray:
        """The sum over the shards of `function` of their rows and those rows' padded masses."""
        return self._workers.add_up(
            lambda shard: function(shard.rows, shard.masses(self.priors)), self._shards
        )

    def _advance(self, priors: Priors, total: np.ndarray | None = None) -> None:
        shared = self._word_counts
        self._workers.map(
            lambda shard: shard.advance(shared, priors, self._uncounted), self._shards
        )
        self._merge(total)
        self.n_sweeps += SWEEPS_PER_ROUND
        self._on_sweeps(SWEEPS_PER_ROUND)

    def _merge(self, total: np.ndarray | None = None) -> None:
        def merge(first: int) -> None:
            words = slice(first, first + size)
            merged = self._word_counts[words]
            np.add(self._anchor[words], self._shards[0].word_counts[words], out=merged)
            for shard in self._shards[1:]:
                merged += shard.word_counts[words]
            if total is not None:
                total[words] += merged

        size = _CELLS_PER_MERGE // self._word_counts.shape[1]
        self._workers.map(merge, range(0, len(self._word_counts), size))

    def _learn(self) -> None:
        priors = self.priors
        if "topic" in self._learned:
            evidence = self._workers.add_up(
                lambda shard: row_evidence(shard.row_counts(), shard.prior, priors), self._shards
            )
            weights = updated_weights(np.append(priors.topic, priors.context), evidence)
            topic, context = np.split(weights, [len(priors.topic)])
            self.priors = replace(priors, topic=topic, context=context)
        if "word" in self._learned:
            word = updated_weights(priors.word, word_evidence(self._word_counts, priors.word))
            self.priors = replace(self.priors, word=float(word))


def _count_shards(documents: Documents) -> int:
    """A power of two, with each shard large beside its copy of the word counts."""
    n_tokens = documents.lengths.sum()
    if n_tokens < _MIN_TOKENS_TO_SHARD:
        return 1
    affordable = n_tokens / max(_TOKENS_PER_SHARD, 16 * documents.n_words)
    return 2 ** int(np.log2(np.clip(affordable, 2, _MAX_SHARDS)))
