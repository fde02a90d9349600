"""One member's model, ready to be asked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.prediction.basis import Basis, decay, distances
from fleetmodel.prediction.encoding import Encoding
from fleetmodel.prediction.errors import Errors, swings
from fleetmodel.reading import read_course, read_inputs
from fleetmodel.spec import FleetSpec

Z95 = 1.959963984540054
BATCH = 512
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
class Curve:
    """One output: y = φ(x)ᵀ θ + noise, with θ ~ N(`weights`, `covariance`). `amplitude` is G[m, m]."""

    basis: Basis
    errors: Errors
    weights: Array
    covariance: Array
    amplitude: float
    noise: float

    def unseen(self, features: Array) -> Array:
        return self.errors.unseen(self.basis.missed(features), self.amplitude)

    def draws(self, normal: Array) -> Array:
        """θ for each row of standard `normal` numbers."""
        return self.weights + normal @ self._root

    @cached_property
    def _root(self) -> Array:
        values, vectors = np.linalg.eigh(self.errors.inflation * self.covariance)
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)


@dataclass(frozen=True, eq=False)
class Predictor:
    """`predict` and `rollout` check what they are given. The rest takes `inputs` laid out like `Rows.inputs`."""

    encoding: Encoding
    curves: tuple[Curve, ...]

    @property
    def spec(self) -> FleetSpec:
        return self.encoding.spec

    def predict(self, state: Any, action: Any = None, context: Any = None, past: Any = None) -> Prediction:
        """The next state of one row, or of each row of a batch. An angle's interval may reach beyond ±π."""
        inputs, single = read_inputs(self.spec, state, action, context, past)
        mean, variance, noise = self.moments(inputs)
        std = np.sqrt(variance + noise)
        if single:
            mean, std = mean[0], std[0]
        return Prediction(mean, std, mean - Z95 * std, mean + Z95 * std)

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
        """
        start, course = read_course(self.spec, state, actions, context, past, steps)
        rng, curves, count = np.random.default_rng(seed), self._state_curves, len(self.spec.state)
        thetas = [curve.draws(_mirrored(rng, curve.basis.size)) for curve in curves]
        memory = np.array([curve.errors.memory for curve in curves])
        inputs, shock = np.repeat(start, PATHS, axis=0), _mirrored(rng, count)
        paths, states = np.empty((len(course), PATHS, count)), inputs[:, :count].copy()
        for path, chosen in zip(paths, course, strict=True):
            inputs[:, count : len(self.spec.signals)] = chosen
            lifted = self.encoding.lift(inputs)
            # The noise is that of the middle path: where it grows with the last move, each path's own would feed itself.
            middle = np.median(inputs, axis=0, keepdims=True)
            y, variance = (
                np.empty((PATHS, count)),
                self._noise(middle, self.encoding.lift(middle)).repeat(PATHS, axis=0),
            )
            for output, (curve, theta) in enumerate(zip(curves, thetas, strict=True)):
                features = curve.basis.features(lifted)
                y[:, output] = np.vecdot(features, theta)
                variance[:, output] += curve.unseen(features)
            states += (y + shock * np.sqrt(variance * self._inflation)) * self.encoding.spread[:count]
            path[:] = states
            shock = memory * shock + np.sqrt(1 - memory**2) * _mirrored(rng, count)
            inputs = np.roll(inputs, len(self.spec.signals), axis=1)
            inputs[:, :count] = states
        low, high = np.quantile(paths, [0.025, 0.975], axis=1, method="weibull")
        mean = paths.clip(low[:, None], high[:, None]).mean(axis=1)  # one runaway path must not carry the mean off
        turns = self.encoding.layout.wrapped(mean) - mean
        return Prediction(mean + turns, (high - low) / (2 * Z95), low + turns, high + turns)

    def mean(self, inputs: Array) -> Array:
        """The next states."""
        return self.encoding.next_state(inputs, self._state_means(self.encoding.lift(inputs)))

    def moments(self, inputs: Array) -> Moments:
        if len(inputs) > BATCH:
            parts = [self.moments(inputs[start : start + BATCH]) for start in range(0, len(inputs), BATCH)]
            return Moments(*map(np.concatenate, zip(*parts, strict=True)))
        lifted = self.encoding.lift(inputs)
        y, doubt = np.empty((2, len(inputs), len(self.spec.state)))
        for output, curve in enumerate(self._state_curves):
            features = curve.basis.features(lifted)
            y[:, output] = features @ curve.weights
            doubt[:, output] = np.maximum(np.vecdot(features @ curve.covariance, features), 0) + curve.unseen(features)
        units = self._inflation * self.encoding.spread[: y.shape[1]] ** 2
        return Moments(self.encoding.next_state(inputs, y), doubt * units, self._noise(inputs, lifted) * units)

    def novelty(self, inputs: Array) -> Array:
        """v / (v + 1) for the largest doubt v about any state signal, in units of the usual size of its change."""
        doubt = (self.moments(inputs).variance / self.encoding.spread[: len(self.spec.state)] ** 2).max(axis=1)
        return np.asarray(doubt / (doubt + 1))

    def outcomes(self, inputs: Array) -> Outcomes:
        count = len(self.spec.state)
        if len(self.curves) == count:
            raise ValueError("this model has not learned a measured reward: it needs a refit")
        y = self._reward_means(self.encoding.lift(inputs))
        reward, terminal_reward, done = (y * self.encoding.spread[count:] + self.encoding.offset[count:]).T
        return Outcomes(reward, terminal_reward, done.clip(0, 1))

    def sample(self, rng: np.random.Generator) -> "Predictor":
        """A model whose mean is one draw from the posterior."""
        curves = [replace(curve, weights=curve.draws(rng.standard_normal(curve.basis.size))) for curve in self.curves]
        return Predictor(self.encoding, tuple(curves))

    def _noise(self, inputs: Array, lifted: Array) -> Array:
        shapes, blindness = self._noise_terms
        return (
            swings(lifted) @ shapes
            + self.encoding.wildness(lifted)[:, None]
            + np.outer(self.encoding.unknown_share(inputs), blindness)
        )

    @cached_property
    def _state_curves(self) -> tuple[Curve, ...]:
        return self.curves[: len(self.spec.state)]

    @cached_property
    def _noise_terms(self) -> tuple[Array, Array]:
        shapes = np.column_stack([curve.noise * curve.errors.shape for curve in self._state_curves])
        return shapes, np.array([curve.errors.blindness for curve in self._state_curves])

    @cached_property
    def _inflation(self) -> Array:
        return np.array([curve.errors.inflation for curve in self._state_curves])

    @cached_property
    def _state_means(self) -> "_Means":
        return _Means(self._state_curves)

    @cached_property
    def _reward_means(self) -> "_Means":
        return _Means(self.curves[len(self.spec.state) :])


class _Means:
    """The means of several curves in a few array operations, with the whitening folded into the weights."""

    def __init__(self, curves: tuple[Curve, ...]) -> None:
        sizes = [len(curve.basis.support) for curve in curves]
        self.quadric = np.hstack([curve.basis.quadric for curve in curves])
        self.tails = np.repeat([curve.basis.kernel.tail for curve in curves], sizes)
        split = [(curve.basis, *np.split(curve.weights, [size])) for curve, size in zip(curves, sizes, strict=True)]
        curved = np.concatenate([weights @ basis.whitener for basis, weights, _ in split])
        self.curved = np.repeat(np.eye(len(curves)), sizes, axis=0) * curved[:, None]
        self.linear = np.column_stack([weights * basis.kernel.slopes for basis, _, weights in split])

    def __call__(self, lifted: Array) -> Array:
        if len(lifted) > BATCH:
            return np.concatenate([self(lifted[start : start + BATCH]) for start in range(0, len(lifted), BATCH)])
        linear = lifted[:, lifted.shape[1] - len(self.linear) :] @ self.linear
        return decay(distances(lifted, self.quadric), self.tails) @ self.curved + linear


def _mirrored(rng: np.random.Generator, size: int) -> Array:
    """Standard normal numbers for each path. The second half mirrors the first, so that their mean is exact."""
    half = rng.standard_normal((PATHS // 2, size))
    return np.concatenate([half, -half])
