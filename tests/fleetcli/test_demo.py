import json
import os
import re
import signal
import subprocess
import sys

import httpx
import psutil

from fleetclient import Admin
from tests.fleetcli.running import failure
from tests.fleetclient.conftest import eventually

DEMO = [sys.executable, "-m", "fleetcli", "demo"]


def test_the_demo_shows_that_the_fleet_helps_and_leaves_only_its_picture(tmp_path):
    real = {"FLEETGP_DATABASE_URL": f"sqlite:///{tmp_path}/real.db", "TMPDIR": str(tmp_path)}
    printed = subprocess.check_output([*DEMO, "--exit", "--json"], cwd=tmp_path, env=os.environ | real)
    results = json.loads(printed)
    closest = {row["learning"]: row["closest_distance"] for row in results["closest"]}
    assert closest["fleet"] < min(0.05, closest["single"], closest["joint"])
    alike = {row["teacher"]: row["velocity"] for row in results["correlation"]}
    assert alike["light"] > max(0.99, alike["heavy"])
    assert [file.name for file in tmp_path.iterdir()] == ["demo.png"]
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_ends_on_a_live_fleet_until_it_is_stopped(tmp_path):
    with subprocess.Popen(DEMO, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        try:
            printed = ""
            while not (address := re.search(r"(http://127.0.0.1:\d+)/#token=([\w-]+)", printed)):
                printed += (line := demo.stdout.readline())
                assert line, printed
            assert "How close the learner gets" in printed
            with Admin(*address.groups()) as admin:
                eventually(lambda: admin.fleet("pendulums").transitions > 10)
            assert httpx.get(address[1], trust_env=False, follow_redirects=True).status_code == 200
            children = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGTERM)
        assert "Traceback" not in demo.stdout.read()
    assert demo.returncode == 0
    eventually(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))


def test_the_device_install_names_the_extra_that_the_demo_needs(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'The demo needs the "server" extra' in failure(capsys, "demo")
