import json
import os
import re
import shutil
import subprocess
from importlib.util import find_spec

from fleetclient import Admin
from tests.conftest import require
from tests.deployment.compose import FILE, SERVICES, Project
from tests.fleetclient.conftest import eventually
from tests.postgres import programs


def test_docker_compose_accepts_the_file(tmp_path):
    require(shutil.which("docker-compose"), "docker-compose")
    environment = {"PATH": os.environ["PATH"], "DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    command = ["docker-compose", "-f", FILE, "config", "--format", "json"]
    checked = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
    services = json.loads(checked.stdout)["services"]
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("api", "127.0.0.1")]


def test_no_service_is_root_holds_a_fixed_secret_or_goes_unchecked():
    stages = dict(
        re.findall(r"^FROM \S+ AS (\w+)\n(.*?)(?=^FROM|\Z)", FILE.with_name("Dockerfile").read_text(), re.M | re.S)
    )
    for service in SERVICES.values():
        user = service.get("user") or re.findall(r"^USER (\w+)", stages[service["build"]["target"]], re.M)[-1]
        assert user not in ("0", "root")
        assert not re.search("password|token|secret", json.dumps(service.get("environment")), re.I)
        assert "healthcheck" in service or service["restart"] == "no"
    assert not set(SERVICES["devices"]["networks"]) & set(SERVICES["scheduler"]["networks"])
    assert not any(volume.startswith("api:") for volume in SERVICES["devices"]["volumes"])


def test_the_declared_commands_make_a_learning_fleet_that_grows_with_scale():
    require(programs() and find_spec("psycopg") and find_spec("distributed"), "PostgreSQL, psycopg and Dask")
    with Project([str(programs())]) as project:
        project.up(devices=1)
        token = (project.directory / "api/admin-token").read_text()
        with Admin(f"http://127.0.0.1:{project.port('8000')}", token) as admin:
            (devices,) = project.containers["devices"]
            devices.reach("service_healthy")
            eventually(lambda: admin.fleet("pendulum").members == 5)
            assert devices.stop() == 0
            before = admin.member("pendulum", "devices0-1").transitions
            devices.start()
            project.up(devices=2)
            eventually(lambda: admin.fleet("pendulum").members == 10)
            eventually(lambda: admin.member("pendulum", "devices0-1").transitions > before)
            for worker in project.containers["workers"]:
                worker.reach("service_healthy")
            eventually(lambda: admin.fleet("pendulum").model_version)
            eventually(lambda: any(acted.source == "policy" for acted in admin.rows("pendulum", "devices1-1").acted))
