"""From the user's units to the model's inputs x and targets y, and back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fleetmodel.arrays import Array, Mask
from fleetmodel.prediction.basis import lift
from fleetmodel.spec import FleetSpec, Signal
from fleetmodel.transitions import Rows

MAX_CATEGORIES = 12
"""A discrete signal with more values than this is treated as a number."""

WILD = 25.0
"""A reading so many scales from its centre is more likely a sensor's fault, and its row is trusted ever less."""

FARTHEST = 1e6
"""Scaled values are cut off here, so that a sensor's error code cannot overflow the arithmetic."""


@dataclass(frozen=True, eq=False)
class Encoding:
    """x = (columns - centre) / scale and y = (outputs - offset) / spread. In a `tailed` column u = asinh x, else x.

    The columns are each plain signal, the sine and cosine of each angle, an indicator for each discrete value, and
    then how every signal moved from each earlier step to the next. The outputs are the changes of the state signals.
    A measured reward adds three: the reward of a step that goes on, the reward of one that ends, and `done`.
    """

    spec: FleetSpec
    centre: Array
    scale: Array
    tailed: Mask
    offset: Array
    spread: Array
    best: Array
    """The highest value of each output that was seen, in the user's units."""
    seen: Array
    """(2, state): the lowest and the highest states that were seen. An angle has no such ends."""

    def lift(self, inputs: Array) -> tuple[Array, Array]:
        """[u², u, 1, x] from inputs laid out like `Rows.inputs`, and the noise variance that wild readings add.

        An unknown earlier step counts as no movement, and a wild reading fades to the signal's centre.
        """
        x, wildness = (self.layout.columns(inputs) - self.centre) / self.scale, np.zeros(len(inputs))
        if np.vdot(x, x) > WILD**2 and np.abs(x).max() > WILD:
            x = x.clip(-FARTHEST, FARTHEST)
            excess = np.maximum(np.abs(x) * self._to_readings - WILD, 0)
            x, wildness = x * np.maximum(1 - excess / WILD, 0), np.vecdot(excess, excess)
        return lift(x, np.arcsinh(x, out=x.copy(), where=self.tailed) if self._has_tails else x), wildness

    def y(self, rows: Rows) -> Array:
        """(n, outputs), with NaN where a row says nothing about an output."""
        outputs = self.layout.outputs(rows, rewards=len(self.spread) > len(self.spec.state))
        return ((outputs - self.offset) / self.spread).clip(-FARTHEST, FARTHEST)

    def next_state(self, inputs: Array, y: Array) -> Array:
        """From the y of the state signals alone."""
        count = y.shape[1]
        return self.layout.wrapped(inputs[:, :count] + y * self.spread[:count])

    def unknown_share(self, inputs: Array) -> Array:
        """The share of each row's earlier steps that is missing."""
        past = inputs.reshape(len(inputs), 1 + self.spec.model.history, len(self.spec.signals))[:, 1:]
        return np.asarray(np.isnan(past[:, :, self.layout.used]).any(axis=2).mean(axis=1))

    @cached_property
    def layout(self) -> "Layout":
        return Layout(self.spec)

    @cached_property
    def _to_readings(self) -> Array:
        """What takes x to the scale of its signal's readings. A rare step is large among moves, but it is not wild."""
        layout, factors = self.layout, np.ones(len(self.scale))
        if layout.moves:
            readings = np.full(len(self.spec.signals), np.inf)
            readings[layout.plain] = self.scale[: len(layout.plain)]
            ratios = self.scale[-layout.moves :] / np.tile(readings[layout.used], self.spec.model.history)
            factors[-layout.moves :] = np.minimum(ratios, 1)
        return factors

    @cached_property
    def _has_tails(self) -> bool:
        return bool(self.tailed.any())


class Layout:
    """The unscaled columns and outputs of a spec."""

    def __init__(self, spec: FleetSpec) -> None:
        self.spec = spec
        self.used = np.flatnonzero([signal.dynamics for signal in spec.signals])
        self.angles = np.flatnonzero([signal.dynamics and signal.angle for signal in spec.signals])
        self.discrete = [index for index in self.used if _is_category(spec.signals[index])]
        self.plain = np.setdiff1d(self.used, [*self.angles, *self.discrete]).astype(np.int64)
        self.moves = spec.model.history * len(self.used)
        self._turns = np.array([signal.angle / (2 * np.pi) for signal in spec.signals])

    def columns(self, inputs: Array) -> Array:
        if len(self.plain) == inputs.shape[1]:
            return inputs
        parts = [inputs.take(self.plain, axis=1)]
        if len(self.angles):
            angles = inputs.take(self.angles, axis=1)
            parts += [np.sin(angles), np.cos(angles)]
        for index in self.discrete:
            values = np.array(self.spec.signals[index].values)
            parts.append(np.eye(len(values))[np.abs(inputs[:, index, None] - values).argmin(axis=1)])
        if history := self.spec.model.history:
            steps = inputs.reshape(len(inputs), 1 + history, len(self.spec.signals))
            moves = self.wrapped(steps[:, :-1] - steps[:, 1:])[:, :, self.used]
            parts.append(np.where(np.isnan(moves), 0, moves).reshape(len(inputs), self.moves))
        return np.concatenate(parts, axis=1)

    def outputs(self, rows: Rows, rewards: bool) -> Array:
        change = self.wrapped(rows.next_state - rows.state)
        if not rewards:
            return change
        going, ending = np.where(rows.done, np.nan, rows.reward), np.where(rows.done, rows.reward, np.nan)
        return np.column_stack([change, going, ending, rows.done])

    def wrapped(self, values: Array) -> Array:
        """`values`, whose last axis is the first so many signals, with the angles brought within ±π."""
        if not len(self.angles):
            return values
        turns = self._turns[: values.shape[-1]]
        return np.asarray(values - 2 * np.pi * np.rint(values * turns))


def _is_category(signal: Signal) -> bool:
    return not signal.angle and 2 < len(signal.values or ()) <= MAX_CATEGORIES
