"""Making and changing a fleet."""

from sqlalchemy import Connection

from fleetmodel import FleetSpec
from fleetserver.errors import ConflictError, InvalidError
from fleetserver.operations.versions import withdraw
from fleetserver.standing import measures
from fleetserver.storage import fleets, jobs, members, policies
from fleetserver.storage.fleets import Fleet


def put(db: Connection, name: str, spec: FleetSpec) -> Fleet:
    """A new model queues a refit, a new reward or control is planned for, and the rows are kept."""
    if spec.name != name:
        raise InvalidError(f"the spec is named {spec.name!r}, but the path says {name!r}")
    if fleets.find(db, name) is None:
        fleets.add(db, spec)
    fleet = fleets.get(db, name, lock=True)
    old = fleet.spec
    if spec == old:
        return fleet
    members.lock_all(db, fleet)
    has_rows = members.total_rows(db, fleet) > 0
    if has_rows and spec.step is None:
        spec = spec.model_copy(update={"step": old.step})
    if difference := _other_meaning(old, spec):
        if has_rows:
            raise ConflictError(f"fleet {name!r} has rows, so {difference}. Make a new fleet, or delete this one")
        fleet = withdraw(db, fleets.change(db, fleet, layout=fleet.layout + 1))
        members.adopt_layout(db, fleet)
    fleet = fleets.change(db, fleet, spec=spec.model_dump_json())
    if spec.signals != old.signals or not fleet.stores_policies:
        policies.clear(db, fleet)
    if _learned(spec) != _learned(old):
        fleet = outdate(db, fleet, "the spec has changed")
    return fleet


def outdate(db: Connection, fleet: Fleet, reason: str) -> Fleet:
    """The model is no longer what the operator asks for. The fleet must be locked."""
    if fleet.version is not None:
        jobs.enqueue(db, fleet, "refit", reason)
    return fleets.change(db, fleet, edition=fleet.edition + 1)


def _other_meaning(old: FleetSpec, new: FleetSpec) -> str | None:
    """Why rows that were stored under `old` would be misread under `new`."""
    for part in ("state", "action", "context"):
        before, after = ([signal.name for signal in getattr(spec, part)] for spec in (old, new))
        if before != after:
            return f"its {part} cannot change from {before} to {after}"
    for was, signal in zip(old.signals, new.signals, strict=True):
        if was.angle != signal.angle or was.unit not in (None, signal.unit):
            return f"the unit of {signal.name!r} cannot change"
    return None if old.step == new.step else f"its step cannot change from {old.step or 'none'} to {new.step}"


def _learned(spec: FleetSpec) -> tuple[object, ...]:
    """All that a fit depends on."""
    return spec.signals, spec.model, measures(spec)
