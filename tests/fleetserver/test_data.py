"""Import, export, backup and restore."""

import csv
import json
from collections import namedtuple

import numpy as np
import pytest

from fleetclient.admin import Admin, data
from fleetclient.errors import RefusedError
from fleetmodel import Transitions
from tests.fleetserver.samples import EPOCH, QUERY, drive, populate, rows_of, spec_of


@pytest.mark.parametrize("start", [EPOCH, 0.0, None])
def test_importing_twice_stores_each_row_once(admin, fleet_name, monkeypatch, start):
    monkeypatch.setattr(data, "IMPORT_BYTES", 1000)
    admin.put_fleet(spec_of(fleet_name))
    log, shares = {"a": rows_of(70, start=start), "b": rows_of(3, start=start), "c": rows_of(0)}, []
    log["a"].state[50] = np.nan
    first, again = admin.import_rows(fleet_name, log, shares.append), admin.import_rows(fleet_name, log)
    assert [(each.accepted, each.duplicates) for each in (first["a"], again["a"])] == [(69, 0), (0, 69)]
    assert ([each.row for each in first["a"].rejected], shares[-1]) == ([50], 1)
    assert {each.member: each.transitions for each in admin.members(fleet_name)} == {"a": 69, "b": 3, "c": 0}


@pytest.mark.parametrize(("change", "cause"), [({"step": 2.0}, "step of 2 s"), ({"state": ["y"]}, "signals")])
def test_another_fleets_rows_are_refused(admin, carts, change, cause):
    with pytest.raises(RefusedError, match=cause):
        admin.import_rows("carts", {"a": rows_of(2, spec_of("carts", **change))})


def test_a_backfill_is_not_taken_for_the_present(admin, new_fleet, fleet_name):
    new_fleet()
    admin.add_member(fleet_name, "worn")
    admin.send(fleet_name, "worn", drive(60, 0.12, seed=5, start=EPOCH))
    before = admin.predict(fleet_name, "worn", **QUERY)
    admin.import_rows(fleet_name, {"worn": rows_of(60, gain=0.28, seed=6, start=EPOCH - 1000)})
    assert admin.predict(fleet_name, "worn", **QUERY).mean == pytest.approx(before.mean)
    admin.refit(fleet_name)
    assert admin.predict(fleet_name, "worn", **QUERY).mean == pytest.approx(before.mean, abs=0.01)


def test_an_export_is_exact_and_no_cell_is_a_formula(admin, fleet_name, tmp_path):
    admin.put_fleet(spec_of(fleet_name))
    admin.export(fleet_name, tmp_path / "empty.csv")
    log = {"=1+1": rows_of(25_000, start=EPOCH), 'a,"b"': rows_of(2)}
    admin.import_rows(fleet_name, log)
    admin.export(fleet_name, tmp_path / "all.csv")
    admin.export(fleet_name, tmp_path / "one.jsonl", member='a,"b"', format="jsonl")
    admin.delete_fleet(fleet_name)
    lines = (tmp_path / "all.csv").read_text().splitlines()
    table = list(csv.DictReader(lines))
    assert (tmp_path / "empty.csv").read_text().splitlines() == lines[:1]
    assert (table[0]["member"], table[-1]["member"], table[-1]["time"]) == ("'=1+1", 'a,"b"', "")
    assert [float(row["next_state.x"]) for row in table] == [x for rows in log.values() for x in rows.next_state[:, 0]]
    assert [json.loads(line)["position"] for line in (tmp_path / "one.jsonl").read_text().splitlines()] == [0, 1]


def test_a_backup_moves_a_service_to_postgresql(start_server, postgres_url, tmp_path):
    with start_server(auto_refit=False).admin() as old:
        token = populate(old, "carts")["light"]
        old.send("carts", "light", drive(3, 0.3), stream="s")
        before = old.predict("carts", "light", **QUERY)
        old.backup(tmp_path / "backup")
    server = start_server(database_url=postgres_url, run_jobs=False)
    with server.admin() as new, Admin(server.url, token) as device:
        new.restore(tmp_path / "backup")
        assert device.predict("carts", "light", **QUERY) == before
        assert device.send("carts", "light", drive(3, 0.3), stream="s").duplicates == 3
        with pytest.raises(RefusedError, match="without fleets"):
            new.restore(tmp_path / "backup")
    assert not list(server.data_dir.glob("backup-*"))


def test_the_admin_client_sends_named_tuples_by_name(admin, fleet_name):
    admin.put_fleet(spec_of(fleet_name, state=["x", "y"]))
    admin.add_member(fleet_name, "a")
    row = namedtuple("Row", ["y", "x"])(2.0, 1.0)
    assert admin.send(fleet_name, "a", Transitions(state=[row], action=[[0.0]], next_state=[row])).accepted == 1
    assert admin.rows(fleet_name, "a").state == [[1.0, 2.0]]
