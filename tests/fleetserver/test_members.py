"""Faults, changes, repairs and exclusions through the service."""

from datetime import UTC, datetime

import pytest

from tests.fleetclient.conftest import eventually
from tests.fleetserver.samples import EPOCH, QUERY, drive


def settle(admin, fleet):
    """Wait for the refit that a change has queued."""
    admin.wait(next(admin.jobs(fleet, kind="refit")).job)


def gain_of(admin, fleet, member):
    return (admin.predict(fleet, member, **QUERY).mean[0] - 0.095) / 0.5


def test_the_flagged_and_the_changed_are_listed_first(admin, new_fleet, fleet_name):
    new_fleet(count=60, fit=False)
    for seed in range(8):
        admin.add_member(fleet_name, f"cart {seed}")
        admin.send(fleet_name, f"cart {seed}", drive(60, 0.12 + seed / 50, 10 + seed))
    admin.add_member(fleet_name, "zany")
    admin.send(fleet_name, "zany", drive(60, noise=1.0, seed=20))
    admin.refit(fleet_name)
    admin.send(fleet_name, "medium", drive(40, 0.3, seed=21, start=EPOCH))
    eventually(lambda: admin.fleet(fleet_name).changed)
    first, second = admin.members(fleet_name, order="attention", limit=2)
    assert (first.member, second.member) == ("zany", "medium")
    assert admin.member(fleet_name, "zany").flag == first.flag is not None
    (change,) = admin.member(fleet_name, "medium").changes
    assert change.row == pytest.approx(60, abs=5)
    assert gain_of(admin, fleet_name, "medium") == pytest.approx(0.3, abs=0.02)


def test_a_declared_repair_forgets_the_old_dynamics_but_no_row(admin, new_fleet, fleet_name):
    new_fleet()
    assert admin.update_member(fleet_name, "heavy", repaired_at="now").settings.repaired_after == 40
    settle(admin, fleet_name)
    admin.send(fleet_name, "heavy", drive(4, 0.28, seed=9))
    assert gain_of(admin, fleet_name, "heavy") == pytest.approx(0.28, abs=0.03)
    assert len(admin.rows(fleet_name, "heavy").position) == 44


def test_an_excluded_span_is_ignored(admin, new_fleet, fleet_name):
    new_fleet()
    admin.send(fleet_name, "heavy", drive(100, -0.5, seed=9, start=EPOCH))
    span = {"start": datetime.fromtimestamp(EPOCH, UTC), "end": datetime.fromtimestamp(EPOCH + 100, UTC)}
    admin.update_member(fleet_name, "heavy", excluded=[span])
    settle(admin, fleet_name)
    assert gain_of(admin, fleet_name, "heavy") == pytest.approx(0.1, abs=0.02)


def test_a_member_that_does_not_share_leaves_the_others_as_they_were(admin, new_fleet, fleet_name):
    new_fleet(fit=False, model={"sharing": "pooled", "support": 12})
    for member in ("medium", "heavy"):
        admin.update_member(fleet_name, member, shares=False)
    admin.refit(fleet_name)
    assert gain_of(admin, fleet_name, "light") == pytest.approx(0.3, abs=0.02)


def test_who_resembles_whom(admin, carts):
    assert [each.member for each in admin.neighbours("carts", "light")] == ["medium", "heavy"]
    found = admin.correlation("carts", ["heavy", "light"])
    assert (found.signals, found.members, found.correlation[0][0][0]) == (["x"], ["heavy", "light"], pytest.approx(1))
    assert sorted(admin.map("carts").members) == sorted(carts)
