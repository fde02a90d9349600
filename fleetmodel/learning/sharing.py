"""Where a member stands in the fleet: the one part of the model in which the kinds of sharing differ.

none        no loadings                      pooled  one loading, the same for all
coregional  free loadings for each output    latent  loadings ψ(w), with one position w for all outputs
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import block_diag

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Message, Normal
from fleetmodel.learning.linalg import power
from fleetmodel.prediction.basis import NO_TAIL, Kernel


@dataclass(frozen=True, eq=False)
class Place:
    """A member's loadings for each output, and its latent position if the sharing has one. Or a stack of members'."""

    loadings: tuple[Normal, ...]
    position: Normal | None = None

    @classmethod
    def stack(cls, places: Sequence["Place"]) -> "Place":
        positions = [place.position for place in places if place.position is not None]
        loadings = tuple(map(Normal.stack, zip(*(place.loadings for place in places), strict=True)))
        return cls(loadings, Normal.stack(positions) if positions else None)

    def __getitem__(self, member: int) -> "Place":
        return Place(tuple(part[member] for part in self.loadings), self.position and self.position[member])


@dataclass(frozen=True, eq=False)
class Embedding:
    """ψ(w): the leading eigenfunctions of a squared exponential in w, so that ψ(w)ᵀ ψ(w') ≈ amplitude × SE(w, w')."""

    lengths: Array
    projection: Array

    @classmethod
    def of(cls, lengths: Array, amplitude: float, most: int) -> "Embedding":
        anchors = cloud(len(lengths))
        values, vectors = np.linalg.eigh(_kernel(lengths).between(anchors, anchors))
        rank = min(most, (values > 1e-6 * values[-1]).sum())
        return cls(lengths, (vectors[:, ::-1][:, :rank] * np.sqrt(amplitude / values[::-1][:rank])).T)

    def line(self, position: Normal) -> tuple[Array, Normal]:
        """The A and the rest for which ψ(w) = A w + rest holds best where `position` lies."""
        steps = cloud(len(self.lengths))
        root = np.linalg.cholesky(position.covariance + 1e-10 * np.eye(len(self.lengths)))
        values = _kernel(self.lengths).between(position.mean + steps @ root.T, steps) @ self.projection.T
        mean, along = values.mean(axis=0), steps.T @ values / len(steps)
        slope, bend = np.linalg.solve(root.T, along).T, values - mean - steps @ along
        return slope, Normal(mean - slope @ position.mean, bend.T @ bend / len(steps))

    def at(self, position: Normal) -> Normal:
        """The mean and covariance of ψ(w)."""
        return _along(position, *self.line(position))


@dataclass(frozen=True, eq=False)
class Sharing:
    """`origin` is the place of a member of which nothing is known. Only latent sharing has `embeddings`."""

    origin: Place
    embeddings: tuple[Embedding, ...] = ()
    relevance: Array | None = None
    """How much the members' dynamics differ along each latent dimension, as a share of the first."""

    def shown(self, place: Place, signals: int) -> Normal:
        """Where a place lies for users: w scaled by relevance, so that nearer is more alike, or else the loadings."""
        if place.position and self.relevance is not None:
            return place.position.mapped(np.diag(self.relevance))
        parts = place.loadings[:signals]
        return Normal(np.concatenate([part.mean for part in parts]), block_diag(*(part.covariance for part in parts)))

    def infer(self, prior: Place, messages: Sequence[Message], near: Place | None = None) -> Place:
        """The place after `messages` about each output's loadings. A latent position is sought from `near` on."""
        if prior.position is None:
            return Place(tuple(map(Normal.given, prior.loadings, messages)))
        position = (near or prior).position
        assert position is not None
        for _ in range(20):  # Gauss-Newton, with the line drawn through the whole posterior and not at its mean
            lines = [embedding.line(position) for embedding in self.embeddings]
            precision, shift = map(sum, zip(*map(_through, lines, messages), strict=True))
            earlier, position = position, prior.position.given(Message(np.asarray(precision), np.asarray(shift)))
            step, growth = position.mean - earlier.mean, np.trace(position.covariance) / np.trace(earlier.covariance)
            if step @ np.linalg.solve(position.covariance, step) < 0.1 and abs(np.log(growth)) < 0.3:
                break
        loadings = (_along(prior.position, *line).given(message) for line, message in zip(lines, messages, strict=True))
        return Place(tuple(loadings), position)


@cache
def cloud(size: int) -> Array:
    """Fixed points with exactly the mean and covariance of a standard normal in so many dimensions."""
    half = np.random.default_rng(0).standard_normal((max(24, 4 * size), size))
    return np.concatenate([half, -half]) @ power(half.T @ half / len(half), -0.5)


def _kernel(lengths: Array) -> Kernel:
    return Kernel(lengths, NO_TAIL, np.empty(0))


def _along(position: Normal, slope: Array, rest: Normal) -> Normal:
    linear = position.mapped(slope)
    return Normal(linear.mean + rest.mean, linear.covariance + rest.covariance)


def _through(line: tuple[Array, Normal], message: Message) -> Message:
    """What a message about ψ = A w + rest says about w."""
    slope, rest = line
    blur = np.linalg.solve(np.eye(len(slope)) + rest.covariance @ message.precision, slope).T
    return Message(blur @ message.precision @ slope, blur @ (message.shift - message.precision @ rest.mean))
