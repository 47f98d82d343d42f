"""The chains of a refinement.

With a background, the aim is subjects that recur, so each chain is anchored to the topics that it
starts from. Without one, the aim is likelihood, so the vote is annealed and then left free.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from skthread._bases.gibbs import Documents, Priors, SampledTopics, Sampler
from skthread._bases.reading import TopicFit
from skthread._messages import Messages
from skthread._refinement.anchor import NO_ANCHOR, Anchor
from skthread._refinement.finishing import finish
from skthread._refinement.pools import agreement, burstiness, pool_masses
from skthread._refinement.refinement import Refinement
from skthread._refinement.seeds import Seeds
from skthread._refinement.tree_prior import ThreadedDocuments
from skthread._refinement.vote import Vote
from skthread._runtime import Workers
from skthread._smoothing.relations import half_weights

_N_BACKGROUND, _BACKGROUND_PER_SUBJECT = (4, 8), 0.4
_MIN_BURSTINESS = 1.5  # below this, the topics explain the corpus and leave no background
_MIN_AGREEMENT = 0.03  # below this, pooling would only blur the topics
_REGISTER = 0.6  # of the overall agreement: a large topic with less is a manner of speaking
# First pseudo-counts in a message: of all the subjects, of all the background, of each relative.
_FREE, _ANCHORED = (0.5, 0.0, 2.0), (0.1, 1.0, 1.0)
_VOTING = (0.1, 6.0, 3.0)  # which leaves the subjects only what threads share
_WORD = 0.07

# Sweeps to burn in and to average. A free chain has a budget: of draws, and least and most sweeps.
_ROUGH, _FINAL, _FREE_ROUGH, _FREE_BURN_IN = (12, 12), (24, 16), (24, 32), 24
_ANNEALING, _AVERAGING = (24_000_000, 96, 240), (45_000_000, 96, 600)
_POOLED_PRIOR, _POOLED_AVERAGE, _TOL = 10.0, 8, 0.005


class Refined(NamedTuple):
    """A chain's plain `mean`, from which another can start, and the `model` made of it."""

    mean: SampledTopics
    model: Refinement


