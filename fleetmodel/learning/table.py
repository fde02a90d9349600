"""Rows in the model's units: a member's, and one output's for a sample of the fleet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.prediction.encoding import Encoding
from fleetmodel.prediction.errors import swings
from fleetmodel.transitions import Rows


class Column(NamedTuple):
    """The rows that tell of one output."""

    lifted: Array
    y: Array
    wildness: Array


@dataclass(frozen=True, eq=False)
class Encoded:
    """Some of a member's rows, oldest first. `numbers` are their positions among all its rows."""

    lifted: Array
    y: Array
    wildness: Array
    readings: Array
    """The plain signals, scaled, and however wild."""
    numbers: Integers
    times: Array

    @classmethod
    def of(cls, encoding: Encoding, rows: Rows, first: int = 0) -> "Encoded":
        lifted, wildness = encoding.lift(rows.inputs)
        plain = encoding.layout.plain
        readings = (rows.values[:, plain] - encoding.centre[: len(plain)]) / encoding.scale[: len(plain)]
        return cls(lifted, encoding.y(rows), wildness, readings, first + np.arange(len(rows)), rows.time)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: slice | Mask | Integers) -> "Encoded":
        return Encoded(*(column[which] for column in vars(self).values()))

    def __add__(self, later: "Encoded") -> "Encoded":
        return Encoded(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))

    def output(self, output: int) -> "Column":
        known = ~np.isnan(self.y[:, output])
        column = Column(self.lifted, self.y[:, output], self.wildness)
        return column if known.all() else Column(*(part[known] for part in column))


@dataclass(frozen=True, eq=False)
class Table:
    """One output's rows, member after member. `present` marks the members of the sample that have any."""

    lifted: Array
    y: Array
    wildness: Array
    counts: Integers
    present: Mask

    @classmethod
    def of(cls, members: Sequence[Encoded], output: int) -> "Table":
        lifted, y, wildness = zip(*(member.output(output) for member in members), strict=True)
        counts = np.array([len(part) for part in y])
        return cls(np.concatenate(lifted), np.concatenate(y), np.concatenate(wildness), counts[counts > 0], counts > 0)

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(self.counts).tolist()])]

    @cached_property
    def swings(self) -> Array:
        return swings(self.lifted)

    def by_row(self, values: Array) -> Array:
        return np.repeat(values, self.counts)

    def by_member(self, values: Array) -> Array:
        """The sums over each member's rows."""
        return np.add.reduceat(values, np.cumsum(self.counts) - self.counts)
