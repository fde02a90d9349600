"""What a job has to work with."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fleetserver.jobs.workers import Workers
from fleetserver.models import Models
from fleetserver.settings import Settings
from fleetserver.storage.database import Database
from fleetserver.storage.jobs import Job


class TakenOverError(Exception):
    """The job is no longer ours: another process holds it, or its fleet is gone."""


class Outcome(NamedTuple):
    summary: str
    model_version: int | None = None


@dataclass
class Work:
    job: Job
    settings: Settings
    database: Database
    models: Models
    workers: Workers
    fitting: threading.Event
    """Set while this process has a fit on the workers."""
    wake: Callable[[], None]
    """Look for work that has fallen due."""
    progress: float = 0.0
    ours: bool = True

    def advance(self, progress: float) -> None:
        if not self.ours:
            raise TakenOverError
        self.progress = progress
