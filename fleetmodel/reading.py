"""From what a caller passes (sequences, mappings, data frames, one row or a batch) to checked arrays.

Each reader notes the first fault of every bad row in `faults` and carries on, so that a server can refuse just
those rows. A fault of the whole batch is a `ValueError`.
"""

import math
from array import array
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.spec import FleetSpec, Signal

MAX_ROLLOUT_STEPS = 1000

Faults = dict[int, str]
"""The reason for refusing a row, by its position."""

_UNLABELLED = frozenset({list, tuple, np.ndarray, float, int})


def read_inputs(
    spec: FleetSpec, state: Any, action: Any = None, context: Any = None, past: Any = None
) -> tuple[Array, bool]:
    """A query as `Rows.inputs` lays it out, and whether it was a single row."""
    if not spec.model.history and (row := _one_row(spec, state, action, context)):
        return row
    faults: Faults = {}
    states, single = read_signals("state", state, spec.state, faults)
    parts = [
        states,
        read_signals("action", action, spec.action, faults, len(states))[0],
        read_signals("context", context, spec.context, faults, len(states))[0],
        read_past([past] if single and past is not None else past, spec, faults, len(states)),
    ]
    raise_first(faults)
    return np.concatenate(parts, axis=1), single


def read_course(
    spec: FleetSpec, state: Any, actions: Any, context: Any, past: Any, steps: int | None
) -> tuple[Array, Array]:
    """A rollout's start as one row of `Rows.inputs`, and the action and context of each step as (steps, signals)."""
    faults: Faults = {}
    states, _ = read_signals("state", state, spec.state, faults)
    if len(states) != 1:
        raise ValueError(f"a rollout starts from one state, not {len(states)}")
    earlier = read_past(None if past is None else [past], spec, faults, 1)
    given = {"actions": (actions, spec.action), "context": (context, spec.context)}
    parts = {part: read_signals(part, *given[part], faults)[0] for part in given if given[part][1]}
    raise_first(faults)
    steps = max(map(len, parts.values()), default=0) if steps is None else steps
    if not 1 <= steps <= MAX_ROLLOUT_STEPS:
        raise ValueError(f"a rollout needs 1 to {MAX_ROLLOUT_STEPS} steps, not {steps}: give steps, or a row for each")
    for part, rows in parts.items():
        if len(rows) not in (1, steps):
            raise ValueError(f"{part} has {len(rows)} rows, but the rollout has {steps} steps")
    course = np.hstack(
        [np.empty((steps, 0)), *(np.broadcast_to(rows, (steps, rows.shape[1])) for rows in parts.values())]
    )
    return np.hstack([states, course[:1], earlier]), course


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
    if type(given) not in _UNLABELLED:
        if not isinstance(given, Mapping):
            given = np.asarray(given) if _is_column(given, signals) else by_name(given)
        if isinstance(given, Mapping):
            given = np.array(_in_order(part, given, signals), dtype=object).T.tolist()
    numbers = _numbers(given)
    if numbers is not None and numbers.ndim < 2:
        if numbers.size == 0:
            return read_signals(part, None, signals, faults, count or 0)
        single = len(signals) != 1 or numbers.size == 1
        given = numbers = numbers.reshape((1, -1) if single else (-1, 1))
    else:
        single = numbers is None and (not _is_row(given) or not any(map(_is_row, given)))
        given = [given] if single else given
    if count is not None and len(given) != count:
        raise ValueError(f"{part} has {len(given)} rows, but state has {count}")
    if numbers is None or numbers.shape[1:] != (len(signals),) or (len(given) > 1 and _has_named_rows(given)):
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
    given = _frame_rows(given)
    if not _is_row(given) or len(given) != count:
        raise ValueError(f"past needs one entry for each of the {count} rows")
    numbers = _numbers(given)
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
    given = np.atleast_1d(given) if isinstance(given, np.ndarray) or not _is_row(given) else given
    if len(given) != count:
        raise ValueError(f"{part} has {len(given)} rows, but state has {count}")
    numbers = _numbers(given)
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


def by_name(given: Any) -> Any:
    """A data frame or a series with text for labels as a mapping, and anything else as it is."""
    if not (labels := _labels(given)):
        return given
    if len(set(labels)) < len(labels):
        raise ValueError(f"the label {max(labels, key=labels.count)!r} is there more than once")
    is_frame = len(given.shape) == 2
    return {label: np.asarray(given[label]) if is_frame else given[label] for label in labels}


def _labels(given: Any) -> list[Any]:
    """The columns of a data frame or the index of a series, unless they are mere numbers or dates."""
    if type(given) in _UNLABELLED or not hasattr(given, "shape"):
        return []
    labels = getattr(given, "columns" if len(given.shape) == 2 else "index", ())
    return list(labels) if _is_row(labels) and any(isinstance(label, str) for label in labels) else []


def _is_column(given: Any, signals: Sequence[Signal]) -> bool:
    """The labels of a series that does not name the only signal are those of rows."""
    return len(signals) == 1 and getattr(given, "ndim", None) == 1 and signals[0].name not in _labels(given)


def _has_named_rows(given: Any) -> bool:
    return isinstance(given, list | tuple) and not _UNLABELLED.issuperset(map(type, given)) and any(map(_labels, given))


def _frame_rows(given: Any) -> Any:
    """A data frame as a mapping for each row, and anything else as it is."""
    if not _labels(given) or len(given.shape) != 2:
        return given
    columns = by_name(given)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _one_row(spec: FleetSpec, state: Any, action: Any, context: Any) -> tuple[Array, bool] | None:
    """A shortcut for the commonest query, one sound row in lists or arrays, which is also the most hurried."""
    cells, single = array("d"), True
    try:
        for part, signals in (context, spec.context), (action, spec.action), (state, spec.state):
            part = [] if part is None else part.tolist() if isinstance(part, np.ndarray) else part
            single = not (len(part) == 1 and isinstance(part[0], list))
            part = part if single else part[0]
            if not isinstance(part, list) or len(part) != len(signals):
                return None
            cells[:0] = array("d", part)
    except (LookupError, OverflowError, TypeError):
        return None
    return (np.frombuffer(cells)[None], single) if math.isfinite(sum(cells)) else None


def _numbers(given: Any) -> Array | None:
    """The fast path: `given` if it is a regular block of numbers."""
    try:
        cells, shape = [given], list[int]()
        while cells and isinstance(cells[0], list | tuple):
            (width,) = set(map(len, cells))
            cells, shape = [*chain.from_iterable(cells)], [*shape, width]
        if shape and not isinstance(next(iter(cells), 0), np.ndarray | np.generic):
            return np.frombuffer(array("d", cells)).reshape(shape)  # unlike NumPy, it makes no room for stray text
        block = np.asarray(given)
    except (OverflowError, TypeError, ValueError):
        return None
    if block.dtype.kind == "M":
        return np.asarray((block - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return block.astype(np.float64, copy=False) if block.dtype.kind in "biuf" else None


def _is_row(given: Any) -> bool:
    return hasattr(given, "__len__") and not isinstance(given, str | bytes)


def _steps(given: Any) -> list[Any]:
    if given is None:
        return []
    given = _frame_rows(given)
    is_one_step = isinstance(given, Mapping) or not _is_row(given) or any(map(np.isscalar, given))
    return [given] if is_one_step else list(given)


def _row(part: str, row: Any, signals: Sequence[Signal]) -> list[float]:
    row = by_name(row)
    values = _in_order(part, row, signals) if isinstance(row, Mapping) else row if _is_row(row) else [row]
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
