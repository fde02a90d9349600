"""A transition as the device keeps it. It needs no spec, since a device may record before it has ever been online."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fleetclient.wire import Row
from fleetmodel import FleetSpec, Transitions
from fleetmodel.reading import Faults, by_name, read_column, read_signals
from fleetmodel.spec import Signal
from fleetmodel.spec.fleet import MAX_SIGNALS


class Record(NamedTuple):
    """Rows that were given by name before the first contact stay so: only a spec says their order."""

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
    records = [Record(*row) for row in rows]
    for index in faults.keys() - {count - 1}:
        records[index + 1] = records[index + 1]._replace(fresh=True)
    return [record for index, record in enumerate(records) if index not in faults], faults


def read_rows(
    part: str, given: Any, signals: Sequence[Signal] | None, faults: Faults, count: int | None = None
) -> list[Row]:
    """One row or a batch, as lists. Without `signals`, rows that are given by name stay mappings."""
    names = _usual_names(part, given, count or 1) if signals is None else None
    if signals is None:
        signals = [Signal(name=str(name)) for name in names or ()]
    rows: list[Any] = read_signals(part, given, signals, faults, count)[0].tolist()
    return [dict(zip(names, row, strict=True)) for row in rows] if isinstance(names, tuple) else rows


def in_order(row: Row, signals: Sequence[Signal]) -> list[float] | None:
    """The row's values in the order of `signals`, or None if it does not have just those."""
    values = row if isinstance(row, list) else [row[signal.name] for signal in signals if signal.name in row]
    return values if len(values) == len(row) == len(signals) else None


def _usual_names(part: str, given: Any, count: int) -> tuple[str, ...] | range:
    """The keys, or else the positions, that most rows have. They stand in for a spec."""
    if given is None:
        return range(0)
    is_column = count > 1 and getattr(given, "ndim", None) == 1
    given = given if is_column else by_name(given)
    given = np.asarray(given) if hasattr(given, "__array__") else given
    is_batch = _has_items(given) and not isinstance(given, Mapping) and (count > 1 or any(map(_has_items, given)))
    shapes = Counter(
        tuple(sorted(map(str, row))) if isinstance(row, Mapping) else range(len(row) if _has_items(row) else 1)
        for row in (map(by_name, given) if is_batch else [given])
    )
    if len(set(map(type, shapes))) > 1:
        raise ValueError(f"until its first contact the device needs every row of {part} by name, or every row in order")
    names = shapes.most_common(1)[0][0]
    if len(names) > MAX_SIGNALS:
        raise ValueError(f"{part} has {len(names)} values, too many for a row: give a batch as (rows, signals)")
    return names


def _has_items(given: Any) -> bool:
    if isinstance(given, np.ndarray):
        return given.ndim > 0
    return hasattr(given, "__len__") and not isinstance(given, str | bytes)


def _optional(part: str, given: Any, faults: Faults, count: int) -> list[float | None]:
    if given is None:
        return [None] * count
    return [None if math.isnan(value) else value for value in read_column(part, given, faults, count).tolist()]
