"""What is known of one member's weights θ for one output, kept apart from what is known of its loadings ψ."""

from dataclasses import dataclass

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Factors, Message, Normal
from fleetmodel.learning.linalg import invert, noisy_whitener, plus_diagonal


@dataclass(frozen=True, eq=False)
class Belief:
    """θ | ψ ~ N(`offset` + `slope` ψ, `covariance`). `message` is what rows that came after the fit say about ψ."""

    offset: Array
    slope: Array
    covariance: Array
    message: Message

    @classmethod
    def of_newcomer(cls, factors: Factors, loadings: Normal) -> "Belief":
        """Before any row, and without the private part."""
        return cls(np.zeros(factors.mean.shape[1]), factors.mean.T, factors.doubt(loadings), _silence(factors))

    @classmethod
    def of_giver(cls, factors: Factors, loadings: Normal, private: float, gram: Array) -> tuple["Belief", Message]:
        """For a member whose rows are counted in `factors` already, and the message (T, r) of those rows.

        `gram` is [Φ, y]ᵀ [Φ, y] with each row divided by its noise's deviation. With E = I - α T,
        θ | B, ψ ~ N(α r + E B ψ, α E).
        """
        kept, _ = invert(plus_diagonal(private * gram[:-1, :-1], 1))
        message = Message(kept @ gram[:-1, :-1], kept @ gram[:-1, -1])
        covariance = kept @ factors.doubt(loadings) @ kept + private * kept
        return cls(private * message.shift, kept @ factors.mean.T, covariance, _silence(factors)), message

    def weights(self, loadings: Normal) -> Normal:
        """The distribution of θ."""
        shared = loadings.mapped(self.slope)
        return Normal(self.offset + shared.mean, self.covariance + shared.covariance)

    def given(self, features: Array, y: Array, variances: Array, private: float) -> "Belief":
        """After these rows, whose noise has these `variances`. First θ gains a private part of variance `private`."""
        covariance = plus_diagonal(self.covariance.copy(), private)
        cross = features @ covariance
        root = noisy_whitener(cross @ features.T, variances)
        gain, slope, error = root @ cross, root @ (features @ self.slope), root @ (y - features @ self.offset)
        covariance -= gain.T @ gain
        message = Message(self.message.precision + slope.T @ slope, self.message.shift + error @ slope)
        return Belief(self.offset + error @ gain, self.slope - gain.T @ slope, covariance, message)


def _silence(factors: Factors) -> Message:
    rank = len(factors.mean)
    return Message(np.zeros((rank, rank)), np.zeros(rank))
