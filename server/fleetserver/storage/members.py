"""Members."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, cast, delete, func, insert, literal, select, update

from fleetclient.admin.messages import MemberOrder, MemberSummary, Page
from fleetclient.wire import Mode
from fleetmodel import MemberSettings
from fleetserver.errors import NotFoundError
from fleetserver.storage.database import Now, count
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.tables import members, policies


class MemberRecord(NamedTuple):
    """A member with the state of its policy."""

    id: int
    fleet_id: int
    name: str
    token_hash: str | None
    may_enrol: bool
    mode: Mode | None
    settings: str | None
    transitions: int
    pinned_rows: int
    last_seen: float | None
    flag: str | None
    changed_at: float | None
    asked: bool
    failure: str | None
    model_version: int | None
    revision: int | None
    aim: str | None
    planned_at: float | None
    data: bytes | None

    @property
    def mark(self) -> tuple[Any, ...]:
        """It changes whenever the member's predictions or actions may."""
        return self.transitions, self.pinned_rows, self.planned_at


_RECORDS = select(
    *(members.c[name] if name in members.c else policies.c[name] for name in MemberRecord._fields)
).join_from(members, policies)
_BY_ID = _RECORDS.where(members.c.id == bindparam("id"))
_BY_NAME = _RECORDS.where(members.c.fleet_id == bindparam("fleet_id"), members.c.name == bindparam("name"))
_MARKS = (
    select(*members.c["id", "transitions", "pinned_rows"], policies.c.planned_at)
    .join_from(members, policies)
    .where(members.c.id.in_(bindparam("ids", expanding=True)))
)
_TOTALS = select(
    members.c.fleet_id, *(cast(func.sum(column), BigInteger) for column in members.c["transitions", "checked_rows"])
).group_by(members.c.fleet_id)


def get(db: Connection, member_id: int) -> MemberRecord:
    if row := db.execute(_BY_ID, {"id": member_id}).first():
        return MemberRecord(*row)
    raise NotFoundError("the member has been deleted")


def marks(db: Connection, member_ids: Sequence[int]) -> dict[int, tuple[Any, ...]]:
    """The present `mark` of each of these members that still exists."""
    found = (db.execute(_MARKS, {"ids": member_ids[first : first + 1000]}) for first in range(0, len(member_ids), 1000))
    return {member_id: tuple(mark) for part in found for member_id, *mark in part}


def find(db: Connection, fleet: Fleet, name: str) -> MemberRecord | None:
    row = db.execute(_BY_NAME, {"fleet_id": fleet.id, "name": name}).first()
    return None if row is None else MemberRecord(*row)


def named(db: Connection, fleet: Fleet, name: str) -> MemberRecord:
    if member := find(db, fleet, name):
        return member
    raise NotFoundError(f"fleet {fleet.name!r} has no member {name!r}")


def sizes(db: Connection, fleet: Fleet, only: int | None = None) -> list[tuple[int, str, int]]:
    """The id, name and row count of every member, or of `only` one, oldest first."""
    query = select(*members.c["id", "name", "transitions"]).where(members.c.fleet_id == fleet.id).order_by(members.c.id)
    found = db.execute(query if only is None else query.where(members.c.id == only))
    return [(member_id, name, count) for member_id, name, count in found]


def ids(db: Connection, fleet: Fleet, names: Collection[str] | None = None) -> dict[str, int]:
    """The id of every member, or of those of `names` that exist, oldest first."""
    query = select(members.c.name, members.c.id).where(members.c.fleet_id == fleet.id).order_by(members.c.id)
    return dict(db.execute(query if names is None else query.where(members.c.name.in_(names))).all())


def add(db: Connection, fleet: Fleet, names: Collection[str]) -> dict[str, int]:
    """The ids of `names`, of which the unknown become members without a token. The fleet must be locked."""
    known = ids(db, fleet, names)
    if new := [{"fleet_id": fleet.id, "name": name, "layout": fleet.layout} for name in names if name not in known]:
        added: dict[str, int] = dict(db.execute(insert(members).returning(members.c.name, members.c.id), new).all())
        db.execute(insert(policies), [{"member_id": member_id} for member_id in added.values()])
        known |= added
    return known


def change(db: Connection, member_id: int, **values: Any) -> None:
    db.execute(update(members).where(members.c.id == member_id).values(values))


def remove(db: Connection, member_id: int) -> None:
    db.execute(delete(members).where(members.c.id == member_id))


def lock_all(db: Connection, fleet: Fleet) -> None:
    query = select(members.c.id).where(members.c.fleet_id == fleet.id).order_by(members.c.id)
    db.execute(query.with_for_update(key_share=True)).all()


