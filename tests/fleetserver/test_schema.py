"""Schemathesis makes requests from the OpenAPI document, valid and not, and none may be the service's fault."""

import os
import subprocess
import sys
from pathlib import Path

from tests.fleetserver.samples import GOAL, populate

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "5")


def test_no_request_gets_a_5xx(start_server, tmp_path):
    server = start_server(auto_refit=False, database_url=os.environ.get("SCHEMATHESIS_DATABASE_URL"))
    with server.admin() as admin:
        populate(admin, "carts", reward=GOAL)
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.fleet" = "carts"\n"path.member" = "light"\n')
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {server.token}", "--checks", "not_a_server_error"]
    command += ["--max-examples", EXAMPLES, "--seed", "1", "--phases", "fuzzing", "--suppress-health-check", "all"]
    for choice in ("--exclude-method", "--include-method"):  # deletions last, so that the rest meets a fitted fleet
        done = subprocess.run(
            [*command, choice, "DELETE"],
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout
    assert '"level": "error"' not in server.log.read_text()
