"""The two factorisations that the engine needs."""

import numpy as np
from scipy.linalg import lapack

from fleetmodel.arrays import Array

BLOCK = 96


def whitener(matrix: Array, block: int = BLOCK) -> Array:
    """L⁻¹ for L Lᵀ = `matrix`. Raises `LinAlgError` if that is not positive definite.

    Above `block` the work is split into matrix products, which are faster than LAPACK's triangular inverse.
    """
    size = len(matrix)
    if size == 0:
        return np.empty((0, 0))
    if size <= block:
        upper, failed = lapack.dpotrf(matrix.T)
        if failed or not np.isfinite(upper[-1, -1]):
            raise np.linalg.LinAlgError("a covariance is not positive definite")
        return np.asarray(lapack.dtrtri(upper, overwrite_c=True)[0].T)
    half = size // 2
    result = np.zeros((size, size))
    first = result[:half, :half] = whitener(matrix[:half, :half])
    lower = matrix[half:, :half] @ first.T
    second = result[half:, half:] = whitener(matrix[half:, half:] - lower @ lower.T)
    np.matmul(second, -(lower @ first), out=result[half:, :half])
    return result


def noisy_whitener(covariance: Array, noise: Array) -> Array:
    """The whitener of `covariance` + diag(`noise`), which it overwrites.

    After many nearly exact rows, rounding can leave a covariance further below zero than the noise makes up for.
    That shortfall then counts as noise too.
    """
    matrix = plus_diagonal(covariance, noise)
    try:
        return whitener(matrix)
    except np.linalg.LinAlgError:
        values = np.linalg.eigvalsh(matrix)
        return whitener(plus_diagonal(matrix, 3 * abs(values[0]) + 1e-12 * values[-1]))


def invert(matrix: Array) -> tuple[Array, float]:
    """The inverse of a positive definite matrix, and the log determinant of the matrix."""
    root = whitener(matrix)
    return root.T @ root, -2 * float(np.log(root.diagonal()).sum())


def plus_diagonal(matrix: Array, value: float | Array) -> Array:
    """`matrix` + diag(`value`), in place."""
    np.einsum("ii->i", matrix)[:] += value
    return matrix


def power(matrix: Array, exponent: float, low: float = 1e-12, high: float = np.inf) -> Array:
    """A power of a small symmetric matrix, whose eigenvalues are first held within `low` and `high`."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * values.clip(low, high) ** exponent @ vectors.T)
