"""A private PostgreSQL cluster on a Unix socket, which a test may stop and start."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path


def programs():
    """The folder with the server's programs, which Debian keeps off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(initdb).resolve().parent for initdb in found if initdb), None)


class Postgres:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="fleetgp-postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = itertools.count()
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=fleetgp", "--encoding=UTF8", "--locale=C", "data")
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "-D", "data", "-l", "log", "-o", f"-h '' -k {self.folder}")

    def stop(self, mode="immediate"):
        """`immediate` is a crash, after which it recovers from its log."""
        self._run("pg_ctl", "stop", "--wait", "-D", "data", "-m", mode)

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self._run("createdb", "-h", self.folder, "-U", "fleetgp", name)
        return f"postgresql://fleetgp@/{name}?host={self.folder}"

    def close(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        command = [programs() / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
