"""The dashboard's files, and the data of its charts."""

import httpx
import numpy as np
import polars as pl
import pytest

from fleetclient.transport import route
from tests.fleetcli.running import tanks
from tests.fleetserver.dashboard.conftest import serve_tanks


@pytest.fixture
def chart(server):
    def get(fleet, member, name, **query):
        url = server.url + route("fleets", fleet, "members", member, "charts", name)
        return httpx.get(url, params=query, headers={"Authorization": f"Bearer {server.token}"}, timeout=60)

    return get


def test_only_its_own_files_are_served_and_a_browser_may_keep_them(server):
    script = httpx.get(f"{server.url}/dashboard/app.js")
    assert "default-src 'self'" in script.headers["content-security-policy"]
    assert httpx.get(script.url, headers={"If-None-Match": script.headers["etag"]}).status_code == 304
    assert httpx.get(f"{server.url}/dashboard/routes.py").status_code == 404


def test_a_row_is_predicted_before_it_is_learned(admin, chart, fleet_name):
    log = tanks(steps=31)
    admin.refit(serve_tanks(admin, fleet_name, log.filter(pl.col("time") < log["time"].max())))
    level, pump = log.filter(member="a").row(-2)[2:]
    before = admin.predict(fleet_name, "a", [level], [pump])
    serve_tanks(admin, fleet_name, log)
    track = chart(fleet_name, "a", "track").json()
    assert (track["fitted"], track["row"][-1]) == (29, 30)
    assert track["mean"][0][-1] == pytest.approx(before.mean[0], abs=1e-4)
    np.testing.assert_allclose(track["error"], np.abs(np.subtract(track["measured"], track["mean"])))


def test_the_policy_over_two_signals_is_the_one_that_acts(admin, chart, fleet_name):
    log = tanks(steps=60).with_columns(rain=pl.col("pump").reverse(), wind=pl.col("level").reverse())
    reward = {"kind": "quadratic", "goal": {"<b>level": 1}, "weights": {"<b>level": 1}}
    serve_tanks(admin, fleet_name, log, context=["rain", "wind"], reward=reward, control={"horizon": 3})
    assert chart(fleet_name, "a", "policy").status_code == 409
    admin.refit(fleet_name)
    found = chart(fleet_name, "a", "policy", x="wind", y="<b>level").json()
    assert (found["planner"], list(found["held"])) == ("mpc", ["rain"])
    for row, column in (0, 1), (-1, 2):
        context = [found["held"]["rain"], found["x"]["values"][column]]
        acted = admin.act(fleet_name, "a", [found["y"]["values"][row]], context=context)
        assert found["action"][0][row][column] == pytest.approx(acted.action[0])
    assert chart(fleet_name, "a", "policy", x="pump").status_code == 422
