"""Closed-form steps for the variances of a sample of members, and for how the noise depends on the inputs."""

from dataclasses import replace

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Pull
from fleetmodel.learning.table import Table
from fleetmodel.learning.trial import Guess, Trial
from fleetmodel.learning.variances import (
    LEAST_PRIVATE,
    PRIVATE_SPREAD,
    Habit,
    Misses,
    discounted,
    typical,
)

BLOCK = 30
"""Rows this far apart in a log are taken to be independent."""
USUAL_NOISE = 0.01
IDLE = 0.1
MOST_MOVES = 5
MOST_CONDITION = 1e12
"""Of a member's covariance, so that it can still be factorised."""


def next_variances(trial: Trial) -> Guess:
    """The trial's guess, with new variances for its members and rows."""
    guess, table, misses = trial.guess, trial.table, trial.misses
    noise = table.by_row(guess.noise)
    surplus, pull = trial.texture.judge(misses, noise)
    demand, freedom = table.by_member(pull.demand), table.by_member(pull.freedom)
    levels = _pulled(table, guess.noise, Pull(demand, freedom), guess.noise_spread, guess.burstiness)
    guess = replace(guess, noise=np.maximum(levels, guess.least_noise), surplus=surplus)
    if guess.private.any():
        own = trial.evidence.by_private()
        private = Habit(typical(guess.private, table.counts), PRIVATE_SPREAD).pulled(guess.private, own)
        if own.demand.sum() < IDLE * own.freedom.sum():  # the members agree so well that no private part is needed
            private *= IDLE
        most = MOST_CONDITION * guess.noise / table.by_member(np.vecdot(trial.features, trial.features))
        guess = replace(guess, private=np.maximum(np.minimum(private, most), LEAST_PRIVATE))
    if not guess.robust:
        return guess
    return replace(guess, shape=_next_shape(table, guess.shape, misses, noise), burstiness=_burstiness(table, pull))


def hits_walls(table: Table) -> bool:
    """Whether the output moves by a few fixed amounts, as on a grid, and not by the same linear rule everywhere."""
    if len(np.unique(table.y.round(6))) > min(MOST_MOVES, len(table.y) / 10):
        return False
    parts = ((table.lifted[span], table.y[span]) for span in table.spans)
    return any(np.abs(x @ np.linalg.lstsq(x, y)[0] - y).max() > 1e-3 for x, y in parts)


def flat_shape(table: Table) -> Array:
    return np.eye(1, table.swings.shape[1]).ravel()


def _pulled(table: Table, values: Array, pull: Pull, spread: float, burstiness: float) -> Array:
    """The members' variances after one step. All move together first, so that their common prior holds none back."""
    centre, (demand, freedom) = typical(values, table.counts), pull
    together = (
        Habit(USUAL_NOISE, 2.0).pulled(centre, Pull(np.minimum(demand, 20 * freedom).sum(), freedom.sum())) / centre
    )
    own = discounted(Pull(demand / together, freedom), burstiness)
    return Habit(float(centre * together), spread).pulled(values * together, own)


def _next_shape(table: Table, shape: Array, misses: Misses, noise: Array) -> Array:
    """The noise's shape by maximum likelihood, or a flat one unless the rows clearly ask for more."""
    squared, other = misses.error**2 / noise, (misses.doubt + table.wildness) / noise
    means = table.swings.mean(axis=0)

    def cost(shape: Array) -> float:
        expected = table.swings @ shape + other
        return float(np.sum(np.log(expected) + 9 * np.log1p(squared / expected / 8))) / 2

    shape = shape + 0.01 / len(shape) * means / (means**2 + 1e-4)
    for _ in range(5):
        expected = table.swings @ shape + other
        shape = (
            shape
            * ((np.minimum(squared / expected, 16) / expected) @ table.swings + 1e-9)
            / ((1 / expected) @ table.swings + 1e-9)
        )
    shape /= shape @ means
    shape[0] = max(shape[0], 1e-3)
    return shape if cost(shape) + 2 * len(shape) < cost(flat_shape(table)) else flat_shape(table)


def _burstiness(table: Table, pull: Pull) -> float:
    """How much more the size of the errors varies from block to block of a member's rows than chance would make it."""
    squares = degrees = 0.0
    for span, blocks in zip(table.spans, table.counts // BLOCK, strict=True):
        if blocks > 1:
            demand, freedom = (part[span][: blocks * BLOCK].reshape(blocks, BLOCK).sum(axis=1) for part in pull)
            logs = np.log((demand + 0.1) / (freedom + 0.1))
            squares += np.sum((logs - logs.mean()) ** 2 * freedom) / 2
            degrees += blocks - 1
    return max((squares + 5) / (degrees + 5), 1.0)
