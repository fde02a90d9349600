"""Quasi-Newton steps on the kernel, together with the overall sizes of the private and the shared parts.

Longer length scales call for larger variances, so the evidence has a narrow ridge that only a joint step can follow.
Between these steps the other hyperparameters move in closed form, which is why no stock optimiser runs the loop.
"""

from dataclasses import replace

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.trial import Guess, Trial
from fleetmodel.prediction.basis import NO_TAIL, Kernel, unlift
from fleetmodel.prediction.encoding import Layout


def usual_kernel(size: int, plain: bool) -> Kernel:
    """The centre of the kernel's prior for so many inputs. A `plain` kernel is the squared exponential."""
    lengths = np.full(size, 1.2 * size**0.5)
    return Kernel(lengths, NO_TAIL, np.empty(0)) if plain else Kernel(lengths, 0.1, np.full(size + 1, 0.22))


def shortest_lengths(layout: Layout, lifted: Array) -> Array:
    """A bound for each length scale. It is long for a signal that was only ever on or off, and for its moves.

    The rows say nothing of what lies between the two levels, where a planner may go, and a line is the best guess.
    """
    x, u = unlift(lifted)
    plain = x[:, : len(layout.plain)]
    low, high = np.quantile(plain, [0.01, 0.99], axis=0)
    between = (plain > low + (high - low) / 20) & (plain < high - (high - low) / 20)
    switched = np.zeros(len(layout.spec.signals), bool)
    switched[layout.plain] = (high > low) & (between.mean(axis=0) < 0.01) & (len(x) >= 20)
    switched &= [not signal.values for signal in layout.spec.signals]
    columns = np.zeros(x.shape[1], bool)
    columns[: len(layout.plain)] = switched[layout.plain]
    columns[len(columns) - layout.moves :] = np.tile(switched[layout.used], layout.spec.model.history)
    return np.where(columns, 5 * np.ptp(u, axis=0), 0) + 1e-100


class Climber:
    """BFGS on the logarithms of the lengths, the tail and the slopes, of every α at once, and of every ψ at once."""

    def __init__(self, trial: Trial, shortest: Array) -> None:
        kernel, self._shortest = trial.guess.kernel, shortest
        lengths, slopes = len(kernel.lengths), len(kernel.slopes)
        self._centre = _logs(usual_kernel(lengths, plain=not slopes))
        self._precision = np.repeat([1.5**-2, 3.0**-2, 2.0**-2], [lengths, 1, slopes])
        private, shared = trial.evidence.by_private().freedom.sum(), np.trace(trial.evidence.by_factors().freedom)
        total = max(private, 0) + shared
        # The lengths share what the data determine, and a slope that matters is firm however many there are.
        guessed = [total * min(4 / lengths, 1), total / 10, max(0.1 * total / lengths, 16), private / 2, 2 * shared]
        curvature = np.repeat(guessed, [lengths, 1, slopes, 1, 1])
        self._inverse = np.diag(1 / (1 + np.maximum(curvature, 0)))
        self._inverse[lengths, lengths] *= bool(slopes)
        self._last: tuple[Array, Array, Trial] | None = None

    def step(self, here: Trial) -> Trial:
        """A better trial, or else `here`."""
        if self._last:  # learned from only now, so that a climb's final step costs one gradient less
            move, before, reached = self._last
            self._learn(move, before - self._gradient(reached))
        gradient, self._last = self._gradient(here), None
        room = np.full(len(gradient), -np.inf)
        room[: len(self._shortest)] = np.minimum(np.log(self._shortest / here.guess.kernel.lengths), 0)
        move = np.maximum(self._inverse @ np.where((room > -1e-9) & (gradient < 0), 0, gradient), room)
        move /= max(np.abs(move).max(), 1)
        for _ in range(3):
            try:
                there = Trial(here.table, _moved(here.guess, move))
                if self._value(there) > self._value(here):
                    self._last = move, gradient, there
                    return there
            except np.linalg.LinAlgError:
                pass  # a step too far, like any other
            move *= 0.3
        self._inverse *= 0.3
        return here

    def _value(self, trial: Trial) -> float:
        return float(trial.evidence.value - self._precision @ (_logs(trial.guess.kernel) - self._centre) ** 2 / 2)

    def _gradient(self, trial: Trial) -> Array:
        private, shared = trial.evidence.by_private(), trial.evidence.by_factors()
        sizes = [(private.demand - private.freedom).sum() / 2, np.trace(shared.demand - shared.freedom)]
        return np.append(trial.by_kernel() - self._precision * (_logs(trial.guess.kernel) - self._centre), sizes)

    def _learn(self, move: Array, change: Array) -> None:
        if (curvature := move @ change) > 1e-12:
            turn = np.eye(len(move)) - np.outer(move, change) / curvature
            self._inverse = turn @ self._inverse @ turn.T + np.outer(move, move) / curvature


def _logs(kernel: Kernel) -> Array:
    return np.asarray(np.log(np.concatenate([kernel.lengths, [kernel.tail], kernel.slopes])))


def _moved(guess: Guess, move: Array) -> Guess:
    kernel, size, factors = guess.kernel, len(guess.kernel.lengths), np.exp(move)
    return replace(
        guess,
        kernel=Kernel(
            kernel.lengths * factors[:size], kernel.tail * factors[size], kernel.slopes * factors[size + 1 : -2]
        ),
        private=guess.private * factors[-2],
        loadings=guess.loadings.mapped(factors[-1] * np.eye(guess.loadings.mean.shape[1])),
    )
