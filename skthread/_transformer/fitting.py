"""The fits behind one `fit`, in an order that keeps held-out words from what is scored on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from tqdm.auto import tqdm

from skthread._bases.gibbs import FittedTopics
from skthread._bases.reading import TopicFit
from skthread._calibration.bootstrap import Resampler
from skthread._calibration.choice import Chooser
from skthread._calibration.experiment import Calibration, calibrate
from skthread._calibration.holdout import Holdout, HoldoutSettings, hold_out
from skthread._runtime import Workers, count_cores, run_tasks
from skthread._smoothing.conversation import Conversation
from skthread._smoothing.formula import Formula
from skthread._smoothing.refine import POLISH_SWEEPS, SEARCH_SWEEPS, Refiner, refined_fit
from skthread._transformer.base import Base, read_fit
from skthread._transformer.fitted import Batch


class Fitted(NamedTuple):
    """A base that never saw the links, the refined topics if any, and the calibrations."""

    base: BaseEstimator
    refinement: FittedTopics | None
    calibrations: list[Calibration]


@dataclass(frozen=True, eq=False)
class Job:
    """The data and settings of one `fit`."""

    batch: Batch
    n_communities: int
    base: Base
    formula: Formula
    refine: bool
    holdout: HoldoutSettings
    n_placebo: int
    n_bootstrap: int

    def run(self, n_calibrations: int, rng: np.random.Generator) -> Fitted:
        """Fit on everything, beside as many calibrations as are asked for."""
        final_rng, *rngs = rng.spawn(1 + n_calibrations)
        # Drawn here, so that too little data is refused before any fit starts.
        first = (
            hold_out(self.batch.counts, self.batch.forest, self.holdout, rngs[0]) if rngs else None
        )
        tasks = [
            partial(self._calibrate, each, None if number else first)
            for number, each in enumerate(rngs)
        ]
        if not (self.refine and tasks):  # a refined fit starts from the first masked one instead
            tasks.insert(0, partial(self._fit_whole, final_rng))
        cores = count_cores(self.batch.n_jobs)
        tasks = [partial(task, n_jobs=max(cores // len(tasks), 1)) for task in tasks]
        on_threads = self.base.releases_gil or self.batch.semantics is not None
        results = run_tasks(tasks, self.batch.n_jobs, prefer="threads" if on_threads else None)
        base, refinement, _ = results[0]
        if refinement is not None:
            with self._refiner(final_rng, cores, "Refining", POLISH_SWEEPS) as refiner:
                refinement = refiner.polish(self.batch.counts, self.batch.forest, refinement)
        return Fitted(base, refinement, [run for result in results for run in result.calibrations])

    def _fit_whole(self, rng: np.random.Generator, *, n_jobs: int) -> Fitted:
        base = self.base.fit(self.batch.counts, rng, n_jobs)
        if not self.refine:
            return Fitted(base, None, [])
        start = read_fit(base, self.batch.counts, self.base.transform_params, n_jobs)
        return Fitted(base, self._search(self.batch.counts, start, rng, n_jobs), [])

    def _calibrate(
        self, rng: np.random.Generator, holdout: Holdout | None, *, n_jobs: int
    ) -> Fitted:
        """Nothing here reads `self.batch.counts` once the words are hidden."""
        is_refit = holdout is None
        holdout = holdout or hold_out(self.batch.counts, self.batch.forest, self.holdout, rng)
        base_rng, arm_rng, refining_rng = rng.spawn(3)
        base = self.base.fit(holdout.kept, base_rng, n_jobs, reseed=is_refit)
        blind = read_fit(base, holdout.kept, self.base.transform_params, n_jobs)
        resampler = Resampler.draw(holdout, self.n_bootstrap, arm_rng)

        def chooser(fit: TopicFit) -> Chooser:
            conversation = Conversation.read(
                holdout.kept, self.batch.forest, fit, self.batch.semantics
            )
            community = self.batch.community[holdout.rows]
            return Chooser(conversation, holdout, resampler, community, self.n_communities)

        rough = refined = None
        if self.refine:
            rough = self._search(holdout.kept, blind, refining_rng, n_jobs)
            with Workers(n_jobs) as workers:
                refined = chooser(refined_fit(rough, holdout.kept, self.batch.forest, workers))
        settings = self.formula, self.n_placebo, arm_rng
        run = calibrate(
            chooser(blind), refined, *settings, n_jobs=n_jobs, verbose=self.base.verbose
        )
        return Fitted(base, rough, [run])

    def _search(
        self, counts: sp.csr_array, start: TopicFit, rng: np.random.Generator, n_jobs: int
    ) -> FittedTopics:
        with self._refiner(rng, n_jobs, "Searching", SEARCH_SWEEPS) as refiner:
            return refiner.search(counts, self.batch.forest, start)

    @contextmanager
    def _refiner(
        self, rng: np.random.Generator, n_jobs: int, title: str, n_sweeps: int
    ) -> Iterator[Refiner]:
        bar = tqdm(total=n_sweeps, desc=title, unit="sweep", disable=not self.base.verbose)
        with Workers(n_jobs) as workers, bar:
            yield Refiner(rng, workers, bar.update)
