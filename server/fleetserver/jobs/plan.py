"""Planning for the members that need it most, one task each."""

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from sqlalchemy import Connection

from fleetmodel import FleetSpec
from fleetmodel.learning import Member
from fleetmodel.planning import Policy, plan
from fleetserver.jobs.work import Outcome, Work
from fleetserver.jobs.workers import LOST_WORKER
from fleetserver.logs import log
from fleetserver.standing import Served, Standing
from fleetserver.storage import fleets, members, policies, versions

TURN_SECONDS = 10.0
"""After this long a fleet gives way to the others, and then falls due again."""
NEIGHBOURS = 8

Planned = tuple[int, bytes]
"""The revision that was planned on, and the policy."""


def plan_members(work: Work) -> Outcome:
    """The order is worked out anew for each free worker, so a newcomer never waits behind a backlog.

    While a fit runs, it has the workers, except for one that serves the members that somebody is waiting for.
    """
    executor, slots = work.workers.open()
    began, planned, failed = time.monotonic(), 0, 0
    running: dict[Future[Planned], Standing] = {}
    while True:
        spent, fitting = (time.monotonic() - began) / TURN_SECONDS, work.fitting.is_set()
        work.advance(min(spent, 0.99))
        if spent < 1 and (free := (1 if fitting else slots) - len(running)) > 0:
            with work.database.read() as db:
                fleet = fleets.get(db, work.job.fleet_id)
                besides = [standing.record.id for standing in running.values()]
                for member_id in policies.neediest(db, fleet, free, besides, waiting=fitting):
                    standing = Standing(fleet, versions.in_service(db, fleet), members.get(db, member_id))
                    running[_submit(work, executor, db, standing)] = standing
        if not running and (spent >= 1 or not fitting):
            return Outcome(f"{planned} planned" + (f", {failed} failed" if failed else ""))
        if not running:
            time.sleep(0.1)
        for future in wait(running, 0.25, FIRST_COMPLETED).done:
            good = _store(work, running.pop(future), future)
            planned, failed = planned + good, failed + (not good)


def _submit(work: Work, executor: Executor, db: Connection, standing: Standing) -> Future[Planned]:
    """A member whose model cannot be made fails like a plan, and holds up nobody else."""
    try:
        served = work.models.serve(db, standing, busy=False)
        start = _start(work, db, served)
    except (ArithmeticError, ValueError) as error:
        future: Future[Planned] = Future()
        future.set_exception(error)
        return future
    return executor.submit(_plan, served.member, start, standing.fleet.spec)


def _plan(member: Member, start: Policy | None, spec: FleetSpec) -> Planned:
    return member.revision, plan(member, start=start, spec=spec).to_bytes()


def _start(work: Work, db: Connection, served: Served) -> Policy | None:
    """The member's own policy, or for a newcomer that of the nearest member with one."""
    if not served.lacks_policy or served.fleet.planner != "ddqn":
        return served.policy
    fit, key = work.models.fit(db, served.version), str(served.record.id)
    nearest = [int(other) for other, _ in fit.neighbours(key, NEIGHBOURS)] if key in fit.counts else []
    data = policies.nearest(db, served.fleet, nearest)
    return Policy.from_bytes(data, served.member.predictor) if data else None


def _store(work: Work, standing: Standing, future: Future[Planned]) -> bool:
    """A failed plan is noted with the member, whose last good policy stays in service."""
    outcome: bytes | str
    try:
        revision, outcome = future.result()
    except LOST_WORKER:
        raise
    except Exception as error:
        revision, outcome = 0, str(error) or type(error).__name__
        log("a plan has failed", logging.ERROR, error, fleet=standing.fleet.name, member=standing.record.name)
    with work.database.write() as db:
        fleet = fleets.get(db, standing.fleet.id, lock=True)
        if fleet.aim == standing.fleet.aim and standing.version.version >= fleet.purged_before:
            policies.store(db, standing.fleet, standing.record.id, standing.rows, revision, outcome)
    return isinstance(outcome, bytes)
