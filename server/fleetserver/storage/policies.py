"""Each member's last good policy, and who needs a new one most."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, case, func, literal, select, update

from fleetserver.storage.database import Now
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.members import MemberRecord
from fleetserver.storage.tables import members, policies

GROWTH = 1.2
"""A member is planned again once it has this many times the rows of its last plan."""


def ask(db: Connection, member_ids: Collection[int]) -> None:
    """These members are waiting for a policy."""
    for member_id in sorted(member_ids):
        _change(db, member_id, asked=True)


def demand(db: Connection, member: MemberRecord, rows: int) -> None:
    """Have the member planned on at least its first `rows`, even if that has failed before."""
    again = {"failure": None, "tried_version": None} if member.failure else {}
    _change(db, member.id, asked=True, wanted_rows=rows, **again)


def neediest(
    db: Connection, fleet: Fleet, limit: int, besides: Collection[int] = (), *, waiting: bool = False
) -> list[int]:
    """Members whose policy is out of date, by need.

    First come those that somebody is `waiting` for, then those without a policy for the present aim, then those
    whose rows have doubled, then the active, and among equals the one that was planned longest ago.
    """
    if not fleet.stores_policies or fleet.version is None:
        return []
    rows = members.c.pinned_rows if fleet.pinned else members.c.transitions
    query = (
        select(members.c.id)
        .join_from(members, policies)
        .where(
            members.c.fleet_id == fleet.id,
            members.c.id.not_in(besides),
            policies.c.asked if waiting else policies.c.asked | policies.c.aim.is_not(None) | (rows > 0),
            policies.c.tried_version.is_distinct_from(fleet.version)
            | policies.c.tried_aim.is_distinct_from(fleet.aim)
            | (rows > policies.c.tried_rows * literal(GROWTH))
            | ((rows > policies.c.tried_rows) & (policies.c.wanted_rows > policies.c.tried_rows)),
        )
        .order_by(
            ~policies.c.asked,
            policies.c.aim.is_not_distinct_from(fleet.aim),
            policies.c.aim.is_not(None),
            rows < 2 * policies.c.tried_rows,
            func.coalesce(members.c.mode, fleet.spec.control.mode) != "active",
            policies.c.tried_at,
            members.c.id,
        )
    )
    return list(db.execute(query.limit(limit)).scalars())


def nearest(db: Connection, fleet: Fleet, neighbours: Sequence[int]) -> bytes | None:
    """The policy of the first of `neighbours` with one for the present aim, or else the fleet's newest."""
    query = select(policies.c.data).join_from(members, policies)
    query = query.where(members.c.fleet_id == fleet.id, policies.c.aim == fleet.aim, members.c.flag.is_(None))
    places = {member_id: place for place, member_id in enumerate(neighbours)}
    order = [case(places, value=members.c.id, else_=len(places))] if places else []
    data: bytes | None = db.scalar(query.order_by(*order, policies.c.planned_at.desc()).limit(1))
    return data


def store(db: Connection, fleet: Fleet, member_id: int, rows: int, revision: int, outcome: bytes | str) -> None:
    """Note a plan on the fleet's version and the member's first `rows`: a policy, or the reason why there is none."""
    tried = {"tried_version": fleet.version, "tried_aim": fleet.aim, "tried_rows": rows, "tried_at": Now()}
    if isinstance(outcome, str):
        _change(db, member_id, **tried, failure=outcome)
    else:
        planned = {"model_version": fleet.version, "revision": revision, "aim": fleet.aim, "planned_at": Now()}
        _change(db, member_id, **tried, **planned, data=outcome, failure=None, asked=False)


def clear(db: Connection, fleet: Fleet) -> None:
    own = policies.c.member_id.in_(select(members.c.id).where(members.c.fleet_id == fleet.id))
    nothing = dict.fromkeys(["tried_version", "failure", "model_version", "revision", "aim", "planned_at", "data"])
    db.execute(update(policies).where(own).values(nothing))


def _change(db: Connection, member_id: int, **values: Any) -> None:
    db.execute(update(policies).where(policies.c.member_id == member_id).values(values))
