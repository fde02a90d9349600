import pytest

from fleetmodel import FleetSpec
from fleetmodel.planning import planner_of

X, U = {"name": "x", "low": -1, "high": 1}, {"name": "u", "low": -1, "high": 1}
GEAR = {"name": "u", "values": [0, 1, 2]}
GOAL, MEASURED = {"kind": "goal", "goal": {"x": 0}, "width": 0.1}, {"kind": "measured"}
QUADRATIC = {"kind": "quadratic", "weights": {"x": 1}}


def spec(**changes):
    return FleetSpec.model_validate({"name": "f", "state": [X], "action": [U], "reward": GOAL} | changes)


@pytest.mark.parametrize(
    ("changes", "planner"),
    [
        ({}, "gp-policy-iteration"),
        ({"state": ["x"]}, "mpc"),
        ({"context": ["wind"]}, "mpc"),
        ({"reward": QUADRATIC}, "mpc"),
        ({"reward": MEASURED}, "mpc"),
        ({"reward": MEASURED, "action": [GEAR]}, "ddqn"),
        ({"reward": MEASURED, "action": [GEAR], "model": {"history": 1}}, "mpc"),
        ({"reward": MEASURED, "control": {"planner": "gp-policy-iteration"}}, "gp-policy-iteration"),
    ],
)
def test_the_default_planner_suits_the_spec(changes, planner):
    assert planner_of(spec(**changes)) == planner


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"control": {"planner": "ddqn"}}, "planner ddqn needs values on every action; mpc can serve this spec"),
        ({"control": {"planner": "gp-policy-iteration"}, "context": ["wind"]}, "without context and history"),
        ({"control": {"planner": "gp-policy-iteration", "discount": 1}}, "a discount below 1"),
        ({"action": []}, "a reward needs at least one action"),
        ({"action": ["u"]}, "action 'u' needs low and high, or values"),
        ({"reward": GOAL | {"goal": {"u": 0}}}, "'u' in goal is not a state signal"),
        ({"reward": {"kind": "quadratic"}}, "needs weights, linear or change"),
        ({"reward": QUADRATIC | {"goal": {"u": 1}}}, "'u' has a goal but no entry in weights"),
        ({"reward": QUADRATIC | {"linear": {"u": "price"}}}, "'price' in linear is not a context signal"),
        ({"reward": QUADRATIC | {"change": {"x": 1}}}, "'x' in change is not an action"),
        ({"reward": QUADRATIC | {"weights": {"x": -1}}}, "greater than or equal to 0"),
        ({"control": {"limits": {"x": [1, -1]}}}, "the limits of 'x' need low < high"),
        ({"control": {"limits": {"u": [0, 1]}}}, "'u' in limits is not a state signal"),
        ({"control": {"limits": {"x": ["floor", 1]}}}, "'floor' in limits is not a context signal"),
    ],
)
def test_a_spec_that_cannot_be_served_says_why(changes, message):
    with pytest.raises(ValueError, match=message):
        spec(**changes)
