"""Rows in bulk: import, export, backup and restore."""

import asyncio
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from fleetclient.admin import messages
from fleetclient.wire import MAX_ROWS, Name
from fleetserver import export
from fleetserver.errors import UnavailableError
from fleetserver.routes import guard
from fleetserver.routes.guard import FLEET, MEMBER, TheService
from fleetserver.service import Service
from fleetserver.storage import backup, fleets, members

router = guard.router(guard.AdminRoute, "data")

MEDIA = {"csv": "text/csv", "jsonl": "application/jsonl"}
FILE: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@router.post(FLEET + "/import")
def import_rows(service: TheService, fleet: str, given: messages.Import) -> messages.Imported:
    """Store rows of many members. A row whose member and time are stored already is a duplicate."""
    return messages.Imported(receipts=service.store_import(fleet, given))


@router.get(MEMBER + "/transitions")
def get_transitions(
    service: TheService,
    fleet: str,
    member: str,
    start: Annotated[
        int | None, Query(ge=0, le=2**53, description="The first position. Default: the latest rows")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 1000,
) -> messages.StoredRows:
    with service.read() as db:
        record = members.named(db, found := fleets.get(db, fleet), member)
        first = max(record.transitions - limit, 0) if start is None else start
        return export.page(db, found, record.id, first, first + limit)


@router.get(
    FLEET + "/export", response_class=Response, responses={200: {"content": {kind: {} for kind in MEDIA.values()}}}
)
def export_rows(
    service: TheService, fleet: str, format: messages.ExportFormat = "csv", member: Name | None = None
) -> Response:
    """Every row of the fleet, or of one member."""
    with service.read() as db:
        found = fleets.get(db, fleet)
        chosen = members.sizes(db, found, members.named(db, found, member).id if member else None)
    return StreamingResponse(export.file(service.database, found, chosen, format), media_type=MEDIA[format])


@router.get("/v1/backup", response_class=Response, responses={200: FILE})
def get_backup(service: TheService) -> Response:
    """One consistent copy of everything, while the service goes on."""
    with _scratch(service) as path:
        backup.save(service.database, path)
        file = path.open("rb")  # it outlives its name, and so is never left behind

    def pieces() -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, 2**20), b"")

    headers = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(pieces(), headers=headers, media_type="application/octet-stream")


@router.post("/v1/restore", status_code=204, openapi_extra={"requestBody": FILE})
async def restore(service: TheService, request: Request) -> None:
    """Fill a service that has no fleets from a backup, of any size."""
    with _scratch(service) as path:
        with path.open("wb") as file:
            async for piece in request.stream():
                await asyncio.to_thread(file.write, piece)
        await asyncio.to_thread(backup.restore, service.database, path)
    await asyncio.to_thread(service.changed)


@contextmanager
def _scratch(service: Service) -> Iterator[Path]:
    """A private path on the data directory's disk, since the system's temporary directory may be memory."""
    try:
        with tempfile.TemporaryDirectory(prefix="backup-", dir=service.settings.private_directory()) as folder:
            yield Path(folder) / "backup.db"
    except UnavailableError:
        raise
    except OSError as error:
        raise UnavailableError(f"the data directory cannot hold the backup: {error.strerror}") from error
