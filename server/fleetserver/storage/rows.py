"""Reading rows back. A member's rows have the positions 0, 1, ... in the order of their arrival."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import BigInteger, Connection, bindparam, cast, delete, exists, func, select

from fleetclient.wire import Acted
from fleetmodel import FleetSpec, Rows
from fleetmodel.arrays import Array, Integers, Mask
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.tables import chunks, members

DOUBLE = np.dtype("<f8")


@dataclass(frozen=True)
class History:
    """Rows of one member, with the position of each, when it arrived, and whether it came late, in a backfill."""

    rows: Rows
    positions: Integers
    received: Array
    late: Mask

    def __getitem__(self, which: slice | Integers | Mask) -> "History":
        return History(self.rows[which], self.positions[which], self.received[which], self.late[which])

    def arranged(self, fitted: int) -> "History":
        """The rows as a model sees them, if it was fitted on the first `fitted`.

        Among those, a late row goes where its time belongs. After them it waits for the next fit, because the model
        would take it for the member's present. A row without a time gets that of its arrival.
        """
        np.copyto(self.rows.time, self.received, where=np.isnan(self.rows.time))
        if not self.late.any():
            return self
        times, late = self.rows.time[:fitted], self.late[:fitted]
        clock = np.maximum.accumulate(np.where(late, -np.inf, times))
        order = np.argsort(np.where(late, times, clock), kind="stable")
        return self[np.concatenate([order, fitted + np.flatnonzero(~self.late[fitted:])])]


_HISTORY = select(*chunks.c["size", "data", "position", "late", "received_at", "member_id"]).where(
    chunks.c.received_at >= bindparam("since")
)
_OF_ONE = _HISTORY.where(
    chunks.c.member_id == bindparam("member"),
    chunks.c.position >= bindparam("start"),
    chunks.c.position < bindparam("end"),
).order_by(chunks.c.position)
_OF_MANY = _HISTORY.where(chunks.c.member_id.in_(bindparam("members", expanding=True))).order_by(
    chunks.c.member_id, chunks.c.position
)
_ACTED = TypeAdapter(list[Acted | None])


def history(db: Connection, spec: FleetSpec, member_id: int, since: float, start: int, end: int) -> History:
    """The rows from `start` to `end` that were received `since`. Both are counts that the member once had."""
    found = db.execute(_OF_ONE, {"member": member_id, "since": since, "start": start, "end": end}).all()
    return _history(spec, found)


def histories(db: Connection, spec: FleetSpec, member_ids: Sequence[int], since: float) -> dict[int, History]:
    result: dict[int, History] = {}
    for first in range(0, len(member_ids), 500):
        found = db.execute(_OF_MANY, {"since": since, "members": member_ids[first : first + 500]}).all()
        result |= {member_id: _history(spec, list(own)) for member_id, own in groupby(found, lambda chunk: chunk[5])}
    return result


def counts(db: Connection, fleet: Fleet, since: float) -> dict[int, int]:
    """How many rows each member with any has received `since`."""
    query = select(members.c.id, members.c.transitions).where(members.c.transitions > 0)
    if since:
        query = select(members.c.id, cast(func.sum(chunks.c.size), BigInteger)).join_from(members, chunks)
        query = query.where(chunks.c.received_at >= since).group_by(members.c.id)
    return dict(db.execute(query.where(members.c.fleet_id == fleet.id).order_by(members.c.id)).all())


def window(db: Connection, spec: FleetSpec, member_id: int, start: int, end: int) -> tuple[History, list[Acted | None]]:
    """The rows that remain at any positions from `start` to `end`, and who acted in each."""
    opening = select(func.max(chunks.c.position)).where(chunks.c.member_id == member_id, chunks.c.position <= start)
    whole, _, acted = block(db, spec, [member_id], db.scalar(opening) or 0, end)
    first, last = np.searchsorted(whole.positions, [start, end]).tolist()
    return whole[first:last], [acted.get(index) for index in range(first, last)]


def block(
    db: Connection, spec: FleetSpec, member_ids: Sequence[int], start: int, end: int
) -> tuple[History, Integers, dict[int, Acted]]:
    """These members' chunks that begin from `start` to `end`: their rows, each one's member, and who acted in which."""
    query = _OF_MANY.add_columns(chunks.c.acted).where(chunks.c.position >= start, chunks.c.position < end)
    found: Sequence[Sequence[Any]] = db.execute(query, {"since": 0.0, "members": member_ids}).all()
    sizes = [chunk[0] for chunk in found]
    told = (
        (first, _ACTED.validate_json(chunk[6]))
        for first, chunk in zip(accumulate([0, *sizes]), found, strict=False)
        if chunk[6]
    )
    acted = {index: each for first, own in told for index, each in enumerate(own, first) if each}
    return _history(spec, found), np.repeat(np.array([chunk[5] for chunk in found], dtype=np.int64), sizes), acted


def any_between(db: Connection, fleet: Fleet, start: float, end: float) -> bool:
    """Whether a member's oldest row since `start` was received before `end`."""
    own = select(chunks.c.received_at).where(chunks.c.member_id == members.c.id, chunks.c.received_at >= start)
    oldest = own.order_by(chunks.c.position).limit(1).scalar_subquery()
    return start < end and bool(db.scalar(select(exists().where(members.c.fleet_id == fleet.id, oldest < end))))


def expire(db: Connection, fleet: Fleet, before: float) -> None:
    own = select(members.c.id).where(members.c.fleet_id == fleet.id)
    db.execute(delete(chunks).where(chunks.c.member_id.in_(own), chunks.c.received_at < before))


def decode(spec: FleetSpec, found: Sequence[Sequence[Any]]) -> Rows:
    """The rows of chunks that begin with `size` and `data`. Their widths differ if the spec's history has changed."""
    parts = [
        Rows.from_stored(spec, np.frombuffer(b"".join([chunk[1] for chunk in run]), DOUBLE).reshape(-1, width))
        for width, run in groupby(found, lambda chunk: len(chunk[1]) // (8 * chunk[0]))
    ]
    return Rows.join(spec, parts)


def _history(spec: FleetSpec, found: Sequence[Sequence[Any]]) -> History:
    sizes, starts, late = (np.array([chunk[column] for chunk in found], dtype=np.int64) for column in (0, 2, 3))
    positions = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
    received = np.repeat([chunk[4] for chunk in found], sizes)
    return History(decode(spec, found), positions, received, np.repeat(late > 0, sizes))
