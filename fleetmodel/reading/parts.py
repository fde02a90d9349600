"""The parts of a batch of rows: signals, earlier steps, and columns such as the reward.

Each reader notes the first fault of every bad row in `faults` and carries on, so that a server can refuse just
those rows. A fault of the whole batch is a `ValueError`.
"""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.reading.forms import UNLABELLED, as_block, by_name, frame_rows, is_column, is_row
from fleetmodel.spec import FleetSpec, Signal

Faults = dict[int, str]
"""The reason for refusing a row, by its position."""


def raise_first(faults: Faults) -> None:
    if faults:
        raise ValueError(f"row {min(faults)}: {faults[min(faults)]}")


def read_signals(
    part: str, given: Any, signals: Sequence[Signal], faults: Faults, count: int | None = None
) -> tuple[Array, bool]:
    """`given` as (rows, signals), and whether it was a single row. It must have `count` rows, if that is set."""
    if given is None:
        if signals and count != 0:
            raise ValueError(f"{part} is missing: the spec has {_names(signals)}")
        return np.empty((count or 0, len(signals))), False
    if type(given) not in UNLABELLED:
        given = np.asarray(given) if is_column(given, signals) else by_name(given, signals)
        if isinstance(given, Mapping):
            given = np.array(_in_order(part, given, signals), dtype=object).T.tolist()
    numbers = as_block(given)
    if numbers is not None and numbers.ndim < 2:
        if numbers.size == 0:
            return read_signals(part, None, signals, faults, count or 0)
        single = len(signals) != 1 or numbers.size == 1
        given = numbers = numbers.reshape((1, -1) if single else (-1, 1))
    else:
        single = numbers is None and (not is_row(given) or not any(map(is_row, given)))
        given = [given] if single else given
    if count is not None and len(given) != count:
        raise ValueError(f"{part} has {len(given)} rows, but state has {count}")
    if numbers is None or numbers.shape[1:] != (len(signals),):
        numbers = np.zeros((len(given), len(signals)))
        for index, row in enumerate(given):
            try:
                numbers[index] = _row(part, row, signals)
            except ValueError as error:
                faults.setdefault(index, str(error))
    if not np.isfinite(numbers).all():
        for index, column in np.argwhere(~np.isfinite(numbers)).tolist():
            faults.setdefault(index, f"{part} {signals[column].name!r} is {numbers[index, column]}")
    return numbers, single


def read_past(given: Any, spec: FleetSpec, faults: Faults, count: int) -> Array:
    """Each row's earlier steps, the latest first, as (rows, history × signals). An unknown step is NaN."""
    history, width = spec.model.history, len(spec.signals)
    past = np.full((count, history, width), np.nan)
    if given is None or not history:
        return past.reshape(count, history * width)
    given = frame_rows(given)
    if not is_row(given) or len(given) != count:
        raise ValueError(f"past needs one entry for each of the {count} rows")
    numbers = as_block(given)
    if numbers is not None and numbers.ndim == 3 and numbers.shape[2] == width:
        past[:, : numbers.shape[1]] = numbers[:, :history]
    elif numbers is not None and numbers.shape == (count, history * width):
        past[:] = numbers.reshape(past.shape)
    else:
        for index, steps in enumerate(given):
            try:
                for back, step in enumerate(_steps(steps)[:history]):
                    past[index, back] = np.nan if step is None else _row("past", step, spec.signals)
            except ValueError as error:
                faults.setdefault(index, str(error))
    for index, _, column in np.argwhere(np.isinf(past)).tolist():
        faults.setdefault(index, f"past {spec.signals[column].name!r} is infinite")
    return past.reshape(count, history * width)


def read_column(part: str, given: Any, faults: Faults, count: int) -> Array:
    """One optional number for each row, NaN where there is none. Dates become seconds since 1970, UTC."""
    if given is None:
        return np.full(count, np.nan)
    given = np.atleast_1d(given) if isinstance(given, np.ndarray) or not is_row(given) else given
    if len(given) != count:
        raise ValueError(f"{part} has {len(given)} rows, but state has {count}")
    numbers = as_block(given)
    if numbers is None or numbers.size != count:
        numbers = np.full(count, np.nan)
        for index, value in enumerate(given):
            try:
                numbers[index] = _seconds(value) if part == "time" else _number(part, value)
            except ValueError as error:
                faults.setdefault(index, str(error))
    for index in np.flatnonzero(np.isinf(numbers)).tolist():
        faults.setdefault(index, f"{part} is infinite")
    return numbers.reshape(count)


def _steps(given: Any) -> list[Any]:
    if given is None:
        return []
    given = frame_rows(given)
    is_one_step = isinstance(given, Mapping) or not is_row(given) or any(map(np.isscalar, given))
    return [given] if is_one_step else list(given)


def _row(part: str, row: Any, signals: Sequence[Signal]) -> list[float]:
    row = by_name(row, signals)
    values = _in_order(part, row, signals) if isinstance(row, Mapping) else row if is_row(row) else [row]
    if len(values) != len(signals):
        raise ValueError(f"{part} has {len(values)} values, but the spec has {len(signals)}: {_names(signals)}")
    return [_number(f"{part} {signal.name!r}", value) for signal, value in zip(signals, values, strict=True)]


def _in_order(part: str, row: Mapping[Any, Any], signals: Sequence[Signal]) -> list[Any]:
    names = [signal.name for signal in signals]
    if missing := [name for name in names if name not in row]:
        raise ValueError(f"{part} lacks {missing[0]!r}")
    if len(row) > len(names):
        unknown = next(name for name in row if name not in names)
        raise ValueError(f"{part} has {unknown!r}, but the spec has only {_names(signals)}")
    return [row[name] for name in names]


def _number(what: str, value: Any) -> float:
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        return math.nan if value is None else float(value)
    except (TypeError, OverflowError):
        raise ValueError(f"{what} is {value!r:.40}, not a number") from None


def _seconds(value: Any) -> float:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise ValueError(f"time is {value!r:.40}, neither seconds nor an ISO 8601 date") from None
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    return _number("time", value)


def _names(signals: Sequence[Signal]) -> str:
    return ", ".join(signal.name for signal in signals) or "none"
