"""Searching new rows for faults and changes, so that lists show them even for members that nobody asks about."""

import time

from fleetserver.jobs.work import Outcome, Work
from fleetserver.models import Standing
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
            served = work.models.serve(db, Standing(fleet, version, members.get(db, member_id)), busy=False)
            changed_at = served.changes[-1].time.timestamp() if served.changes else None
            found[member_id] = served.record.transitions, served.member.flag, changed_at
            if time.monotonic() > stop:
                break
    with work.database.write() as db:
        if fleets.get(db, fleet.id, lock=True).version == version.version:
            members.mark_checked(db, found)
    return Outcome(f"{len(found)} checked", version.version)
