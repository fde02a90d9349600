"""Telling the forms of rows apart: blocks of plain numbers, and whatever names its values."""

from array import array
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.spec import Signal

UNLABELLED = frozenset({list, tuple, np.ndarray, float, int})


def by_name(given: Any, signals: Sequence[Signal] | None = None) -> Any:
    """A data frame, a series with text for labels or a named tuple as a mapping, and anything else as it is.

    A named tuple is also a sequence, and stays one if it has names of its own and none of `signals` out of place.
    """
    if fields := _fields(given):
        places = {signal.name: place for place, signal in enumerate(signals or ())}
        in_place = signals and all(places.get(field, place) == place for place, field in enumerate(fields))
        return given if in_place and places.keys() != set(fields) else dict(zip(fields, given, strict=True))
    if not (labels := _labels(given)):
        return given
    if len(set(labels)) < len(labels):
        raise ValueError(f"the label {max(labels, key=labels.count)!r} is there more than once")
    is_frame = len(given.shape) == 2
    return {label: np.asarray(given[label]) if is_frame else given[label] for label in labels}


def as_block(given: Any) -> Array | None:
    """The fast path: `given` if it is a regular block of numbers, and no row in it names its values."""
    try:
        cells, shape = [given], list[int]()
        while cells and isinstance(cells[0], list | tuple):
            (width,) = set(map(len, cells))
            if shape and _any_named(cells):
                return None
            cells, shape = [*chain.from_iterable(cells)], [*shape, width]
        if shape and not isinstance(next(iter(cells), 0), np.ndarray | np.generic):
            return np.frombuffer(array("d", cells)).reshape(shape)  # unlike NumPy, it makes no room for stray text
        block = np.asarray(given)
    except (OverflowError, TypeError, ValueError):
        return None
    if block.ndim > len(shape) > 0 and _any_named(cells):
        return None
    if block.dtype.kind == "M":
        return np.asarray((block - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return block.astype(np.float64, copy=False) if block.dtype.kind in "biuf" else None


def frame_rows(given: Any) -> Any:
    """A data frame as a mapping for each row, and anything else as it is."""
    if not _labels(given) or len(given.shape) != 2:
        return given
    columns = by_name(given)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def is_row(given: Any) -> bool:
    return hasattr(given, "__len__") and not isinstance(given, str | bytes)


def is_column(given: Any, signals: Sequence[Signal]) -> bool:
    """The labels of a series that does not name the only signal are those of rows."""
    return len(signals) == 1 and getattr(given, "ndim", None) == 1 and signals[0].name not in _labels(given)


def _labels(given: Any) -> list[Any]:
    """The columns of a data frame or the index of a series, unless they are mere numbers or dates."""
    if type(given) in UNLABELLED or not hasattr(given, "shape"):
        return []
    labels = getattr(given, "columns" if len(given.shape) == 2 else "index", ())
    return list(labels) if is_row(labels) and any(isinstance(label, str) for label in labels) else []


def _fields(given: Any) -> Sequence[str]:
    """The names in a named tuple, or in a row of a structured array."""
    if isinstance(given, np.void):
        return given.dtype.names or ()
    return getattr(given, "_fields", ()) if isinstance(given, Sequence) else ()


def _any_named(rows: list[Any]) -> bool:
    return not UNLABELLED.issuperset(map(type, rows)) and any(by_name(row) is not row for row in rows)
