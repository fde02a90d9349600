"""One member's model, ready to be asked."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.prediction.curves import Curve, Means, Stack
from fleetmodel.prediction.encoding import Encoding
from fleetmodel.reading import read_course, read_inputs
from fleetmodel.spec import FleetSpec
from fleetmodel.threads import single_threaded

Z95 = 1.959963984540054
BATCH = 128
"""Rows are evaluated so many at a time, which bounds the memory and keeps the work in the processor's cache."""
PATHS = 256


class Prediction(NamedTuple):
    """The next measured state, in the user's units. `low` to `high` is the 95% interval."""

    mean: Array
    std: Array
    low: Array
    high: Array


class Moments(NamedTuple):
    """The next state, the variance of the model's own doubt about it, and that of the noise."""

    mean: Array
    variance: Array
    noise: Array


class Outcomes(NamedTuple):
    """The measured reward if the episode goes on, that if it ends, and the probability that it ends."""

    reward: Array
    terminal_reward: Array
    done: Array


@dataclass(frozen=True, eq=False)
class Predictor:
    """`predict` and `rollout` check what they are given. The rest takes `inputs` laid out like `Rows.inputs`."""

    encoding: Encoding
    curves: tuple[Curve, ...]

    @property
    def spec(self) -> FleetSpec:
        return self.encoding.spec

    @property
    def knows_reward(self) -> bool:
        """Whether its fit had a measured reward to learn from, of a step that goes on or of one that ends."""
        return any(curve.errors.covered < 1 for curve in self.curves[len(self.spec.state) :][:2])

    def predict(self, state: Any, action: Any = None, context: Any = None, past: Any = None) -> Prediction:
        """The next state of one row, or of each row of a batch. An angle's interval may reach beyond ±π."""
        inputs, single = read_inputs(self.spec, state, action, context, past)
        with nullcontext() if single else single_threaded:
            mean, variance, noise = self.moments(inputs)
        std = np.sqrt(variance + noise)
        if single:
            mean, std = mean[0], std[0]
        margin = Z95 * std
        return Prediction(mean, std, mean - margin, mean + margin)

    @single_threaded
    def rollout(
        self,
        state: Any,
        actions: Any = None,
        context: Any = None,
        past: Any = None,
        steps: int | None = None,
        seed: int = 0,
    ) -> Prediction:
        """The state after each of a sequence of `actions`, as (steps, state). One row of them is held for all `steps`.

        Each of many paths follows its own draw of the dynamics, with noise that lingers as the fleet's errors do.
        `mean` is their median, which a few runaway paths cannot carry off.
        """
        start, course = read_course(self.spec, state, actions, context, past, steps)
        rng, curves, count = np.random.default_rng(seed), self._state_curves, len(self.spec.state)
        thetas = self._stack.padded([curve.draws(_mirrored(rng, curve.basis.size)) for curve in curves])
        memory = np.array([curve.errors.memory for curve in curves])
        inputs, shock = np.repeat(start, PATHS, axis=0), _mirrored(rng, count)
        paths, states = np.empty((len(course), PATHS, count)), inputs[:, :count].copy()
        for path, chosen in zip(paths, course, strict=True):
            inputs[:, count : len(self.spec.signals)] = chosen
            y, beyond = self._leashed(self.encoding.lift(inputs)[0], thetas, states)
            # The noise is the middle path's: where it grows with the last move, each path's own would feed itself.
            middle = np.median(inputs, axis=0, keepdims=True)
            variance = beyond + self._noise(middle, *self.encoding.lift(middle))
            states += y * self.encoding.spread[:count] + shock * np.sqrt(variance * self._units)
            path[:] = states
            shock = memory * shock + np.sqrt(1 - memory**2) * _mirrored(rng, count)
            inputs = np.roll(inputs, len(self.spec.signals), axis=1)
            inputs[:, :count] = states
        low, mean, high = np.quantile(paths, [0.025, 0.5, 0.975], axis=1, method="weibull")
        turns = self.encoding.layout.wrapped(mean) - mean
        return Prediction(mean + turns, (high - low) / (2 * Z95), low + turns, high + turns)

    def mean(self, inputs: Array) -> Array:
        """The next states."""
        return self.encoding.next_state(inputs, self._means(self._state_means, inputs))

    def moments(self, inputs: Array) -> Moments:
        if len(inputs) > BATCH:
            parts = [self.moments(inputs[start : start + BATCH]) for start in range(0, len(inputs), BATCH)]
            return Moments(*map(np.concatenate, zip(*parts, strict=True)))
        lifted, wildness = self.encoding.lift(inputs)
        y, doubt = self._stack.moments(lifted)
        noise = self._noise(inputs, lifted, wildness)
        return Moments(self.encoding.next_state(inputs, y), doubt * self._units, noise * self._units)

    def novelty(self, inputs: Array, doubt: Array | None = None) -> Array:
        """v / (v + 1) for the largest doubt v about any state signal, in units of the usual size of its change."""
        doubt = self.moments(inputs).variance if doubt is None else doubt
        largest = (doubt / self.encoding.spread[: len(self.spec.state)] ** 2).max(axis=1)
        largest += self.encoding.lift(inputs)[1]  # a wild reading is like nothing that was seen
        return np.asarray(largest / (largest + 1))

    def outcomes(self, inputs: Array) -> Outcomes:
        count = len(self.spec.state)
        if len(self.curves) == count:
            raise ValueError("this model has not learned a measured reward: it needs a refit")
        y = self._means(self._reward_means, inputs)
        reward, terminal_reward, done = (y * self.encoding.spread[count:] + self.encoding.offset[count:]).T
        # A reward above any that was seen is likely a swing of the model. It keeps its rank, and loses its lure.
        margin = self.encoding.spread[count] / 4
        excess = np.maximum(reward - self.encoding.best[count], 0) / margin
        return Outcomes(reward - margin * (excess - np.log1p(excess)), terminal_reward, done.clip(0, 1))

    def sample(self, rng: np.random.Generator) -> "Predictor":
        """A model whose mean is one draw from the posterior."""
        curves = [replace(curve, weights=curve.draws(rng.standard_normal(curve.basis.size))) for curve in self.curves]
        return Predictor(self.encoding, tuple(curves))

    def _leashed(self, lifted: Array, thetas: Array, states: Array) -> tuple[Array, Array]:
        """Each path's y, and the variance that its weights miss.

        Where the model's doubt exceeds a usual step, its swings could feed themselves. There a path may wander beyond
        all states that were seen, but it is not driven there.
        """
        y, beyond = self._stack.along(lifted, thetas)
        low, high = (self.encoding.seen[:, None] - states) / self.encoding.spread[: states.shape[1]]
        held = y.clip(np.minimum(low, 0), np.maximum(high, 0))
        if (leaving := (held != y).any(axis=1)).any():
            doubt = np.zeros_like(y)
            doubt[leaving] = self._stack.moments(lifted[leaving])[1]
            lost = (doubt > 1) & (held != y)
            return np.where(lost, held, y), np.where(lost, doubt, beyond)
        return y, beyond

    def _means(self, means: Means, inputs: Array) -> Array:
        lifted, _ = self.encoding.lift(inputs)
        if len(lifted) <= BATCH:
            return means(lifted)
        return np.concatenate([means(lifted[start : start + BATCH]) for start in range(0, len(lifted), BATCH)])

    def _noise(self, inputs: Array, lifted: Array, wildness: Array) -> Array:
        noise = self._stack.noise(lifted) + wildness[:, None]
        if self.encoding.layout.moves:
            noise += self.encoding.unknown_share(inputs)[:, None] * self._blindness
        return noise

    @cached_property
    def _state_curves(self) -> tuple[Curve, ...]:
        return self.curves[: len(self.spec.state)]

    @cached_property
    def _stack(self) -> Stack:
        return Stack(self._state_curves)

    @cached_property
    def _blindness(self) -> Array:
        return np.array([curve.errors.blindness for curve in self._state_curves])

    @cached_property
    def _units(self) -> Array:
        """What takes a variance of y to a calibrated one in the user's units."""
        spread = self.encoding.spread[: len(self.spec.state)]
        return np.asarray([curve.errors.inflation for curve in self._state_curves] * spread**2)

    @cached_property
    def _state_means(self) -> Means:
        return Means(self._state_curves)

    @cached_property
    def _reward_means(self) -> Means:
        return Means(self.curves[len(self.spec.state) :])


def _mirrored(rng: np.random.Generator, size: int) -> Array:
    """Standard normal numbers for each path. The second half mirrors the first, so that their mean is exact."""
    half = rng.standard_normal((PATHS // 2, size))
    return np.concatenate([half, -half])
