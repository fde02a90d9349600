"""Fleets, their model versions and their jobs."""

from typing import Annotated

from fastapi import Body, Path, Query

from fleetclient.admin import messages
from fleetclient.admin.messages import FleetInfo, JobInfo, Page, VersionChoice
from fleetclient.wire import Name
from fleetmodel import FleetSpec
from fleetserver.operations import fleets as fleet_operations
from fleetserver.operations import versions as version_operations
from fleetserver.routes import guard
from fleetserver.routes.guard import FLEET, Paging, ThePage, TheService
from fleetserver.storage import fleets, jobs, versions

router = guard.router(guard.AdminRoute, "fleets")

Choice = Annotated[VersionChoice, Body(default_factory=VersionChoice)]


class JobSearch(Paging):
    fleet: Name | None = None
    kind: messages.JobKind | None = None
    status: messages.JobStatus | None = None


@router.get("/v1/fleets")
def list_fleets(service: TheService, page: ThePage) -> Page[FleetInfo]:
    with service.read() as db:
        return fleets.page(db, page.offset, page.limit)


@router.put(FLEET)
def put_fleet(service: TheService, fleet: Name, spec: FleetSpec) -> FleetInfo:
    """Make a fleet or change its spec. Once it has rows, a change to the signals, their order or the step is a 409."""
    with service.write() as db:
        return fleets.describe(db, fleet_operations.put(db, fleet, spec))


@router.get(FLEET)
def get_fleet(service: TheService, fleet: str) -> FleetInfo:
    with service.read() as db:
        return fleets.describe(db, fleets.get(db, fleet))


@router.delete(FLEET, status_code=204)
def delete_fleet(service: TheService, fleet: str) -> None:
    """Delete a fleet with its members, rows, versions and jobs."""
    with service.write() as db:
        fleets.remove(db, fleets.get(db, fleet, lock=True))


@router.get(FLEET + "/spec")
def get_spec(service: TheService, fleet: str) -> FleetSpec:
    with service.read() as db:
        return fleets.get(db, fleet).spec


@router.put(FLEET + "/retention")
def put_retention(service: TheService, fleet: str, retention: messages.Retention) -> FleetInfo:
    with service.write() as db:
        seconds = retention.days and retention.days * 86400
        return fleets.describe(db, fleets.change(db, fleets.get(db, fleet, lock=True), retention=seconds))


@router.post(FLEET + "/refit", status_code=202)
def refit(service: TheService, fleet: str) -> messages.Queued:
    """Queue a fit of all rows so far. Asking again before it starts gives the same job."""
    with service.write() as db:
        return messages.Queued(job=jobs.insist(db, fleets.get(db, fleet, lock=True), "refit", jobs.REQUESTED))


@router.get(FLEET + "/versions")
def list_versions(service: TheService, fleet: str, page: ThePage) -> Page[messages.VersionInfo]:
    with service.read() as db:
        return versions.page(db, fleets.get(db, fleet), page.offset, page.limit)


@router.post(FLEET + "/rollback")
def roll_back(service: TheService, fleet: str, choice: Choice) -> FleetInfo:
    """Serve another version, with the later rows replayed on it, until the next refit."""
    with service.write() as db:
        return fleets.describe(db, version_operations.roll_back(db, fleets.get(db, fleet, lock=True), choice.version))


@router.put(FLEET + "/pin")
def pin(service: TheService, fleet: str, choice: Choice) -> FleetInfo:
    """Freeze the version and every member's revision. Rows are still stored."""
    with service.write() as db:
        return fleets.describe(db, version_operations.pin(db, fleets.get(db, fleet, lock=True), choice.version))


@router.delete(FLEET + "/pin")
def unpin(service: TheService, fleet: str) -> FleetInfo:
    with service.write() as db:
        return fleets.describe(db, version_operations.unpin(db, fleets.get(db, fleet, lock=True)))


@router.get("/v1/jobs")
def list_jobs(service: TheService, search: Annotated[JobSearch, Query()]) -> Page[JobInfo]:
    """The newest first."""
    with service.read() as db:
        return jobs.page(db, search.fleet, search.kind, search.status, search.offset, search.limit)


@router.get("/v1/jobs/{job}")
def get_job(service: TheService, job: Annotated[int, Path(ge=0, lt=2**63)]) -> JobInfo:
    with service.read() as db:
        return jobs.describe(db, job)
