"""One immutable fit of a fleet. It holds no rows, and only a few numbers for each member."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleetmodel.archive import Format
from fleetmodel.arrays import Array, Integers
from fleetmodel.learning.following import Change, Followed, Stand, follow
from fleetmodel.learning.knowledge import Knowledge, Traits
from fleetmodel.learning.member import RECENT, Member
from fleetmodel.learning.resemblance import correlation, directions, layout
from fleetmodel.learning.sample import sort_out
from fleetmodel.learning.table import Encoded
from fleetmodel.spec import FleetSpec, MemberSettings
from fleetmodel.threads import single_threaded
from fleetmodel.transitions import Rows

USUAL = MemberSettings()


@dataclass(frozen=True, eq=False)
class Remark:
    """What is unusual about a member. `solo` is its own fit, if it is flagged and does better alone."""

    member: str
    settings: MemberSettings = USUAL
    changes: tuple[Change, ...] = ()
    flag: str | None = None
    solo: "Fit | None" = None

    @property
    def is_usual(self) -> bool:
        return not self.flag and not self.changes and self.settings == USUAL


class Pedigree(NamedTuple):
    """The size of the sample at the last cold start, and the number of warm starts since."""

    members: int
    rows: int
    refits: int


@dataclass(frozen=True, eq=False)
class Fit:
    """`spec` may be replaced by one that differs in its reward, its control or its bounds."""

    spec: FleetSpec
    knowledge: Knowledge
    members: tuple[str, ...]
    rows: Integers
    traits: Traits
    remarks: tuple[Remark, ...]
    pedigree: Pedigree

    @classmethod
    def from_bytes(cls, data: bytes) -> "Fit":
        return FORMAT.load(data)

    def to_bytes(self) -> bytes:
        return FORMAT.dump(self)

    @cached_property
    def counts(self) -> Mapping[str, int]:
        """How many rows of each member the fit has seen."""
        return dict(zip(self.members, self.rows.tolist(), strict=True))

    @cached_property
    def flagged(self) -> Mapping[str, str]:
        """Why each faulty member is taken for one. It takes from the fleet where that helps, and gives nothing."""
        return {remark.member: remark.flag for remark in self.remarks if remark.flag}

    def remark(self, name: str) -> Remark:
        return self._remarks.get(name) or Remark(name)

    def traits_of(self, name: str) -> Traits:
        """A newcomer's, if the fit does not know `name`."""
        return self.traits[self._index[name]] if name in self._index else Traits.of(self._knowledge.outset.newcomer)

    @single_threaded
    def member(self, name: str, rows: Rows) -> Member:
        """The model of any member, from all its rows. Those beyond what the fit has seen make up its revision."""
        rows, remark, count = Rows.of(self.spec, rows), self.remark(name), self.counts.get(name, 0)
        if remark.solo:
            return replace(self._solos[name].member(name, rows), flag=remark.flag)
        seen, outset = rows[:count], self._knowledge.outset
        encoded = Encoded.of(outset.encoding, seen)[sort_out(seen, remark.settings)[1]]
        changes = remark.changes if len(seen) == count else ()
        encoded = encoded[encoded.numbers >= changes[-1].row] if changes else encoded
        if len(seen) == count and remark.settings.shares and not remark.flag and len(encoded) > self.knowledge.few:
            traits = self.traits_of(name)
            tracks = tuple(part.track for part in self._knowledge.settle(traits, encoded))
            stand = Stand(tracks, traits.place, traits.place, len(encoded), changes)
            followed = Followed(stand, encoded[np.arange(0)], stand)
        else:
            followed = follow(outset, replace(outset.newcomer, changes=changes), encoded)
        latest = encoded.numbers[-RECENT:].copy()
        return Member(outset, remark.settings, remark.flag, followed, len(seen), 0, seen[latest], latest).update(
            rows[count:]
        )

    def correlation(self, members: Sequence[str] | None = None) -> Array:
        """(state signals, members, members): G[m, m'] / sqrt(G[m, m] G[m', m']), for all members or these."""
        traits = self.traits if members is None else Traits.stack([self.traits_of(name) for name in members])
        return correlation(traits, len(self.spec.state))

    def neighbours(self, name: str, count: int = 5) -> list[tuple[str, float]]:
        """The members most correlated with `name`, on average over the state signals, and that correlation."""
        own = directions(Traits.stack([self.traits_of(name)]), len(self.spec.state))
        scores = np.mean([part @ one[0] for part, one in zip(self._directions, own, strict=True)], axis=0)
        best = np.argsort(-scores, kind="stable")[: count + 1]
        return [(self.members[index], float(scores[index])) for index in best if self.members[index] != name][:count]

    def positions(self) -> Array:
        """(members, 2): a map on which members that are alike lie close together."""
        return layout(self.traits, self.knowledge.sharing, len(self.spec.state))

    @cached_property
    def _knowledge(self) -> Knowledge:
        encoding = self.knowledge.encoding
        return (
            self.knowledge
            if encoding.spec is self.spec
            else replace(self.knowledge, encoding=replace(encoding, spec=self.spec))
        )

    @cached_property
    def _solos(self) -> Mapping[str, "Fit"]:
        return {remark.member: replace(remark.solo, spec=self.spec) for remark in self.remarks if remark.solo}

    @cached_property
    def _remarks(self) -> Mapping[str, Remark]:
        return {remark.member: remark for remark in self.remarks}

    @cached_property
    def _index(self) -> Mapping[str, int]:
        return {name: index for index, name in enumerate(self.members)}

    @cached_property
    def _directions(self) -> list[Array]:
        return directions(self.traits, len(self.spec.state))


FORMAT = Format("model version", 1, Fit)
