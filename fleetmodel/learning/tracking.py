"""Taking a member's rows into its belief about one output: at a fit, and a window at a time after it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.belief import Belief, Own
from fleetmodel.learning.evidence import Message, Normal, Pull
from fleetmodel.learning.linalg import noisy_whitener, plus_diagonal
from fleetmodel.learning.pattern import Pattern
from fleetmodel.learning.table import Column
from fleetmodel.learning.variances import LEAST_NOISE, Habit, Misses, Texture, discounted
from fleetmodel.prediction.basis import Basis
from fleetmodel.prediction.curves import Curve
from fleetmodel.prediction.errors import Errors, swings, unseen

PIECE = 4096
ODD = 4.0
"""A newcomer whose median row misses by so many times the expected variance is unlike the fleet."""
CALM_ROWS = 4
SETTLED = Habit(0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Track:
    """One output of one member. A newcomer's α is still `open`: the belief holds only the `private` part so far."""

    basis: Basis
    errors: Errors
    belief: Belief
    private: float
    open: Habit
    noise: Habit

    @classmethod
    def of_newcomer(cls, pattern: Pattern, loadings: Normal) -> "Track":
        belief = Belief.of_newcomer(pattern.factors, loadings)
        return cls(pattern.basis, pattern.errors, belief, 0.0, pattern.private, pattern.noise)

    def amplitude(self, loadings: Normal) -> float:
        """G[m, m]."""
        return self.private + self.open.centre + float(np.trace(loadings.second_moment))

    def curve(self, loadings: Normal) -> Curve:
        theta = self.belief.weights(loadings)
        covariance = plus_diagonal(theta.covariance, self.open.centre)
        return Curve(self.basis, self.errors, theta.mean, covariance, self.amplitude(loadings), self.noise.centre)


class Absorbed(NamedTuple):
    """A track after a window of rows, and how those rows fared."""

    track: Track
    surprise: Array
    """Each row's error over its deviation, given the earlier rows and the earlier α and σ²."""
    expected: Array
    """The variance of each row given all the others, also under the earlier α and σ²."""
    error: Array
    """The error of each row given all the others, in the end."""


def absorb(track: Track, loadings: Normal, rows: Column) -> Absorbed:
    """Condition on a window of rows, with the σ², and for a newcomer the α, that make them most probable."""
    lifted, y, wildness = rows
    if not len(y):
        return Absorbed(track, y, y, y)
    errors, features, theta = track.errors, track.basis.features(lifted), track.belief.weights(loadings)
    extra = wildness + unseen(track.basis.missed(features), errors.covered, track.amplitude(loadings))
    known = features @ theta.covariance @ features.T
    own = features @ features.T if track.open.centre else np.zeros_like(known)
    error, private, noise = y - features @ theta.mean, track.open.centre, track.noise.centre
    misses = Misses(error, known.diagonal() + private * own.diagonal())
    texture = Texture(swings(lifted) @ errors.shape, extra + 1e-10 * misses.doubt, errors.robust)
    calm = 0 if track.open.centre else CALM_ROWS
    surplus, _ = texture.judge(misses, noise, texture.level(misses, noise, calm))
    for turn in range(12):
        variances = texture.usual(noise) + surplus
        root = noisy_whitener(known + private * own, variances)
        white, diagonal = root @ error, np.vecdot(root.T, root.T)
        beta = white @ root
        misses = Misses(beta / diagonal, np.maximum(1 / diagonal - variances, 0))
        if not turn:
            surprise, expected = white, texture.expected(misses, noise)
        level = texture.level(misses, noise, calm)
        surplus, pull = texture.judge(misses, noise, level)
        pull = Pull(*(part.sum() for part in pull))
        told = float(pull.freedom) / errors.burstiness
        noise = max(float(track.noise.pulled(noise, discounted(pull, errors.burstiness))), LEAST_NOISE)
        growth = np.abs(np.log((texture.usual(noise) + surplus) / variances)).max()
        if track.open.spread and not turn and level > ODD:  # from the fleet's α it could not find its own
            private, growth = max(private, float(np.median(misses.error**2) / own.diagonal().mean())) * 10, np.inf
        elif track.open.spread:
            earlier, pull = private, Pull(private * (beta @ own @ beta), private * np.vdot(root @ own, root))
            private = float(track.open.pulled(private, pull))
            growth = max(growth, abs(np.log(private / earlier)))
        if growth < 0.3:
            break
    belief = track.belief.given(features, y, texture.usual(noise) + surplus, private)
    after = Track(track.basis, errors, belief, track.private + private, SETTLED, track.noise.after(noise, told))
    return Absorbed(after, surprise, expected, misses.error)


class Settled(NamedTuple):
    track: Track
    message: Message
    gram: Array
    """[Φ, y]ᵀ [Φ, y], with each row weighted by the inverse of its noise."""
    misses: Misses
    texture: Texture

    def surprise(self, noise: float) -> Array:
        """Each row's error over its deviation, given all the others and this σ²."""
        return self.misses.error / np.sqrt(self.texture.expected(self.misses, noise))

    def strain(self, noise: float) -> float:
        """The factor by which the rows would move this σ². Few rows move it little."""
        demand, freedom = self.texture.judge(self.misses, noise)[1]
        return float((demand.sum() + 10) / (freedom.sum() + 10))


def settle(pattern: Pattern, loadings: Normal, private: float, noise: float, rows: Column, placed: bool) -> Settled:
    """The track of a member that gives to the fleet, from all its rows at once, at its fitted α and σ².

    Unless it is `placed`, the `loadings` are only its prior.
    """
    errors, (lifted, y, wildness) = pattern.errors, rows
    texture = Texture(swings(lifted) @ errors.shape, wildness, errors.robust)
    pieces = [slice(start, start + PIECE) for start in range(0, len(y) or 1, PIECE)]

    @lru_cache(2)  # a long log's features are worked out again and again, so that memory stays bounded
    def data(start: int) -> Array:
        return np.column_stack([pattern.basis.features(lifted[start : start + PIECE]), y[start : start + PIECE]])

    def fitted(mean: Array, covariance: Array | None) -> tuple[Array, Array]:
        residual, variance = np.empty((2, len(y)))
        for piece in pieces:
            features = data(piece.start)[:, :-1]
            residual[piece] = y[piece] - features @ mean
            variance[piece] = np.vecdot(features, private * features if covariance is None else features @ covariance)
        return residual, variance

    usual = variances = texture.usual(noise)
    if errors.robust and len(y):
        misses = Misses(*fitted(loadings.mean @ pattern.factors.mean, None))
        variances = usual + texture.judge(misses, noise, texture.level(misses, noise))[0]
    for _ in range(3):
        own = Own.of((data(piece.start) / np.sqrt(variances[piece, None]) for piece in pieces), private)
        belief = Belief.of_giver(pattern.factors, loadings, own)
        theta = belief.weights(loadings if placed else loadings.given(pattern.factors.on_loadings(own.message)))
        misses = Misses.left_out(*fitted(theta.mean, theta.covariance), variances)
        earlier, variances = variances, usual + texture.judge(misses, noise)[0]
        if np.abs(np.log(variances / earlier)).max(initial=0) < 0.7:
            break
    habit = pattern.noise.after(noise, len(y) / errors.burstiness)
    return Settled(
        Track(pattern.basis, errors, belief, private, SETTLED, habit), own.message, own.gram, misses, texture
    )
