"""Fleets."""

import hashlib
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import BigInteger, Connection, Select, cast, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from fleetclient.admin.messages import FleetInfo, Page
from fleetmodel import FleetSpec
from fleetmodel.planning import planner_of
from fleetmodel.spec.control import Planner
from fleetserver.errors import NotFoundError
from fleetserver.storage.database import Now, count
from fleetserver.storage.tables import fleets, members


@dataclass(frozen=True)
class Fleet:
    id: int
    name: str
    spec_json: str
    access: str
    layout: int
    edition: int
    deletions: int
    version: int | None
    last_version: int
    purged_before: int
    pinned: bool
    retention: float | None
    refit_at: float
    refit_rows: int
    created_at: float

    @cached_property
    def spec(self) -> FleetSpec:
        return FleetSpec.model_validate_json(self.spec_json)

    @cached_property
    def spec_tag(self) -> str:
        return hashlib.sha256(self.spec_json.encode()).hexdigest()[:16]

    @cached_property
    def planner(self) -> Planner | None:
        return planner_of(self.spec) if self.spec.reward else None

    @property
    def stores_policies(self) -> bool:
        """`mpc` learns nothing, so its policy is made when it is asked for."""
        return self.planner not in (None, "mpc")

    @cached_property
    def aim(self) -> str:
        """Stands for all that a policy depends on, besides the model."""
        described = self.spec.model_dump_json(exclude={"control": {"mode"}, "log": True, "model": True})
        return hashlib.sha256(f"{self.planner} {described}".encode()).hexdigest()[:16]


_EVERYONE = select(fleets).order_by(fleets.c.id)


def everyone(db: Connection) -> list[Fleet]:
    return [Fleet(*row) for row in db.execute(_EVERYONE)]


def find(db: Connection, key: str | int, *, lock: bool = False) -> Fleet | None:
    """The fleet of this name or id."""
    query = select(fleets).where((fleets.c.name if isinstance(key, str) else fleets.c.id) == key)
    row = db.execute(query.with_for_update(key_share=True) if lock else query).first()
    return None if row is None else Fleet(*row)


def get(db: Connection, key: str | int, *, lock: bool = False) -> Fleet:
    if fleet := find(db, key, lock=lock):
        return fleet
    raise NotFoundError(f"there is no fleet {key!r}")


def add(db: Connection, spec: FleetSpec) -> None:
    """Add a fleet, unless one of its name is there."""
    values = {"name": spec.name, "spec": spec.model_dump_json(), "access": stamp(), "created_at": Now()}
    with suppress(IntegrityError), db.begin_nested():
        db.execute(insert(fleets).values(values))


def change(db: Connection, fleet: Fleet, **values: Any) -> Fleet:
    row: Sequence[Any] = db.execute(
        update(fleets).where(fleets.c.id == fleet.id).values(values).returning(fleets)
    ).one()
    return Fleet(*row)


def remove(db: Connection, fleet: Fleet) -> None:
    db.execute(delete(fleets).where(fleets.c.id == fleet.id))


def stamp() -> str:
    return secrets.token_hex(8)


def describe(db: Connection, fleet: Fleet) -> FleetInfo:
    return FleetInfo.model_validate(db.execute(_described().where(fleets.c.id == fleet.id)).mappings().one())


def page(db: Connection, offset: int = 0, limit: int | None = None) -> Page[FleetInfo]:
    rows = db.execute(_described().order_by(fleets.c.name).offset(offset).limit(limit)).mappings()
    return Page(items=[FleetInfo.model_validate(row) for row in rows], total=count(db, select(fleets.c.id)))


def _described() -> Select[*tuple[Any, ...]]:
    return (
        select(
            fleets.c.name.label("fleet"),
            fleets.c.version.label("model_version"),
            fleets.c.pinned,
            (fleets.c.retention / 86400).label("retention_days"),
            fleets.c.created_at,
            func.count(members.c.id).label("members"),
            func.count(members.c.flag).label("flagged"),
            func.count(members.c.changed_at).label("changed"),
            cast(func.coalesce(func.sum(members.c.transitions), 0), BigInteger).label("transitions"),
            func.max(members.c.last_seen).label("last_seen"),
        )
        .outerjoin_from(fleets, members)
        .group_by(fleets.c.id)
    )
