"""From a stored version and a member's stored rows to its predictor and policy. All of it is only a cache."""

import hashlib
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection

from fleetclient.wire import NO_MODEL, ChangeInfo, Mode, PolicyInfo
from fleetmodel import FleetSpec
from fleetmodel.bundle import Bundle
from fleetmodel.learning import Fit, Member
from fleetmodel.planning import Policy, plan
from fleetmodel.planning.planner import obstacle
from fleetserver.errors import ConflictError
from fleetserver.storage import rows, versions
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.members import MemberRecord
from fleetserver.storage.versions import Version

FEW_ROWS = 256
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


def in_service(fleet: Fleet, version: Version | None) -> Version:
    if version is None:
        raise ConflictError(
            f"fleet {fleet.name!r} has no model yet: post transitions, and wait for the first fit", NO_MODEL
        )
    return version


class _KeptFit(NamedTuple):
    version: str
    fit: Fit
    size: int


class _KeptMember(NamedTuple):
    version: str
    rows: int
    member: Member
    size: int


class Models:
    """Keeps one fit for each fleet, and the members that were used last, within `megabytes`. Any thread may call."""

    def __init__(self, megabytes: int) -> None:
        self._fits: LRUCache[int, _KeptFit] = LRUCache(megabytes * 2**20 // 4, lambda kept: kept.size)
        self._members: LRUCache[int, _KeptMember] = LRUCache(megabytes * 2**20 * 3 // 4, lambda kept: kept.size)
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def fit(self, db: Connection, version: Version) -> Fit:
        with self._lock:
            kept = self._fits.get(version.fleet_id)
        if kept is None or kept.version != version.key:
            data = versions.data(db, version)
            kept = _KeptFit(version.key, Fit.from_bytes(data), int(min(len(data), self._fits.maxsize)))
            with self._lock:
                self._fits[version.fleet_id] = kept
        return kept.fit

    def serve(self, db: Connection, standing: Standing, *, busy: bool = True) -> Served:
        """A member that is not `busy` is kept only if it has so many rows that it is slow to make again."""
        version, member_id, end = standing.version, standing.record.id, standing.rows
        with self._lock:
            kept = self._members.get(member_id)
        if kept and kept.version == version.key and kept.rows == end:
            return Served(standing.fleet, version, standing.record, kept.member)
        if kept and kept.version == version.key and kept.rows < end:
            history = rows.history(db, kept.member.spec, member_id, version.since, kept.rows, end)
            make = partial(kept.member.update, history.arranged(0).rows)
        else:
            fit, key = self.fit(db, version), str(member_id)
            history = rows.history(db, fit.spec, member_id, version.since, 0, end)
            make = partial(fit.member, key, history.arranged(fit.counts.get(key, 0)).rows)
        with self.turn():
            member = make()
            member.predictor  # noqa: B018 - worked out here, off the event loop
        if busy or member.count > FEW_ROWS:
            size = int(min(len(pickle.dumps(member)), self._members.maxsize))
            with self._lock:
                self._members[member_id] = _KeptMember(version.key, end, member, size)
        return Served(standing.fleet, version, standing.record, member)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Threads that work on small arrays at once spend most of their time handing over the interpreter's lock.

        So they take turns, but none waits long behind a large member.
        """
        ours = self._turn.acquire(timeout=0.1)
        try:
            yield
        finally:
            if ours:
                self._turn.release()
