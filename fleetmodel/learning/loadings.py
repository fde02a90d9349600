"""Closed-form steps for the loadings W of the coregional model, and for their number, the rank."""

import numpy as np

from fleetmodel.learning.evidence import Evidence, Factors, Normal
from fleetmodel.learning.linalg import power
from fleetmodel.learning.trial import Trial

MOST_RANK = 6


def unrepresented(count: int) -> float:
    """The share of a newcomer's variance that may be unlike any of so many members, however well those agree."""
    return 0.1 * float(np.exp(-((count - 1) ** 2) / 3))


def population(loadings: Normal) -> Normal:
    """The distribution that the members' loadings were drawn from."""
    count = len(loadings.mean)
    mean, second = loadings.mean.mean(axis=0), loadings.second_moment.mean(axis=0)
    return Normal(mean, (second - np.outer(mean, mean)) * (count + 1) / count + unrepresented(count) * second)


def newcomer_loadings(loadings: Normal) -> Normal:
    """The population, widened as a Student-t is: few members say little about how R loadings vary together."""
    (count, rank), usual = loadings.mean.shape, population(loadings)
    return Normal(usual.mean, usual.covariance * count / max(count - rank - 1, count / 3))


def first_loadings(separate: Trial, rank: int | None) -> Normal:
    """From the principal components of the members' separate fits, compared by what they predict on the rows."""
    evidence, counts = separate.evidence, separate.table.counts
    say = np.minimum(counts / min(counts.max(), 100), 1)
    thetas, trusted = evidence.weights * say[:, None], np.concatenate(evidence.data)[:, :-1]
    values, vectors = np.linalg.eigh(thetas @ (trusted.T @ trusted) @ thetas.T)
    rank = min(rank or np.clip((values > 1e-5 * values[-1]).sum(), 1, MOST_RANK), len(counts))
    scores = vectors[:, ::-1][:, :rank]
    shapes = scores.T @ thetas
    sizes = np.maximum(np.linalg.norm(shapes, axis=1) / max(evidence.by_private().freedom.max(), 1) ** 0.5, 1e-4)
    scores, weight = scores * sizes, say @ say
    mean = say @ scores / weight
    prior = Normal(mean, 1.1 * scores.T @ scores / weight - np.outer(mean, mean))
    factors = Factors(shapes / sizes[:, None], np.zeros((rank, rank, separate.basis.size, separate.basis.size)))
    loadings = prior.given(factors.on_loadings(evidence.messages))
    return Normal(loadings.mean, loadings.covariance * 0.02)


def next_loadings(evidence: Evidence, prune: bool) -> Normal:
    """Each member's posterior given B, then the linear map of all loadings that makes B most nearly standard normal.

    The second step does at once what alternating between W and B would need hundreds of rounds for. With `prune`,
    it drops the factors of which the data determine nothing.
    """
    loadings = population(evidence.loadings).given(evidence.on_loadings())
    demand, freedom = evidence.by_factors()
    values, vectors = np.linalg.eigh(freedom)
    kept = (values > 0.5) | (values == values[-1]) | (not prune)
    white = vectors[:, kept] / np.sqrt(np.maximum(values[kept], 1e-9))
    return loadings.mapped(power(white.T @ demand @ white, 0.5, low=0.1, high=10) @ vectors[:, kept].T)
