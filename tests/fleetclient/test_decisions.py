"""Predicting and acting on the device, and who acts when."""

import random
import socket
import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import pytest

from fleetclient import NotReadyError, RefusedError, UnreachableError
from fleetmodel import Transitions
from tests.fleetclient.conftest import eventually
from tests.fleetclient.network import Network, answer
from tests.fleetserver.samples import GAINS, QUADRATIC, populate, spec_of

START = [-0.5, 0.0]


def coast(state, context):
    return [0.125]


def test_without_a_policy_the_fallback_acts_and_nothing_else_can(tank, connect):
    device = connect(tank, transport=Network(up=False))
    decision = device.decide([1, 2], [3], fallback=lambda state, context: state[1] * context[0])
    assert (decision.action, decision.source, decision.reason, decision.model_version) == (
        6,
        "fallback",
        "no policy",
        None,
    )
    with pytest.raises(NotReadyError, match="no policy"):
        device.act([1, 2], [3])
    with pytest.raises(NotReadyError, match="no model"):
        device.predict([1, 2], [0], [3])


def test_the_fallback_acts_until_the_operator_says_otherwise_and_the_server_keeps_why(car, admin):
    device = car()

    def step(state, **options):
        decision = device.decide(state, **options)
        device.record(state, decision.action, state)
        return decision

    proposal = device.act(START)
    decisions = [step(START, fallback=coast), step(START)]
    admin.update_member(device.fleet, device.member, mode="active")
    eventually(lambda: device.sync() or device.bundle.mode == "active")
    decisions += [step(START, fallback=coast), step([40.0, -90.0], fallback=coast)]
    decisions += [step(START, fallback=coast, goal={"position": 0})]
    device.record(START, [0], START)
    device.sync()
    expected = [
        ("fallback", "shadow mode"),
        ("policy", "no fallback"),
        ("policy", "active"),
        ("fallback", "unfamiliar state"),
        ("fallback", "policy failed"),
    ]
    assert [(decision.source, decision.reason) for decision in decisions] == expected
    assert [decision.action == 0.125 for decision in decisions] == [source == "fallback" for source, _ in expected]
    *acted, by_hand = admin.rows(device.fleet, device.member).acted
    assert ([(each.source, each.reason) for each in acted], by_hand) == (expected, None)
    assert (acted[0].proposal, acted[0].model_version) == (proposal.tolist(), device.bundle.model_version)


def test_a_loop_may_decide_on_the_next_step_before_it_records_this_one(car, admin):
    device, after = car(), [-0.4, 0.1]
    first, second = device.act(START, fallback=coast), device.act(after)
    device.record(START, first, after)
    device.record(after, second, START)
    device.sync()
    assert [each.source for each in admin.rows(device.fleet, device.member).acted] == ["fallback", "policy"]


def test_an_action_is_finite_and_within_bounds_whatever_the_state(car):
    actions = car().act([[0, 0], [1e300, -1e300], [-50, 1e-300]])
    assert actions.shape == (3, 1)
    assert (np.abs(actions) <= 1).all()


def test_bad_input_is_named_even_with_a_fallback(car):
    device = car()
    with pytest.raises(ValueError, match="'velocity' is nan"):
        device.act([0, np.nan], fallback=coast)
    with pytest.raises(ValueError, match="the fallback's action 'force' is nan"):
        device.act(START, fallback=lambda *_: np.nan)
    with pytest.raises(ValueError, match="one state at a time"):
        device.act([START, START], fallback=coast)
    with pytest.raises(ValueError, match="only mpc"):
        device.act(START, goal={"position": 0})


def test_the_device_and_the_server_give_the_same_numbers(car, admin):
    device = car()
    who, states, actions = (device.fleet, device.member), [START, [0.3, -0.2]], [[1.0], [-0.5]]
    for here, there in [
        (device.predict(states, actions), admin.predict(*who, states, actions)),
        (device.predict({"velocity": 0, "position": -0.5}, {"force": 1}), admin.predict(*who, START, [1])),
        (device.predict(START, [1]), admin.predict(*who, pd.Series({"velocity": 0, "position": -0.5}), [1])),
        (
            device.predict(states, actions),
            admin.predict(*who, pd.DataFrame(states, columns=["position", "velocity"]).iloc[:, ::-1], actions),
        ),
        (device.rollout(START, actions), admin.rollout(*who, START, actions)),
    ]:
        assert (there.model_version, there.revision) == (device.bundle.model_version, device.bundle.revision)
        for part in ("mean", "std", "low", "high"):
            np.testing.assert_allclose(getattr(here, part), getattr(there, part), rtol=1e-9)
    np.testing.assert_allclose(device.act(states), admin.act(*who, states).action, rtol=1e-6)


