"""Choosing the model version in service. The fleet must be locked."""

from sqlalchemy import Connection

from fleetserver.errors import ConflictError
from fleetserver.storage import fleets, jobs, members, policies, versions
from fleetserver.storage.database import Now
from fleetserver.storage.fleets import Fleet


def roll_back(db: Connection, fleet: Fleet, number: int | None) -> Fleet:
    """Serve this version, or else the one before, with every later row replayed on it until the next refit."""
    current = versions.in_service(db, fleet)
    number = versions.latest_good(db, fleet, current.version) if number is None else number
    if number is None:
        raise ConflictError(f"fleet {fleet.name!r} has no version before {current.version}")
    return _serve(db, fleet, number)


def pin(db: Connection, fleet: Fleet, number: int | None) -> Fleet:
    """Freeze the version and every member's revision."""
    number = versions.in_service(db, fleet).version if number is None else number
    if fleet.pinned and fleet.version == number:
        return fleet
    return _serve(db, fleets.change(db, fleet, pinned=True), number)


def unpin(db: Connection, fleet: Fleet) -> Fleet:
    """The same version stays in service, with all rows again, until the next refit."""
    if fleet.pinned and versions.in_service(db, fleet).edition != fleet.edition:
        jobs.enqueue(db, fleet, "refit", "settings have changed during the pin")
    members.uncheck(db, fleet)
    return fleets.change(db, fleet, pinned=False)


def withdraw(db: Connection, fleet: Fleet) -> Fleet:
    """Leave the fleet without any model or policy."""
    fleet = fleets.change(db, fleet, version=None, pinned=False, purged_before=fleet.last_version + 1)
    versions.prune(db, fleet, keep=0)
    policies.clear(db, fleet)
    members.set_flags(db, fleet, {})
    return fleet


def _serve(db: Connection, fleet: Fleet, number: int) -> Fleet:
    versions.get(db, fleet, number)
    members.uncheck(db, fleet)
    if fleet.pinned:
        members.pin_rows(db, fleet)
    return fleets.change(db, fleet, version=number, refit_at=Now(), refit_rows=members.total_rows(db, fleet))
