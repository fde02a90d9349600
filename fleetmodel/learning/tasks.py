"""Running the parts of a fit on any executor: threads, processes or a cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from fleetmodel.threads import single_threaded

T = TypeVar("T")

IN_FLIGHT = 16
"""The most tasks whose rows or results wait in the coordinator's memory."""


@contextmanager
def workers(executor: Executor | None) -> Iterator[Executor]:
    """`executor`, or else a thread for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with single_threaded, ThreadPoolExecutor(cores) as threads:
        yield executor or threads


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
