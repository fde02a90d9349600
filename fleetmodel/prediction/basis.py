"""The kernel, and the finite set of features that stands for it.

Scaled inputs x, (n, D), travel `lifted` as [u², u, 1, x], where u is x with its long tails drawn in. Every squared
distance in u is linear in the first 2D + 1 of these columns, so a kernel matrix is one matrix product.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fleetmodel.arrays import Array

NO_TAIL = 1e-14
"""The tail at which the rational quadratic is the squared exponential, to rounding."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """k(x, x') = (1 + tail · d)^(-1 / tail) + Σ_i slope_i² x_i x'_i, where d = Σ_i (u_i - u'_i)² / (2 length_i²).

    The first term is the rational quadratic, a mixture of squared exponentials of many widths that becomes exp(-d) as
    the tail goes to 0. In the second, x has a first entry of 1. Without slopes there is no second term.
    """

    lengths: Array
    tail: float
    slopes: Array

    def quadric(self, points: Array) -> Array:
        """The (2D + 1, points) matrix that takes [u², u, 1] to d."""
        weights = 0.5 / self.lengths**2
        squares = np.broadcast_to(weights[:, None], points.T.shape)
        return np.concatenate([squares, (-2 * weights * points).T, [points**2 @ weights]])

    def between(self, points: Array, others: Array) -> Array:
        """The first term, between two sets of points in u."""
        return decay(distances(lift(points), self.quadric(others)), self.tail)


@dataclass(frozen=True, eq=False)
class Basis:
    """φ(x) = [L⁻¹ k(Z, u), slopes · x] on support points Z with L Lᵀ = k(Z, Z), so that φ(x)ᵀ φ(x') ≈ k(x, x')."""

    kernel: Kernel
    support: Array
    whitener: Array
    """L⁻¹."""

    @property
    def size(self) -> int:
        return len(self.support) + len(self.kernel.slopes)

    def features(self, lifted: Array) -> Array:
        """(n, P)."""
        return self.whiten(decay(distances(lifted, self.quadric), self.kernel.tail), lifted)

    def whiten(self, similarity: Array, lifted: Array) -> Array:
        """The features, given k(u, Z)."""
        features = np.empty((len(lifted), self.size))
        np.matmul(similarity, self.whitener.T, out=features[:, : len(self.support)])
        features[:, len(self.support) :] = lifted[:, lifted.shape[1] - len(self.kernel.slopes) :] * self.kernel.slopes
        return features

    def missed(self, features: Array) -> Array:
        """k(x, x) - |φ(x)|²: the prior variance that the features cannot express."""
        curved = features[:, : len(self.support)]
        return np.asarray(np.maximum(1 - np.vecdot(curved, curved), 0))

    @cached_property
    def quadric(self) -> Array:
        return self.kernel.quadric(self.support)


def lift(x: Array, u: Array | None = None) -> Array:
    u, ones = x if u is None else u, np.empty((len(x), 1))
    ones.fill(1)
    return np.concatenate([u * u, u, ones, x], axis=1)


def unlift(lifted: Array) -> tuple[Array, Array]:
    """x and u."""
    size = lifted.shape[1] // 3
    return lifted[:, -size:], lifted[:, size : 2 * size]


def distances(lifted: Array, quadric: Array) -> Array:
    return lifted[..., : len(quadric)] @ quadric


def decay(distance: Array, tail: float | Array) -> Array:
    """(1 + tail · distance)^(-1 / tail), in place."""
    distance *= tail
    np.log1p(distance, out=distance)
    distance *= -1 / tail
    return np.exp(distance, out=distance)
