"""The fits behind one `fit`, in an order that keeps held-out words from what is scored on them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from skthread._bases.completion import trim_outliers
from skthread._bases.reading import TopicFit
from skthread._calibration.bootstrap import Resampler
from skthread._calibration.choice import Chooser
from skthread._calibration.experiment import Calibration, calibrate
from skthread._calibration.holdout import Holdout, HoldoutSettings, hold_out
from skthread._calibration.witness import Encoded
from skthread._messages import Messages
from skthread._refinement.refinement import Refinement
from skthread._refinement.refiner import Refined, Refiner
from skthread._refinement.seeds import Seeds
from skthread._runtime import Workers, count_cores, run_tasks
from skthread._semantic.witness import Witness, tell_topics_apart
from skthread._smoothing.conversation import Conversation, Corpus, Neighbourhood
from skthread._smoothing.formula import Formula
from skthread._smoothing.weights import Weights
from skthread._transformer.base import Base, FittedBase
from skthread._transformer.model import FittedModel, SmoothedTopics
from skthread._transformer.reading import Reading


@dataclass(frozen=True)
class Guidance:
    """What only a table can add to a fit: seed words, and sentences for an encoder to judge."""

    seeds: Seeds = field(default_factory=Seeds)
    has_witness: bool = False


class _Run(NamedTuple):
    """A base that never saw the links, the refined topics if any, and the calibration if any."""

    base: FittedBase
    refinement: Refined | None
    calibration: Calibration | None
    witness: Witness | None = None
    polished: Refinement | None = None


class Outcome(NamedTuple):
    """The model, the training messages as it reads them, and its calibrations."""

    model: FittedModel
    conversation: Conversation
    calibrations: list[Calibration]


@dataclass(frozen=True, eq=False)
class Job:
    """The data and settings of one `fit`. With `fixed` weights, nothing is calibrated."""

    messages: Messages
    reading: Reading
    base: Base
    formula: Formula
    fixed: Weights | None
    refine: bool
    n_background: int | str
    guidance: Guidance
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
        elif len(tasks) == 1:  # calibration keeps only one core busy, so polish beside it
            tasks[0] = partial(tasks[0], polish=partial(self._polish, final_rng))
        cores = count_cores(self.n_jobs)
        tasks = [partial(task, n_jobs=max(cores // len(tasks), 1)) for task in tasks]
        on_threads = self.base.releases_gil or self.messages.embedder is not None
        runs = run_tasks(tasks, self.n_jobs, prefer="threads" if on_threads else None)
        del tasks, first
        base, refinement, _, witness, final = runs[0]
        calibrations = [run.calibration for run in runs if run.calibration]
        refined = columns = None
        if refinement is not None:
            with Workers(cores) as workers:
                final = final or self._polish(final_rng, base, refinement, workers)
            applied = self.fixed or calibrations[0].applied.weights
            refined = SmoothedTopics(final, applied, Corpus(np.empty((0, 0)), None))
            if n_background := final.sampled.priors.n_background:
                columns = np.append(np.arange(len(base.topics)), np.full(n_background, -1))
        weights = self.fixed or calibrations[0].blind.weights
        model = FittedModel(
            self.reading,
            base,
            weights,
            None,
            refined,
            np.empty(0),
            self.neighbourhood,
            columns,
            witness,
        )
        with Workers(self.n_jobs) as workers:
            return Outcome(*model.with_corpus(self.messages, self._trimmed, workers), calibrations)

    def _fit_whole(self, rng: np.random.Generator, *, n_jobs: int) -> _Run:
        base = self.base.fit(self._trimmed.counts, rng, n_jobs)
        if not self.refine:
            return _Run(base, None, None)
        with Workers(n_jobs) as workers, self._refiner(rng, workers, "Searching") as refiner:
            start = base.read(self._trimmed, workers)
            return _Run(base, refiner.search(self._trimmed, start, self.n_background, None), None)

    def _polish(
        self, rng: np.random.Generator, base: FittedBase, rough: Refined, workers: Workers
    ) -> Refinement:
        with self._refiner(rng, workers, "Refining") as refiner:
            return refiner.polish(base.with_expected(self._trimmed, workers), rough.mean).model

    def _calibrate(
        self,
        rng: np.random.Generator,
        holdout: Holdout | None,
        *,
        n_jobs: int,
        polish: Callable[[FittedBase, Refined, Workers], Refinement] | None = None,
    ) -> _Run:
        """Nothing here but `polish` reads the whole counts or texts once the words are hidden."""
        is_refit = holdout is None
        holdout = holdout or hold_out(self._trimmed, self.holdout, rng)
        base_rng, arm_rng, refining_rng = rng.spawn(3)
        encoded = Encoded.of(holdout) if self.guidance.has_witness and not is_refit else None
        base = self.base.fit(holdout.kept.counts, base_rng, n_jobs, reseed=is_refit)
        resampler = Resampler.draw(holdout, self.n_bootstrap, arm_rng)

        def chooser(fit: TopicFit) -> Chooser:
            conversation = Conversation.closed(holdout.kept, fit, self.neighbourhood)
            return Chooser(conversation, holdout, resampler)

        with Workers(n_jobs) as workers:
            blind = base.read(holdout.kept, workers)
            unrefined, rough, refined, witness = chooser(blind), None, None, None
            if encoded and not tell_topics_apart(
                encoded.vectors, blind.mixes, holdout.kept.lengths
            ):
                encoded = None
            if self.refine:
                kept, vectors = (
                    base.with_expected(holdout.kept, workers),
                    encoded.vectors if encoded else None,
                )
                with self._refiner(refining_rng, workers, "Searching") as refiner:
                    rough = refiner.search(kept, blind, self.n_background, vectors)
                refined = chooser(rough.model.read(kept, workers))
            settings = self.formula, self.n_placebo, arm_rng
            options: dict[str, Any] = {"workers": workers, "verbose": self.base.verbose}
            steps: list[Callable[[], Any]] = [
                lambda: polish(base, rough, workers) if polish and rough else None,
                partial(calibrate, unrefined, refined, *settings, **options),
            ]
            polished, run = workers.map(call, steps) if polish else (None, steps[1]())
            if encoded:
                output = (refined or unrefined).conversation
                mixes = run.applied.weights.smooth(output, workers)
                witness, gain = encoded.calibrate(
                    mixes, output.fit.topics, len(base.topics), resampler
                )
                run = replace(run, effects=run.effects | {"encoder_effect": gain})
        return _Run(base, rough, run, witness, polished)

    @contextmanager
    def _refiner(self, rng: np.random.Generator, workers: Workers, title: str) -> Iterator[Refiner]:
        with tqdm(desc=title, unit="sweep", disable=not self.base.verbose) as bar:
            yield Refiner(rng, workers, bar.update, self.guidance.seeds)
