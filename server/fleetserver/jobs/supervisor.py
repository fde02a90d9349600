"""The API process's hold on its runner.

The runner's standard input carries the settings, then a byte whenever there may be new work. When it closes, as it
does however the API process ends, the runner stops.
"""

import json
import logging
import os
import subprocess
import sys
import time
from contextlib import suppress

from pydantic import SecretStr

from fleetserver.logs import log
from fleetserver.settings import Settings

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner: subprocess.Popen[bytes] | None = None
        self._next_start = 0.0

    def keep_alive(self) -> None:
        if not self._settings.run_jobs or time.monotonic() < self._next_start:
            return
        if self._runner and self._runner.poll() is None:
            return
        if self._runner:
            log("the job runner has died, and is started again", logging.ERROR, exit_code=self._runner.returncode)
            self.close()
        self._next_start = time.monotonic() + 2
        runner = subprocess.Popen(
            [sys.executable, "-P", "-m", __package__],
            stdin=subprocess.PIPE,
            bufsize=0,
            env=os.environ | ONE_THREAD,
            process_group=0,  # Ctrl-C is for the API process, which then stops the runner in good order
        )
        assert runner.stdin
        settings = self._settings.model_dump(exclude={"admin_token", "metrics_token"})
        runner.stdin.write(json.dumps(settings, default=_plain).encode() + b"\n")
        os.set_blocking(runner.stdin.fileno(), False)
        self._runner = runner

    def wake(self) -> None:
        if (runner := self._runner) and runner.stdin:
            with suppress(OSError, ValueError):  # it has died, and its successor looks for work anyway
                runner.stdin.write(b".")

    def close(self) -> None:
        if (runner := self._runner) and runner.stdin:
            runner.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                runner.wait(10)
            runner.kill()
            runner.wait()


def _plain(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
