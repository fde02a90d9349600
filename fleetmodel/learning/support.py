"""Choosing the support points. They travel in every bundle, so none of them is anybody's row."""

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.linalg import whitener
from fleetmodel.prediction.basis import Basis, Kernel, decay, distances, lift

JITTER = 1e-10
BLUR = 0.2
"""The noise that turns a row into a candidate, as a share of each input's spread or length scale."""
CANDIDATES = 1500


def basis_on(kernel: Kernel, support: Array) -> Basis:
    matrix = kernel.between(support, support)
    np.fill_diagonal(matrix, 1 + JITTER)
    return Basis(kernel, support, whitener(matrix, block=len(support)))


def candidates(kernel: Kernel, u: Array, rng: np.random.Generator) -> Array:
    """Points near the rows `u`: one for each of a sample of them, or several for each of a few."""
    rows = u[np.resize(rng.permutation(len(u)), np.clip(len(u), 256, CANDIDATES))]
    return rows + BLUR * np.minimum(kernel.lengths, 1) * rng.standard_normal(rows.shape)


def greedy(kernel: Kernel, points: Array, most: int, tolerance: float) -> Array:
    """Pivoted Cholesky: add the point that is reconstructed worst, until the mean error is below `tolerance`."""
    lifted, quadric = lift(points), kernel.quadric(points)
    factor, error = np.empty((most, len(points))), np.ones(len(points))
    chosen: list[int] = []
    while not chosen or (len(chosen) < most and error.mean() > tolerance and error.max() > 100 * JITTER):
        pivot, done = int(error.argmax()), factor[: len(chosen)]
        column = decay(distances(lifted[pivot], quadric), kernel.tail) - done[:, pivot] @ done
        factor[len(chosen)] = column = column / np.sqrt(error[pivot])
        error -= column * column
        chosen.append(pivot)
    return points[chosen]


def annealed(kernel: Kernel, points: Array, size: int, rng: np.random.Generator) -> Array:
    """Simulated annealing on the largest reconstruction error: from a random set, swap one point at a time."""

    def worst(chosen: Array) -> float:
        basis = basis_on(kernel, chosen)
        return float(basis.missed(basis.whiten(kernel.between(points, chosen), lifted)).max()) + JITTER

    lifted = lift(points)
    best = current = points[rng.permutation(len(points))[:size]]
    lowest = error = worst(current)
    for temperature in np.geomspace(0.1, 0.001, 4 * size):
        swapped = current.copy()
        swapped[rng.integers(len(current))] = points[rng.integers(len(points))]
        if np.log((new := worst(swapped)) / error) < temperature * rng.exponential():
            current, error = swapped, new
        if error < lowest:
            best, lowest = current, error
    return best
