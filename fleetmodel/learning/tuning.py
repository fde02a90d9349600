"""Maximising the evidence of one output on a sample of the fleet.

A cold start fits the members separately on a few support points, factorises those fits, and then refines the joint
model while the support grows. Every round is one quasi-Newton step on the kernel and closed-form steps on the rest.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.climbing import Climber, shortest_lengths, usual_kernel
from fleetmodel.learning.evidence import Normal
from fleetmodel.learning.loadings import first_loadings, next_loadings
from fleetmodel.learning.noise import flat_shape, hits_walls, next_variances
from fleetmodel.learning.pattern import Pattern
from fleetmodel.learning.support import annealed, candidates, greedy
from fleetmodel.learning.table import Table
from fleetmodel.learning.trial import Guess, Trial, feasible
from fleetmodel.learning.variances import LEAST_NOISE, NOISE_SPREAD, OUTLIER, typical
from fleetmodel.prediction.basis import Kernel, unlift
from fleetmodel.prediction.encoding import Layout

SEPARATE = (48, 5)
JOINT = ((88, 6), (128, 4))
WARM = (128, 1)
"""The most support points of a stage, and its rounds."""
DRAINS = 8
WALL_NOISE = 0.05
"""A smooth kernel cannot express a wall. With less noise than this it tries to, and swings wildly beside it."""
SHRINK = 0.002
"""What is left of α when the factors first take over. With more, it would keep differences that they should hold."""


class Start(NamedTuple):
    """An earlier fit's pattern, its prior of the loadings, and the α and σ² that it gave the table's members."""

    pattern: Pattern
    prior: Normal
    private: Array
    noise: Array


def tune(table: Table, layout: Layout, reward: bool, seed: int, start: Start | None) -> Guess:
    """The jumps of a `reward` output, of `done`, or at a wall are the point: never outliers, nor one member's noise."""
    tuner = _Tuner(table, layout, reward, seed)
    if start:
        with suppress(np.linalg.LinAlgError):  # the earlier fit does not suit these rows at all
            return tuner.warm(start)
    return tuner.cold()


class _Tuner:
    def __init__(self, table: Table, layout: Layout, reward: bool, seed: int) -> None:
        settings, walls = layout.spec.model, not reward and hits_walls(table)
        self.robust = settings.noise == "student" and not reward and not walls
        self.noise_spread = 0.0 if reward or walls or settings.sharing == "pooled" else NOISE_SPREAD
        self.least_noise = WALL_NOISE if walls else LEAST_NOISE
        self.table, self.settings, self.rng = table, settings, np.random.default_rng(seed)
        self.rank = settings.rank if settings.sharing == "coregional" else None
        # Of a lone member's dynamics, nothing can be called private. They are the best guess at the next one's.
        self.pooled = settings.sharing == "pooled" or (len(table.counts) == 1 and settings.sharing != "none")
        self.shortest = shortest_lengths(layout, table.lifted)
        u = unlift(table.lifted)[1]
        self.u = u[table.wildness == 0] if (table.wildness == 0).any() else u

    def cold(self) -> Guess:
        trial = self.stage(self.first_guess(), *SEPARATE)
        if self.settings.sharing != "none" and not self.pooled:
            loadings = first_loadings(trial, self.rank)
            trial = feasible(
                self.table, replace(trial.guess, loadings=loadings, private=trial.guess.private * SHRINK), trial
            )
        climber = Climber(trial, self.shortest)
        for stage in JOINT:
            trial = self.stage(trial.guess, *stage, climber)
        return self.drained(trial).guess

    def warm(self, start: Start) -> Guess:
        basis, errors = start.pattern.basis, start.pattern.errors
        guess = replace(self.first_guess(), kernel=basis.kernel, support=basis.support, shape=errors.shape)
        guess = replace(guess, private=start.private, noise=start.noise, burstiness=errors.burstiness)
        if self.pooled:
            loadings = Normal.stack([Normal(start.prior.mean, 0 * start.prior.covariance)] * len(start.noise))
            return self.stage(replace(guess, private=0 * start.private, loadings=loadings), *WARM).guess
        trial = Trial(self.table, guess)
        loadings = start.prior.given(start.pattern.factors.on_loadings(trial.evidence.messages))
        return self.stage(self.sweep(Trial(self.table, replace(guess, loadings=loadings), trial)), *WARM).guess

    def first_guess(self) -> Guess:
        table, count, robust = self.table, len(self.table.counts), self.robust
        kernel = usual_kernel(self.u.shape[1], plain=self.settings.kernel == "se")
        sizes = np.clip([np.median(table.y[span] ** 2) for span in table.spans], 1, 1e4)
        return Guess(
            replace(kernel, lengths=np.maximum(kernel.lengths, self.shortest)),
            self.u[:0],
            robust,
            flat_shape(table),
            burstiness=1.0,
            noise_spread=self.noise_spread,
            least_noise=self.least_noise,
            private=np.zeros(count) if self.pooled else sizes,
            noise=0.1 * sizes if self.noise_spread else np.full(count, 0.1),
            loadings=Normal(np.ones((count, 1)), np.zeros((count, 1, 1))) if self.pooled else _none(count),
            surplus=robust * np.maximum(table.y**2 / OUTLIER - 10 * table.by_row(sizes), 0),
        )

    def stage(self, guess: Guess, most: int, rounds: int, climber: Climber | None = None) -> Trial:
        """Choose the support anew, and improve the guess for so many rounds."""
        amplitude = guess.private + np.trace(guess.loadings.second_moment, axis1=1, axis2=2)
        tolerance = min(0.3 * typical(guess.noise / amplitude, self.table.counts), 0.01)
        trial = feasible(self.table, replace(guess, support=self._support(guess.kernel, most, tolerance)))
        climber = climber or Climber(trial, self.shortest)
        for _ in range(rounds):
            trial = climber.step(trial)
            try:
                trial = Trial(self.table, self.sweep(trial), trial)
            except np.linalg.LinAlgError:
                break
        return trial

    def drained(self, trial: Trial) -> Trial:
        """Members that agree almost exactly need more sweeps: α and the spread of the loadings only shrink in turn."""
        demand, freedom = (part.sum() for part in trial.evidence.by_private())
        if freedom > max(2 * demand, len(self.table.counts) / 2):
            with suppress(np.linalg.LinAlgError):
                for _ in range(DRAINS):
                    trial = Trial(self.table, self.sweep(trial), trial)
        return trial

    def sweep(self, trial: Trial) -> Guess:
        guess = next_variances(trial)
        if self.pooled or not guess.loadings.mean.size:
            return guess
        return replace(guess, loadings=next_loadings(trial.evidence, prune=self.rank is None))

    def _support(self, kernel: Kernel, most: int, tolerance: float) -> Array:
        last = most == JOINT[-1][0]
        if self.settings.support:
            most, tolerance = self.settings.support if last else min(most, self.settings.support), 0
        points = candidates(kernel, self.u, self.rng)
        support = greedy(kernel, points, most, tolerance if last else tolerance / 100)
        if last and self.settings.support_choice == "annealing":
            return annealed(kernel, points, len(support), self.rng)
        return support


def _none(count: int) -> Normal:
    return Normal(np.empty((count, 0)), np.empty((count, 0, 0)))
