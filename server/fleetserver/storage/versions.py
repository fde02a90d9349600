"""Model versions. Each is written once and never changed."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from fleetclient.admin.messages import Page, VersionInfo
from fleetserver.errors import NoModelError, NotFoundError, UnavailableError
from fleetserver.storage.database import Now, count
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.tables import versions


class Version(NamedTuple):
    fleet_id: int
    version: int
    key: str
    edition: int
    deletions: int
    since: float
    members: int
    transitions: int
    seconds: float
    held_back: str | None


_ONE = select(*versions.c[Version._fields]).where(
    versions.c.fleet_id == bindparam("fleet"), versions.c.version == bindparam("number")
)


def get(db: Connection, fleet: Fleet, number: int) -> Version:
    if row := db.execute(_ONE, {"fleet": fleet.id, "number": number}).first():
        return Version(*row)
    raise NotFoundError(f"fleet {fleet.name!r} has no model version {number}")


def current(db: Connection, fleet: Fleet) -> Version | None:
    return None if fleet.version is None else get(db, fleet, fleet.version)


def in_service(db: Connection, fleet: Fleet) -> Version:
    """The `current` version, for a call that is refused without one."""
    if fleet.version is None:
        raise NoModelError(fleet.name)
    return get(db, fleet, fleet.version)


def latest_good(db: Connection, fleet: Fleet, before: int) -> int | None:
    """The latest version `before` this number that was fit for service."""
    query = select(func.max(versions.c.version)).where(versions.c.fleet_id == fleet.id, versions.c.held_back.is_(None))
    number: int | None = db.scalar(query.where(versions.c.version < before))
    return number


def data(db: Connection, version: Version) -> bytes:
    query = select(versions.c.data).where(versions.c.fleet_id == version.fleet_id, versions.c.key == version.key)
    if (found := db.scalar(query)) is None:
        raise UnavailableError(f"model version {version.version} has just been replaced")
    return bytes(found)


def add(db: Connection, version: Version, fit: bytes) -> None:
    db.execute(insert(versions).values(**version._asdict(), data=fit, created_at=Now()))


def prune(db: Connection, fleet: Fleet, keep: int, since: float = 0.0) -> None:
    """Keep the version in service, and the `keep` latest unless they are purged or read rows from before `since`."""
    old = (versions.c.version <= fleet.last_version - keep) | (versions.c.version < fleet.purged_before)
    others = (versions.c.fleet_id == fleet.id) & versions.c.version.is_distinct_from(fleet.version)
    db.execute(delete(versions).where(others, old | (versions.c.since < since)))


def needed_since(db: Connection, fleet: Fleet) -> float | None:
    """No version needs the rows that were received before this time."""
    since: float | None = db.scalar(select(func.min(versions.c.since)).where(versions.c.fleet_id == fleet.id))
    return since


def page(db: Connection, fleet: Fleet, offset: int, limit: int) -> Page[VersionInfo]:
    query = select(*versions.c["version", "members", "transitions", "seconds", "held_back", "created_at"])
    query = query.where(versions.c.fleet_id == fleet.id)
    rows = db.execute(query.order_by(versions.c.version.desc()).offset(offset).limit(limit)).mappings()
    items = [VersionInfo.model_validate({**row, "in_service": row["version"] == fleet.version}) for row in rows]
    return Page(items=items, total=count(db, query))
