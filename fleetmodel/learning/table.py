"""Rows in the model's units: a member's, and one output's for a sample of the fleet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.prediction.encoding import Encoding
from fleetmodel.prediction.errors import swings, wildness
from fleetmodel.transitions import Rows


@dataclass(frozen=True, eq=False)
class Encoded:
    """Some of a member's rows, oldest first. `numbers` are their positions among all its rows."""

    lifted: Array
    y: Array
    numbers: Integers
    times: Array

    @classmethod
    def of(cls, encoding: Encoding, rows: Rows, first: int = 0) -> "Encoded":
        return cls(encoding.lift(rows.inputs), encoding.y(rows), first + np.arange(len(rows)), rows.time)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: slice | Mask | Integers) -> "Encoded":
        return Encoded(self.lifted[which], self.y[which], self.numbers[which], self.times[which])

    def __add__(self, later: "Encoded") -> "Encoded":
        return Encoded(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))

    def output(self, output: int) -> tuple[Array, Array]:
        """The lifted inputs and the y of the rows that tell of this output."""
        known = ~np.isnan(self.y[:, output])
        return (self.lifted, self.y[:, output]) if known.all() else (self.lifted[known], self.y[known, output])


@dataclass(frozen=True, eq=False)
class Table:
    """One output's rows, member after member. `present` marks the members of the sample that have any."""

    lifted: Array
    y: Array
    counts: Integers
    present: Mask

    @classmethod
    def of(cls, members: Sequence[Encoded], output: int) -> "Table":
        lifted, y = zip(*(member.output(output) for member in members), strict=True)
        counts = np.array([len(part) for part in y])
        return cls(np.concatenate(lifted), np.concatenate(y), counts[counts > 0], counts > 0)

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(self.counts).tolist()])]

    @cached_property
    def swings(self) -> Array:
        return swings(self.lifted)

    @cached_property
    def wildness(self) -> Array:
        return wildness(self.lifted)

    def by_row(self, values: Array) -> Array:
        return np.repeat(values, self.counts)

    def by_member(self, values: Array) -> Array:
        """The sums over each member's rows."""
        return np.add.reduceat(values, np.cumsum(self.counts) - self.counts)
