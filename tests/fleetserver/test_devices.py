"""A device's calls, over plain HTTP."""

import json

import numpy as np
import pytest

from fleetclient import wire
from fleetclient.errors import RefusedError
from fleetmodel import Transitions
from fleetmodel.bundle import Bundle
from tests.fleetserver.samples import GAINS, QUERY, as_json, bearer, drive, spec_of


def test_each_member_gets_its_own_prediction(http, carts):
    for member, gain in GAINS.items():
        reply = http.post(
            f"/v1/fleets/carts/members/{member}/predict", json=QUERY, headers=bearer(carts[member])
        ).json()
        assert reply["mean"] == [pytest.approx(0.095 + gain / 2, abs=0.01)]
        assert reply["low"] < reply["mean"] < reply["high"]
        assert (reply["model_version"], reply["revision"]) == (1, 0)


def test_rest_and_the_bundle_give_the_same_numbers(admin, carts):
    rows, predictor = drive(50, seed=5), admin.bundle("carts", "light").predictor
    served, own = admin.predict("carts", "light", rows.state, rows.action), predictor.predict(rows.state, rows.action)
    np.testing.assert_allclose([served.mean, served.std], [own.mean, own.std], rtol=1e-9)
    named = admin.predict("carts", "light", {"x": rows.state[0, 0]}, {"u": rows.action[0, 0]})
    np.testing.assert_allclose(named.mean, served.mean[0], rtol=1e-6)


def test_a_rollout_follows_the_actions(admin, carts):
    found = admin.rollout("carts", "medium", [0.0], [[0.5]] * 4)
    np.testing.assert_allclose(np.ravel(found.mean), 0.1 * np.cumsum(0.95 ** np.arange(4)), atol=0.02)
    assert found.std[-1] > found.std[0]
    assert found == admin.rollout("carts", "medium", [0.0], [[0.5]] * 4)


def test_a_newcomer_sharpens_without_a_refit(admin, new_fleet, fleet_name):
    new_fleet()
    admin.add_member(fleet_name, "new")
    before, place = admin.predict(fleet_name, "new", **QUERY), admin.latent(fleet_name, "new")
    admin.send(fleet_name, "new", drive(10, 0.27, seed=7))
    after = admin.predict(fleet_name, "new", **QUERY)
    assert (before.revision, after.revision, after.model_version) == (0, 10, 1)
    assert after.std[0] < before.std[0] / 2
    assert after.mean == [pytest.approx(0.23, abs=0.01)]
    assert np.sum(admin.latent(fleet_name, "new").std) < np.sum(place.std)


def test_one_bad_row_is_named_and_the_rest_are_stored(http, new_fleet, fleet_name):
    new_fleet(count=0, fit=False)
    batch = as_json(drive(50)) | {"stream": "s", "first": 0}
    batch["state"][3], batch["action"][7], batch["next_state"][9], batch["state"][11] = [np.nan], [np.inf], [], ["a"]
    path = f"/v1/fleets/{fleet_name}/members/light"
    first, again = (http.post(f"{path}/transitions", content=json.dumps(batch)).json() for _ in range(2))
    assert (first["accepted"], again["accepted"], again["duplicates"]) == (46, 0, 46)
    assert [each["row"] for each in first["rejected"]] == [3, 7, 9, 11]
    assert "'x' is nan" in first["rejected"][0]["reason"]
    assert http.get(path).json()["transitions"] == 46


def test_before_the_first_fit_there_is_a_problem_document(http, admin, new_fleet, fleet_name):
    new_fleet(count=0, fit=False)
    reply = http.post(f"/v1/fleets/{fleet_name}/members/light/predict", json=QUERY)
    assert (reply.status_code, reply.headers["content-type"]) == (409, "application/problem+json")
    assert reply.json()["type"] == wire.NO_MODEL
    with pytest.raises(RefusedError, match="no rows to fit"):
        admin.refit(fleet_name)
    admin.send(fleet_name, "light", drive(1))
    admin.refit(fleet_name)
    assert np.isfinite(admin.predict(fleet_name, "heavy", **QUERY).std).all()


def test_the_etag_follows_all_that_the_bundle_holds(http, admin, new_fleet, fleet_name):
    new_fleet()
    path = f"/v1/fleets/{fleet_name}/members/light/bundle"
    etag = http.get(path).headers["etag"]
    for change in (
        lambda: admin.send(fleet_name, "light", drive(1)),
        lambda: admin.update_member(fleet_name, "light", mode="active"),
        lambda: admin.refit(fleet_name),
    ):
        assert http.get(path, headers={"If-None-Match": f"W/{etag}"}).status_code == 304
        change()
        reply = http.get(path, headers={"If-None-Match": etag})
        assert reply.status_code == 200
        etag = reply.headers["etag"]
    bundle = Bundle.from_bytes(reply.content)
    assert (bundle.model_version, bundle.revision, bundle.mode) == (2, 0, "active")


def test_any_printable_name_keeps_its_own_rows(admin, fleet_name):
    name, names = f"{fleet_name}/ü", ["7", "a", "A", "1000", "a/b", "a%2Fb", "a/predict", "<b> ?#&", "風車", "'; --"]
    admin.put_fleet(spec_of(name))
    for count, member in enumerate(names):
        admin.add_member(name, member)
        admin.send(name, member, drive(count))
    assert [admin.member(name, member).transitions for member in names] == list(range(len(names)))
    assert [each.member for each in admin.members(name, search="%")] == ["a%2Fb"]
    with pytest.raises(RefusedError) as refusal:
        admin.member(name, "8")
    assert refusal.value.status == 404


def test_context_past_and_who_acted_are_kept(http, admin, fleet_name):
    admin.put_fleet(spec_of(fleet_name, context=["wind"], model={"history": 1}))
    admin.add_member(fleet_name, "cart")
    acted = {"source": "fallback", "reason": "shadow", "proposal": [0.5], "model_version": 3}
    row = {
        "state": [[1]],
        "action": [[2]],
        "context": [[3]],
        "next_state": [[4]],
        "past": [[[5, 6, 7]]],
        "acted": [acted],
    }
    http.post(f"/v1/fleets/{fleet_name}/members/cart/transitions", json=row).raise_for_status()
    admin.send(fleet_name, "cart", Transitions(state=0, action=0, context=0, next_state=0, time="1970-01-01T00:01Z"))
    stored = admin.rows(fleet_name, "cart").model_dump()
    assert {name: stored[name][:1] for name in row} == row
    assert (stored["time"], stored["past"][1], stored["acted"][1]) == ([None, 60], [[None] * 3], None)
    exported = http.get(f"/v1/fleets/{fleet_name}/export").text.splitlines()
    assert exported[1:] == [
        "cart,0,,1.0,2.0,3.0,4.0,,false,fallback,shadow,0.5",
        "cart,1,60.0,0.0,0.0,0.0,0.0,,false,,,",
    ]
