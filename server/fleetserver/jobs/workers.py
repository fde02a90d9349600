"""Where fits and plans are computed: local processes, or a Dask cluster. Either is a `concurrent.futures.Executor`."""

import multiprocessing
import os
import threading
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from typing import Any, Protocol

from fleetmodel.extras import needs_extra
from fleetserver.errors import UnavailableError
from fleetserver.settings import Settings

LOST_WORKER = (BrokenExecutor, CancelledError)
"""What a task raises when not it but its worker or its scheduler has failed."""


class Workers(Protocol):
    def open(self) -> tuple[Executor, int]:
        """An executor that works, and how many tasks it runs at once."""

    def close(self) -> None: ...


def workers_for(settings: Settings) -> Workers:
    return DaskWorkers(settings.dask_scheduler) if settings.dask_scheduler else LocalWorkers(settings.workers)


class LocalWorkers:
    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: ProcessPoolExecutor | None = None
        self._lock = threading.Lock()

    def open(self) -> tuple[Executor, int]:
        with self._lock:
            if self._pool is None or not _works(self._pool):
                forks = "forkserver" in multiprocessing.get_all_start_methods()
                context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
                context.set_forkserver_preload(["fleetmodel.learning", "fleetmodel.planning", __name__])
                self._pool = ProcessPoolExecutor(self._count, context, initializer=_end_with_parent)
                self._pool.submit(int)  # start the fork server now, not with the first fit
            return self._pool, self._count

    def close(self) -> None:
        for worker in multiprocessing.active_children():
            worker.kill()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


class DaskWorkers:
    """Dask itself computes the tasks of a lost worker again."""

    def __init__(self, scheduler: str) -> None:
        self._scheduler = scheduler
        self._client: Any = None
        self._lock = threading.Lock()

    def open(self) -> tuple[Executor, int]:
        with needs_extra("dask", "A Dask scheduler"):
            import distributed
        with self._lock:
            if self._client is None or self._client.status != "running":
                self.close()
                self._client = distributed.Client(self._scheduler, timeout=5, set_as_default=False)  # type: ignore[no-untyped-call]
            if not (threads := sum(self._client.nthreads().values())):
                raise UnavailableError(f"the Dask scheduler at {self._scheduler} has no workers")
            return self._client.get_executor(pure=False), threads

    def close(self) -> None:
        if client := self._client:
            self._client = None
            client.close()


def _works(pool: Executor) -> bool:
    """A pool refuses all work once one of its processes has died."""
    try:
        pool.submit(int)
    except BrokenExecutor:
        return False
    return True


def _end_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
