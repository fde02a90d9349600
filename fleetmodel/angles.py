"""Angles, which wrap around."""

from collections.abc import Sequence

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.spec import Signal


def wrap(angle: Array) -> Array:
    """The same angle, within ±π."""
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


def difference(signals: Sequence[Signal], values: Array, others: Array) -> Array:
    """`values` - `others`, each (..., signals), with angles taken the short way round."""
    return np.where([signal.angle for signal in signals], wrap(values - others), values - others)
