"""Fitting a new model version, and putting it in service if it deserves that."""

import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
from sqlalchemy import Connection

from fleetmodel import MemberSettings, Rows
from fleetmodel.learning import Fit, fit_fleet
from fleetserver.jobs.comparison import objection
from fleetserver.jobs.work import Outcome, TakenOverError, Work
from fleetserver.operations.versions import withdraw
from fleetserver.storage import fleets, jobs, members, policies, rows, versions
from fleetserver.storage.database import Database, Now, now
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.versions import Version

POLICY_WAIT = 10.0
"""A refit that was asked for ends only when the policies have followed, or after so many seconds."""


class _OutdatedError(Exception):
    """A member was deleted during the fit, which must not remember it."""


class StoredSource:
    """The rows that a fleet had at one moment, read from the database a few members at a time."""

    def __init__(self, database: Database, db: Connection, fleet: Fleet) -> None:
        self._database, self._spec = database, fleet.spec
        self.since = max(now(db) - fleet.retention, 0.0) if fleet.retention else 0.0
        self.counts = {str(member_id): count for member_id, count in rows.counts(db, fleet, self.since).items()}

    def load(self, names: Iterable[str]) -> Mapping[str, Rows]:
        return {name: history.rows for name, history in self.histories(names).items()}

    def histories(self, names: Iterable[str]) -> dict[str, rows.History]:
        wanted = [name for name in names if name in self.counts]
        with self._database.read() as db:
            found = rows.histories(db, self._spec, [int(name) for name in wanted], self.since)
        if len(found) < len(wanted):
            raise _OutdatedError
        return {name: found[int(name)][: self.counts[name]].arranged(self.counts[name]) for name in wanted}

    def placed(self, name: str, settings: MemberSettings) -> MemberSettings:
        """`repaired_after` is stored as a position, and the model counts rows, which expire and are backfilled."""
        if not settings.repaired_after or name not in self.counts:
            return settings
        before = np.flatnonzero(self.histories([name])[name].positions < settings.repaired_after)
        return settings.model_copy(update={"repaired_after": int(before.max(initial=-1)) + 1})


def refit(work: Work) -> Outcome:
    while True:
        with suppress(_OutdatedError):
            outcome = _refit(work)
            break
    work.wake()
    give_up = time.monotonic() + POLICY_WAIT
    while time.monotonic() < give_up:
        with work.database.read() as db:
            asked = jobs.describe(db, work.job.id).reason == jobs.REQUESTED
            if not (asked and policies.neediest(db, fleets.get(db, work.job.fleet_id), 1)):
                break
        time.sleep(0.05)
    return outcome


def _refit(work: Work) -> Outcome:
    began = time.monotonic()
    with work.database.write() as db:
        fleet = _locked(db, work)
        fleets.change(db, fleet, refit_at=Now(), refit_rows=members.total_rows(db, fleet))
    with work.database.read() as db:
        fleet = fleets.get(db, fleet.id)
        source, current, settings = (
            StoredSource(work.database, db, fleet),
            versions.current(db, fleet),
            members.settings(db, fleet),
        )
        old = work.models.fit(db, current) if current and current.deletions == fleet.deletions else None
    if not source.counts:
        return _without_rows(work, fleet)
    total = sum(source.counts.values())
    executor, _ = work.workers.open()
    work.fitting.set()
    try:
        fit = fit_fleet(
            fleet.spec,
            source,
            seed=0,
            warm=old,
            settings={str(key): source.placed(str(key), each) for key, each in settings.items()},
            executor=executor,
            progress=lambda share: work.advance(0.95 * share),
        )
    finally:
        work.fitting.clear()
    comparable = current and current.edition == fleet.edition
    held_back = objection(work.database, fleet, source.since, fit, old if comparable else None)
    key, seconds = secrets.token_hex(16), time.monotonic() - began
    version = Version(
        fleet.id, 0, key, fleet.edition, fleet.deletions, source.since, len(source.counts), total, seconds, held_back
    )
    return _store(work, version, fit)


def _store(work: Work, version: Version, fit: Fit) -> Outcome:
    data = fit.to_bytes()
    with work.database.write() as db:
        fleet = _locked(db, work)
        if fleet.deletions != version.deletions:
            raise _OutdatedError
        number, current = fleet.last_version + 1, versions.current(db, fleet)
        fleet = fleets.change(db, fleet, last_version=number)
        versions.add(db, version._replace(version=number), data)
        if current and current.deletions != fleet.deletions:
            fleet = fleets.change(db, fleet, pinned=False, purged_before=number)
        if version.held_back or fleet.pinned:
            summary = f"version {number} is not in service: {version.held_back or 'the fleet is pinned'}"
        else:
            summary = f"version {number} is in service"
            fleet = fleets.change(db, fleet, version=number)
            members.set_flags(db, fleet, {int(key): reason for key, reason in fit.flagged.items()})
        versions.prune(db, fleet, work.settings.keep_versions)
    return Outcome(summary, number)


def _without_rows(work: Work, fleet: Fleet) -> Outcome:
    if fleet.version is None and not fleet.deletions:
        raise ValueError(f"fleet {fleet.name!r} has no rows to fit")
    with work.database.write() as db:
        withdraw(db, _locked(db, work))
    return Outcome("no rows are left, so the fleet has no model")


def _locked(db: Connection, work: Work) -> Fleet:
    fleet = fleets.find(db, work.job.fleet_id, lock=True)
    if fleet is None or not work.ours or not jobs.renew(db, work.job, work.settings.lease, work.progress):
        raise TakenOverError
    return fleet
