"""A transition as the device keeps it. It needs no spec, since a device may record before it has ever been online."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fleetclient.wire import Row
from fleetmodel import FleetSpec, Transitions
from fleetmodel.reading import Faults, read_column, read_signals
from fleetmodel.spec import Signal


class Record(NamedTuple):
    """Rows that were given by name stay so, until a spec says their order."""

    state: Row
    action: Row
    context: Row
    next_state: Row
    reward: float | None = None
    done: bool = False
    time: float | None = None
    stamped: bool = False
    """The time is the device's own clock, not the caller's."""
    fresh: bool = False
    """It comes after an opening, a reset or a refused row."""
    acted: dict[str, Any] | None = None
    """The fields of `wire.Acted`."""


def read_records(spec: FleetSpec | None, given: Transitions) -> tuple[list[Record], Faults]:
    """The good rows of `given`, and the reason for refusing each other one. Without a spec, any width is good."""
    faults: Faults = {}
    state = read_rows("state", given.state, spec.state if spec else None, faults)
    count = len(state)
    rows = zip(
        state,
        read_rows("action", given.action, spec.action if spec else None, faults, count),
        read_rows("context", given.context, spec.context if spec else None, faults, count),
        read_rows("next_state", given.next_state, spec.state if spec else None, faults, count),
        _optional("reward", given.reward, faults, count),
        map(bool, _optional("done", given.done, faults, count)),
        _optional("time", given.time, faults, count),
        strict=True,
    )
    return [Record(*row, fresh=index - 1 in faults) for index, row in enumerate(rows) if index not in faults], faults


def read_rows(
    part: str, given: Any, signals: Sequence[Signal] | None, faults: Faults, count: int | None = None
) -> list[Row]:
    """One row or a batch, as lists or as mappings by name. Without `signals`, the first row stands in for them."""
    first = _first_row(given)
    if signals is None:
        width = 0 if first is None else len(first) if _has_items(first) else 1
        signals = [Signal(name=str(name)) for name in (first if isinstance(first, Mapping) else range(width))]
    rows: list[Any] = read_signals(part, given, signals, faults, count)[0].tolist()
    if isinstance(first, Mapping):
        return [{signal.name: value for signal, value in zip(signals, row, strict=True)} for row in rows]
    return rows


def in_order(row: Row, signals: Sequence[Signal]) -> list[float] | None:
    """The row's values in the order of `signals`, or None if it does not have just those."""
    values = row if isinstance(row, list) else [row[signal.name] for signal in signals if signal.name in row]
    return values if len(values) == len(row) == len(signals) else None


def _first_row(given: Any) -> Any:
    if isinstance(given, Mapping) or not _has_items(given):
        return given
    first = next(iter(given), None)
    return first if _has_items(first) else given


def _has_items(given: Any) -> bool:
    if isinstance(given, np.ndarray):
        return given.ndim > 0
    return hasattr(given, "__len__") and not isinstance(given, str | bytes)


def _optional(part: str, given: Any, faults: Faults, count: int) -> list[float | None]:
    if given is None:
        return [None] * count
    return [None if math.isnan(value) else value for value in read_column(part, given, faults, count).tolist()]
