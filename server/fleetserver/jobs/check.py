"""Searching new rows for faults and changes, so that lists show them even for members that nobody asks about."""

import time

from sqlalchemy import Connection

from fleetserver.jobs.work import Outcome, Work
from fleetserver.standing import Standing
from fleetserver.storage import fleets, members, versions

TURN_SECONDS = 1.0
MEMBERS = 2000


def check(work: Work) -> Outcome:
    stop, found = time.monotonic() + TURN_SECONDS, {}
    with work.database.read() as db:
        fleet = fleets.get(db, work.job.fleet_id)
        if (version := versions.current(db, fleet)) is None:
            return Outcome("the fleet has no model")
        for member_id in members.unchecked(db, fleet, MEMBERS):
            record = members.get(db, member_id)
            found[member_id] = record.transitions, *_health(work, db, Standing(fleet, version, record))
            if time.monotonic() > stop:
                break
    with work.database.write() as db:
        if fleets.get(db, fleet.id, lock=True).version == version.version:
            members.mark_checked(db, found)
    return Outcome(f"{len(found)} checked", version.version)


def _health(work: Work, db: Connection, standing: Standing) -> tuple[str | None, float | None]:
    """The member's flag, and the time of its latest change."""
    try:
        served = work.models.serve(db, standing, busy=False)
    except (ArithmeticError, ValueError) as error:
        return f"its model cannot be made: {error}", standing.record.changed_at
    return served.member.flag, served.changes[-1].time.timestamp() if served.changes else None
