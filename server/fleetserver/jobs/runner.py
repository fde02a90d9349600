"""Takes stored jobs and runs them. Each kind has a thread of its own, so no kind waits in line behind another."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from fleetclient.admin.messages import JobKind
from fleetserver.errors import UnavailableError
from fleetserver.jobs.check import check
from fleetserver.jobs.plan import plan_members
from fleetserver.jobs.refit import refit
from fleetserver.jobs.schedule import Schedule
from fleetserver.jobs.work import Outcome, TakenOverError, Work
from fleetserver.jobs.workers import LOST_WORKER, Workers
from fleetserver.logs import log
from fleetserver.models import Models
from fleetserver.settings import Settings
from fleetserver.storage import jobs
from fleetserver.storage.database import Database

TASKS: dict[JobKind, Callable[[Work], Outcome]] = {"refit": refit, "plan": plan_members, "check": check}
ATTEMPTS = 5
"""A job that has lost its process, its workers or its database this often has failed."""
TICK_SECONDS = 0.25


class Runner:
    def __init__(self, settings: Settings, database: Database, workers: Workers) -> None:
        self._settings, self._database, self._workers = settings, database, workers
        self._models = Models(max(settings.cache_megabytes // 4, 1))
        self._schedule = Schedule(settings, self._database)
        self._running: dict[JobKind, Work] = {}
        self._woken, self._fitting, self._stopping = threading.Event(), threading.Event(), threading.Event()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def run(self) -> None:
        threading.Thread(target=self._renew_leases, daemon=True).start()
        with suppress(OSError, ImportError):  # the first job reports it
            self._workers.open()
        while not self._stopping.is_set():
            self._woken.clear()
            began = time.thread_time()
            try:
                for kind in self._schedule.tick() - self._running.keys():
                    self._start(kind)
            except UnavailableError:
                pass  # the API process has logged it
            except Exception as error:
                log("the schedule has failed", logging.ERROR, error)
                self._stopping.wait(5)
            cost = time.thread_time() - began
            self._stopping.wait(3 * cost)
            self._woken.wait(max(TICK_SECONDS, 50 * cost))

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Give the running jobs up, so that the next process takes them at once."""
        self._stopping.set()
        self.wake()
        for work in list(self._running.values()):
            work.ours = False
            with suppress(UnavailableError), self._database.write() as db:
                jobs.renew(db, work.job, 0, 0)
        self._workers.close()

    def _start(self, kind: JobKind) -> None:
        with self._database.read() as db:
            job = jobs.available(db, kind)
        if job:
            with self._database.write() as db:
                job = jobs.take(db, job, self._settings.lease)
        if job:
            work = Work(job, self._settings, self._database, self._models, self._workers, self._fitting, self.wake)
            self._running[kind] = work
            threading.Thread(target=self._carry_out, args=(work,), daemon=True).start()

    def _carry_out(self, work: Work) -> None:
        try:
            with suppress(UnavailableError):  # the lease runs out, and the job is taken again
                self._attempt(work)
        finally:
            del self._running[work.job.kind]
            self.wake()

    def _attempt(self, work: Work) -> None:
        job = work.job
        try:
            if job.attempts > ATTEMPTS:
                raise RuntimeError(f"its process has died {ATTEMPTS} times")
            outcome = TASKS[job.kind](work)
        except TakenOverError:
            return
        except Exception as error:
            if work.ours:
                self._report_failure(work, error)
        else:
            with self._database.write() as db:
                jobs.succeed(db, job, *outcome)
            log(outcome.summary, logging.INFO if job.kind == "refit" else logging.DEBUG, job=job.id, kind=job.kind)

    def _report_failure(self, work: Work, error: Exception) -> None:
        job, cause = work.job, str(error) or type(error).__name__
        passing = isinstance(error, (OSError, *LOST_WORKER))
        work.ours = False
        with self._database.write() as db:
            again = passing and job.attempts < ATTEMPTS
            exists = jobs.renew(db, job, 2 ** (job.attempts - 1) - 1, 0) if again else jobs.fail(db, job, cause)
        if exists:
            log(f"a job has failed: {cause}", logging.ERROR, None if passing else error, job=job.id, kind=job.kind)

    def _renew_leases(self) -> None:
        while not self._stopping.wait(min(self._settings.lease / 3, 1.0)):
            for work in list(self._running.values()):
                with suppress(UnavailableError), self._database.write() as db:
                    if work.ours and not jobs.renew(db, work.job, self._settings.lease, work.progress):
                        work.ours = False
