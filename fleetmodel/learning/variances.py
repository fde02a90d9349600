"""A member's two variances, α and σ², and how far each of its rows is trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.learning.evidence import Pull

LEAST_NOISE, LEAST_PRIVATE = 1e-6, 1e-16
PRIVATE_SPREAD, NOISE_SPREAD = 0.7, 0.5
OUTLIER = 16.0
"""A row is an outlier from this squared error on, in units of the variance expected of it."""
MOST_LEVERAGE = 0.98


@dataclass(frozen=True)
class Habit:
    """A Student-t prior on the logarithm of a variance. Its long tails let a member that really is different leave."""

    centre: float
    spread: float

    def pulled(self, value: Array | float, pull: Pull) -> Array:
        """One step towards the most probable variance. Without a prior it is MacKay's, value × demand / freedom."""
        if not self.spread:
            return np.asarray(value)
        demand, freedom = np.maximum(pull.demand, 1e-12), np.maximum(pull.freedom, 1e-12)
        gap, offset = np.log(demand / freedom) + 1e-12, np.log(value / self.centre)
        by_data, by_prior = freedom * np.expm1(gap) / (2 * gap), 5 / (4 * self.spread**2 + offset**2)
        return np.asarray(value * np.exp(np.clip((by_data * gap - by_prior * offset) / (by_data + by_prior), -3, 10)))

    def after(self, value: float, rows: float) -> "Habit":
        """The prior for later rows, once so many have led to `value`. It never becomes too sure to follow a drift."""
        return Habit(value, max((self.spread**-2 + rows / 2) ** -0.5, 0.05) if self.spread else 0.0)


class Misses(NamedTuple):
    """For each row, the error of the prediction made without it, and the model's variance for that prediction."""

    error: Array
    doubt: Array

    @classmethod
    def left_out(cls, residual: Array, variance: Array, noise: Array) -> "Misses":
        """From the residuals and posterior variances of a fit that gave each row this `noise`."""
        kept = 1 - np.clip(variance / noise, 0, MOST_LEVERAGE)
        return cls(residual / kept, noise * (1 - kept) / kept)


class Texture(NamedTuple):
    """A row's noise variance is σ² × `shape` + `extra`. With `robust`, outliers get more."""

    shape: Array
    extra: Array
    robust: bool

    def usual(self, noise: Array | float) -> Array:
        """The variances to fit with. They follow the shape half way: quiet rows are too alike to count in full."""
        return noise * (self.shape + 1) / 2 + self.extra

    def expected(self, misses: Misses, noise: Array | float) -> Array:
        """The variance of each row's error."""
        return misses.doubt + noise * self.shape + self.extra

    def judge(self, misses: Misses, noise: Array | float, level: Array | float = 1.0) -> tuple[Array, Pull]:
        """What to add to each row's variance, and the row's pull on σ². Outliers are measured against `level`."""
        expected = self.expected(misses, noise)
        squared, share = misses.error**2 / expected, noise * self.shape / expected
        if not self.robust:
            return np.zeros_like(expected), Pull(share * squared, share)
        surplus = expected * np.maximum(squared / (OUTLIER * level) - 1, 0)
        return surplus, Pull(share * np.minimum(squared, OUTLIER * level), share)

    def level(self, misses: Misses, noise: float, calm: int = 0) -> float:
        """How much worse than expected the median row is, at least 1. When most rows miss, they are no outliers.

        So many `calm` rows from before count too, or a spike that comes alone would be its own median.
        """
        squared = np.append(misses.error**2 / self.expected(misses, noise), np.zeros(calm))
        return max(float(np.partition(squared, len(squared) // 2)[len(squared) // 2]), 1.0)


def discounted(pull: Pull, burstiness: float) -> Pull:
    """Errors that come in bursts tell less about σ². A calm spell proves little, but a rough one is believed sooner."""
    rows = np.where(pull.demand > pull.freedom, burstiness**0.25, burstiness)
    return Pull(pull.demand / rows, pull.freedom / rows)


def typical(values: Array, counts: Integers) -> float:
    """The median over members, whose say grows with their rows up to a point."""
    order = np.argsort(values)
    say = np.minimum(counts, 100)[order]
    return float(np.exp(np.interp(say.sum() / 2, np.cumsum(say) - say / 2, np.log(values[order] + 1e-300))))
