"""Running the parts of a fit on any executor: threads, processes or a cluster."""

import multiprocessing
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

import loky

from fleetmodel.threads import single_threaded

T = TypeVar("T")

IN_FLIGHT = 16
"""The most tasks whose rows or results wait in the coordinator's memory."""


def own_workers(much_work: bool) -> Executor:
    """A process for each core if that is worth a second's start-up, and else one thread.

    More threads would only wait for the interpreter lock. Unlike the standard library's processes, loky's do not
    import the user's script again.
    """
    cores = min(loky.cpu_count(), IN_FLIGHT)
    if much_work and cores > 1 and not multiprocessing.current_process().daemon:  # a daemon may have no children
        env = {"OPENBLAS_NUM_THREADS": "1"}
        return cast(Executor, loky.ProcessPoolExecutor(cores, initializer=_end_with_parent, env=env))
    return ThreadPoolExecutor(1)


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever once its parent is killed."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def submit(executor: Executor, task: Callable[..., T], *arguments: Any) -> Future[T]:
    return executor.submit(_run, task, _Sealed(arguments))


def stream(executor: Executor, task: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
    """The results of `task` for each tuple of arguments, in order. `calls` is read only as fast as they finish."""
    waiting: deque[Future[T]] = deque()
    for arguments in calls:
        waiting.append(submit(executor, task, *arguments))
        while waiting and (len(waiting) >= IN_FLIGHT or waiting[0].done()):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


class _Sealed:
    """Arguments that an executor passes on as they are. Dask would search containers for tasks of its own."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments


@single_threaded
def _run(task: Callable[..., T], sealed: _Sealed) -> T:
    return task(*sealed.arguments)