@dataclass(frozen=True)
class Refiner:
    """Runs a wide `search` and then a `polish`."""

    rng: np.random.Generator
    workers: Workers
    on_sweeps: Callable[[int], object]
    seeds: Seeds = field(default_factory=Seeds)

    def search(
        self,
        messages: Messages,
        base: TopicFit,
        n_background: int | str,
        vectors: np.ndarray | None,
    ) -> Refined:
        """Rough topics, the background last. `base` was fitted to the same counts."""
        if len(self.seeds) > len(base.topics):
            raise ValueError(
                f"seed_words has {len(self.seeds)} topics, but the model has {len(base.topics)}. "
                "Raise n_components."
            )
        documents = ThreadedDocuments(messages, half_weights())
        base = TopicFit(base.mixes[documents.order], base.topics)
        overall, by_topic = agreement(documents, base.mixes)
        threads_agree = overall >= _MIN_AGREEMENT
        if n_background == "auto":
            has_register = by_topic.min() < _REGISTER * overall
            is_wanted = threads_agree and (
                has_register or burstiness(documents, base) > _MIN_BURSTINESS
            )
            n_background = _usual_background(len(base.topics)) if is_wanted else 0
        sizes = len(base.topics), int(n_background)
        priors = _first_priors(*sizes, *(_ANCHORED if n_background else _FREE))
        if not (priors.n_background or threads_agree or self.seeds):
            return self._settle(documents, priors, base, _FREE_ROUGH)
        # A word counts once in a message, or one repetitive post could win a topic.
        present = replace(messages, counts=messages.counts.sign(), past_only=False)
        whole = ThreadedDocuments(present, half_weights())
        vectors = None if vectors is None else vectors[documents.order]
        voting = _first_priors(*sizes, *_VOTING) if n_background else priors
        vote = Vote(whole, voting, base, vectors, self.seeds, threads_agree)
        voted = replace(vote.hold(self.rng, self.workers), priors=priors)
        if priors.n_background:
            return self._settle(documents, priors, voted, _ROUGH, Anchor.after_vote(priors))
        if threads_agree:
            voted = self._anneal_pooled(whole, voted)
        return self._settle(documents, priors, voted, _FREE_ROUGH)

    def polish(
        self, messages: Messages, earlier: SampledTopics, *, is_warm: bool = False
    ) -> Refined:
        """The final topics, from `earlier` ones that have seen only a part of the counts."""
        documents = ThreadedDocuments(messages, half_weights())
        priors = earlier.priors
        if is_warm:
            return self._settle(documents, priors, earlier, _FINAL, Anchor.firm(priors))
        if priors.n_background:
            anchor = Anchor.after_vote(priors, messages.counts.nnz)
            return self._settle(documents, priors, earlier, _FINAL, anchor)
        sweeps = _FREE_BURN_IN, _affordable(documents, _AVERAGING)
        return self._settle(documents, priors, earlier, sweeps)

    def _anneal_pooled(self, documents: ThreadedDocuments, voted: SampledTopics) -> SampledTopics:
        """Sample with each pool as one document, where whole threads can change topic."""
        mixes = voted.mixes(documents, self.workers)[documents.order]
        (in_pool, masses), n_topics = pool_masses(documents, mixes), len(voted.priors.topic)
        priors = Priors(np.full(n_topics, _POOLED_PRIOR / n_topics), _WORD)
        start = TopicFit(masses + 1e-3, voted.topics)
        pooled, seeded = Documents(in_pool @ documents.counts), self.seeds.counts(documents, priors)
        sampler = self._chain(pooled, priors, start, seeded=seeded)
        sampler.anneal(_affordable(documents, _ANNEALING))
        return replace(sampler.average(_POOLED_AVERAGE, _TOL), priors=voted.priors)

    def _settle(
        self,
        documents: ThreadedDocuments,
        priors: Priors,
        start: TopicFit | SampledTopics,
        sweeps: tuple[int, int],
        anchor: Anchor = NO_ANCHOR,
    ) -> Refined:
        """Run a chain that learns its priors, and finish its mean."""
        held, seeded = anchor.counts(start), self.seeds.counts(documents, priors)
        sampler = self._chain(
            documents, priors, start, learned=("topic", "word"), anchor=held, seeded=seeded
        )
        burn_in, average = np.multiply(sweeps, anchor.longer).astype(int).tolist()
        sampler.burn_in(burn_in)
        mean = sampler.average(average, _TOL)
        counts = mean.word_counts
        totals = counts.sum(axis=0) + 1e-12
        counts *= np.maximum(totals - held.sum(axis=0), 0) / totals
        finished = finish(mean, documents, sampler, anchor.borrowed)
        del sampler
        model = Refinement(finished, half_weights(), assigned=counts.astype(np.float32))
        return Refined(mean, model.with_covariates(documents.messages, self.workers))

    def _chain(
        self, documents: Documents, priors: Priors, start: TopicFit | SampledTopics, **options: Any
    ) -> Sampler:
        running: dict[str, Any] = {"workers": self.workers, "on_sweeps": self.on_sweeps}
        return Sampler(documents, priors, start=start, rng=self.rng, **running, **options)


def _usual_background(n_subjects: int) -> int:
    """Beside very few subjects, several background topics would take the subjects over."""
    usual = int(np.clip(_BACKGROUND_PER_SUBJECT * n_subjects, *_N_BACKGROUND))
    return max(min(usual, n_subjects - 2), 1)


def _first_priors(
    n_topics: int, n_background: int, subjects: float, background: float, relative: float
) -> Priors:
    each = [subjects / n_topics, background / max(n_background, 1)]
    topic = np.repeat(each, [n_topics, n_background])
    return Priors(topic, _WORD, np.full(len(half_weights()), relative), n_background)


def _affordable(documents: ThreadedDocuments, budget: tuple[int, int, int]) -> int:
    return int(np.clip(budget[0] / max(documents.lengths.sum(), 1), *budget[1:]))
