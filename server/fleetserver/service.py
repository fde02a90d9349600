"""The parts of one API process, and their life."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from sqlalchemy import Connection

from fleetclient.admin.messages import Import
from fleetclient.wire import Batch, MemberInfo, Receipt
from fleetserver.access import Access
from fleetserver.catalog import Caller, Catalog
from fleetserver.errors import UnavailableError
from fleetserver.ingest import Ingest
from fleetserver.jobs.supervisor import Supervisor
from fleetserver.logs import log
from fleetserver.metrics import Metrics
from fleetserver.models import Models
from fleetserver.serving import Serving
from fleetserver.settings import Settings
from fleetserver.storage import fleets, policies
from fleetserver.storage.database import Database

TICK_SECONDS = 0.25


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database)
        self.catalog = Catalog(self.database)
        self.access = Access(settings, self.database, self.catalog)
        self.models = Models(settings.cache_megabytes)
        self.serving = Serving(self.database, self.models)
        self._ingest = Ingest(self.database)
        self.metrics = Metrics(self.database)
        self._jobs = Supervisor(settings)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """An operator's view. What it shows, such as a finished refit, holds for this process's next answers."""
        with self.database.read() as db:
            yield db
        self.catalog.refresh()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """An operator's change, which is in force in this process when the block ends."""
        with self.database.write() as db:
            yield db
        self.changed()

    async def store(self, caller: Caller, batch: Batch) -> Receipt:
        """Returns once the rows are on disk, and count in this process's next answer."""
        receipt = await self._ingest.store(caller, batch)
        self.serving.forget(caller.id)
        self.metrics.received(receipt)
        return receipt

    def store_import(self, fleet: str, given: Import) -> list[Receipt]:
        receipts = self._ingest.store_import(fleet, given)
        self.changed()
        for receipt in receipts:
            self.metrics.received(receipt)
        return receipts

    def describe(self, fleet: str, member: str) -> MemberInfo:
        with self.read() as db:
            return self.serving.describe(db, fleets.get(db, fleet), member)

    def changed(self) -> None:
        self.serving.forget()
        self.catalog.refresh()
        self._jobs.wake()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        ticking = asyncio.create_task(self._tick_for_ever())
        try:
            yield
        finally:
            ticking.cancel()
            await asyncio.wait([ticking])
            for part in (self._jobs, self._ingest, self.serving, self.database):
                await asyncio.to_thread(part.close)
            log("stopped")

    async def _tick_for_ever(self) -> None:
        trouble = ""
        while True:
            try:
                self._jobs.keep_alive()
                self.access.limit.tidy()
                await asyncio.to_thread(self._catch_up)
                await self.serving.confirm()
                trouble = ""
            except Exception as error:
                if str(error) != trouble:
                    log(str(error), logging.ERROR, None if isinstance(error, UnavailableError) else error)
                trouble = str(error)
            await asyncio.sleep(TICK_SECONDS)

    def _catch_up(self) -> None:
        self.catalog.refresh()
        if waiting := self.serving.take_waiting():
            with self.database.write() as db:
                policies.ask(db, waiting)
            self._jobs.wake()
