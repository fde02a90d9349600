"""Storing rows, each exactly once. Many uploads share one transaction, and so one fsync."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import to_json
from sqlalchemy import Connection, Select, bindparam, func, insert, select, update

from fleetclient.wire import Acted, Receipt, Rejection
from fleetmodel import Rows
from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.reading import Faults
from fleetserver.errors import NotFoundError, ServiceError, UnavailableError
from fleetserver.storage.database import Now
from fleetserver.storage.rows import DOUBLE, decode
from fleetserver.storage.tables import chunks, members

CALENDAR = 1e8
"""Smaller times, before 1973, are taken to count from the start of an episode, so they may repeat."""


@dataclass(frozen=True)
class Upload:
    """One member's batch: the good `rows`, and the `faults` of the others by their position in the batch."""

    member_id: int
    layout: int
    rows: Rows
    faults: Faults
    stream: str | None = None
    first: int = 0
    acted: Sequence[Acted | None] | None = None
    imported: bool = False


@dataclass(frozen=True)
class Stored:
    receipt: Receipt
    late: bool


@dataclass
class _Tail:
    """Where a member's rows end."""

    member: int
    layout: int
    transitions: int
    stream: str | None
    stream_end: int
    latest_time: float | None
    last_seen: float | None
    now: float


_TAIL = ("transitions", "stream", "stream_end", "latest_time", "last_seen")
_LOCK: Select[*tuple[Any, ...]] = (
    select(members.c.id, members.c.layout, *members.c[_TAIL], Now())
    .where(members.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(members.c.id)
    .with_for_update(key_share=True)
)
_ADVANCE = update(members).where(members.c.id == bindparam("member"))
_INSERT = insert(chunks)
_IN_STREAM = (chunks.c.member_id == bindparam("member")) & (chunks.c.stream == bindparam("stream"))
_STREAM_END = select(func.max(chunks.c.last) + 1).where(_IN_STREAM)


def append(db: Connection, uploads: Sequence[Upload]) -> list[Stored | ServiceError]:
    """Store what is new in each upload, in order."""
    tails = {row[0]: _Tail(*row) for row in db.execute(_LOCK, {"ids": list({each.member_id for each in uploads})})}
    writer = _Writer(db)
    results: list[Stored | ServiceError] = []
    for upload in uploads:
        if (tail := tails.get(upload.member_id)) is None:
            results.append(NotFoundError("the member has been deleted"))
        elif tail.layout != upload.layout:
            results.append(UnavailableError("the fleet's signals have just changed"))
        else:
            results.append(writer.add(upload, tail))
    writer.flush()
    if tails:
        db.execute(_ADVANCE, [{key: getattr(tail, key) for key in ("member", *_TAIL)} for tail in tails.values()])
    return results


class _Writer:
    """Gathers chunks for one INSERT, and writes them early only when it must read them back."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._waiting: list[dict[str, Any]] = []

    def flush(self) -> None:
        if self._waiting:
            self._db.execute(_INSERT, self._waiting)
            self._waiting = []

    def add(self, upload: Upload, tail: _Tail) -> Stored:
        rows = upload.rows
        if upload.stream and upload.stream != tail.stream:
            self.flush()
            tail.stream = upload.stream
            tail.stream_end = self._db.scalar(_STREAM_END, {"member": tail.member, "stream": tail.stream}) or 0
        if not upload.imported:
            tail.last_seen = tail.now
        resent = upload.stream is not None and upload.first < tail.stream_end
        if len(rows) and not (resent or upload.imported or upload.faults):
            self._write(upload, tail, rows, 0, late=False)
            return Stored(Receipt(accepted=len(rows), duplicates=0, rejected=[]), late=False)
        return self._sort_out(upload, tail, resent)

    def _sort_out(self, upload: Upload, tail: _Tail, resent: bool) -> Stored:
        rows, faults = upload.rows, dict(upload.faults)
        places = np.delete(np.arange(len(rows) + len(faults)), list(faults))
        known = other = late = np.zeros(len(rows), dtype=bool)
        if resent and len(rows):
            known, other = self._match_numbers(tail, rows, upload.first + places)
        if upload.imported and tail.latest_time is not None and (rows.time <= tail.latest_time + _near(rows)).any():
            known = known | self._match_times(tail, rows)
            late = ~known & (rows.time >= CALENDAR) & (rows.time < tail.latest_time)
        for place in places[other].tolist():
            faults[place] = f"number {upload.first + place} of this stream is already stored with other content"
        new = np.flatnonzero(~known)
        breaks = np.flatnonzero((np.diff(places[new]) > 1) | np.diff(late[new])) + 1
        for start, end in pairwise([0, *breaks.tolist(), len(new)] if len(new) else []):
            self._write(upload, tail, rows[new[start:end]], int(places[new[start]]), bool(late[new[start]]))
        rejected = [Rejection(row=row, reason=reason) for row, reason in sorted(faults.items())]
        duplicates = int(known.sum() - other.sum())
        return Stored(Receipt(accepted=len(new), duplicates=duplicates, rejected=rejected), bool(late.any()))

    def _write(self, upload: Upload, tail: _Tail, rows: Rows, place: int, late: bool) -> None:
        """One chunk of `rows`, which follow each other from `place` in their batch."""
        size = len(rows)
        times = [time for time in rows.time.tolist() if time == time]
        earliest, latest = (min(times), max(times)) if times else (None, None)
        last = upload.first + place + size - 1 if upload.stream else None
        acted = upload.acted[place : place + size] if upload.acted else ()
        self._waiting.append(
            {
                "member_id": tail.member,
                "position": tail.transitions,
                "size": size,
                "stream": upload.stream,
                "last": last,
                "earliest": earliest,
                "latest": latest,
                "late": late,
                "received_at": tail.now,
                "acted": to_json(acted, exclude_none=True).decode() if any(acted) else None,
                "data": rows.values.astype(DOUBLE, copy=False).tobytes(),
            }
        )
        tail.transitions += size
        if last is not None:
            tail.stream_end = max(tail.stream_end, last + 1)
        if latest is not None and (tail.latest_time is None or latest > tail.latest_time):
            tail.latest_time = latest

    def _match_numbers(self, tail: _Tail, rows: Rows, numbers: Integers) -> tuple[Mask, Mask]:
        """Which `numbers` are taken, and which of those by other content."""
        self.flush()
        query = select(chunks.c.size, chunks.c.data, chunks.c.last).where(
            _IN_STREAM, chunks.c.last >= int(numbers[0]), chunks.c.last - chunks.c.size < int(numbers[-1])
        )
        found = self._db.execute(query.order_by(chunks.c.last), {"member": tail.member, "stream": tail.stream}).all()
        taken = np.concatenate([numbers[:0], *(np.arange(last - size, last) + 1 for size, _, last in found)])
        known = np.isin(numbers, taken)
        before = decode(rows.spec, found)[np.searchsorted(taken, numbers[known])]
        other = np.zeros_like(known)
        other[known] = _content(before) != _content(rows[known])
        return known, other

    def _match_times(self, tail: _Tail, rows: Rows) -> Mask:
        """Which rows are stored already: the same date, or the same elapsed time and content."""
        self.flush()
        near = _near(rows)
        query = select(chunks.c.size, chunks.c.data).where(
            chunks.c.member_id == tail.member,
            chunks.c.latest >= float(np.nanmin(rows.time)) - near,
            chunks.c.earliest <= float(np.nanmax(rows.time)) + near,
        )
        before = decode(rows.spec, self._db.execute(query).all())
        times = np.sort(before.time)
        same_time: Mask = np.searchsorted(times, rows.time + near) > np.searchsorted(times, rows.time - near, "right")
        if (elapsed := same_time & (rows.time < CALENDAR)).any():
            same_time[elapsed] = np.isin(_content(rows[elapsed]), _content(before))
        return same_time


def _near(rows: Rows) -> float:
    """Two steps of one member cannot start this close together."""
    return rows.spec.step / 2 if rows.spec.step else 5e-4


def _content(rows: Rows) -> Any:
    """Each row without its past, whose length the spec may change, as one comparable value."""
    values: Array = np.nan_to_num(rows.values[:, : len(rows.spec.signals) + len(rows.spec.state) + 3], nan=np.inf)
    return np.ascontiguousarray(values + 0.0).view(f"V{8 * values.shape[1]}").ravel()
