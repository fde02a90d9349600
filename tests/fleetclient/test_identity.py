"""Tokens, enrolment, TLS, and whose directory it is."""

import json
import stat

import pytest
import trustme

from fleetclient import Admin, DirectoryError, RefusedError, UnreachableError
from fleetmodel import FleetSpec
from tests.fleetclient.conftest import eventually
from tests.fleetclient.network import Network, lose_reply

ROW = {"state": [0, 0], "action": [1], "next_state": [1, 0], "context": [2]}


def test_a_device_enrols_once_although_the_reply_is_lost_and_keeps_its_token_private(tank, admin, connect, tmp_path):
    network = Network()
    network.spoil["members"] = [lose_reply]
    with connect(tank, enrolment_token=admin.create_enrolment_token(tank).token, transport=network) as device:
        device.record(**ROW)
        device.sync()
    device = connect(tank, enrolment_token=None)
    device.record(**ROW)
    device.sync()
    assert [(summary.member, summary.transitions) for summary in admin.members(tank)] == [("one", 2)]
    assert stat.S_IMODE((tmp_path / "device/device.json").stat().st_mode) == 0o600


def test_a_lost_reply_does_not_lock_a_device_out_when_the_enrolment_token_has_run_out_since(tank, admin, connect):
    network = Network()
    network.spoil["members"] = [lose_reply] * 100
    with connect(tank, enrolment_token=admin.create_enrolment_token(tank).token, transport=network):
        eventually(lambda: admin.fleet(tank).members == 1)
    device = connect(tank, enrolment_token="fgp_no-longer-valid")
    device.record(**ROW)
    device.sync()
    assert admin.member(tank, "one").transitions == 1


def test_an_enrolment_token_does_not_take_over_a_member(tank, admin, connect):
    admin.add_member(tank, "one")
    device = connect(tank, enrolment_token=admin.create_enrolment_token(tank).token)
    with pytest.raises(RefusedError, match="cannot enrol 'one'"):
        device.sync()


def test_rows_wait_out_a_revoked_token(tank, admin, connect, caplog):
    with connect(tank, send_every=0.01) as device:
        device.sync()
        token = admin.rotate_token(tank, "one")
        eventually(lambda: device.record(**ROW) or isinstance(device.error, RefusedError))
        assert (device.error.status, device.pending > 0) == (401, True)
        with pytest.raises(RefusedError):
            device.sync()
    assert caplog.text.count("will try again") == 1
    total = admin.member(tank, "one").transitions + device.pending
    connect(tank, token=token).sync()
    assert admin.member(tank, "one").transitions == total


@pytest.mark.parametrize("name", ["7", "hall 2/pump #3?", "Pumpe-Süd", "a.b%20c"])
def test_any_printable_name_works(tank, admin, connect, name):
    device = connect(tank, name, enrolment_token=admin.create_enrolment_token(tank).token)
    device.record(**ROW)
    device.sync()
    assert admin.member(tank, name).transitions == 1


def test_a_directory_serves_one_member_one_device_and_one_format(tank, connect, tmp_path):
    with connect(tank), pytest.raises(DirectoryError, match="in use"):
        connect(tank)
    with pytest.raises(DirectoryError, match="belongs to member 'one'"):
        connect(tank, "other")
    (tmp_path / "device/device.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(DirectoryError, match="format version 2"):
        connect(tank)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"token": None}, "needs a token"),
        ({"token": "t", "member": ""}, "name"),
        ({"max_pending": 0}, "positive"),
        ({"send_every": float("nan")}, "positive"),
    ],
)
def test_bad_settings_are_named_and_leave_the_directory_free(tank, connect, options, message):
    with pytest.raises(ValueError, match=message):
        connect(tank, **options)
    connect(tank).sync()


def test_a_private_authority_is_trusted_only_when_it_is_given(start_server, connect, tmp_path):
    authority, ca, certificate = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    server = start_server(tls_certificate=certificate, run_jobs=False)
    with Admin(server.url, server.token, ca=ca) as admin:
        admin.put_fleet(FleetSpec(name="f", state=["x"]))
        options = {"url": server.url, "token": admin.add_member("f", "one")}
        with connect("f", **options) as device:
            device.record([0], next_state=[1])
            eventually(lambda: device.error)
            assert isinstance(device.error, UnreachableError)
            assert "CERTIFICATE_VERIFY_FAILED" in str(device.error)
        connect("f", ca=ca, **options).sync()
        assert admin.member("f", "one").transitions == 1
