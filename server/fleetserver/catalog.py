"""The fleets and who their members are, in memory, so that a device's request needs no query to be let in.

The copy is read again after each of this process's own changes, and several times a second for those of others.
"""

import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fleetserver.errors import NotFoundError, UnavailableError
from fleetserver.storage import fleets, members, tokens, versions
from fleetserver.storage.database import Database
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.tokens import Holder
from fleetserver.storage.versions import Version

TRUSTED_SECONDS = 2.0
"""An older copy lets nobody in, since it may have missed a revocation."""
MANY_MISSES = 50
"""After so many of a fleet's tokens were looked up one by one, as after a restart, all the others are read at once."""


class Current(NamedTuple):
    """A fleet and its version in service. The object stays the same for as long as both do."""

    fleet: Fleet
    version: Version | None


class Caller(NamedTuple):
    """The member that a request is about."""

    id: int
    name: str
    current: Current


Key = str | tuple[str, str]
"""The hash of a member's token, or the names of its fleet and itself."""


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._fleets: dict[str, Current] = {}
        self._holders: dict[Key, Holder] = {}
        self._misses: dict[str, Iterator[int]] = defaultdict(itertools.count)
        self._read_at = -TRUSTED_SECONDS
        self._reading = threading.Lock()

    def refresh(self) -> None:
        """Take in all that was committed before this call."""
        called = time.monotonic()
        if not self._reading.acquire(timeout=10):
            raise UnavailableError("the database does not answer")
        try:
            if self._read_at <= called:
                self._read()
        finally:
            self._reading.release()

    def recall(self, key: Key) -> Caller | None:
        """The member, if that can be said without the database."""
        holder = self._holders.get(key)
        current = self._fleets.get(holder.fleet) if holder else None
        if holder and current and current.fleet.access == holder.access and self._trusted:
            return Caller(holder.id, holder.name, current)
        return None

    def look_up(self, key: Key) -> Caller | None:
        """The member, or None for a token that is no member's. An unknown name is a `NotFoundError`."""
        with self._database.read() as db:
            if isinstance(key, str):
                holder = tokens.holder(db, key)
                if holder and next(self._misses[holder.access]) == MANY_MISSES:
                    self._holders.update(tokens.holders(db, holder.fleet).items())
            else:
                fleet = fleets.get(db, key[0])
                holder = Holder(members.named(db, fleet, key[1]).id, key[1], fleet.name, fleet.access)
        if holder is None:
            return None
        self._holders[key] = holder
        if caller := self.recall(key):
            return caller
        self.refresh()
        if holder.fleet not in self._fleets:
            raise NotFoundError(f"there is no fleet {holder.fleet!r}")
        return Caller(holder.id, holder.name, self._fleets[holder.fleet])

    @property
    def _trusted(self) -> bool:
        return time.monotonic() - self._read_at < TRUSTED_SECONDS

    def _read(self) -> None:
        began, found = time.monotonic(), {}
        with self._database.read() as db:
            for fleet in fleets.everyone(db):
                known = self._fleets.get(fleet.name)
                found[fleet.name] = (
                    known if known and known.fleet == fleet else Current(fleet, versions.current(db, fleet))
                )
        accesses = {current.fleet.access for current in found.values()}
        if any(current.fleet.access not in accesses for current in self._fleets.values()):
            self._holders = {key: holder for key, holder in self._holders.copy().items() if holder.access in accesses}
            self._misses.clear()
        self._fleets, self._read_at = found, began
