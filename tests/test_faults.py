"""A short version of `python -m benchmarks.faults`: every kind of fault once, on each database."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a full disk is made by Linux's prlimit")


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_row_is_lost_or_counted_twice_and_devices_act_throughout(database, request, tmp_path):
    from benchmarks.faults.run import FaultRun

    postgres = request.getfixturevalue("postgres") if database == "postgresql" else None
    with FaultRun(tmp_path, postgres, cars=2, auto_refit=False) as run:
        run.start()
        run.strike(len(run.faults), rows=500)
        found = run.audit()
    assert run.struck.keys() == run.faults.keys()
    assert run.recorded >= 500
    assert found == dict.fromkeys(found, 0)
