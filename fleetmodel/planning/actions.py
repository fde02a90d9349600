"""The actions that a spec allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.spec import Signal


@dataclass(frozen=True)
class ActionSpace:
    signals: Sequence[Signal]

    @cached_property
    def low(self) -> Array:
        return np.array([signal.bounds for signal in self.signals], dtype=float)[:, 0]

    @cached_property
    def high(self) -> Array:
        return np.array([signal.bounds for signal in self.signals], dtype=float)[:, 1]

    @cached_property
    def middle(self) -> Array:
        return (self.low + self.high) / 2

    @cached_property
    def reach(self) -> Array:
        """Half of each action's range."""
        return (self.high - self.low) / 2

    def legal(self, actions: Array) -> Array:
        """The nearest allowed actions to (..., actions). NaN counts as the lowest."""
        actions = np.fmin(np.fmax(actions, self.low), self.high)
        for column, values in self._discrete:
            actions[..., column] = values[np.searchsorted((values[1:] + values[:-1]) / 2, actions[..., column])]
        return actions

    def grid(self, points: int = 0) -> Array:
        """Every combination of the discrete values, and of so many `points` along each continuous action."""
        ranges = zip(self.signals, self.low, self.high, strict=True)
        return combinations([np.array(signal.values or np.linspace(low, high, points)) for signal, low, high in ranges])

    @cached_property
    def _discrete(self) -> list[tuple[int, Array]]:
        return [(column, np.sort(signal.values)) for column, signal in enumerate(self.signals) if signal.values]


def combinations(axes: Sequence[Array]) -> Array:
    """Every point of the grid that `axes` span, as (points, axes), with the last axis changing fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
