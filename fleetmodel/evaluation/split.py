"""Held-out blocks. Neighbouring rows of a log are nearly the same, so holding out single rows would flatter a model."""

from dataclasses import dataclass

import numpy as np

from fleetmodel.arrays import Integers
from fleetmodel.logs import Log
from fleetmodel.transitions import Rows

BLOCK = 30
TEST_BLOCKS = (1, 3)  # of every five


@dataclass(frozen=True, eq=False)
class Split:
    train: dict[str, Rows]
    test: dict[str, Rows]
    test_starts: dict[str, Integers]  # as `Log.starts`: consecutive numbers mark consecutive steps
    newcomers: tuple[str, ...]


def split_blocks(log: Log, block: int = BLOCK, newcomers: slice = slice(2, None, 3)) -> Split:
    """Cut each member's log into blocks of rows, and hold out the second and fourth of every five.

    A `block` shorter than usual grows for the members that have the rows for it. The `newcomers`, by default every
    third member, keep only their first block for training.
    """
    new = tuple(log.rows)[newcomers]
    train, test, test_starts = {}, {}, {}
    for name, rows in log.rows.items():
        blocks = log.starts[name] // max(block, min(BLOCK, len(rows) // 5))
        held_out = np.isin(blocks % 5, TEST_BLOCKS)
        train[name] = rows[blocks == 0 if name in new else ~held_out]
        test[name], test_starts[name] = rows[held_out], log.starts[name][held_out]
    return Split(train, test, test_starts, new)


def windows(starts: Integers, steps: int) -> Integers:
    """(windows, steps): the positions of each stretch of `steps` consecutive transitions. Stretches do not overlap."""
    position = np.arange(len(starts))
    first = np.maximum.accumulate(np.where(np.diff(starts, prepend=-2) != 1, position, 0))
    last = np.flatnonzero((position - first) % steps == steps - 1)
    return last[:, None] + np.arange(1 - steps, 1)
