"""Tokens, and what each one opens."""

import re
import stat

import httpx
import pytest

from fleetclient.admin import Admin
from fleetclient.errors import RefusedError
from fleetclient.wire import new_token
from fleetmodel import Rows
from tests.fleetserver.samples import GAINS, GOAL, QUERY, bearer, drive, rows_of, spec_of

MEMBER = "/v1/fleets/{fleet}/members/{member}"
PUBLIC = {("get", "/healthz"), ("get", "/readyz")}
OWN = {("post", f"{MEMBER}/{call}") for call in ("transitions", "predict", "rollout", "act")}
OWN |= {("get", f"{MEMBER}{call}") for call in ("", "/bundle", "/spec", "/latent")}
ENROLMENT = {("post", "/v1/fleets/{fleet}/members")}


def status_of(call, *arguments, **options):
    with pytest.raises(RefusedError) as refusal:
        call(*arguments, **options)
    return refusal.value.status


def test_no_route_is_open_to_the_wrong_token(server, http, admin, carts, new_fleet, fleet_name):
    own = new_fleet(fit=False)
    admin.revoke_token(fleet_name, "heavy")
    expired = admin.create_enrolment_token(fleet_name, hours=1e-9).token
    holders = {
        "nobody": ({}, 401, set()),
        "unknown": (bearer(new_token()), 401, set()),
        "revoked": (bearer(own["heavy"]), 401, set()),
        "expired": (bearer(expired), 401, set()),
        "another member": (bearer(own["medium"]), 403, set()),
        "its namesake in another fleet": (bearer(carts["light"]), 403, set()),
        "another fleet's enrolment": (bearer(admin.create_enrolment_token("carts").token), 403, set()),
        "enrolment": (bearer(admin.create_enrolment_token(fleet_name).token), 403, ENROLMENT),
        "the member": (bearer(own["light"]), 403, OWN),
    }
    routes = {
        (method, path) for path, methods in http.get("/openapi.json").json()["paths"].items() for method in methods
    }
    assert routes > PUBLIC | OWN | ENROLMENT
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        for method, path in sorted(routes):
            url = re.sub(r"\{\w+\}", "1", path.replace("{fleet}", fleet_name).replace("{member}", "light"))
            for who, (headers, refusal, allowed) in holders.items():
                status = client.request(method, url, headers=headers, content="{").status_code
                if (method, path) in allowed | PUBLIC:
                    assert status in (200, 409, 422), (who, method, path)
                else:
                    assert status == refusal, (who, method, path)


def test_a_member_cannot_tell_which_names_exist(http, carts):
    paths = "carts/members/heavy", "carts/members/nobody", "nothing/members/light"
    assert {http.get(f"/v1/fleets/{path}", headers=bearer(carts["light"])).status_code for path in paths} == {403}


def test_a_bundle_holds_no_name_and_no_row_of_another_member(http, admin, new_fleet, fleet_name):
    new_fleet(reward=GOAL)
    data = http.get(f"/v1/fleets/{fleet_name}/members/light/bundle").content
    for seed, (member, gain) in list(enumerate(GAINS.items()))[1:]:
        values = rows_of(40, gain=gain, seed=seed).values[:, :3].ravel()
        assert member.encode() not in data
        assert not any(value.tobytes() in data for value in values)


def test_secrets_are_on_no_disk_and_in_no_log(server, http, carts):
    http.get("/v1/fleets", headers=bearer(carts["light"]))
    files = {path.name: path for path in server.data_dir.iterdir() if path.is_file()}
    for name in ("admin-token", "fleetgp.db", "fleetgp.db-wal"):
        assert stat.S_IMODE(files[name].stat().st_mode) == 0o600
    everything = b"".join(path.read_bytes() for name, path in files.items() if name != "admin-token")
    assert not any(token.encode() in everything for token in [server.token, *carts.values()])


def test_enrolment_can_be_repeated_but_takes_over_nobody(server, http, admin, new_fleet, fleet_name):
    tokens, invitation = new_fleet(fit=False), admin.create_enrolment_token(fleet_name)

    def enrol(member, token=None):
        body = {"member": member, "token": token}
        return http.post(f"/v1/fleets/{fleet_name}/members", json=body, headers=bearer(invitation.token)).status_code

    drawn = new_token()
    assert [enrol("new", drawn), enrol("new", drawn), enrol("new"), enrol("light")] == [200, 200, 409, 409]
    assert [enrol("other", token) for token in (tokens["light"], invitation.token, server.token)] == [409] * 3
    admin.import_rows(fleet_name, {"imported": Rows.of(spec_of(fleet_name), drive(2))})
    admin.revoke_token(fleet_name, "light")
    admin.revoke_token(fleet_name, "heavy", may_enrol=True)
    assert [enrol("imported"), enrol("light"), enrol("heavy")] == [200, 409, 200]
    admin.revoke_enrolment_token(fleet_name, invitation.id)
    assert enrol("late") == 401


def test_a_rotated_token_stops_working_at_once(server, admin, new_fleet, fleet_name):
    with Admin(server.url, new_fleet()["light"]) as device:
        before = device.predict(fleet_name, "light", **QUERY)
        token = admin.rotate_token(fleet_name, "light")
        assert status_of(device.predict, fleet_name, "light", **QUERY) == 401
        device.transport.token = token
        assert device.predict(fleet_name, "light", **QUERY) == before
