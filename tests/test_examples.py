"""The programs in examples/, and the examples in the SDK's page of the manual."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from fleetsim.plants import MountainCar
from tests.fleetcli.running import result

ROOT = Path(__file__).parents[1]


def python(folder, *arguments):
    return subprocess.check_output([sys.executable, *arguments], cwd=folder, text=True)


def test_the_quick_start_predicts_the_car_and_the_manual_goes_on_from_there(server, admin, tmp_path, monkeypatch):
    (tmp_path / "fleetgp-data").symlink_to(server.data_dir)
    program = (ROOT / "examples/quickstart.py").read_text().replace("http://127.0.0.1:8000", server.url)
    printed = python(tmp_path, "-c", program)
    true = MountainCar().dynamics(np.array([[-0.5, 0]]), np.array([[1.0]]))[0]
    np.testing.assert_allclose([float(number) for number in printed.strip("[]\n").split()], true, atol=0.05)

    monkeypatch.chdir(tmp_path)
    names = {"url": server.url, "token": admin.rotate_token("mountain-car", "car-1"), "admin_token": server.token}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/sdk.md").read_text(), re.S):
        exec(example, names)
    assert (names["decision"].reason, names["ahead"].mean.shape) == ("shadow mode", (3, 2))
    member = admin.member("mountain-car", "car-1")
    assert (member.transitions, member.mode) == (301, "active")


def test_the_thermostat_acts_until_the_operator_hands_over(server, admin, tmp_path, capsys):
    connection = "--url", server.url, "--token", server.token
    result(capsys, "simulate", "homes", "--shadow", "--invite", tmp_path / "invitation", *connection)

    def heat():
        return python(tmp_path, ROOT / "examples/thermostat.py", server.url, "invitation", "home-1")

    assert heat() == "192 steps by the fallback (no policy)\n"
    admin.refit("homes")
    assert admin.member("homes", "home-1").mode == "shadow"
    admin.update_member("homes", "home-1", mode="active")
    assert "by the policy (active)" in heat()
    assert admin.member("homes", "home-1").transitions == 2 * 192
