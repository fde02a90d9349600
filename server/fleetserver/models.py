"""From a stored version and a member's stored rows to its model. All of it is only a cache."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection

from fleetmodel.learning import Fit, Member
from fleetserver.standing import Served, Standing
from fleetserver.storage import rows, versions
from fleetserver.storage.versions import Version

FEW_ROWS = 256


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
