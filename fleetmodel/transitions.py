"""Transitions as a caller gives them, and as the checked table that is stored, sent and learned from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.reading import Faults, raise_first, read_column, read_past, read_signals
from fleetmodel.spec import FleetSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class Transitions:
    """Steps of one member, oldest first. A row is a sequence in the spec's order or a mapping by signal name.

    `done` marks a terminal state, not a time-out. `time` is the start of the step: a date, or seconds since 1970 in
    UTC. `past` is (rows, history, signals): the state, action and context of earlier steps, the latest first.
    """

    state: Any
    action: Any = None
    next_state: Any
    context: Any = None
    reward: Any = None
    done: Any = None
    time: Any = None
    past: Any = None


@dataclass(frozen=True, eq=False)
class Rows:
    """Checked transitions in one matrix, with NaN for an absent reward, time or earlier step.

    Columns: state, action, context, next state, reward, done, time, past. The past comes last, so rows that were
    stored under another `history` only need cutting or padding.
    """

    spec: FleetSpec
    values: Array

    @classmethod
    def of(cls, spec: FleetSpec, given: "Transitions | Rows") -> Self:
        """Check `given`, and raise a `ValueError` that names the signal and the row of the first fault."""
        if isinstance(given, Rows):
            if _layout(given.spec) != _layout(spec):
                raise ValueError("these rows were read with other signals than the spec has")
            return cls.from_stored(spec, given.values)
        rows, faults = cls.sift(spec, given)
        raise_first(faults)
        return rows

    @classmethod
    def sift(cls, spec: FleetSpec, given: Transitions) -> tuple[Self, Faults]:
        """The good rows, in order, and the reason for refusing each of the others."""
        faults: Faults = {}
        state, single = read_signals("state", given.state, spec.state, faults)
        count = len(state)
        values = np.column_stack(
            [
                state,
                read_signals("action", given.action, spec.action, faults, count)[0],
                read_signals("context", given.context, spec.context, faults, count)[0],
                read_signals("next_state", given.next_state, spec.state, faults, count)[0],
                read_column("reward", given.reward, faults, count),
                np.abs(read_column("done", given.done, faults, count)) > 0,
                read_column("time", given.time, faults, count),
                read_past([given.past] if single and given.past is not None else given.past, spec, faults, count),
            ]
        )
        return cls(spec, np.delete(values, list(faults), axis=0) if faults else values), faults

    @classmethod
    def from_stored(cls, spec: FleetSpec, values: Array) -> Self:
        """Rows from the `values` of earlier `Rows` with the same signals and any `history`."""
        missing = cls.width(spec) - values.shape[1]
        if missing > 0:
            values = np.pad(values, ((0, 0), (0, missing)), constant_values=np.nan)
        return cls(spec, values[:, : cls.width(spec)])

    @classmethod
    def join(cls, spec: FleetSpec, parts: Iterable["Rows"] = ()) -> Self:
        """The rows of all `parts`, one after another. Without parts, no rows."""
        return cls(spec, np.concatenate([np.empty((0, cls.width(spec))), *(part.values for part in parts)]))

    @staticmethod
    def width(spec: FleetSpec) -> int:
        return len(spec.signals) * (1 + spec.model.history) + len(spec.state) + 3

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: slice | Integers | Mask) -> "Rows":
        return Rows(self.spec, self.values[which])

    @property
    def state(self) -> Array:
        return self.values[:, : len(self.spec.state)]

    @property
    def action(self) -> Array:
        return self.values[:, len(self.spec.state) : len(self.spec.state) + len(self.spec.action)]

    @property
    def context(self) -> Array:
        return self.values[:, len(self.spec.state) + len(self.spec.action) : len(self.spec.signals)]

    @property
    def next_state(self) -> Array:
        return self.values[:, len(self.spec.signals) : self._reward_column]

    @property
    def reward(self) -> Array:
        return self.values[:, self._reward_column]

    @property
    def done(self) -> Mask:
        return self.values[:, self._reward_column + 1] > 0

    @property
    def time(self) -> Array:
        return self.values[:, self._reward_column + 2]

    @property
    def past(self) -> Array:
        """(rows, history, signals), the latest step first."""
        shape = len(self), self.spec.model.history, len(self.spec.signals)
        return self.values[:, self._reward_column + 3 :].reshape(shape)

    @property
    def inputs(self) -> Array:
        """(rows, (1 + history) × signals): the state, action and context of this step, then of each earlier one."""
        return np.hstack([self.values[:, : len(self.spec.signals)], self.values[:, self._reward_column + 3 :]])

    @property
    def _reward_column(self) -> int:
        return len(self.spec.signals) + len(self.spec.state)


def _layout(spec: FleetSpec) -> list[list[str]]:
    return [[signal.name for signal in part] for part in (spec.state, spec.action, spec.context)]
