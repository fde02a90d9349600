"""From a request's rows to the disk. Requests that arrive during one commit share the next."""

import asyncio
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fleetclient.admin.messages import Import
from fleetclient.wire import Batch, Receipt
from fleetmodel import FleetSpec, Rows, Transitions
from fleetmodel.reading import Faults
from fleetserver.catalog import Caller
from fleetserver.errors import ConflictError, InvalidError, ServiceError, UnavailableError, callers_fault, count_rows
from fleetserver.storage import fleets, members
from fleetserver.storage.appending import Stored, Upload, append
from fleetserver.storage.database import Database
from fleetserver.storage.rows import DOUBLE

BACKLOG_BYTES = 256 * 2**20
"""With more rows than this waiting for the disk, further ones are turned away."""
GROUP, GAP_SECONDS = 16, 0.003
"""A commit costs as much as several posts. So when many members post, a smaller group waits until there is a gap."""


class Ingest:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "ingest")
        self._waiting: list[tuple[Upload, asyncio.Future[Stored]]] = []
        self._backlog = 0
        self._overlaps: deque[tuple[float, int]] = deque(maxlen=2 * GROUP)
        self._committing: asyncio.Task[None] | None = None

    async def store(self, caller: Caller, batch: Batch) -> Receipt:
        """Returns once the rows are on disk."""
        if self._backlog > BACKLOG_BYTES:
            raise UnavailableError("the database cannot keep up")
        upload = _read_batch(caller, batch)
        stored: asyncio.Future[Stored] = asyncio.get_running_loop().create_future()
        self._waiting.append((upload, stored))
        self._backlog += upload.rows.values.nbytes
        if self._committing is None:
            self._committing = asyncio.create_task(self._commit_all())
        else:
            self._overlaps.append((time.monotonic(), caller.id))
        return (await stored).receipt

    def store_import(self, name: str, given: Import) -> list[Receipt]:
        """Store a piece of a log, and make members of the names that are new."""
        with self._database.write() as db:
            fleet = fleets.get(db, name, lock=True)
            parts = _read_import(fleet.spec, given)
            ids = members.add(db, fleet, dict.fromkeys(part.member for part in given.parts))
            uploads = [
                Upload(ids[part.member], fleet.layout, rows, faults, part.stream, part.first, imported=True)
                for part, (rows, faults) in zip(given.parts, parts, strict=True)
            ]
            results = [result for result in append(db, uploads) if isinstance(result, Stored)]
            if any(result.late for result in results):  # only a refit takes a backfill in, so let one fall due
                fleets.change(db, fleet, refit_rows=0)
        return [result.receipt for result in results]

    def close(self) -> None:
        self._thread.shutdown()

    async def _commit_all(self) -> None:
        while self._waiting:
            gathered = 0
            while gathered < len(self._waiting) < GROUP and self._crowded():
                gathered = len(self._waiting)
                await asyncio.sleep(GAP_SECONDS)
            group, self._waiting, self._backlog = self._waiting, [], 0
            results: list[Stored | ServiceError] | list[Exception]
            try:
                uploads = [upload for upload, _ in group]
                results = await asyncio.get_running_loop().run_in_executor(self._thread, self._commit, uploads)
            except Exception as error:
                results = [error] * len(group)
            for (_, future), result in zip(group, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._committing = None

    def _crowded(self) -> bool:
        """Whether posts often arrive while others are under way, and from more than a few members."""
        since = time.monotonic() - GAP_SECONDS * len(self._overlaps)
        return len({member for arrival, member in self._overlaps if arrival > since}) > GROUP

    def _commit(self, uploads: list[Upload]) -> list[Stored | ServiceError]:
        with self._database.write() as db:
            return append(db, uploads)


def _read_batch(caller: Caller, batch: Batch) -> Upload:
    fleet = caller.current.fleet
    count_rows(batch.state)
    given = Transitions(
        state=batch.state,
        action=batch.action,
        next_state=batch.next_state,
        context=batch.context,
        reward=batch.reward,
        done=batch.done,
        time=batch.time,
        past=batch.past,
    )
    with callers_fault():
        rows, faults = Rows.sift(fleet.spec, given)
    if batch.acted is not None and len(batch.acted) != len(rows) + len(faults):
        raise InvalidError(f"acted has {len(batch.acted)} rows, but state has {len(rows) + len(faults)}")
    return Upload(caller.id, fleet.layout, rows, faults, batch.stream, batch.first or 0, batch.acted)


def _read_import(spec: FleetSpec, given: Import) -> list[tuple[Rows, Faults]]:
    signals = tuple([signal.name for signal in part] for part in (spec.state, spec.action, spec.context))
    if given.signals != signals:
        raise ConflictError(f"the rows have the signals {given.signals}, but fleet {spec.name!r} has {signals}")
    if given.step and spec.step and given.step != spec.step:
        raise ConflictError(f"the rows have a step of {given.step:g} s, but fleet {spec.name!r} has {spec.step:g} s")
    sizes = [part.rows for part in given.parts]
    width = Rows.width(spec) + (given.history - spec.model.history) * len(spec.signals)
    if len(given.data) != sum(sizes) * width * DOUBLE.itemsize:
        raise InvalidError(f"data has {len(given.data)} bytes, which is not {sum(sizes)} rows of {width} doubles")
    whole = Rows.from_stored(spec, np.frombuffer(given.data, DOUBLE).reshape(-1, width))
    parts = [whole[end - size : end] for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]
    measured = whole.values[:, : len(spec.signals) + len(spec.state)]
    if np.isfinite(measured).all() and not np.isinf(whole.values).any():
        return [(rows, {}) for rows in parts]
    names = "state", "action", "context", "next_state", "reward", "done", "time", "past"
    return [Rows.sift(spec, Transitions(**{name: getattr(rows, name) for name in names})) for rows in parts]