def test_recent_steps_sharpen_a_prediction_until_a_reset(tank, admin, connect):
    rng = np.random.default_rng(0)
    valve = rng.uniform(-1, 1, 201)
    level = np.cumsum([0, 0, *valve[:-1]])  # the valve takes effect one step late
    state = np.column_stack([level, rng.normal(size=202)])
    device = connect(tank)
    device.record(state[:200], valve[:200], state[1:201], context=np.zeros(200))
    device.sync()
    admin.refit(tank)
    device.sync()
    informed = device.predict(state[200], valve[200], 0)
    device.reset()
    assert informed.mean[0] == pytest.approx(level[201], abs=0.02)
    assert device.predict(state[200], valve[200], 0).std[0] > 5 * informed.std[0]


def test_new_rows_and_a_new_mode_arrive_unaided_and_an_unchanged_bundle_is_not_sent_again(car, admin):
    device = car(transport=(network := Network()), poll_every=0.05)
    eventually(lambda: ("bundle", 304) in network.seen)
    admin.send(device.fleet, device.member, Transitions(state=START, action=[0], next_state=START))
    admin.update_member(device.fleet, device.member, mode="active")
    eventually(lambda: (device.bundle.revision, device.bundle.mode) == (1, "active"))


def test_a_withdrawn_model_stops_acting_for_good(admin, connect, fleet_name):
    populate(admin, fleet_name, reward=QUADRATIC, control={"mode": "active"})
    device = connect(fleet_name, transport=(network := Network()))
    device.sync()
    network.spoil["bundle"] = [answer(409)] * 100
    with pytest.raises(RefusedError):
        device.sync()
    assert device.decide([0], fallback=coast).source == "policy"
    network.spoil.clear()
    for member in GAINS:
        admin.delete_member(fleet_name, member)
    eventually(lambda: device.sync() or device.bundle is None)
    device.close()
    assert connect(fleet_name, transport=Network(up=False)).decide([0], fallback=coast).reason == "no policy"


def test_the_spec_is_fetched_when_it_changes_and_only_then(admin, connect, fleet_name):
    populate(admin, fleet_name)
    device = connect(fleet_name, transport=(network := Network()))
    device.record([0], [0], [0])
    device.sync()
    admin.put_fleet(spec := spec_of(fleet_name, reward=QUADRATIC))
    eventually(lambda: device.sync() or device.spec == spec)
    device.record([0], [0], [0])
    device.sync()
    assert (device.bundle.model_version, network.seen.count(("spec", 200))) == (1, 2)


def test_after_a_reboot_it_predicts_and_acts_offline_as_before(car):
    with car() as device:
        before = device.predict(START, [1]), device.act(START)
    device = car(transport=Network(up=False))
    np.testing.assert_array_equal(device.predict(START, [1]), before[0])
    np.testing.assert_array_equal(device.act(START), before[1])


def test_nothing_but_sync_waits_for_a_server_that_hangs(car):
    car().close()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        device = car(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        with listener.accept()[0] as connection:
            assert connection.recv(4) == b"GET "
            device.record(START, device.act(START), device.predict(START, [1]).mean)
            with pytest.raises(UnreachableError, match="no answer"):
                device.sync(timeout=0.05)
            device.close(timeout=0.05)
            assert (device.pending, device.error) == (1, None)  # the request had not even timed out


def test_a_damaged_download_leaves_the_last_bundle_in_service(car):
    device = car(transport=(network := Network()))
    bundle = device.bundle
    network.spoil["bundle"] = [lambda *_: httpx.Response(200, content=bundle.to_bytes()[:-100])] * 100
    with pytest.raises(UnreachableError, match="not a readable fleetgp bundle"):
        device.sync()
    assert device.bundle.predictor is bundle.predictor


def test_a_damaged_cache_never_acts_and_is_fetched_again(car, tmp_path, caplog):
    with car() as device:
        expected = device.predict(START, [1])
    file, choices = tmp_path / "device/bundle.bin", random.Random(0)
    whole = file.read_bytes()
    places = [*choices.sample(range(len(whole)), 20), *choices.sample(range(len(whole) - 600, len(whole)), 60)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1 << choices.randrange(8)]) + whole[at + 1 :] for at in places]
    for damaged in [*flipped, b"", bytes(len(whole)), whole[: len(whole) // 2]]:
        file.write_bytes(damaged)
        with car(transport=Network(up=False)) as device:
            if device.bundle:  # a zip file has bits that mean nothing
                np.testing.assert_array_equal(device.predict(START, [1]), expected)
    assert device.decide(START, fallback=coast).reason == "no policy"
    assert "bundle.bin is damaged" in caplog.text
    np.testing.assert_array_equal(car().predict(START, [1]), expected)


def test_a_device_loads_nothing_but_the_device_install(car, server, tmp_path):
    with car() as device:
        expected = device.act(START)[0]
    program = f"""
import sys
for name in "scipy polars sqlalchemy fastapi matplotlib fleetserver fleetcli fleetmodel.learning".split():
    sys.modules[name] = None
from fleetclient import Device
with Device({server.url!r}, fleet={device.fleet!r}, member={device.member!r}, token="t", directory="device") as device:
    device.record({START}, device.act({START}), device.rollout({START}, [[1], [0]]).mean[0])
    print(device.act({START})[0])
"""
    printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    assert float(printed) == pytest.approx(expected)
