"""What tuning on a sample yields: enough to take in any member, and to judge it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Mask
from fleetmodel.learning.following import Outset, Stand
from fleetmodel.learning.pattern import Pattern
from fleetmodel.learning.sharing import Place, Sharing
from fleetmodel.learning.table import Encoded
from fleetmodel.learning.tracking import Settled, Track, settle
from fleetmodel.prediction.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Traits:
    """A member's place, and its α and σ² for each output. Or a stack of members'."""

    place: Place
    private: Array
    noise: Array

    @classmethod
    def of(cls, stand: Stand) -> "Traits":
        private = np.array([track.private + track.open.centre for track in stand.tracks])
        return cls(stand.place, private, np.array([track.noise.centre for track in stand.tracks]))

    @classmethod
    def stack(cls, members: Sequence["Traits"]) -> "Traits":
        places, private, noise = zip(*((member.place, member.private, member.noise) for member in members), strict=True)
        return cls(Place.stack(places), np.array(private), np.array(noise))

    def __getitem__(self, member: int) -> "Traits":
        return Traits(self.place[member], self.private[member], self.noise[member])


@dataclass(frozen=True, eq=False)
class Knowledge:
    encoding: Encoding
    patterns: tuple[Pattern, ...]
    sharing: Sharing
    few: int
    """A member with at most so many rows is taken like a newcomer. Tuning may have mistaken them for outliers, or for
    a kind of their own, and they are too few a share of the fleet's for counting them twice to matter."""

    @cached_property
    def outset(self) -> Outset:
        origin = self.sharing.origin
        tracks = tuple(map(Track.of_newcomer, self.patterns, origin.loadings))
        return Outset(self.encoding, self.sharing, Stand(tracks, origin, origin))

    def settle(self, traits: Traits, rows: Encoded, placed: bool = True) -> list[Settled]:
        """Each output of a member that gives these rows to the fleet. Unless `placed`, its place is only a prior."""
        parts = enumerate(zip(self.patterns, traits.place.loadings, traits.private, traits.noise, strict=True))
        return [settle(*part, rows.output(output), placed) for output, part in parts]


class Life(NamedTuple):
    """A member from one row on, until its next change or repair. Each life gives to the fleet like a member."""

    name: str
    start: int


BEFORE_REPAIR = -1
"""The start of the life that ended with a repair."""


def lives(name: str, rows: Encoded, earlier: Mask, changes: Sequence[int]) -> dict[Life, Encoded]:
    """A member's rows by life, oldest first. `earlier` marks those from before its repair."""
    starts = np.where(earlier, BEFORE_REPAIR, np.array([0, *changes])[np.searchsorted(changes, rows.numbers, "right")])
    return {Life(name, start): rows[starts == start] for start in np.unique(starts).tolist()}
