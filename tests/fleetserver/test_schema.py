"""Schemathesis makes requests from the OpenAPI document, valid and not, and none may be the service's fault."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fleetserver.samples import GOAL, QUADRATIC, drive, populate, spec_of

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "5")
STEP = {"state": [0.1], "context": [0.2], "past": [[0.1, 0.5, 0.2]]}
GOOD = {
    "transitions": STEP | {"action": [0.5], "next_state": [0.2], "reward": 1, "done": False, "time": 5},
    "predict": STEP | {"action": [0.5]},
    "rollout": STEP | {"actions": [[0.5]], "steps": 2},
    "act": STEP | {"forecast": [[0.2]], "goal": {"x": 0}},
}
JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers(-(10**400), 10**400)
    | st.sampled_from(["", "1", "0001-01-01T00:00+23:00"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "u", "wind"]), inner, max_size=3),
    max_leaves=5,
)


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


@pytest.fixture(scope="module")
def windy(admin):
    admin.put_fleet(spec_of("windy", context=["wind"], model={"history": 1, "support": 12}, reward=QUADRATIC))
    admin.add_member("windy", "cart")
    rows = drive(30)
    admin.send("windy", "cart", replace(rows, context=rows.state**2))
    admin.refit("windy")
    yield "/v1/fleets/windy/members/cart"
    admin.refit("windy")
    assert admin.member("windy", "cart").revision == 0
    admin.delete_fleet("windy")


@pytest.mark.parametrize("call", GOOD)
@settings(
    max_examples=15 * int(EXAMPLES),
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_junk_in_any_one_field_is_answered_or_refused(http, windy, call, data):
    """The schema leaves rows unchecked, so that Schemathesis seldom gets as far as the model."""
    body = GOOD[call] | {data.draw(st.sampled_from(list(GOOD[call]))): data.draw(JUNK)}
    reply = http.post(f"{windy}/{call}", content=json.dumps(body))
    assert reply.status_code in (200, 422)
    assert "null" not in reply.text or reply.status_code == 422
