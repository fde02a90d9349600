"""The manual's examples, run as they stand."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import trustme

from fleetcli.main import main
from fleetclient.transport import trust
from fleetserver.settings import Settings
from tests.conftest import require
from tests.deployment.compose import SERVICES
from tests.fleetserver.samples import bearer

DOCS = Path(__file__).parents[2] / "docs"
ENV = {name: value for name, value in os.environ.items() if not name.startswith("FLEETGP_")}
ENV |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "127.0.0.1"}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_rest_session_and_the_operations_that_follow(server, admin, tmp_path, monkeypatch, capsys):
    require(shutil.which("curl"), "curl")
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "FLEETGP_URL": server.url,
        "FLEETGP_ADMIN_TOKEN": server.token,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    (session,), (program,) = examples("rest.md", "sh"), examples("rest.md", "python")
    done = subprocess.run(["sh", "-ec", session], capture_output=True, text=True, timeout=120, check=True)
    assert '"accepted":3' in done.stdout
    assert '"model_version":1,"revision":0}' in done.stdout
    assert subprocess.check_output([sys.executable, "-c", program], text=True).startswith("tank-1 None [1.")
    for line in "".join(examples("operations.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, capsys.readouterr().err
    assert [member.member for member in admin.members("tanks")] == ["tank-1"]
    assert (len(Path("tanks.csv").read_text().splitlines()), admin.fleet("tanks").retention_days) == (4, 365)
    admin.delete_fleet("tanks")


def test_the_ways_to_start_the_service(tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "server.pem")
    issued.private_key_pem.write_to_path(tmp_path / "server.key")
    env = ENV | {"FLEETGP_PORT": "0", "FLEETGP_RUN_JOBS": "false"}
    for line in examples("deployment.md", "sh"):
        with subprocess.Popen(shlex.split(line), cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                url = re.search(r"https?://127.0.0.1:\d+", process.stdout.readline())[0]
                token = (tmp_path / "fleetgp-data/admin-token").read_text().strip()
                with httpx.Client(verify=trust(str(tmp_path / "ca.pem")), trust_env=False, timeout=60) as http:
                    assert http.get(f"{url}/v1/fleets", headers=bearer(token)).json() == {"items": [], "total": 0}
            finally:
                process.send_signal(signal.SIGINT)
        assert (process.returncode, url.startswith("https")) == (0, "tls" in line)


def test_the_compose_commands_name_what_the_file_declares():
    """They need a Docker engine to run."""
    (commands,) = examples("docker.md", "sh")
    assert set(re.findall(r"(?:--scale|exec) (\w+)", commands)) == {"api", "devices", "workers"} <= SERVICES.keys()
    assert f"api:{re.search(r'cat (.*)/admin-token', commands)[1]}" in SERVICES["api"]["volumes"]


def test_every_route_and_setting_is_in_the_manual(http):
    text = (DOCS / "rest.md").read_text()
    for path, methods in http.get("/openapi.json").json()["paths"].items():
        short = path.replace("/v1/fleets/{fleet}", "F").replace("F/members/{member}", "M")
        assert all(f"`{method.upper()} {short}`" in text for method in methods), path
    assert all(f"`{name.upper()}`" in (DOCS / "deployment.md").read_text() for name in Settings.model_fields)
