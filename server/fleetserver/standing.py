"""A member under the version in service: what fixes its answers, and its predictor and policy."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from fleetclient.wire import ChangeInfo, Mode, PolicyInfo
from fleetmodel import FleetSpec
from fleetmodel.bundle import Bundle
from fleetmodel.learning import Member
from fleetmodel.planning import Policy, plan
from fleetmodel.planning.planner import obstacle
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.members import MemberRecord
from fleetserver.storage.versions import Version

LATEST_DATE = 7e9
"""A device's clock may say anything. Dates that are shown stop here, in the year 2191."""


@dataclass(frozen=True)
class Standing:
    """All that fixes a member's answers. Models know a member by its id, so a name that is used again starts afresh."""

    fleet: Fleet
    version: Version
    record: MemberRecord

    @property
    def rows(self) -> int:
        """How many of its rows count. A pin freezes this."""
        return self.record.pinned_rows if self.fleet.pinned else self.record.transitions

    @property
    def mode(self) -> Mode:
        return self.record.mode or self.fleet.spec.control.mode

    @property
    def lacks_policy(self) -> bool:
        return self.fleet.stores_policies and self.record.aim != self.fleet.aim

    @property
    def etag(self) -> str:
        facts = self.version.key, self.record.id, self.rows, self.record.planned_at, self.mode, self.fleet.spec_json
        return f'"{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}"'


@dataclass(frozen=True)
class Served(Standing):
    """A member as the service answers for it."""

    member: Member

    @property
    def has_policy(self) -> bool:
        """That of `mpc` is there at once. None serves a measured reward that the fit has not learned."""
        ready = self.fleet.planner == "mpc" or bool(self.record.data)
        return ready and not obstacle(self.fleet.spec, self.member.predictor)

    @property
    def looks_ahead(self) -> bool:
        return self.fleet.planner == "mpc" and self.has_policy

    @property
    def plan_failure(self) -> str | None:
        """A fit from before the reward was measured is no failure, since the next one may learn it."""
        return (measures(self.member.spec) and obstacle(self.fleet.spec, self.member.predictor)) or self.record.failure

    @cached_property
    def policy(self) -> Policy | None:
        if self.looks_ahead:
            return plan(self.member, spec=self.fleet.spec)
        return (
            Policy.from_bytes(self.record.data, self.member.predictor) if self.record.data and self.has_policy else None
        )

    @property
    def policy_info(self) -> PolicyInfo | None:
        if self.looks_ahead:
            number, revision = self.version.version, self.member.revision
            return PolicyInfo(model_version=number, revision=revision, planned_at=None, outdated=False)
        return (
            PolicyInfo.model_validate(self.record._asdict() | {"outdated": self.lacks_policy})
            if self.has_policy
            else None
        )

    @property
    def changes(self) -> list[ChangeInfo]:
        dates = ((change.row, min(max(change.time or 0.0, 0.0), LATEST_DATE)) for change in self.member.changes)
        return [ChangeInfo.model_validate({"row": row, "time": date}) for row, date in dates]

    def bundle(self) -> Bundle:
        return Bundle(self.member.predictor, self.policy, self.version.version, self.member.revision, self.mode)


def measures(spec: FleetSpec) -> bool:
    """Whether a fit of this spec learns the reward too."""
    return spec.reward is not None and spec.reward.kind == "measured"
