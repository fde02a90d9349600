"""One member's model: a fit of the fleet, plus its own later rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.learning.following import Change, Followed, Outset, follow
from fleetmodel.learning.sample import sort_out
from fleetmodel.learning.table import Encoded
from fleetmodel.prediction import Prediction, Predictor
from fleetmodel.spec import FleetSpec, MemberSettings
from fleetmodel.threads import single_threaded
from fleetmodel.transitions import Rows, Transitions

RECENT = 512


class Latent(NamedTuple):
    """The member's latent position w, or under coregional sharing its loadings, signal after signal."""

    mean: Array
    std: Array


@dataclass(frozen=True, eq=False)
class Member:
    """Immutable. `count` is the number of its rows, and `revision` the number that came after the fit."""

    outset: Outset
    settings: MemberSettings
    flag: str | None
    followed: Followed
    count: int
    revision: int
    latest: Rows
    latest_numbers: Integers

    @property
    def spec(self) -> FleetSpec:
        return self.outset.encoding.spec

    @property
    def changes(self) -> tuple[Change, ...]:
        """Where its dynamics were seen to change, oldest first."""
        return self.followed.now.changes

    @property
    def recent(self) -> Rows:
        """Its latest rows that still describe it."""
        return self.latest[self.latest_numbers >= (self.changes[-1].row if self.changes else 0)]

    @property
    def latent(self) -> Latent:
        shown = self.outset.sharing.shown(self.followed.now.place, len(self.spec.state))
        return Latent(shown.mean, np.sqrt(np.maximum(shown.covariance.diagonal(), 0)))

    @cached_property
    def predictor(self) -> Predictor:
        now = self.followed.now
        curves = (track.curve(loadings) for track, loadings in zip(now.tracks, now.place.loadings, strict=True))
        return Predictor(self.outset.encoding, tuple(curves))

    def predict(self, state: Any, action: Any = None, context: Any = None, past: Any = None) -> Prediction:
        """The next state of one row, or of each row of a batch."""
        return self.predictor.predict(state, action, context, past)

    def rollout(
        self,
        state: Any,
        actions: Any = None,
        context: Any = None,
        past: Any = None,
        steps: int | None = None,
        seed: int = 0,
    ) -> Prediction:
        """The state after each of a sequence of `actions`, as (steps, state)."""
        return self.predictor.rollout(state, actions, context, past, steps, seed)

    @single_threaded
    def update(self, later: Transitions | Rows) -> "Member":
        """This member after its next rows. The result does not depend on how they are batched."""
        rows = Rows.of(self.spec, later)
        if not len(rows):
            return self
        _, current = sort_out(rows, self.settings, self.count)
        encoded = Encoded.of(self.outset.encoding, rows, self.count)[current]
        return replace(
            self,
            followed=follow(self.outset, self.followed.settled, self.followed.tail + encoded),
            count=self.count + len(rows),
            revision=self.revision + len(rows),
            latest=Rows(self.spec, np.concatenate([self.latest.values, rows.values[current][-RECENT:]])[-RECENT:]),
            latest_numbers=np.concatenate([self.latest_numbers, encoded.numbers[-RECENT:]])[-RECENT:],
        )
