"""A real server in a child process, on a loopback port: for the demo, experiments, benchmarks and tests."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from fleetclient.admin import Admin
from fleetclient.admin.messages import TOKEN_FILE


class ServerProcess:
    """`settings` are those of `Settings`. The caller's own `FLEETGP_*` are left out, so no real database is touched.

    Port 0 takes a free one, which it keeps when it is started again. The server ends when this process does.
    """

    def __init__(
        self, data_dir: str | os.PathLike[str], port: int = 0, env: Mapping[str, str] | None = None, **settings: Any
    ) -> None:
        self.data_dir, self.port, self.settings = Path(data_dir), port, settings
        self.log = self.data_dir / "server.log"
        self.url = self.token = ""
        self._env = dict(env or {})
        self._process: subprocess.Popen[str] | None = None

    @property
    def pid(self) -> int:
        assert self._process, "the server has not been started"
        return self._process.pid

    def start(self) -> Self:
        """Returns once it accepts connections."""
        self.stop()
        settings = {"data_dir": self.data_dir, "port": self.port, **self.settings}
        env = {name: value for name, value in os.environ.items() if not name.upper().startswith("FLEETGP_")}
        env |= {
            f"FLEETGP_{name.upper()}": str(value) for name, value in settings.items() if value is not None
        } | self._env
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=env,
                text=True,
                start_new_session=True,
            )
        assert self._process.stdout
        if not (url := self._process.stdout.readline().strip()):
            self.wait()
            raise OSError(f"the server did not start: {self.log.read_text().strip().rpartition(chr(10))[2]}")
        self.url, self.port = url, int(url.rpartition(":")[2])
        self.token = env.get("FLEETGP_ADMIN_TOKEN") or (self.data_dir / TOKEN_FILE).read_text().split()[0]
        return self

    def admin(self, **options: Any) -> Admin:
        return Admin(self.url, self.token, **options)

    def wait(self, timeout: float | None = None) -> int | None:
        """Its exit code, once it has ended."""
        if self._process is None:
            return None
        code = self._process.wait(timeout)
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            pipe.close()
        return code

    def stop(self) -> int | None:
        """Ask it to end, and kill it if that takes half a minute."""
        if self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.wait(30)
        return self.kill()

    def kill(self) -> int | None:
        """`kill -9` of the API process. Its runner and workers notice, and end by themselves."""
        if self._process:
            self._process.kill()
        return self.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
