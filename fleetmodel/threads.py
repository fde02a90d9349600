"""One BLAS thread for our own arithmetic.

Matrices this small gain nothing from several, and on a busy machine each product waits for the slowest thread, which
makes it ten times slower.
"""

import sys
import threading
from contextlib import ContextDecorator
from functools import cache
from importlib.util import find_spec
from typing import Any


@cache
def _libraries(with_scipy: bool) -> list[Any]:
    """SciPy brings a BLAS of its own. The device install has no threadpoolctl, and is left as it is."""
    if not find_spec("threadpoolctl"):
        return []
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _SingleThreaded(ContextDecorator):
    """The setting is the whole process's, so it is put back only when the last of our callers leaves."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._earlier: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            for library in _libraries("scipy.linalg" in sys.modules):
                if library.filepath not in self._earlier:
                    self._earlier[library.filepath] = library, library.num_threads
                    library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            while self._earlier and not self._inside:
                library, threads = self._earlier.popitem()[1]
                library.set_num_threads(threads)


single_threaded = _SingleThreaded()
