"""Judging each file by itself in a column that joins several. `cuts` are the rows at which a further file starts."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from fleetmodel.arrays import Array
from fleetmodel.logs.cells import SPREAD, spread

Cuts = Sequence[int]


class UnalikeError(ValueError):
    """These files must be read one by one."""


def agreed(verdicts: Iterable[object]) -> bool:
    """The verdict on every file."""
    distinct = set(map(bool, verdicts))
    if len(distinct) > 1:
        raise UnalikeError
    return distinct.pop()


def split(column: pl.Series, cuts: Cuts) -> list[pl.Series]:
    return [column.slice(low, high - low) for low, high in pairwise([0, *cuts, len(column)])]


def spread_each(column: pl.Series, cuts: Cuts) -> tuple[pl.Series, Cuts]:
    """The `spread` of every file, joined, and its cuts."""
    if not cuts:
        return spread(column), ()
    filled = np.split(rows := np.flatnonzero(column.is_not_null().to_numpy()), np.searchsorted(rows, cuts))
    picked = [own[:: max(1, len(own) // SPREAD)] for own in filled]
    return column.gather(np.concatenate(picked)), np.cumsum([len(own) for own in picked[:-1]]).tolist()


def shares(hits: pl.Series, cuts: Cuts) -> Array:
    """The share of each file's cells that are true, or 0 if it has none."""
    bounds = np.array([0, *cuts, len(hits)])
    totals = np.concatenate([[0], np.cumsum(hits.to_numpy())])
    return np.asarray(np.diff(totals[bounds]) / np.maximum(np.diff(bounds), 1))
