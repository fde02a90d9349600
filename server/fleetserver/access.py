"""Who may do what, and how often."""

import asyncio
import hmac
import time
from collections.abc import Hashable

from fleetserver.catalog import Caller, Catalog, Key
from fleetserver.errors import ForbiddenError, TooFastError, UnauthorizedError
from fleetserver.settings import Settings
from fleetserver.storage import tokens
from fleetserver.storage.database import Database

BURST_SECONDS = 2.0
"""A caller may run ahead of its rate by this much."""


class RateLimit:
    """Each request moves its caller's clock on by 1 / rate, and that clock must not get far ahead of the true one."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._clocks: dict[Hashable, float] = {}

    def check(self, caller: Hashable) -> None:
        if self._clocks.get(caller, 0.0) - time.monotonic() > BURST_SECONDS:
            raise TooFastError(f"too many requests: the limit is {self._rate:g} a second")

    def count(self, caller: Hashable) -> None:
        self.check(caller)
        self._clocks[caller] = max(self._clocks.get(caller, 0.0), time.monotonic()) + 1 / self._rate

    def tidy(self) -> None:
        now = time.monotonic()
        self._clocks = {caller: clock for caller, clock in self._clocks.items() if clock > now}


class Access:
    """Each method takes a request's bearer `token` and the `address` it came from, and raises unless it may pass.

    A wrong token learns nothing of which fleets and members exist.
    """

    def __init__(self, settings: Settings, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self._admin = tokens.digest(settings.load_admin_token())
        self._metrics = tokens.digest(settings.metrics_token.get_secret_value()) if settings.metrics_token else ""
        self.limit = RateLimit(settings.requests_per_second)

    async def admin(self, token: str, address: str) -> None:
        if not hmac.compare_digest(key := tokens.digest(token), self._admin):
            await self._holder(key, address)
            raise ForbiddenError("this needs the admin token")

    async def metrics(self, token: str, address: str) -> None:
        if not hmac.compare_digest(tokens.digest(token), self._metrics):
            await self.admin(token, address)

    async def member(self, token: str, address: str, fleet: str, member: str) -> Caller:
        """The member's own token, or the admin's."""
        key = tokens.digest(token)
        holder = await (self._holder((fleet, member), address) if self._is_admin(key) else self._holder(key, address))
        if isinstance(holder, str) or (holder.current.fleet.name, holder.name) != (fleet, member):
            raise ForbiddenError(f"this token is not that of member {member!r} of fleet {fleet!r}")
        return holder

    async def enroller(self, token: str, address: str, fleet: str) -> bool:
        """An enrolment token of the fleet, or the admin's. True for the admin's."""
        if self._is_admin(key := tokens.digest(token)):
            return True
        holder = await self._holder(key, address)
        if not isinstance(holder, str) or holder != fleet:
            raise ForbiddenError(f"this needs an enrolment token of fleet {fleet!r}, or the admin token")
        return False

    def is_reserved(self, token: str) -> bool:
        return tokens.digest(token) in (self._admin, self._metrics)

    def _is_admin(self, key: str) -> bool:
        return hmac.compare_digest(key, self._admin)

    async def _holder(self, key: Key, address: str) -> Caller | str:
        """A member, or the fleet of an enrolment token. Unknown tokens count against their address."""
        holder: Caller | str | None = self._catalog.recall(key)
        if holder is None:
            if isinstance(key, str):
                self.limit.check(address)
            holder = await asyncio.to_thread(self._look_up, key)
        if holder is None:
            self.limit.count(address)
            raise UnauthorizedError("the token is unknown, revoked or expired")
        if isinstance(key, str):
            self.limit.count(key)
        return holder

    def _look_up(self, key: Key) -> Caller | str | None:
        if (caller := self._catalog.look_up(key)) or not isinstance(key, str):
            return caller
        with self._database.read() as db:
            return tokens.enrols_into(db, key)
