"""One run of variational EM, from a run of the Gibbs sampler."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skthread._bases.completion import row_lengths
from skthread._bases.gibbs import GibbsLDA
from skthread._bases.stm.posterior import Block, Parameters, block_ranges
from skthread._runtime import Workers

_START_SWEEPS = 360  # as dear as twenty EM iterations, and worth more
_START_VARIANCE = 2.0
_START_SMOOTHING = 0.3
_WARM_UP = 3  # iterations before the start's mixes have become posteriors to learn a prior from
_RIDGE = 1.0  # messages' worth of belief that a covariate has no effect
_N_TALLIES = 8
_CALM_ITERATIONS = 3  # the bound is not monotone, so one small change may be a turning point


class Run(NamedTuple):
    model: Parameters
    bound: float
    n_iter: int
    converged: bool


class Plan(NamedTuple):
    """What every restart is given."""

    counts: sp.csr_array  # no empty rows
    design: np.ndarray
    n_topics: int
    max_iter: int
    tol: float
    n_cores: int


class Tally:
    """Running totals of an E-step, over the blocks that were dealt to it."""

    def __init__(self, model: Parameters) -> None:
        self.word_counts = np.zeros_like(model.word_counts)
        self.cross = np.zeros_like(model.coef)
        self.scatter = np.zeros_like(model.covariance)
        self.bound = 0.0

    def add_block(self, block: Block, model: Parameters) -> None:
        update = block.update(model, self.word_counts)
        self.cross += block.design.T @ update.residuals
        self.scatter += update.residuals.T @ update.residuals
        self.scatter += update.covariance_total + np.tril(update.covariance_total, -1).T
        self.bound += update.bound

    def add_tally(self, other: "Tally") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value


def run_em(plan: Plan, seed: int) -> Run:
    """Iterate until the bound per message has stopped changing."""
    gram = plan.design.T @ plan.design
    blocks, model = _start(plan, gram, seed)
    bound, n_calm, n_iter = -np.inf, 0, 0
    with Workers(plan.n_cores) as workers:
        while n_iter < plan.max_iter and n_calm < _CALM_ITERATIONS:
            tally = _expect(blocks, model, workers)
            n_iter += 1
            n_calm = n_calm + 1 if abs(tally.bound - bound) < plan.tol * len(plan.design) else 0
            bound = tally.bound
            if n_iter > _WARM_UP:
                model = _maximise(tally, model, gram)
            else:
                model, n_calm = replace(model, word_counts=tally.word_counts), 0
    return Run(model, float(bound), n_iter, n_calm == _CALM_ITERATIONS)


def _start(plan: Plan, gram: np.ndarray, seed: int) -> tuple[list[Block], Parameters]:
    sampler = GibbsLDA(
        plan.n_topics, max_iter=_START_SWEEPS, n_jobs=plan.n_cores, random_state=seed
    )
    mixes = sampler.set_output(transform="default").fit_transform(plan.counts)
    word_prior = float(sampler.topic_word_prior_)
    word_counts = np.maximum(sampler.components_.T - word_prior, 0).astype(np.float64, order="C")
    topic_counts = np.ascontiguousarray(mixes * row_lengths(plan.counts)[:, None])
    weights = np.log(topic_counts + _START_SMOOTHING)
    coef = _regress(gram, plan.design.T @ weights)
    blocks = [
        Block(plan.counts[first:last], plan.design[first:last], weights[first:last])
        for first, last in block_ranges(plan.counts, plan.n_topics)
    ]
    covariance = _START_VARIANCE * _centring(plan.n_topics)
    return blocks, Parameters(word_counts, word_prior, coef, covariance)


def _expect(blocks: list[Block], model: Parameters, workers: Workers) -> Tally:
    """Blocks are dealt to a fixed number of tallies, so sums do not depend on the threads."""
    tallies = [Tally(model) for _ in range(min(_N_TALLIES, len(blocks)))]
    for first in range(0, len(blocks), len(tallies)):
        pairs = list(zip(tallies, blocks[first : first + len(tallies)], strict=False))
        workers.map(lambda pair: pair[0].add_block(pair[1], model), pairs)
    for other in tallies[1:]:
        tallies[0].add_tally(other)
    return tallies[0]


def _maximise(tally: Tally, model: Parameters, gram: np.ndarray) -> Parameters:
    n_topics = len(model.covariance)
    coef = _regress(gram, tally.cross + gram @ model.coef)

    # The scatter was taken around the old regression: move it to the new one.
    shift = coef - model.coef
    scatter = tally.scatter - shift.T @ tally.cross - tally.cross.T @ shift + shift.T @ gram @ shift
    # As many pseudo-messages as topics keep the covariance of a tiny corpus of full rank.
    centring, n_rows = _centring(n_topics), gram[0, 0]
    covariance = centring @ (scatter + n_topics * np.eye(n_topics)) @ centring / (n_rows + n_topics)
    return Parameters(tally.word_counts, model.word_prior, coef, (covariance + covariance.T) / 2)


def _regress(gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """Ridge regression with a free intercept, centred over topics."""
    penalty = np.full(len(gram), _RIDGE)
    penalty[0] = 0
    coef = np.linalg.solve(gram + np.diag(penalty), cross)
    return coef - coef.mean(axis=1, keepdims=True)


def _centring(n_topics: int) -> np.ndarray:
    return np.eye(n_topics) - 1 / n_topics
