"""Planning for the members that need it most, one task each."""

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait

from sqlalchemy import Connection

from fleetmodel import FleetSpec
from fleetmodel.learning import Member
from fleetmodel.planning import Policy, plan
from fleetserver.jobs.work import Outcome, Work
from fleetserver.jobs.workers import LOST_WORKER
from fleetserver.logs import log
from fleetserver.models import Served, Standing
from fleetserver.storage import fleets, members, policies, versions

TURN_SECONDS = 10.0
"""After this long a fleet gives way to the others, and then falls due again."""
NEIGHBOURS = 8


def plan_members(work: Work) -> Outcome:
    """The order is worked out anew for each free worker, so a newcomer never waits behind a backlog.

    While a fit runs, it has the workers, except for one that serves the members that somebody is waiting for.
    """
    executor, slots = work.workers.open()
    began, planned, failed = time.monotonic(), 0, 0
    running: dict[Future[Policy], Served] = {}
    while True:
        spent, fitting = (time.monotonic() - began) / TURN_SECONDS, work.fitting.is_set()
        work.advance(min(spent, 0.99))
        if spent < 1 and (free := (1 if fitting else slots) - len(running)) > 0:
            for served, start in _neediest(work, free, [each.record.id for each in running.values()], fitting):
                running[executor.submit(_plan, served.member, start, served.fleet.spec)] = served
        if not running and (spent >= 1 or not fitting):
            return Outcome(f"{planned} planned" + (f", {failed} failed" if failed else ""))
        if not running:
            time.sleep(0.1)
        for future in wait(running, 0.25, FIRST_COMPLETED).done:
            good = _store(work, running.pop(future), future)
            planned, failed = planned + good, failed + (not good)


def _plan(member: Member, start: Policy | None, spec: FleetSpec) -> Policy:
    return plan(member, start=start, spec=spec)


def _neediest(work: Work, limit: int, besides: list[int], waiting: bool) -> list[tuple[Served, Policy | None]]:
    with work.database.read() as db:
        fleet = fleets.get(db, work.job.fleet_id)
        if (version := versions.current(db, fleet)) is None:
            return []
        chosen = policies.neediest(db, fleet, limit, besides, waiting=waiting)
        found = [work.models.serve(db, Standing(fleet, version, members.get(db, each)), busy=False) for each in chosen]
        return [(served, _start(work, db, served)) for served in found]


def _start(work: Work, db: Connection, served: Served) -> Policy | None:
    """The member's own policy, or for a newcomer that of the nearest member with one."""
    if not served.lacks_policy or served.fleet.planner != "ddqn":
        return served.policy
    fit, key = work.models.fit(db, served.version), str(served.record.id)
    nearest = [int(other) for other, _ in fit.neighbours(key, NEIGHBOURS)] if key in fit.counts else []
    data = policies.nearest(db, served.fleet, nearest)
    return Policy.from_bytes(data, served.member.predictor) if data else None


def _store(work: Work, served: Served, future: Future[Policy]) -> bool:
    """A failed plan is noted with the member, whose last good policy stays in service."""
    outcome: bytes | str
    try:
        outcome = future.result().to_bytes()
    except LOST_WORKER:
        raise
    except Exception as error:
        outcome = str(error) or type(error).__name__
        log("a plan has failed", logging.ERROR, error, fleet=served.fleet.name, member=served.record.name)
    with work.database.write() as db:
        fleet = fleets.get(db, served.fleet.id, lock=True)
        if fleet.aim == served.fleet.aim and served.version.version >= fleet.purged_before:
            policies.store(db, served.fleet, served.record.id, served.rows, served.member.revision, outcome)
    return isinstance(outcome, bytes)
