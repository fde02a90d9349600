"""One guess at an output's hyperparameters, and the evidence for it with its derivatives."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Evidence, Normal
from fleetmodel.learning.support import basis_on
from fleetmodel.learning.table import Table
from fleetmodel.learning.variances import Misses, Texture
from fleetmodel.prediction.basis import Basis, Kernel, decay, distances, lift, unlift

LENIENCY, LEAST_LENIENCY = 1000.0, 0.2
"""The evidence pays for the prior variance that the features miss, as in Titsias's bound, but as if the noise were so
many times larger, and at least so large. Without that, nearly exact rows drive the variance up until the features fit
them by swinging wildly in between. The full price would smooth away real detail."""


@dataclass(frozen=True, eq=False)
class Guess:
    kernel: Kernel
    support: Array
    robust: bool
    shape: Array
    burstiness: float
    noise_spread: float
    """How much log σ² may differ between members."""
    least_noise: float
    private: Array
    """By member, like `noise` and `loadings`."""
    noise: Array
    loadings: Normal
    surplus: Array
    """By row: the variance added to outliers."""


class Trial:
    """`guess`, tried on `table`. An earlier trial lends its features if it had the same kernel and support."""

    def __init__(self, table: Table, guess: Guess, earlier: "Trial | None" = None) -> None:
        self.table, self.guess = table, guess
        if earlier and earlier.guess.kernel is guess.kernel and earlier.guess.support is guess.support:
            self.basis: Basis = earlier.basis
            self._similarity: Array = earlier._similarity
            self.features: Array = earlier.features
        else:
            self.basis = basis_on(guess.kernel, guess.support)
            self._similarity = decay(distances(table.lifted, self.basis.quadric), guess.kernel.tail)
            self.features = self.basis.whiten(self._similarity, table.lifted)
        self.texture = Texture(table.swings @ guess.shape, table.wildness, guess.robust)
        noise = table.by_row(guess.noise)
        self.variances = self.texture.usual(noise) + guess.surplus
        self._trust = np.sqrt(noise / self.variances)
        data = np.column_stack([self.features, table.y])
        data *= self._trust[:, None]
        self._toll = 1 / (LEAST_LENIENCY + LENIENCY * self.variances)
        toll = table.by_member(self._toll * self.basis.missed(self.features))
        members = [data[span] for span in table.spans]
        self.evidence = Evidence(members, guess.loadings, guess.private, guess.noise, toll)

    @cached_property
    def misses(self) -> Misses:
        residual, variance = self.evidence.fitted()
        return Misses.left_out(residual / self._trust, variance / self._trust**2, self.variances)

    def by_kernel(self) -> Array:
        """The derivative of the log evidence by the logarithms of the lengths, the tail and the slopes."""
        basis, size = self.basis, len(self.basis.support)
        by_features = self.evidence.by_features()
        by_features *= self._trust[:, None]
        by_slopes = np.einsum("np,np->p", by_features[:, size:], self.features[:, size:])
        by_features += (self._toll * self.table.by_row(self.evidence.amplitudes))[:, None] * self.features
        # The evidence depends on Φ only through Φ Φᵀ = k(u, Z) k(Z, Z)⁻¹ k(Z, u), so L need not be differentiated.
        by_cross = by_features[:, :size] @ basis.whitener
        by_own = basis.whitener.T @ (self.features[:, :size].T @ by_cross) / -2
        own = basis.kernel.between(basis.support, basis.support)
        curved = _chain(basis, self.table.lifted, self._similarity * by_cross)
        return np.concatenate([curved + _chain(basis, lift(basis.support), own * by_own), by_slopes])


def feasible(table: Table, guess: Guess, earlier: Trial | None = None) -> Trial:
    """The trial of `guess`, with more noise if nearly exact rows leave a covariance singular."""
    for _ in range(8):
        with suppress(np.linalg.LinAlgError):
            return Trial(table, guess, earlier)
        guess = replace(guess, noise=30 * guess.noise)
    return Trial(table, guess, earlier)


def _chain(basis: Basis, lifted: Array, by_log: Array) -> Array:
    """From the derivative by log k(u, Z) to those by the log lengths and the log tail."""
    kernel, u, support = basis.kernel, unlift(lifted)[1], basis.support
    scaled = distances(lifted, kernel.tail * basis.quadric)
    damped = by_log / (1 + scaled)
    squares = damped.sum(axis=1) @ u**2 - 2 * np.vecdot(u.T, (damped @ support).T) + damped.sum(axis=0) @ support**2
    by_tail = -np.vdot(damped, scaled) + np.vdot(by_log, np.log1p(scaled, out=scaled))
    return np.append(squares / kernel.lengths**2, by_tail / kernel.tail)
