"""Resampling blocks of threads, with draws that keep their level when blocks are few."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skthread._calibration.holdout import Holdout

# Throughout calibration, an array over draws holds the estimate first and the draws after it.


@dataclass(frozen=True, eq=False)
class Resampler:
    """How often each draw takes each block, on the validation side and on the test side."""

    validation: np.ndarray
    test: np.ndarray
    block: np.ndarray
    n_hidden: np.ndarray
    are_independent: bool
    seed: int

    @classmethod
    def draw(cls, holdout: Holdout, n_draws: int, rng: np.random.Generator) -> Self:
        """The same draws serve every arm, so that differences between arms are paired."""
        sides = [_resample(holdout.is_validation == side, n_draws, rng) for side in (True, False)]
        are_independent, seed = holdout.sample.unit != "leaf", int(rng.integers(2**63))
        return cls(sides[0], sides[1], holdout.block, holdout.n_hidden, are_independent, seed)

    def test_total(self, by_row: np.ndarray) -> np.ndarray:
        """The sum of a value over the test rows of each draw."""
        return np.einsum("db,b->d", self.test, self._by_block(by_row))

    def per_token(self, totals: np.ndarray, among: np.ndarray | float = 1.0) -> np.ndarray:
        """Test `totals` over the tokens, weighted by `among`, that they were summed on."""
        tokens = self.n_hidden * among
        with np.errstate(invalid="ignore", divide="ignore"):
            n_tokens = self.test_total(tokens)
            means = np.where(n_tokens > 0, totals / n_tokens, np.nan)
        return self._widen(means, self._by_block(tokens) * self.test[0])

    def validation_total(self, by_row: np.ndarray) -> np.ndarray:
        """The sum of a value over the validation rows of each draw."""
        return np.einsum("db,b->d", self.validation, self._by_block(by_row))

    def validation_error(self, by_row: np.ndarray) -> float:
        """The standard error of a value's sum over the validation rows."""
        sums, sizes = (
            self._by_block(each) * self.validation[0] for each in (by_row, self.n_hidden)
        )
        return float(np.linalg.norm(sums - sizes * sums.sum() / sizes.sum()))

    def estimation_noise(self, n_parameters: int) -> np.ndarray:
        """Draws of how far a test total would move if parameters were chosen on other threads.

        Their error costs half a chi-squared variable, in nats, on a sample as large as theirs.
        """
        n_validated = self.validation_total(self.n_hidden)[0]
        n_tested = self.test_total(self.n_hidden)[0]
        spread = np.sqrt(n_parameters / 2) * n_tested / n_validated
        return np.append(
            0, np.random.default_rng(self.seed + 1).normal(0, spread, len(self.test) - 1)
        )

    def widen_choices(self, choices: np.ndarray) -> np.ndarray:
        """Parameters chosen on the validation side, with one row for each draw."""
        return self._widen(choices, self._by_block(self.n_hidden) * self.validation[0])

    def _by_block(self, by_row: np.ndarray) -> np.ndarray:
        return np.bincount(self.block, by_row, minlength=self.test.shape[1])

    def _widen(self, values: np.ndarray, block_sizes: np.ndarray) -> np.ndarray:
        """Stretch the draws from the bootstrap's normal tails to those of Student's t.

        The draws are stretched, not the interval, so that whatever is computed from them is as
        honest. A single block says nothing of its own error, and gives unbounded draws.
        """
        rng, estimate, draws = np.random.default_rng(self.seed), values[:1], values[1:]
        n_blocks = np.count_nonzero(block_sizes)
        if n_blocks < 2 or not self.are_independent:
            return np.concatenate([estimate, estimate + rng.choice([-np.inf, np.inf], draws.shape)])
        freedom = max(block_sizes.sum() ** 2 / (block_sizes @ block_sizes) - 1, 0.5)
        variance = (freedom + 1) / np.maximum(rng.chisquare(freedom, len(draws)), 1e-12)
        stretch = np.sqrt(np.maximum(variance, 1))
        return np.concatenate([estimate, estimate + ((draws - estimate).T * stretch).T])


def _resample(is_member: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    members, n_blocks = np.flatnonzero(is_member), len(is_member)
    picks = rng.choice(members, (n_draws, len(members))) + n_blocks * np.arange(n_draws)[:, None]
    times = np.bincount(picks.ravel(), minlength=n_draws * n_blocks).reshape(n_draws, n_blocks)
    return np.vstack([is_member, times]).astype(np.float64)
