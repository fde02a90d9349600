"""What falls due by itself. Every runner looks, and the database sees to it that a job is queued only once."""

import time

from sqlalchemy import Connection

from fleetclient.admin.messages import JobKind
from fleetserver.settings import Settings
from fleetserver.storage import fleets, jobs, members, policies, rows, versions
from fleetserver.storage.database import Database, now
from fleetserver.storage.fleets import Fleet
from fleetserver.storage.jobs import Latest

AFTER_FAILURE = 30.0
"""Seconds before work that has failed falls due again."""
REST: dict[JobKind, int] = {"refit": 2, "plan": 0, "check": 5}
"""After a job, its kind rests for this many times as long as it took, which leaves room for the other kinds."""
RETENTION_SLACK = 1.1
"""A version reads all the rows that it was fitted on, so it is replaced when they are a tenth past their time."""


class Schedule:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._fleets: dict[int, Fleet] = {}
        self._swept: dict[int, float] = {}

    def tick(self) -> set[JobKind]:
        """Queue what is due, and return the kinds of which a job is unfinished."""
        with self._database.read() as db:
            known = self._fleets  # an unchanged fleet keeps its parsed spec
            self._fleets = {new.id: known[new.id] if known.get(new.id) == new else new for new in fleets.everyone(db)}
            latest, totals, moment = jobs.latest(db), members.totals(db), now(db)
            due = [
                (fleet, kind, reason)
                for fleet in self._fleets.values()
                for kind in REST
                if self._rested(kind, latest.get((fleet.id, kind)), moment)
                and (reason := self._reason(db, fleet, kind, totals.get(fleet.id, (0, 0)), moment))
            ]
        for fleet, kind, reason in due:
            with self._database.write() as db:
                unchanged = fleets.find(db, fleet.id, lock=True) == fleet
                if unchanged and jobs.latest(db).get((fleet.id, kind)) == latest.get((fleet.id, kind)):
                    jobs.enqueue(db, fleet, kind, reason)
        for fleet in self._fleets.values():
            self._expire(fleet, latest.get((fleet.id, "refit")))
        return {kind for _, kind, _ in due} | {kind for (_, kind), job in latest.items() if job.finished_at is None}

    def _rested(self, kind: JobKind, job: Latest | None, moment: float) -> bool:
        if job is None or job.finished_at is None or job.started_at is None:
            return job is None
        pause = {"refit": self._settings.refit_pause, "plan": 0.0, "check": 1.0}[kind]
        rest = pause and max(pause, REST[kind] * (job.finished_at - job.started_at))
        return moment - job.finished_at >= (AFTER_FAILURE if job.status == "failed" and kind != "refit" else rest)

    def _reason(
        self, db: Connection, fleet: Fleet, kind: JobKind, totals: tuple[int, int], moment: float
    ) -> str | None:
        stored, checked = totals
        if kind == "plan":
            return "policies are out of date" if policies.neediest(db, fleet, 1) else None
        if kind == "check":
            return "there are new rows" if fleet.version is not None and stored > checked else None
        return self._reason_to_refit(db, fleet, stored, moment)

    def _reason_to_refit(self, db: Connection, fleet: Fleet, stored: int, moment: float) -> str | None:
        settings, version, waited = self._settings, versions.current(db, fleet), moment - fleet.refit_at
        if version and version.deletions != fleet.deletions:
            return "a member was deleted" if waited > AFTER_FAILURE else None
        if fleet.pinned:
            return None
        if (
            version
            and fleet.retention
            and waited > min(AFTER_FAILURE, fleet.retention / 10)
            and rows.any_between(db, fleet, version.since, moment - RETENTION_SLACK * fleet.retention)
        ):
            return "rows have expired"
        if not settings.auto_refit:
            return None
        if stored > fleet.refit_rows and (version is None or stored >= fleet.refit_rows * (1 + settings.refit_growth)):
            return "there are many new rows" if version else "the fleet has no model"
        behind = stored > fleet.refit_rows or (version.edition != fleet.edition if version else stored > 0)
        return "it is time" if behind and waited > settings.refit_interval else None

    def _expire(self, fleet: Fleet, refit: Latest | None) -> None:
        """Drop the versions that read expired rows, and at the next sweep the rows that no version reads."""
        if not fleet.retention or (refit and refit.finished_at is None):
            return
        if time.monotonic() < self._swept.get(fleet.id, 0.0):
            return
        self._swept[fleet.id] = time.monotonic() + min(fleet.retention / 10, 600)
        with self._database.write() as db:
            if (locked := fleets.find(db, fleet.id, lock=True)) and locked.retention:
                needed, expired = versions.needed_since(db, locked), now(db) - locked.retention
                rows.expire(db, locked, expired if needed is None else min(needed, expired))
                versions.prune(db, locked, self._settings.keep_versions, now(db) - RETENTION_SLACK * locked.retention)
