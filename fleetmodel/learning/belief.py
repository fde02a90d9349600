"""What is known of one member's weights θ for one output, kept apart from what is known of its loadings ψ."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Factors, Message, Normal, decorrelate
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
    def of_giver(cls, factors: Factors, loadings: Normal, own: "Own") -> "Belief":
        """For a member whose rows are counted in `factors` already: θ | B, ψ ~ N(α r + E B ψ, α E)."""
        covariance = own.keep(plus_diagonal(own.keep(factors.doubt(loadings)).T, own.private))
        return cls(own.private * own.message.shift, own.keep(factors.mean.T), covariance, _silence(factors))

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


class Own(NamedTuple):
    """A member's rows by themselves: their `message` (T, r), and the product with E = I - α T."""

    gram: Array
    """[Φ, y]ᵀ [Φ, y], with each row divided by its noise's deviation."""
    private: float
    message: Message
    keep: Callable[[Array], Array]

    @classmethod
    def of(cls, pieces: Iterable[Array], private: float) -> "Own":
        """From the divided [Φ, y], a piece at a time. Few rows are solved directly, without a P × P inverse."""
        gram, count = np.zeros(()), 0
        for piece in pieces:
            gram, count = gram + piece.T @ piece, count + len(piece)
        if count == len(piece) < len(gram) / 2:
            features, solved = piece[:, :-1], decorrelate(piece, private, 1.0)[0]
            message = Message(features.T @ solved[:, :-1], solved[:, -1] @ features)
            return cls(gram, private, message, lambda m: m - features.T @ (private * solved[:, :-1] @ m))
        kept, _ = invert(plus_diagonal(private * gram[:-1, :-1], 1))
        return cls(gram, private, Message(kept @ gram[:-1, :-1], kept @ gram[:-1, -1]), kept.__matmul__)


def _silence(factors: Factors) -> Message:
    rank = len(factors.mean)
    return Message(np.zeros((rank, rank)), np.zeros(rank))