def adopt_layout(db: Connection, fleet: Fleet) -> None:
    db.execute(update(members).where(members.c.fleet_id == fleet.id).values(layout=fleet.layout))


def pin_rows(db: Connection, fleet: Fleet) -> None:
    lock_all(db, fleet)
    db.execute(update(members).where(members.c.fleet_id == fleet.id).values(pinned_rows=members.c.transitions))


def total_rows(db: Connection, fleet: Fleet) -> int:
    total = cast(func.sum(members.c.transitions), BigInteger)
    return db.execute(select(total).where(members.c.fleet_id == fleet.id)).scalar() or 0


def totals(db: Connection) -> dict[int, tuple[int, int]]:
    """For each fleet with members: its rows, and how many of them were searched for a change."""
    return {fleet_id: (rows, checked) for fleet_id, rows, checked in db.execute(_TOTALS)}


def settings(db: Connection, fleet: Fleet) -> dict[int, MemberSettings]:
    """Those that an operator has set."""
    query = select(members.c.id, members.c.settings).where(
        members.c.fleet_id == fleet.id, members.c.settings.is_not(None)
    )
    return {member_id: MemberSettings.model_validate_json(text) for member_id, text in db.execute(query)}


def set_flags(db: Connection, fleet: Fleet, flags: Mapping[int, str]) -> None:
    """Flag these members and no others."""
    query = select(members.c.id, members.c.flag).where(members.c.fleet_id == fleet.id, members.c.flag.is_not(None))
    before: dict[int, str] = dict(db.execute(query).all())
    for member_id in sorted(before.keys() | flags.keys()):
        if before.get(member_id) != flags.get(member_id):
            change(db, member_id, flag=flags.get(member_id))


def unchecked(db: Connection, fleet: Fleet, limit: int) -> list[int]:
    """Members with rows that were not yet searched for a change, the longest waiting first."""
    query = select(members.c.id).where(members.c.fleet_id == fleet.id, members.c.transitions > members.c.checked_rows)
    return list(db.execute(query.order_by(members.c.checked_at).limit(limit)).scalars())


def mark_checked(db: Connection, found: Mapping[int, tuple[int, str | None, float | None]]) -> None:
    """For each member: how many rows were searched, its flag, and the time of its latest change."""
    keys = "member", "checked_rows", "flag", "changed_at"
    if values := [dict(zip(keys, (member_id, *found[member_id]), strict=True)) for member_id in sorted(found)]:
        db.execute(update(members).where(members.c.id == bindparam("member")).values(checked_at=Now()), values)


def most_recent(db: Connection, fleet: Fleet, limit: int) -> list[int]:
    """The members that have posted last, and after them those with the most imported rows."""
    query = select(members.c.id).where(members.c.fleet_id == fleet.id)
    order = members.c.last_seen.desc().nulls_last(), members.c.transitions.desc(), members.c.id
    return list(db.execute(query.order_by(*order).limit(limit)).scalars())


def uncheck(db: Connection, fleet: Fleet) -> None:
    lock_all(db, fleet)
    db.execute(update(members).where(members.c.fleet_id == fleet.id).values(checked_rows=0))


def page(db: Connection, fleet: Fleet, order: MemberOrder, search: str, offset: int, limit: int) -> Page[MemberSummary]:
    on_demand = literal(fleet.version if fleet.planner else None, BigInteger)
    query = (
        select(
            members.c.name.label("member"),
            *members.c["transitions", "last_seen", "flag", "changed_at"],
            func.coalesce(members.c.mode, fleet.spec.control.mode).label("mode"),
            members.c.token_hash.is_not(None).label("has_token"),
            (policies.c.model_version if fleet.stores_policies else on_demand).label("policy_version"),
            policies.c.failure.label("plan_failure"),
        )
        .join_from(members, policies)
        .where(members.c.fleet_id == fleet.id)
    )
    if search:
        query = query.where(members.c.name.icontains(search, autoescape=True))
    first: dict[MemberOrder, list[Any]] = {
        "attention": [members.c.flag.is_(None), members.c.changed_at.desc().nulls_last(), policies.c.failure.is_(None)],
        "transitions": [members.c.transitions.desc()],
        "last_seen": [members.c.last_seen.nulls_first()],
        "name": [],
    }
    rows = db.execute(query.order_by(*first[order], members.c.name).offset(offset).limit(limit)).mappings()
    return Page(items=[MemberSummary.model_validate(row) for row in rows], total=count(db, query))
