import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from fleetmodel import FleetSpec
from fleetsim.plants import PLANTS
from tests.fleetcli.running import failure, result


@pytest.fixture
def options(server, fleet_name):
    return "--url", server.url, "--data-dir", server.data_dir, "--fleet", fleet_name, "--rate", "inf"


@pytest.mark.parametrize("plant", [*PLANTS, "gym:CartPole-v1"])
def test_every_plant_records_every_step(plant, options, admin, fleet_name, capsys):
    if needed := {"wind-farm": "floris", "gym:CartPole-v1": "gymnasium"}.get(plant):
        pytest.importorskip(needed, reason='this plant needs the "sim" extra')
    rows = result(capsys, "simulate", plant, "--members", 2, "--steps", 25, *options)
    assert [(row["member"], row["steps"], row["unsent"]) for row in rows] == [("sim-1", 25, 0), ("sim-2", 25, 0)]
    assert admin.fleet(fleet_name).transitions == 50


def test_a_second_run_takes_up_the_same_members_and_leaves_the_operators_spec(options, admin, fleet_name, capsys):
    command = "simulate", "gates", "--members", 1, "--steps", 5, *options
    result(capsys, *command, "--shadow")
    result(capsys, *command)
    assert (admin.member(fleet_name, "sim-1").transitions, admin.spec(fleet_name).control.mode) == (10, "shadow")


def test_a_fleet_of_other_machines_is_left_alone(options, admin, fleet_name, capsys):
    admin.put_fleet(spec := FleetSpec(name=fleet_name, state=["level"]))
    assert "other signals" in failure(capsys, "simulate", "pendulum", *options)
    assert admin.spec(fleet_name) == spec


def test_invited_devices_need_neither_the_admin_token_nor_the_server_install(
    options, server, admin, fleet_name, tmp_path, capsys
):
    result(capsys, "simulate", "pendulum", "--invite", tmp_path / "token", *options)
    assert stat.S_IMODE((tmp_path / "token").stat().st_mode) == 0o600
    program = """
import sys
sys.modules.update(dict.fromkeys("scipy polars rich fastapi sqlalchemy matplotlib pydantic_settings".split()))
import fleetcli.__main__
"""
    words = f"simulate pendulum --url {server.url} --fleet {fleet_name} --invitation token --directory here --steps 1"
    subprocess.run([sys.executable, "-c", program, *words.split()], cwd=tmp_path, check=True)
    assert admin.fleet(fleet_name).transitions == 10


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("toaster", "choose one of"),
        ("pendulum --members 0", "needs a member"),
        ("pendulum --members 2 --late 2 --worn 1", "more than the 2 members"),
        ("pendulum --rate nan", "must be positive"),
        ("pendulum --invitation token", "needs a --directory"),
    ],
)
def test_bad_options_are_named(words, message, options, capsys):
    assert message in failure(capsys, "simulate", *options, *words.split())


def test_the_manuals_commands_work(server, admin, tmp_path, monkeypatch, capsys, fleet_name):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs/simulation.md").read_text()
    for line in re.findall(r"^fleetgp (simulate .*)", manual, re.M):
        connection = "--url", server.url, "--token", server.token, "--fleet", fleet_name
        result(capsys, *line.split(), *connection, "--steps", 3, "--after", 1)
    assert admin.fleet(fleet_name).transitions == 8 * 3 + 2 * 2 + 10 * 3
