"""Slow work, stored. A fleet has at most one queued and one running job of each kind.

A process holds a running job by a lease on the database's clock. When the lease runs out, another takes the job over.
Each taking is an attempt, and only the latest attempt can report, so a process that was merely slow does no harm.
"""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, delete, exists, func, insert, select, update

from fleetclient.admin.messages import JobInfo, JobKind, JobStatus, Page
from fleetserver.errors import NotFoundError
from fleetserver.storage.database import Now, count
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.tables import fleets, jobs

REQUESTED = "an operator asked"
KEPT = 100
"""How many finished jobs a fleet keeps of each kind. Of plans and checks that went well, it keeps only the latest."""


class Job(NamedTuple):
    id: int
    fleet_id: int
    kind: JobKind
    attempts: int


def insist(db: Connection, fleet: Fleet, kind: JobKind, reason: str) -> int:
    """Like `enqueue`, but the reason replaces that of a job which is queued already."""
    job_id = enqueue(db, fleet, kind, reason)
    db.execute(update(jobs).where(jobs.c.id == job_id).values(reason=reason))
    return job_id


def enqueue(db: Connection, fleet: Fleet, kind: JobKind, reason: str) -> int:
    """The id of the queued job, which may be there already. The fleet must be locked."""
    queued = select(jobs.c.id).where(jobs.c.fleet_id == fleet.id, jobs.c.kind == kind, jobs.c.status == "queued")
    new = insert(jobs).values(fleet_id=fleet.id, kind=kind, status="queued", reason=reason, created_at=Now())
    return int(db.scalar(queued) or db.execute(new.returning(jobs.c.id)).scalar_one())


class Latest(NamedTuple):
    status: JobStatus
    started_at: float | None
    finished_at: float | None


_LATEST = select(*jobs.c["fleet_id", "kind", *Latest._fields]).where(
    jobs.c.id.in_(select(func.max(jobs.c.id)).group_by(jobs.c.fleet_id, jobs.c.kind).correlate(None))
)


def latest(db: Connection) -> dict[tuple[int, JobKind], Latest]:
    """The newest job of each fleet and kind."""
    return {(fleet_id, kind): Latest(*rest) for fleet_id, kind, *rest in db.execute(_LATEST)}


def available(db: Connection, kind: JobKind) -> Job | None:
    """The oldest job that is free to be taken."""
    other = jobs.alias()
    blocked = exists().where(other.c.fleet_id == jobs.c.fleet_id, other.c.kind == kind, other.c.status == "running")
    free = ((jobs.c.status == "queued") & ~blocked) | ((jobs.c.status == "running") & (jobs.c.lease_until < Now()))
    query = select(*jobs.c[Job._fields]).where(jobs.c.kind == kind, free)
    row = db.execute(query.order_by(jobs.c.id).limit(1)).first()
    return None if row is None else Job(*row)


def take(db: Connection, job: Job, lease: float) -> Job | None:
    """The next attempt at `job`, unless another process was quicker or its holder is back."""
    query = update(jobs).where(
        jobs.c.id == job.id, jobs.c.attempts == job.attempts, jobs.c.finished_at.is_(None), jobs.c.lease_until < Now()
    )
    values = {"status": "running", "attempts": job.attempts + 1, "lease_until": Now() + lease, "started_at": Now()}
    return job._replace(attempts=job.attempts + 1) if db.execute(query.values(values)).rowcount else None


def renew(db: Connection, job: Job, lease: float, progress: float) -> bool:
    """Whether the job is still ours. A `lease` of 0 gives it up."""
    return _report(db, job, lease_until=Now() + lease, progress=progress)


def succeed(db: Connection, job: Job, outcome: str, model_version: int | None = None) -> bool:
    _forget_old(db, job)
    values = {"outcome": outcome, "model_version": model_version, "progress": 1.0, "finished_at": Now()}
    return _report(db, job, status="succeeded", **values)


def fail(db: Connection, job: Job, error: str) -> bool:
    _forget_old(db, job)
    return _report(db, job, status="failed", error=error, finished_at=Now())


def describe(db: Connection, job_id: int) -> JobInfo:
    if row := db.execute(_described().where(jobs.c.id == job_id)).mappings().first():
        return JobInfo.model_validate(row)
    raise NotFoundError(f"there is no job {job_id}")


def page(
    db: Connection, fleet: str | None, kind: JobKind | None, status: JobStatus | None, offset: int, limit: int
) -> Page[JobInfo]:
    wanted = [(fleets.c.name, fleet), (jobs.c.kind, kind), (jobs.c.status, status)]
    query = _described().where(*(column == value for column, value in wanted if value is not None))
    rows = db.execute(query.order_by(jobs.c.id.desc()).offset(offset).limit(limit)).mappings()
    return Page(items=[JobInfo.model_validate(row) for row in rows], total=count(db, query))


def tally(db: Connection) -> list[tuple[str, str, int]]:
    """How many jobs there are of each kind and status."""
    query = select(jobs.c.kind, jobs.c.status, func.count()).group_by(jobs.c.kind, jobs.c.status)
    return [(kind, status, number) for kind, status, number in db.execute(query)]


def _described() -> Select[*tuple[Any, ...]]:
    return select(jobs.c.id.label("job"), fleets.c.name.label("fleet"), jobs).join_from(jobs, fleets)


def _report(db: Connection, job: Job, **values: Any) -> bool:
    ours = update(jobs).where(jobs.c.id == job.id, jobs.c.attempts == job.attempts, jobs.c.status == "running")
    return db.execute(ours.values(values)).rowcount > 0


def _forget_old(db: Connection, job: Job) -> None:
    finished = (jobs.c.fleet_id == job.fleet_id) & (jobs.c.kind == job.kind) & jobs.c.finished_at.is_not(None)
    kept = select(jobs.c.id).where(finished).order_by(jobs.c.id.desc()).limit(KEPT - 1)
    routine = (jobs.c.status == "succeeded") & (jobs.c.kind != "refit")
    db.execute(delete(jobs).where(finished, routine | jobs.c.id.not_in(kept.correlate(None))))
