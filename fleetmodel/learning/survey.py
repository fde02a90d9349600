"""Bringing a shard of members into a fit, with every row: their changes, their faults, and what they tell the fleet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Message, Normal, combine
from fleetmodel.learning.flags import FEWEST_ROWS, Norm, out_of_reach
from fleetmodel.learning.following import Change, follow
from fleetmodel.learning.knowledge import Knowledge, Life, Traits, lives
from fleetmodel.learning.sample import sort_out
from fleetmodel.learning.table import Encoded
from fleetmodel.learning.tracking import Settled
from fleetmodel.spec import MemberSettings
from fleetmodel.transitions import Rows


class Profile(NamedTuple):
    traits: Traits
    changes: tuple[Change, ...]
    flag: str | None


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
        self, shard: Mapping[str, Rows], settings: Mapping[str, MemberSettings]
    ) -> tuple[dict[str, Profile], list[Message]]:
        """Each member's profile, and for each output the sum of the messages of those that give."""
        profiles, given = {}, []
        for name, rows in shard.items():
            profiles[name], gifts = self._review(name, rows, settings[name])
            given += [(gift.traits.place, [part.message for part in gift.settled]) for gift in gifts]
        totals = []
        for output in range(len(self.knowledge.patterns) if given else 0):
            stacked = Message(*map(np.array, zip(*(messages[output] for _, messages in given), strict=True)))
            totals.append(combine(stacked, Normal.stack([place.loadings[output] for place, _ in given])))
        return profiles, totals

    def _review(self, name: str, rows: Rows, settings: MemberSettings) -> tuple[Profile, list[Gift]]:
        outset, (earlier, current) = self.knowledge.outset, sort_out(rows, settings)
        encoded = Encoded.of(outset.encoding, rows)
        stand = follow(outset, outset.newcomer, encoded[current]).now
        profile = Profile(Traits.of(stand), stand.changes, None)
        gifts = []
        kept = earlier | current
        for life, part in lives(name, encoded[kept], earlier[kept], [change.row for change in stand.changes]).items():
            latest = life.start == (stand.changes[-1].row if stand.changes else 0)
            gift = self._gift(life, part, profile.traits if latest else None)
            fault = out_of_reach(outset.encoding, self.reach, part) or self._fault(life, gift, len(part))
            if settings.shares and not fault:
                gifts.append(gift)
            if latest:
                profile = Profile(gift.traits, stand.changes, fault)
        return profile, gifts

    def _gift(self, life: Life, rows: Encoded, followed: Traits | None) -> Gift:
        knowledge, outset = self.knowledge, self.knowledge.outset
        if life not in self.tuned:
            traits = followed or Traits.of(follow(outset, outset.newcomer, rows, watch=False).now)
            return Gift(traits, knowledge.settle(traits, rows))
        traits = self.tuned[life]
        settled = knowledge.settle(traits, rows)
        messages = [
            pattern.factors.on_loadings(part.message) for pattern, part in zip(knowledge.patterns, settled, strict=True)
        ]
        return Gift(
            replace(traits, place=knowledge.sharing.infer(knowledge.sharing.origin, messages, traits.place)), settled
        )

    def _fault(self, life: Life, gift: Gift, count: int) -> str | None:
        spec, owner = self.knowledge.encoding.spec, list(self.tuned).index(life) if life in self.tuned else None
        for signal, norm, (track, _, gram), loadings in zip(
            spec.state, self.norms, gift.settled, gift.traits.place.loadings, strict=False
        ):
            if norm and count >= FEWEST_ROWS:
                noise, theta = track.noise.centre, track.belief.weights(loadings)
                if fault := norm.fault(signal, spec.action, gram * noise / count, noise, theta, owner):
                    return fault
        return None
