"""Bringing a shard of members into a fit, with every row: their changes, their faults, and what they tell the fleet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Mask
from fleetmodel.learning.evidence import Message, Normal, combine
from fleetmodel.learning.flags import FEWEST_ROWS, Norm, out_of_reach
from fleetmodel.learning.following import Change, follow, is_calm, retrace
from fleetmodel.learning.knowledge import Knowledge, Life, Traits, lives
from fleetmodel.learning.sample import sort_out
from fleetmodel.learning.table import Encoded
from fleetmodel.learning.tracking import Settled
from fleetmodel.spec import MemberSettings
from fleetmodel.transitions import Rows

STRAIN = 1.4


class Profile(NamedTuple):
    traits: Traits
    changes: tuple[Change, ...]
    flag: str | None
    as_before: bool = False


class Before(NamedTuple):
    """What an earlier fit knew of a member."""

    marks: Sequence[int] = ()
    """The rows of its changes, and the end of its rows."""
    traits: Traits | None = None
    """Only if a warm start has seen most of its rows, and nothing unusual."""


class Gift(NamedTuple):
    """What one life tells the fleet about each output."""

    traits: Traits
    settled: list[Settled]


@dataclass(frozen=True, eq=False)
class Surveyor:
    """`tuned` holds the lives of the sample, in its order. Their rows are in the factors of `knowledge` already."""

    knowledge: Knowledge
    tuned: Mapping[Life, Traits]
    reach: Array
    norms: Sequence[Norm | None]

    def survey(
        self, shard: Mapping[str, Rows], settings: Mapping[str, MemberSettings], before: Mapping[str, Before]
    ) -> tuple[dict[str, Profile], list[Message]]:
        """Each member's profile, and for each output the sum of the messages of those that give."""
        profiles, given = {}, []
        for name, rows in shard.items():
            encoded, (marks, traits) = Encoded.of(self.knowledge.encoding, rows), before[name]
            if traits and (gift := self._as_before(Life(name, 0), encoded, traits)):
                profiles[name], gifts = Profile(gift.traits, (), None, as_before=True), [gift]
            else:
                profiles[name], gifts = self._review(name, encoded, *sort_out(rows, settings[name]), marks)
            if settings[name].shares:
                given += [(gift.traits.place, [part.message for part in gift.settled]) for gift in gifts]
        totals = []
        for output in range(len(self.knowledge.patterns) if given else 0):
            stacked = Message(*map(np.array, zip(*(messages[output] for _, messages in given), strict=True)))
            totals.append(combine(stacked, Normal.stack([place.loadings[output] for place, _ in given])))
        return profiles, totals

    def _as_before(self, life: Life, rows: Encoded, earlier: Traits) -> Gift | None:
        """The gift of a member that need not be followed again, since its rows go as its earlier σ² expects."""
        knowledge, tuned = self.knowledge, self._tuned(life, rows)
        own = [pattern.noise.spread > 0 for pattern in knowledge.patterns]  # or else the whole fleet has one σ²
        noise = np.where(own, earlier.noise, [pattern.noise.centre for pattern in knowledge.patterns])
        gift = self._placed(tuned or Traits(knowledge.sharing.origin, earlier.private, noise), rows, bool(tuned))
        states = list(zip(gift.settled[: len(knowledge.encoding.spec.state)], earlier.noise, strict=False))
        steady = all(1 / STRAIN < part.strain(noise) < STRAIN for part, noise in states)
        calm = steady and is_calm(knowledge.outset, np.array([part.surprise(noise) for part, noise in states]))
        return gift if calm and not self._fault(life, gift, rows) else None

    def _review(
        self, name: str, encoded: Encoded, earlier: Mask, current: Mask, marks: Sequence[int]
    ) -> tuple[Profile, list[Gift]]:
        outset = self.knowledge.outset
        stand = retrace(outset, encoded[current], marks)
        profile = Profile(Traits.of(stand), stand.changes, None)
        gifts = []
        kept = earlier | current
        for life, part in lives(name, encoded[kept], earlier[kept], [change.row for change in stand.changes]).items():
            latest = life.start == (stand.changes[-1].row if stand.changes else 0)
            gift = self._gift(life, part, profile.traits if latest else None)
            if not (fault := self._fault(life, gift, part)):
                gifts.append(gift)
            if latest:
                profile = Profile(gift.traits, stand.changes, fault)
        return profile, gifts

    def _gift(self, life: Life, rows: Encoded, followed: Traits | None) -> Gift:
        knowledge, outset = self.knowledge, self.knowledge.outset
        if tuned := self._tuned(life, rows):
            return self._placed(tuned, rows, True)
        traits = followed or Traits.of(follow(outset, outset.newcomer, rows, watch=False).now)
        return Gift(traits, knowledge.settle(traits, rows))

    def _tuned(self, life: Life, rows: Encoded) -> Traits | None:
        return self.tuned.get(life) if len(rows) > self.knowledge.few else None

    def _placed(self, traits: Traits, rows: Encoded, near: bool) -> Gift:
        """With the place that all `rows` give. That of `traits` is `near` it, or else only a prior."""
        knowledge = self.knowledge
        settled = knowledge.settle(traits, rows, near)
        messages = [
            pattern.factors.on_loadings(part.message) for pattern, part in zip(knowledge.patterns, settled, strict=True)
        ]
        return Gift(
            replace(traits, place=knowledge.sharing.infer(knowledge.sharing.origin, messages, traits.place)), settled
        )

    def _fault(self, life: Life, gift: Gift, rows: Encoded) -> str | None:
        if fault := out_of_reach(self.knowledge.encoding, self.reach, rows):
            return fault
        spec, owner = self.knowledge.encoding.spec, list(self.tuned).index(life) if life in self.tuned else None
        for signal, norm, (track, _, gram, *_), loadings in zip(
            spec.state, self.norms, gift.settled, gift.traits.place.loadings, strict=False
        ):
            if norm and len(rows) >= FEWEST_ROWS:
                noise, theta = track.noise.centre, track.belief.weights(loadings)
                if fault := norm.fault(signal, spec.action, gram * noise / len(rows), noise, theta, owner):
                    return fault
        return None
