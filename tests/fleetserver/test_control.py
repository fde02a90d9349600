"""Policies through the service."""

from dataclasses import replace

import numpy as np
import pytest

from fleetclient import wire
from fleetclient.errors import RefusedError
from fleetmodel import FleetModel
from fleetmodel.planning import plan
from tests.fleetclient.conftest import eventually
from tests.fleetserver.samples import GOAL, QUADRATIC, drive, spec_of

PUSHES = [{"name": "u", "values": [-1, 0, 1]}]


@pytest.mark.parametrize(
    ("planner", "changes"),
    [
        ("gp-policy-iteration", {"reward": GOAL}),
        ("mpc", {"reward": QUADRATIC}),
        ("ddqn", {"reward": GOAL, "action": PUSHES}),
    ],
)
def test_rest_and_the_bundle_act_alike(admin, new_fleet, fleet_name, planner, changes):
    new_fleet(control={"planner": planner}, **changes)
    admin.plan(fleet_name, "light")
    states, policy = [[-0.2], [0.95]], admin.bundle(fleet_name, "light").policy
    reply = admin.act(fleet_name, "light", states)
    np.testing.assert_allclose(reply.action, policy.act(states), atol=1e-6)
    assert (policy.planner, reply.model_version, np.sign(reply.action).tolist()) == (planner, 1, [[1], [-1]])
    assert {member.policy_version for member in admin.members(fleet_name, search="light")} == {1}


def test_a_new_reward_is_planned_for_without_a_refit(http, admin, new_fleet, fleet_name):
    new_fleet()
    reply = http.post(f"/v1/fleets/{fleet_name}/members/light/act", json={"state": [0]})
    assert (reply.status_code, reply.json()["type"]) == (409, wire.NO_POLICY)
    for goal in (0.5, -0.5):
        admin.put_fleet(spec_of(fleet_name, reward=GOAL | {"goal": {"x": goal}}))
        eventually(lambda: (policy := admin.member(fleet_name, "light").policy) and not policy.outdated)
        assert admin.act(fleet_name, "light", [0]).action[0] * goal > 0
    info = admin.fleet(fleet_name)
    assert (info.model_version, info.transitions) == (1, 120)
    admin.put_fleet(spec_of(fleet_name))
    assert admin.bundle(fleet_name, "light").policy is None


@pytest.mark.parametrize("planner", ["mpc", "gp-policy-iteration"])
def test_a_measured_reward_has_no_policy_until_rewards_are_fitted(admin, new_fleet, fleet_name, planner):
    new_fleet(reward=GOAL, control={"planner": planner})
    admin.plan(fleet_name, "light")
    admin.put_fleet(spec := spec_of(fleet_name, reward={"kind": "measured"}, control={"planner": planner}))
    admin.refit(fleet_name)
    assert admin.bundle(fleet_name, "light").policy is admin.member(fleet_name, "light").policy is None
    listed = {(member.policy_version, member.plan_failure) for member in admin.members(fleet_name)}
    assert listed == {(None, admin.member(fleet_name, "light").plan_failure)}
    with pytest.raises(RefusedError, match="record rows with a reward"):
        admin.act(fleet_name, "light", [0])
    with pytest.raises(ValueError, match="record rows with a reward"):
        plan(FleetModel.fit(spec, {"light": drive(20)}).member("light"))
    rows = drive(40, 0.3, seed=5)
    admin.send(fleet_name, "light", replace(rows, reward=rows.next_state[:, 0]))
    admin.refit(fleet_name)
    eventually(lambda: (policy := admin.member(fleet_name, "light").policy) and not policy.outdated)
    assert admin.act(fleet_name, "light", [0]).action[0] > 0
    (listed,) = admin.members(fleet_name, search="light")
    assert (listed.policy_version, listed.plan_failure) == (admin.fleet(fleet_name).model_version, None)


def test_a_newcomer_gets_a_policy_by_asking_and_a_new_one_with_its_rows(admin, new_fleet, fleet_name):
    new_fleet(reward=GOAL)
    admin.add_member(fleet_name, "new")
    assert eventually(lambda: admin.bundle(fleet_name, "new").policy).act([0])[0] > 0
    admin.send(fleet_name, "new", drive(20))
    eventually(lambda: admin.act(fleet_name, "new", [0]).revision == 20)
    admin.send(fleet_name, "new", drive(1, seed=3))
    assert admin.plan(fleet_name, "new").policy.revision == 21


def test_mpc_follows_a_set_point_and_takes_few_rows(admin, new_fleet, fleet_name):
    new_fleet(reward=QUADRATIC)
    assert admin.act(fleet_name, "light", [0], goal={"x": -0.5}).action[0] < 0
    with pytest.raises(RefusedError, match="limit is 100"):
        admin.act(fleet_name, "light", [[0]] * 101)
