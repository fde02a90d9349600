"""The admin client, and its calls about fleets, versions and jobs."""

import time
from collections.abc import Callable, Iterator, Sequence

from fleetclient.admin import messages
from fleetclient.admin.data import DataCalls
from fleetclient.admin.members import MemberCalls
from fleetclient.admin.messages import FleetInfo, JobInfo, JobKind, JobStatus, Page, VersionInfo
from fleetclient.errors import RefusedError
from fleetclient.transport import route
from fleetmodel import FleetSpec

Progress = Callable[[float], None] | None


class Admin(MemberCalls, DataCalls):
    """Every REST call, with the admin token. A call raises `RefusedError` or `UnreachableError`."""

    def put_fleet(self, spec: FleetSpec) -> FleetInfo:
        """Make the fleet, or change its spec."""
        return self._call(FleetInfo, "PUT", route("fleets", spec.name), spec)

    def fleet(self, fleet: str) -> FleetInfo:
        return self._call(FleetInfo, "GET", route("fleets", fleet))

    def fleets(self, *, offset: int = 0, limit: int | None = None) -> Iterator[FleetInfo]:
        return self._all(Page[FleetInfo], route("fleets"), offset, limit)

    def spec(self, fleet: str) -> FleetSpec:
        return self._call(FleetSpec, "GET", route("fleets", fleet, "spec"))

    def delete_fleet(self, fleet: str) -> None:
        self._send("DELETE", route("fleets", fleet))

    def set_retention(self, fleet: str, days: float | None) -> FleetInfo:
        """Keep rows for so many days after their arrival, or for ever."""
        return self._call(FleetInfo, "PUT", route("fleets", fleet, "retention"), {"days": days})

    def correlation(self, fleet: str, members: Sequence[str] | None = None) -> messages.Correlation:
        return self._call(messages.Correlation, "GET", route("fleets", fleet, "correlation"), member=members)

    def map(self, fleet: str) -> messages.FleetMap:
        return self._call(messages.FleetMap, "GET", route("fleets", fleet, "map"))

    def versions(self, fleet: str, *, offset: int = 0, limit: int | None = None) -> Iterator[VersionInfo]:
        """The newest first."""
        return self._all(Page[VersionInfo], route("fleets", fleet, "versions"), offset, limit)

    def rollback(self, fleet: str, version: int | None = None) -> FleetInfo:
        """Serve this version, or else the one before the current."""
        return self._call(FleetInfo, "POST", route("fleets", fleet, "rollback"), {"version": version})

    def pin(self, fleet: str, version: int | None = None) -> FleetInfo:
        """Freeze this version, or else the current, and every member's revision."""
        return self._call(FleetInfo, "PUT", route("fleets", fleet, "pin"), {"version": version})

    def unpin(self, fleet: str) -> FleetInfo:
        return self._call(FleetInfo, "DELETE", route("fleets", fleet, "pin"))

    def refit(
        self, fleet: str, *, wait: bool = True, progress: Progress = None, timeout: float | None = None
    ) -> JobInfo:
        job = self._call(messages.Queued, "POST", route("fleets", fleet, "refit"), repeatable=True).job
        return self.wait(job, progress=progress, timeout=timeout) if wait else self.job(job)

    def job(self, job: int) -> JobInfo:
        return self._call(JobInfo, "GET", route("jobs", job))

    def jobs(
        self,
        fleet: str | None = None,
        *,
        kind: JobKind | None = None,
        status: JobStatus | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> Iterator[JobInfo]:
        """The newest first."""
        return self._all(Page[JobInfo], route("jobs"), offset, limit, fleet=fleet, kind=kind, status=status)

    def wait(self, job: int, *, progress: Progress = None, timeout: float | None = None) -> JobInfo:
        """The job, once it has succeeded. Its failure is a `RefusedError`."""
        began = time.monotonic()
        while (info := self.job(job)).status != "succeeded":
            if info.status == "failed":
                raise RefusedError(f"the {info.kind} of {info.fleet!r} has failed: {info.error}", 409)
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError(f"job {job} is still {info.status} after {timeout:g} s")
            if progress:
                progress(info.progress)
            time.sleep(min(0.02 + (time.monotonic() - began) / 20, 0.5))
        return info
