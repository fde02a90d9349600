from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetmodel.planning import Policy, plan
from tests.fleetmodel.planning.toys import GOAL, MEASURED, PLANNERS, QUADRATIC, Toy, slider

every_planner = pytest.mark.parametrize("name", PLANNERS)


@cache
def policy_of(name):
    return plan(slider(GOAL, name, control={"limits": {"x": [-1, 1]}}))


@every_planner
@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(x=st.floats(allow_nan=False, allow_infinity=False))
def test_any_finite_state_gets_a_legal_action(name, x):
    assert -1 <= policy_of(name).act([x])[0] <= 1


@every_planner
def test_a_model_gone_wrong_still_gives_a_legal_action(name):
    plan = policy_of(name).plan
    broken = Toy(plan.spec, lambda inputs: np.full((len(inputs), 1), np.nan))
    assert -1 <= Policy(plan, broken).act([0])[0] <= 1


@every_planner
def test_a_row_a_mapping_and_a_batch_give_the_same(name):
    policy = policy_of(name)
    batch = policy.act([[0.5], [-0.3], [0.65]])
    assert batch.shape == (3, 1)
    assert policy.act([0.5]) == pytest.approx(batch[0])
    assert policy.act({"x": 0.65}) == pytest.approx(batch[2])
    assert policy.act(np.empty((0, 1))).shape == (0, 1)


@every_planner
def test_a_stored_policy_acts_alike(name):
    policy, states = policy_of(name), np.linspace(-1, 1, 9)
    assert (Policy.from_bytes(policy.to_bytes(), policy.predictor).act(states) == policy.act(states)).all()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"state": [[0], [np.nan]], "context": [0, 0]}, "row 1: state 'x' is nan"),
        ({"context": None}, "context is missing: the spec has price"),
        ({"forecast": [1, np.inf]}, "row 1: forecast 'price' is inf"),
        ({"goal": {"y": 1}}, "goal has 'y', which the reward does not aim at"),
        ({"goal": {"x": np.nan}}, "goal 'x' is nan"),
        ({"past": [[0, 1]]}, "past has 2 values, but the spec has 3"),
    ],
)
def test_a_bad_question_is_named(query, message):
    with pytest.raises(ValueError, match=message):
        plan(slider(QUADRATIC, context=["price"])).act(**{"state": [0], "context": [1]} | query)


def test_a_goal_that_cannot_be_followed_is_refused():
    with pytest.raises(ValueError, match="only mpc can follow a goal"):
        policy_of("gp-policy-iteration").act([0], goal={"x": 0})
    with pytest.raises(ValueError, match="the reward aims at no signal"):
        plan(slider(MEASURED)).act([0], goal={"x": 0})
