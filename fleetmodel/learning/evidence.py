"""The engine: the evidence of one output over the whole fleet, in time linear in members and rows.

Member m's targets are y = Φ θ + ε with θ = B ψ + u. Given B, members are independent.

    symbol  shape   name        meaning
    Φ       n × P   features    of the member's rows
    B       P × R   factors     shared by the fleet, standard normal
    ψ       R       loadings    how much of each factor the member has: G[m, m'] = ψ_mᵀ ψ_m' + α_m δ
    α               private     the variance of u, the member's own part
    σ²              noise       the variance of ε
    C       n × n               α Φ Φᵀ + σ² I
    T, r    P × P, P  message   Φᵀ C⁻¹ Φ and Φᵀ C⁻¹ y: all that the member tells the fleet

vec(B) has the precision A = I + Σ E[ψ ψᵀ] ⊗ T and the mean A⁻¹ b, with b = Σ E[ψ] ⊗ r. With exact loadings the
evidence is exact. With uncertain ones it is the variational bound, before their divergence from the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.linalg import invert, plus_diagonal, whitener


@dataclass(frozen=True, eq=False)
class Normal:
    """A Gaussian, or a stack of them along the first axis."""

    mean: Array
    covariance: Array

    @property
    def second_moment(self) -> Array:
        return self.covariance + self.mean[..., :, None] * self.mean[..., None, :]

    @classmethod
    def stack(cls, parts: Sequence["Normal"]) -> "Normal":
        return cls(np.array([part.mean for part in parts]), np.array([part.covariance for part in parts]))

    def __getitem__(self, which: Any) -> "Normal":
        return Normal(self.mean[which], self.covariance[which])

    def mapped(self, matrix: Array) -> "Normal":
        """The distribution of `matrix` @ v."""
        return Normal(self.mean @ matrix.T, matrix @ self.covariance @ matrix.T)

    def given(self, message: "Message") -> "Normal":
        """The posterior under this prior, whose covariance may be singular."""
        covariance = np.linalg.solve(np.eye(self.mean.shape[-1]) + self.covariance @ message.precision, self.covariance)
        covariance = (covariance + covariance.mT) / 2
        return Normal(
            self.mean + np.matvec(covariance, message.shift - np.matvec(message.precision, self.mean)), covariance
        )


class Message(NamedTuple):
    """A likelihood exp(-vᵀ precision v / 2 + vᵀ shift), or a stack of them."""

    precision: Array
    shift: Array


class Pull(NamedTuple):
    """The derivative of the log evidence by the logarithm of a variance is (demand - freedom) / 2.

    `freedom` is the number of parameters that the data determine under that variance, and `demand` their squared size.
    """

    demand: Array
    freedom: Array


@dataclass(frozen=True, eq=False)
class Factors:
    """The posterior of B: `mean` is Bᵀ, (R, P), and `covariance` is (R, R, P, P)."""

    mean: Array
    covariance: Array

    @classmethod
    def given(cls, total: Message) -> tuple["Factors", float]:
        """The posterior given the `combine`d messages, and its term (bᵀ A⁻¹ b - log|A|) / 2 of the evidence."""
        rank, size = total.shift.shape
        precision = total.precision.transpose(0, 2, 1, 3).copy().reshape(rank * size, rank * size)
        root = whitener(plus_diagonal(precision, 1 + 1e-12 * precision.diagonal()))
        white = root @ total.shift.ravel()
        covariance = (root.T @ root).reshape(rank, size, rank, size).transpose(0, 2, 1, 3).copy()
        return cls((white @ root).reshape(rank, size), covariance), white @ white / 2 + np.log(root.diagonal()).sum()

    def doubt(self, loadings: Normal) -> Array:
        """The covariance of (B - E[B]) ψ, as (..., P, P)."""
        return np.tensordot(loadings.second_moment, self.covariance, 2)

    def shared(self, loadings: Normal) -> Normal:
        """The distribution of B ψ."""
        known = loadings.mapped(self.mean.T)
        return Normal(known.mean, known.covariance + self.doubt(loadings))

    def on_loadings(self, message: Message) -> Message:
        """What messages about B ψ say about ψ, on average over B."""
        doubt = np.tensordot(message.precision, self.covariance, ((-2, -1), (2, 3)))
        return Message(self.mean @ message.precision @ self.mean.T + doubt, message.shift @ self.mean.T)


def combine(messages: Message, loadings: Normal) -> Message:
    """A - I as (R, R, P, P) and b as (R, P), from a stack of members. Results for parts of a fleet add up."""
    return Message(np.tensordot(loadings.second_moment, messages.precision, (0, 0)), loadings.mean.T @ messages.shift)


def decorrelate(data: Array, private: float, noise: float) -> tuple[Array, float]:
    """C⁻¹ [Φ, y] and log|C| for `data` = [Φ, y], through whichever of Φ Φᵀ and Φᵀ Φ is smaller."""
    features = data[:, :-1]
    count, size = features.shape
    if count <= 1.5 * size:
        inverse, log_det = invert(plus_diagonal(private * (features @ features.T), noise))
        return inverse @ data, log_det
    inverse, log_det = invert(plus_diagonal(private * (features.T @ features), noise))
    solved = np.empty_like(data)
    np.matmul(features, inverse, out=solved[:, :-1])
    solved[:, -1] = (data[:, -1] - features @ (private * (data[:, -1] @ solved[:, :-1]))) / noise
    return solved, log_det + (count - size) * np.log(noise)


class Evidence:
    """The log evidence of members' `data` = [Φ, y], the posterior of B, and on demand every derivative."""

    def __init__(
        self, data: Sequence[Array], loadings: Normal, private: Array, noise: Array, toll: Array | float = 0.0
    ) -> None:
        """For what its features miss, each member pays its `toll` times G[m, m] / 2."""
        self.data, self.loadings, self.private, self.noise = data, loadings, private, noise
        self.toll, self.amplitudes = toll + np.zeros(len(data)), private + np.linalg.trace(loadings.second_moment)
        self.solved, log_dets = zip(*map(decorrelate, data, private, noise), strict=True)
        size = data[0].shape[1] - 1
        self.messages = Message(np.empty((len(data), size, size)), np.empty((len(data), size)))
        self.value = -sum(log_dets) / 2
        for member, (rows, solved) in enumerate(zip(data, self.solved, strict=True)):
            np.matmul(rows[:, :-1].T, solved[:, :-1], out=self.messages.precision[member])
            self.messages.shift[member] = rows[:, -1] @ solved[:, :-1]
            self.value -= (rows[:, -1] @ solved[:, -1] + len(rows) * np.log(2 * np.pi)) / 2
        self.factors, shared = Factors.given(combine(self.messages, loadings))
        self.value += shared - self.toll @ self.amplitudes / 2

    @cached_property
    def weights(self) -> Array:
        """Each member's E[θ], (members, P)."""
        return self._shared.mean + self.private[:, None] * self._residuals[1]

    def by_features(self) -> Array:
        """The derivative by the features of all rows: β E[θ]ᵀ - C⁻¹ Φ (α I + V - α V T) for each member."""
        parts = []
        for member, (beta, solved) in enumerate(zip(self._residuals[0], self.solved, strict=True)):
            alpha = self.private[member]
            middle = plus_diagonal(self._shared.covariance[member] - alpha * self._products[member], alpha)
            parts.append(np.outer(beta, self.weights[member]) - solved[:, :-1] @ middle)
        return np.concatenate(parts)

    def by_private(self) -> Pull:
        """The derivative by each member's log α."""
        own, precision = self._residuals[1], self.messages.precision
        freedom = np.trace(precision, axis1=1, axis2=2) - np.einsum("mij,mij->m", precision, self._products)
        return Pull(self.private * np.vecdot(own, own), self.private * (freedom + self.toll))

    def by_factors(self) -> Pull:
        """The derivative by the prior covariance of a row of B, (R, R). Scaling every ψ by c scales that by c²."""
        rank, size = self.factors.mean.shape
        left = np.trace(self.factors.covariance, axis1=2, axis2=3)
        paid = np.tensordot(self.toll, self.loadings.second_moment, 1)
        return Pull(self.factors.mean @ self.factors.mean.T, size * np.eye(rank) - left + paid)

    def on_loadings(self) -> Message:
        """What each member's rows, and its toll, say about its ψ."""
        precision, shift = self.factors.on_loadings(self.messages)
        return Message(precision + self.toll[:, None, None] * np.eye(shift.shape[1]), shift)

    def fitted(self) -> tuple[Array, Array]:
        """Each row's e = y - φᵀ E[θ] and variance v of φᵀ θ. At a given toll, the derivative by
        log σ² is Σ (e² + v - σ²) / 2σ²."""
        residuals, variances = [], []
        for member, (rows, solved) in enumerate(zip(self.data, self.solved, strict=True)):
            noise, solved = self.noise[member], solved[:, :-1]
            spread = self.private[member] * rows[:, :-1] + noise * (solved @ self._shared.covariance[member])
            residuals.append(noise * self._residuals[0][member])
            variances.append(noise * np.vecdot(solved, spread))
        return np.concatenate(residuals), np.concatenate(variances)

    @cached_property
    def _shared(self) -> Normal:
        """Each member's B ψ. Its covariance is V."""
        return self.factors.shared(self.loadings)

    @cached_property
    def _residuals(self) -> tuple[list[Array], Array]:
        """Each member's β = C⁻¹ (y - Φ E[B ψ]), and Φᵀ β."""
        means = self._shared.mean
        betas = [solved[:, -1] - solved[:, :-1] @ mean for solved, mean in zip(self.solved, means, strict=True)]
        return betas, np.array([beta @ rows[:, :-1] for beta, rows in zip(betas, self.data, strict=True)])

    @cached_property
    def _products(self) -> Array:
        """Each member's V T."""
        return self._shared.covariance @ self.messages.precision
