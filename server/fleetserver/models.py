"""From a stored version and a member's stored rows to its model. All of it is only a cache."""

import pickle
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection

from fleetmodel import Rows
from fleetmodel.learning import Fit, Member
from fleetserver.standing import Served, Standing
from fleetserver.storage import rows, versions
from fleetserver.storage.versions import Version

FEW_ROWS = 256
QUICK_SECONDS = 0.01


class Recipe(NamedTuple):
    """The arithmetic that is left once the database has been read. If `quick`, it should take only milliseconds."""

    make: Callable[[], Served]
    quick: bool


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
        self._quick: dict[int, bool] = {}  # by fleet: whether few rows were taken in quickly the last time
        self._lock = threading.Lock()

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
        return self.recipe(db, standing, busy=busy).make()

    def recipe(self, db: Connection, standing: Standing, *, busy: bool = True) -> Recipe:
        """A member that is not `busy` is kept only if it has so many rows that it is slow to make again."""
        version, member_id, end = standing.version, standing.record.id, standing.rows
        served = partial(Served, standing.fleet, version, standing.record)
        with self._lock:
            kept = self._members.get(member_id)
        if kept and (kept.version != version.key or kept.rows > end):
            kept = None
        if kept and kept.rows == end:
            return Recipe(partial(served, kept.member), self._quick.get(version.fleet_id, False))
        if kept:
            new = rows.history(db, kept.member.spec, member_id, version.since, kept.rows, end).arranged(0).rows
            learn: Callable[[Rows], Member] = kept.member.update
        else:
            fit, key = self.fit(db, version), str(member_id)
            new = rows.history(db, fit.spec, member_id, version.since, 0, end).arranged(fit.counts.get(key, 0)).rows
            learn = partial(fit.member, key)

        def make() -> Served:
            began = time.thread_time()
            member = learn(new)
            member.predictor  # noqa: B018 - worked out here, so that no query has to
            if 0 < len(new) <= FEW_ROWS:
                self._quick[version.fleet_id] = time.thread_time() - began < QUICK_SECONDS
            if busy or member.count > FEW_ROWS:
                self._keep(standing, member, kept)
            return served(member)

        return Recipe(make, len(new) <= FEW_ROWS and self._quick.get(version.fleet_id, False))

    def _keep(self, standing: Standing, member: Member, before: _KeptMember | None) -> None:
        """Weighing a member costs half as much as updating it, so that is done only each time its rows double."""
        if before and before.rows.bit_length() == standing.rows.bit_length():
            size = before.size
        else:
            size = int(min(len(pickle.dumps(member)), self._members.maxsize))
        with self._lock:
            self._members[standing.record.id] = _KeptMember(standing.version.key, standing.rows, member, size)
