"""Who resembles whom, read from the covariance G = W Wᵀ + diag(α) between members."""

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.knowledge import Traits
from fleetmodel.learning.sharing import Sharing


def directions(members: Traits, signals: int) -> list[Array]:
    """For each state signal, (members, R) rows whose products are the correlations. Doubt about ψ shortens a row."""
    parts = []
    for loadings, private in zip(members.place.loadings[:signals], members.private.T, strict=False):
        variance = np.trace(loadings.second_moment, axis1=1, axis2=2) + private
        parts.append(loadings.mean / np.sqrt(np.maximum(variance, 1e-300))[:, None])
    return parts


def correlation(members: Traits, signals: int) -> Array:
    result = np.empty((signals, len(members.private), len(members.private)))
    for matrix, part in zip(result, directions(members, signals), strict=True):
        np.matmul(part, part.T, out=matrix).clip(-1, 1, out=matrix)
        np.fill_diagonal(matrix, 1)
    return result


def layout(members: Traits, sharing: Sharing, signals: int) -> Array:
    """(members, 2): the first two latent dimensions, or the two main axes of the loadings."""
    if members.place.position:
        points = sharing.shown(members.place, signals).mean
    else:
        points = np.hstack(
            [part.mean / (np.linalg.norm(part.mean) + 1e-300) for part in members.place.loadings[:signals]]
        )
        points -= points.mean(axis=0)
        points = points @ np.linalg.eigh(points.T @ points)[1][:, ::-1] * len(points) ** 0.5
    return np.pad(points, ((0, 0), (0, 2)))[:, :2]
