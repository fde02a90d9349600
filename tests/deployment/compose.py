"""The services of docker-compose.yml as local processes, with the commands, environment and checks that it declares.

Only addresses and paths change: hosts become loopback, ports free ones, and volumes temporary folders. A service finds
just the hosts of its own networks and the volumes that it mounts, so a missing one fails here as it would in Docker.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from graphlib import TopologicalSorter
from pathlib import Path

import yaml

FILE = Path(__file__).parents[2] / "docker-compose.yml"
SERVICES = yaml.safe_load(FILE.read_text())["services"]
PRIVATE_PORTS = {"8787", "8788"}
"""Each container has these to itself, on its own loopback."""


class Container:
    def __init__(self, project, service, number):
        self._project, self._service = project, SERVICES[service]
        self.name = f"{service}{number}"
        self.log = project.directory / f"{self.name}.log"
        self._user = self._service.get("user") if os.geteuid() == 0 else None
        self._mounts = {}
        for volume in self._service.get("volumes", ()):
            source, target, *_ = volume.split(":") if ":" in volume else (self.name, volume)
            self._mounts[target] = folder = project.directory / source
            folder.mkdir(exist_ok=True)
            if self._user:
                shutil.chown(folder, self._user)
        path = os.pathsep.join([str(Path(sys.executable).parent), *project.programs, os.defpath])
        self._environment = {"PATH": path, "HOSTNAME": self.name, "HOME": str(project.directory)} | {
            name: self.local(value) for name, value in self._service.get("environment", {}).items()
        }

    def local(self, text):
        def host(found):
            shared = set(SERVICES[found[0]]["networks"]) & set(self._service["networks"])
            assert shared, f"{self.name} has no network with {found[0]}"
            return "127.0.0.1"

        def path(found):
            assert found[0] in self._mounts, f"{self.name} does not mount {found[0]}"
            return str(self._mounts[found[0]])

        def port(found):
            return str(self._project.port((self.name, found[0]) if found[0] in PRIVATE_PORTS else found[0]))

        text = re.sub(r"(?<=://)[a-z]+(?=:)", host, text.replace("$$", "$").replace("0.0.0.0", "127.0.0.1"))
        text = re.sub(r"\b(5432|8\d\d\d)\b", port, text)
        return re.sub(r"(?<![\w@/])/(data|enrolment|var/[a-z/]+)", path, text)

    def start(self):
        if "POSTGRES_USER" in self._environment and not any(Path(self._environment["PGDATA"]).iterdir()):
            self._set_up_postgres()
        self.process = self._spawn(list(map(self.local, self._service["command"])))

    def stop(self):
        """As `docker compose stop` does. The PostgreSQL image asks for SIGINT."""
        self.process.send_signal(2 if "POSTGRES_USER" in self._environment else 15)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def reach(self, condition):
        if condition == "service_completed_successfully":
            assert self.process.wait(120) == 0, self.log.read_text()
            return
        kind, *check = self._service["healthcheck"]["test"]
        command, deadline = ["sh", "-c"] * (kind == "CMD-SHELL") + list(map(self.local, check)), time.monotonic() + 120
        while self._spawn(command, log=os.devnull).wait():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.5)

    def _set_up_postgres(self):
        """What the image's entry point does with its variables, in the image's encoding."""
        user, method = self._environment["POSTGRES_USER"], self._environment["POSTGRES_HOST_AUTH_METHOD"]
        assert self._spawn(["initdb", "-N", "-EUTF8", "-U", user, "-A", method]).wait() == 0, self.log.read_text()
        create = f"echo 'CREATE DATABASE {user}' | postgres --single postgres"
        assert self._spawn(["sh", "-c", create]).wait() == 0, self.log.read_text()

    def _spawn(self, command, log=None):
        with Path(log or self.log).open("a") as output:
            options = {"env": self._environment, "cwd": self._project.directory, "user": self._user}
            return subprocess.Popen(command, stdout=output, stderr=output, **options)


class Project(ExitStack):
    """`programs` are the folders, beside Python's, in which commands are found."""

    def __init__(self, programs):
        super().__init__()
        self.programs, self.containers, self._ports = programs, {name: [] for name in SERVICES}, {}
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.directory.chmod(0o755)  # PostgreSQL does not run as root

    def port(self, declared):
        while declared not in self._ports:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                if (free := probe.getsockname()[1]) not in self._ports.values():
                    self._ports[declared] = free
        return self._ports[declared]

    def up(self, **scale):
        """Start what is missing, each service after those that it depends on."""
        needs = {name: service.get("depends_on", {}) for name, service in SERVICES.items()}
        for name in TopologicalSorter(needs).static_order():
            running = self.containers[name]
            for number in range(len(running), scale.get(name, SERVICES[name].get("scale", 1))):
                for other, need in needs[name].items():
                    for container in self.containers[other]:
                        container.reach(need["condition"])
                running.append(container := Container(self, name, number))
                container.start()
                self.callback(container.stop)
