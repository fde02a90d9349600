"""The commands that call a service, beyond the manual's examples."""

import json
import logging

import pytest

from fleetcli.main import main
from tests.fleetserver.samples import populate, spec_of


@pytest.fixture
def run(server, monkeypatch, capsys):
    """Runs a command that finds its token in the data directory, and returns its exit code, output and errors."""
    monkeypatch.delenv("FLEETGP_ADMIN_TOKEN", raising=False)
    monkeypatch.setenv("FLEETGP_URL", server.url)
    monkeypatch.setenv("FLEETGP_DATA_DIR", str(server.data_dir))
    return lambda *words: (main([str(word) for word in words]), *capsys.readouterr())


def test_a_spec_goes_in_and_comes_out(run, fleet_name, tmp_path):
    (tmp_path / "fleet.json").write_text(spec_of(fleet_name).model_dump_json())
    assert run("fleets", "put", tmp_path / "fleet.json")[0] == 0
    assert spec_of(**json.loads(run("fleets", "spec", fleet_name)[1])) == spec_of(fleet_name)


def test_lists_come_in_pages(run, admin, fleet_name):
    populate(admin, fleet_name, fit=False)
    _, out, note = run("members", "list", fleet_name, "--limit", 2, "--json")
    assert ([each["member"] for each in json.loads(out)], "--offset 2" in note) == (["heavy", "light"], True)
    _, out, note = run("members", "list", fleet_name, "--offset", 2)
    assert (out.splitlines()[1].split()[:2], note) == (["medium", "40"], "")


def test_exclusions_add_up(run, admin, fleet_name):
    populate(admin, fleet_name, fit=False)
    for year in (2020, 2021):
        run("members", "set", fleet_name, "light", "--exclude", f"{year}-01-01", f"{year}-02-01")
    assert [span.start.year for span in admin.member(fleet_name, "light").settings.excluded] == [2020, 2021]


def test_nothing_is_deleted_without_a_yes(run, admin, fleet_name):
    populate(admin, fleet_name, fit=False)
    code, _, error = run("fleets", "delete", fleet_name)
    assert (code, "--yes" in error, admin.fleet(fleet_name).transitions) == (1, True, 120)
    assert run("fleets", "delete", fleet_name, "--yes")[0] == 0
    assert run("fleets", "show", fleet_name)[2] == f"fleetgp: there is no fleet {fleet_name!r} (HTTP 404)\n"


def test_a_failure_is_one_line_that_says_what_to_do(run, server, tmp_path):
    handlers = list(logging.root.handlers)
    for words, cause in [
        (["fleets", "list", "--data-dir", tmp_path], "FLEETGP_ADMIN_TOKEN"),
        (["fleets", "list", "--token", "wrong"], "unknown, revoked or expired"),
        (["restore", __file__], "not a fleetgp backup"),
        (["export", "carts", "--out", tmp_path / "rows.xls"], ".csv or .jsonl"),
        (["export", "carts", "--out", tmp_path / "none/rows.csv"], "rows.csv: No such file"),
        (["members", "set", "carts", "light", "--repaired", "yesterday"], "repaired_at: 'yesterday' is neither"),
        (["serve", "--port", "many"], "port: "),
        (["serve", "--port", server.port], "Try --port"),
    ]:
        code, out, error = run(*words)
        assert (code, out, error.count("\n"), cause in error) == (1, "", 1, True), error
    assert logging.root.handlers == handlers
