"""`fleetgp import`, against a real server."""

import numpy as np
import polars as pl
import pytest

from fleetmodel import FleetSpec
from tests.fleetcli.running import SPEC, failure, fleetgp, result, tanks

LOG = tanks(["007", "=1+1", "hall/2"], steps=60)
MINUTE = (pl.col("time") - LOG["time"][0]) // 60


@pytest.fixture(autouse=True)
def connected(tmp_path, monkeypatch, server, fleet_name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLEETGP_URL", server.url)
    monkeypatch.setenv("FLEETGP_ADMIN_TOKEN", server.token)
    (tmp_path / "fleet.toml").write_text(SPEC.replace("tanks", fleet_name))


def send(capsys, log, *options):
    log.write_csv("log.csv")
    found = result(capsys, "import", "log.csv", *options)
    return found["accepted"], found["duplicates"]


def test_a_log_becomes_a_served_fleet(capsys, admin, fleet_name):
    assert send(capsys, LOG, "--refit") == (177, 0)
    assert admin.spec(fleet_name).step == 60
    own, stored = LOG.filter(member="hall/2"), admin.rows(fleet_name, "hall/2")
    assert np.ravel(stored.next_state).tolist() == own["level"][1:].to_list()
    assert stored.past[1] == [list(own.row(0)[2:])]
    predicted = admin.predict(fleet_name, "hall/2", stored.state, stored.action, past=stored.past)
    np.testing.assert_allclose(predicted.mean, stored.next_state, atol=0.03)


def test_overlapping_exports_store_each_transition_once(capsys, admin, fleet_name):
    assert send(capsys, LOG.filter(MINUTE.is_between(20, 40))) == (60, 0)
    assert send(capsys, LOG.filter(MINUTE.is_between(20, 40))) == (0, 60)
    assert send(capsys, LOG, "--fleet", fleet_name) == (117, 60)
    stored = admin.rows(fleet_name, "007")
    assert sorted(stored.time) == LOG["time"][:59].to_list()
    assert [time for time, late in zip(stored.time, stored.late, strict=True) if late] == LOG["time"][:20].to_list()
    assert admin.member(fleet_name, "007").last_seen is None


def test_episodes_whose_stopwatch_starts_over_are_no_duplicates(capsys):
    runs = LOG.with_columns(episode=MINUTE // 30, time=MINUTE % 30)
    assert send(capsys, runs.filter(episode=0)) == (87, 0)
    assert send(capsys, runs) == (87, 87)


def test_a_served_spec_is_never_changed(capsys, admin, fleet_name, tmp_path):
    served = FleetSpec.load("fleet.toml").model_dump() | {"control": {"mode": "active"}, "model": {"history": 2}}
    admin.put_fleet(FleetSpec.model_validate(served))
    LOG.write_csv("log.csv")
    code, out, err = fleetgp(capsys, "import", "log.csv")
    assert (code, "Stored 177" in out, "keeps its served spec" in err) == (0, True, True)
    assert (admin.spec(fleet_name).control.mode, admin.spec(fleet_name).step) == ("active", 60)

    assert "has a step of 60 s, not 120 s" in failure(capsys, "import", "log.csv", "--step", 120)
    (tmp_path / "feet.toml").write_text(SPEC.replace('"m"', '"ft"'))
    assert "is level (m)" in failure(capsys, "import", "log.csv", "--spec", "feet.toml", "--fleet", fleet_name)


def test_a_bad_name_stops_the_import_before_anything_is_stored(capsys, admin, fleet_name):
    tanks(["a", "b\tc"]).write_csv("log.csv")
    assert "'b\\tc' cannot be a name" in failure(capsys, "import", "log.csv")
    assert fleet_name not in [fleet.fleet for fleet in admin.fleets()]
