"""How one output's errors behave across the fleet, beyond what a Gaussian process with constant noise expects."""

from dataclasses import dataclass

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.prediction.encoding import WILD


@dataclass(frozen=True, eq=False)
class Errors:
    robust: bool
    """Whether a row that misses by far is an outlier."""
    shape: Array
    """The noise of a row is the member's σ² times `swings` @ `shape`, which is 1 on average."""
    covered: float
    """What the features miss on ordinary rows. The noise holds that much already."""
    blindness: float
    """The variance that an unknown past adds."""
    inflation: float
    """The factor on every variance under which 95% intervals cover 95% of held-out blocks."""
    memory: float
    """The correlation of one row's error with the next row's."""
    burstiness: float
    """How many rows say as much about the size of the noise as one independent Gaussian row."""


def unseen(missed: Array, covered: Array | float, amplitude: Array | float) -> Array:
    """The variance of what lies beyond the support points, for a member whose prior variance is `amplitude`.

    Far from all of them it reaches the output's usual size, however tame the output has been so far.
    """
    excess = np.maximum(missed - covered, 0)
    return np.asarray(excess * (amplitude + excess * excess * excess))


def swings(lifted: Array) -> Array:
    """(n, 2D + 1): the squares of how far each input lies above and below its centre, after a column of ones."""
    x = lifted[:, lifted.shape[1] // 3 * 2 :]
    sides: Array = np.concatenate([np.maximum(x, 0), np.minimum(x[:, 1:], 0)], axis=1)
    return np.minimum(sides**2, WILD**2)
