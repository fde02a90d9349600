"""The process's limit on open files. It needs nothing beyond the device install, so simulations use it too."""

import sys
from contextlib import suppress


def allow_open_files() -> None:
    """Shells often allow only 256 or 1,024 until a program asks for more."""
    if sys.platform != "win32":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
