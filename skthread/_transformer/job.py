"""The fits behind one `fit`, in an order that keeps held-out words from what is scored on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from skthread._bases.completion import trim_outliers
from skthread._bases.reading import TopicFit
from skthread._calibration.bootstrap import Resampler
from skthread._calibration.choice import Chooser
from skthread._calibration.experiment import Calibration, calibrate
from skthread._calibration.holdout import Holdout, HoldoutSettings, hold_out
from skthread._messages import Messages
from skthread._refinement.refinement import Refinement
from skthread._refinement.refiner import POLISH_SWEEPS, SEARCH_SWEEPS, Refiner
from skthread._runtime import Workers, count_cores, run_tasks
from skthread._smoothing.conversation import Conversation, Corpus, Neighbourhood
from skthread._smoothing.formula import Formula
from skthread._smoothing.weights import Weights
from skthread._transformer.base import Base, FittedBase
from skthread._transformer.model import FittedModel, SmoothedTopics
from skthread._transformer.reading import Reading


class _Run(NamedTuple):
    """A base that never saw the links, the refined topics if any, and the calibration if any."""

    base: FittedBase
    refinement: Refinement | None
    calibration: Calibration | None


class Outcome(NamedTuple):
    """The model, its calibrations, and the training messages as it reads them."""

    model: FittedModel
    calibrations: list[Calibration]
    conversation: Conversation


@dataclass(frozen=True, eq=False)
class Job:
    """The data and settings of one `fit`. With `fixed` weights, nothing is calibrated."""

    messages: Messages
    reading: Reading
    base: Base
    formula: Formula
    fixed: Weights | None
    refine: bool
    neighbourhood: Neighbourhood | None
    holdout: HoldoutSettings
    n_placebo: int
    n_bootstrap: int
    n_refit: int
    n_jobs: int | None

    @cached_property
    def _trimmed(self) -> Messages:
        """What is learned from. With no contexts, the base is to see the counts as they are."""
        counts = self.messages.counts
        trimmed = trim_outliers(counts) if self.formula.contexts else counts
        return self.messages if trimmed is counts else replace(self.messages, counts=trimmed)

    def run(self, rng: np.random.Generator) -> Outcome:
        """Fit on everything, beside as many calibrations as are asked for."""
        final_rng, *rngs = rng.spawn(1 if self.fixed else 2 + self.n_refit)
        # Drawn here, so that too little data is refused before any fit starts.
        first = hold_out(self._trimmed, self.holdout, rngs[0]) if rngs else None
        tasks = [
            partial(self._calibrate, each, None if number else first)
            for number, each in enumerate(rngs)
        ]
        if not (self.refine and tasks):  # a refined fit starts from the first masked one instead
            tasks.insert(0, partial(self._fit_whole, final_rng))
        cores = count_cores(self.n_jobs)
        tasks = [partial(task, n_jobs=max(cores // len(tasks), 1)) for task in tasks]
        on_threads = self.base.releases_gil or self.messages.embedder is not None
        runs = run_tasks(tasks, self.n_jobs, prefer="threads" if on_threads else None)
        del tasks, first
        base, refinement, _ = runs[0]
        if refinement is not None:
            with self._refiner(final_rng, cores, "Refining", POLISH_SWEEPS) as refiner:
                messages = base.with_expected(self._trimmed, refiner.workers)
                refinement = refiner.polish(messages, refinement)
        with Workers(self.n_jobs) as workers:
            calibrations = [run.calibration for run in runs if run.calibration]
            return self._assemble(base, refinement, calibrations, workers)

    def _assemble(
        self,
        base: FittedBase,
        refinement: Refinement | None,
        calibrations: list[Calibration],
        workers: Workers,
    ) -> Outcome:
        def read(source: FittedBase | Refinement, messages: Messages) -> Conversation:
            fit = source.read(messages, workers)
            return Conversation(
                messages, fit, Corpus.of(self._trimmed, fit.mixes, self.neighbourhood)
            )

        weights = self.fixed or calibrations[0].blind.weights
        refined = corpus = None
        if refinement is None or self.formula.switch:
            conversation = read(base, self.messages)
            corpus = conversation.corpus
        if refinement is not None:
            conversation = read(refinement, base.with_expected(self.messages, workers))
            applied = self.fixed or calibrations[0].applied.weights
            refined = SmoothedTopics(refinement, applied, conversation.corpus)
        totals = self._trimmed.counts.sum(axis=0)
        unigram = totals / max(totals.sum(), 1e-12)
        model = FittedModel(
            self.reading, base, weights, corpus, refined, unigram, self.neighbourhood
        )
        return Outcome(model, calibrations, conversation)

    def _fit_whole(self, rng: np.random.Generator, *, n_jobs: int) -> _Run:
        base = self.base.fit(self._trimmed.counts, rng, n_jobs)
        if not self.refine:
            return _Run(base, None, None)
        with self._refiner(rng, n_jobs, "Searching", SEARCH_SWEEPS) as refiner:
            start = base.read(self._trimmed, refiner.workers)
            return _Run(base, refiner.search(self._trimmed, start), None)

    def _calibrate(self, rng: np.random.Generator, holdout: Holdout | None, *, n_jobs: int) -> _Run:
        """Nothing here reads the whole counts once the words are hidden."""
        is_refit = holdout is None
        holdout = holdout or hold_out(self._trimmed, self.holdout, rng)
        base_rng, arm_rng, refining_rng = rng.spawn(3)
        base = self.base.fit(holdout.kept.counts, base_rng, n_jobs, reseed=is_refit)
        resampler = Resampler.draw(holdout, self.n_bootstrap, arm_rng)

        def chooser(fit: TopicFit) -> Chooser:
            conversation = Conversation.closed(holdout.kept, fit, self.neighbourhood)
            return Chooser(conversation, holdout, resampler)

        with Workers(n_jobs) as workers:
            blind = base.read(holdout.kept, workers)
        rough = refined = None
        if self.refine:
            with self._refiner(refining_rng, n_jobs, "Searching", SEARCH_SWEEPS) as refiner:
                kept = base.with_expected(holdout.kept, refiner.workers)
                rough = refiner.search(kept, blind)
                refined = chooser(rough.read(kept, refiner.workers))
        settings = self.formula, self.n_placebo, arm_rng
        run = calibrate(
            chooser(blind), refined, *settings, n_jobs=n_jobs, verbose=self.base.verbose
        )
        return _Run(base, rough, run)

    @contextmanager
    def _refiner(
        self, rng: np.random.Generator, n_jobs: int, title: str, n_sweeps: int
    ) -> Iterator[Refiner]:
        bar = tqdm(total=n_sweeps, desc=title, unit="sweep", disable=not self.base.verbose)
        with Workers(n_jobs) as workers, bar:
            yield Refiner(rng, workers, bar.update)
