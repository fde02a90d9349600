"""Model versions: rollback, pins, purges, and fits that are held back."""

import pytest

from fleetclient.errors import RefusedError
from tests.fleetclient.conftest import eventually
from tests.fleetserver.samples import QUERY, drive, populate, spec_of


def numbers(admin, fleet):
    return [version.version for version in admin.versions(fleet)]


def test_a_rollback_replays_the_later_rows(admin, new_fleet, fleet_name):
    new_fleet()
    with pytest.raises(RefusedError, match="no version before 1"):
        admin.rollback(fleet_name)
    for seed in (8, 9):
        admin.send(fleet_name, "light", drive(5, 0.3, seed))
        before = admin.predict(fleet_name, "light", **QUERY)
    admin.refit(fleet_name)
    assert admin.member(fleet_name, "light").revision == 0
    assert admin.predict(fleet_name, "light", **QUERY).model_version == 2
    assert admin.rollback(fleet_name).model_version == 1
    after = admin.predict(fleet_name, "light", **QUERY)
    assert (after.model_version, after.revision) == (1, 10)
    assert after.mean + after.std == pytest.approx(before.mean + before.std, rel=1e-7)


def test_a_pin_freezes_version_and_revision(admin, new_fleet, fleet_name):
    new_fleet()
    admin.send(fleet_name, "light", drive(3, 0.3))
    admin.pin(fleet_name)
    frozen = admin.predict(fleet_name, "light", **QUERY)
    admin.send(fleet_name, "light", drive(4, 0.3, seed=8))
    assert "pinned" in admin.refit(fleet_name).outcome
    admin.pin(fleet_name)
    assert (admin.predict(fleet_name, "light", **QUERY), frozen.revision) == (frozen, 3)
    admin.unpin(fleet_name)
    assert admin.predict(fleet_name, "light", **QUERY).revision == 7


def test_deleting_a_member_purges_every_version_that_knew_it(http, admin, new_fleet, fleet_name):
    tokens = new_fleet()
    admin.refit(fleet_name)
    admin.pin(fleet_name, 1)
    job = admin.delete_member(fleet_name, "heavy")
    path = f"/v1/fleets/{fleet_name}/members/heavy"
    assert (
        http.get(path).status_code,
        http.get(path, headers={"Authorization": f"Bearer {tokens['heavy']}"}).status_code,
    ) == (404, 401)
    admin.add_member(fleet_name, "heavy")
    assert admin.member(fleet_name, "heavy").transitions == 0
    assert admin.correlation(fleet_name).members == ["light", "medium"]
    admin.wait(job)
    info = admin.fleet(fleet_name)
    assert (numbers(admin, fleet_name), info.model_version, info.pinned, info.transitions) == ([3], 3, False, 80)
    assert admin.predict(fleet_name, "light", **QUERY).mean == [pytest.approx(0.245, abs=0.01)]


def test_deleting_the_last_rows_leaves_no_model(admin, new_fleet, fleet_name):
    for job in [admin.delete_member(fleet_name, member) for member in new_fleet()]:
        admin.wait(job)
    assert (numbers(admin, fleet_name), admin.fleet(fleet_name).model_version) == ([], None)
    admin.put_fleet(spec_of(fleet_name, state=["y", "z"]))


@pytest.mark.parametrize(
    "change",
    [
        {"state": ["y"]},
        {"context": ["wind"]},
        {"step": 2.0},
        {"state": [{"name": "x", "angle": True}]},
        {"state": ["u"], "action": ["x"]},
    ],
)
def test_stored_rows_fix_the_signals_and_the_step(admin, new_fleet, fleet_name, change):
    new_fleet(count=0, fit=False)
    admin.put_fleet(spec_of(fleet_name, **change))
    admin.put_fleet(spec_of(fleet_name))
    admin.send(fleet_name, "light", drive(1))
    admin.put_fleet(spec_of(fleet_name, step=None))
    with pytest.raises(RefusedError, match=r"has rows.*409"):
        admin.put_fleet(spec_of(fleet_name, **change))
    assert admin.spec(fleet_name) == spec_of(fleet_name)


def test_a_new_model_section_is_fitted_on_the_same_rows(admin, new_fleet, fleet_name):
    new_fleet()
    admin.put_fleet(spec_of(fleet_name, model={"sharing": "latent", "history": 1, "support": 12}))
    admin.send(fleet_name, "light", drive(2, 0.3))
    assert admin.predict(fleet_name, "light", **QUERY).mean == [pytest.approx(0.245, abs=0.02)]
    eventually(lambda: admin.fleet(fleet_name).model_version == 2)
    assert admin.bundle(fleet_name, "light").predictor.spec.model.sharing == "latent"


def test_refits_pruning_and_expiry_happen_by_themselves(start_server, database_url):
    with start_server(database_url=database_url, refit_pause=0, keep_versions=2, refit_interval=2).admin() as admin:

        def fitted(count):
            return any(version.in_service and version.transitions == count for version in admin.versions("carts"))

        populate(admin, "carts", count=20, fit=False)
        eventually(lambda: fitted(60))
        for count, total, reason in [(30, 90, "there are many new rows"), (1, 91, "it is time")]:
            admin.send("carts", "light", drive(count, 0.3, seed=count))
            eventually(lambda total=total: fitted(total))
            assert next(admin.jobs("carts", kind="refit")).reason == reason
        assert len(numbers(admin, "carts")) == 2
        admin.set_retention("carts", 1 / 86400)
        eventually(lambda: not admin.rows("carts", "light").position)
        assert numbers(admin, "carts") == []
