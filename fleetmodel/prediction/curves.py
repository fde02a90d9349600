"""A member's posterior for each output, and several of them evaluated in one go."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.prediction.basis import Basis, decay, distances
from fleetmodel.prediction.errors import Errors, swings, unseen


@dataclass(frozen=True, eq=False)
class Curve:
    """One output: y = φ(x)ᵀ θ + noise, with θ ~ N(`weights`, `covariance`). `amplitude` is G[m, m]."""

    basis: Basis
    errors: Errors
    weights: Array
    covariance: Array
    amplitude: float
    noise: float

    def draws(self, normal: Array) -> Array:
        """θ for each row of standard `normal` numbers."""
        return self.weights + normal @ self._root

    @cached_property
    def _root(self) -> Array:
        values, vectors = np.linalg.eigh(self.errors.inflation * self.covariance)
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)


class Means:
    """The means of several curves in a few array operations, with the whitening folded into the weights."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        sizes = [len(curve.basis.support) for curve in curves]
        self._quadric = np.hstack([curve.basis.quadric for curve in curves])
        self._tails = np.repeat([curve.basis.kernel.tail for curve in curves], sizes)
        pairs = list(zip(curves, sizes, strict=True))
        curved = np.concatenate([curve.weights[:size] @ curve.basis.whitener for curve, size in pairs])
        self._curved = np.repeat(np.eye(len(curves)), sizes, axis=0) * curved[:, None]
        self._linear = np.column_stack([curve.weights[size:] * curve.basis.kernel.slopes for curve, size in pairs])

    def __call__(self, lifted: Array) -> Array:
        """(n, outputs)."""
        linear = lifted[:, lifted.shape[1] - len(self._linear) :] @ self._linear
        return np.asarray(decay(distances(lifted, self._quadric), self._tails) @ self._curved + linear)


class Stack:
    """Curves padded to one number of support points, so that each step is one array operation on (outputs, n, ...)."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        size = max(len(curve.basis.support) for curve in curves)
        self._slopes = np.array([curve.basis.kernel.slopes for curve in curves])[:, None]
        count, total = len(curves), size + self._slopes.shape[2]
        self._quadric = np.zeros((count, len(curves[0].basis.quadric), size))
        self._whitener, self._posterior = np.zeros((count, size, size)), np.zeros((count, total, total + 1))
        self._slots = []
        for output, curve in enumerate(curves):
            own = len(curve.basis.support)
            self._slots.append(slots := slice(size - own, total))
            self._quadric[output, :, -own:] = curve.basis.quadric
            self._whitener[output, -own:, -own:] = curve.basis.whitener.T
            self._posterior[output, slots, slots], self._posterior[output, slots, -1] = curve.covariance, curve.weights
        self._tails = np.array([curve.basis.kernel.tail for curve in curves])[:, None, None]
        self._covered, self._amplitude = np.array([(c.errors.covered, c.amplitude) for c in curves]).T[:, :, None]
        self._shapes = np.column_stack([curve.noise * curve.errors.shape for curve in curves])
        self._flat = not self._shapes[1:].any()

    def moments(self, lifted: Array) -> tuple[Array, Array]:
        """The mean of y and the model's doubt about it, each (n, outputs)."""
        features, beyond = self._features(lifted)
        product = features @ self._posterior
        return product[:, :, -1].T, (np.maximum(np.vecdot(product[:, :, :-1], features), 0) + beyond).T

    def padded(self, thetas: Sequence[Array]) -> Array:
        """Each curve's (n, P) weights, for `along`."""
        result = np.zeros((len(thetas), len(thetas[0]), self._posterior.shape[1]))
        for output, (slots, theta) in enumerate(zip(self._slots, thetas, strict=True)):
            result[output, :, slots] = theta
        return result

    def along(self, lifted: Array, thetas: Array) -> tuple[Array, Array]:
        """The y of each row under its own weights, and the variance beyond what weights can express."""
        features, beyond = self._features(lifted)
        return np.vecdot(features, thetas).T, beyond.T

    def noise(self, lifted: Array) -> Array:
        return self._shapes[0] if self._flat else swings(lifted) @ self._shapes

    def _features(self, lifted: Array) -> tuple[Array, Array]:
        curved = decay(lifted[:, : self._quadric.shape[1]] @ self._quadric, self._tails) @ self._whitener
        linear = lifted[:, lifted.shape[1] - self._slopes.shape[2] :] * self._slopes
        beyond = unseen(1 - np.vecdot(curved, curved), self._covered, self._amplitude)
        return np.concatenate([curved, linear], axis=2), beyond
