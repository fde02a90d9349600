from dataclasses import dataclass, replace

import numpy as np
import pytest

from fleetmodel import Rows, Transitions
from fleetmodel.planning import plan, planner
from tests.fleetmodel.planning.toys import GOAL, MEASURED, PLANNERS, Toy, slide, slider

WIDE = GOAL | {"width": 0.5}


@pytest.mark.parametrize("name", PLANNERS)
def test_every_planner_reaches_the_goal(name):
    assert slide(plan(slider(GOAL, name)))[-5:] == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize("name", PLANNERS)
def test_limits_are_kept_with_a_margin_for_doubt(name):
    path = slide(plan(slider(WIDE, name, control={"limits": {"x": [-1, 0.3]}}, std=0.03)))
    assert 0.05 < path.max() < 0.27


@pytest.mark.parametrize("name", PLANNERS)
def test_a_state_outside_its_limits_is_brought_back(name):
    assert slide(plan(slider(WIDE, name, control={"limits": {"x": [-1, 0.1]}})), start=0.7)[-1] < 0.13


@pytest.mark.parametrize("name", PLANNERS)
def test_a_promise_where_the_model_knows_nothing_is_not_followed(name):
    toy = slider(MEASURED, name, reward=lambda inputs: inputs[:, 0], strange=lambda inputs: inputs[:, 0] > 0.2)
    assert -0.2 < slide(plan(toy))[-5:].mean() < 0.3


@pytest.mark.parametrize("name", ["gp-policy-iteration", "ddqn"])
def test_a_worse_policy_does_not_replace_a_better_one(name, monkeypatch):
    toy = slider(GOAL, name)
    good, bad = plan(toy), plan(slider(GOAL | {"goal": {"x": -0.9}}, name))
    assert plan(toy, start=replace(good, plan=replace(good.plan, strategy=bad.plan.strategy))).act([0])[0] > 0
    for function in ("train_network", "iterate_policy"):
        monkeypatch.setattr(planner, function, lambda *_: bad.plan.strategy)
    assert plan(toy, start=good).plan.strategy is good.plan.strategy


@pytest.mark.parametrize("name", PLANNERS)
def test_a_new_reward_is_planned_on_the_same_model(name):
    toy = slider(GOAL, name)
    policy = plan(toy, start=plan(toy), spec=slider(GOAL | {"goal": {"x": -0.2}}, name).spec)
    assert slide(policy)[-1] == pytest.approx(-0.2, abs=0.06)


def test_exploration_is_opt_in_and_draws_anew_with_new_rows():
    @dataclass
    class Member:
        predictor: Toy
        recent: Rows

    def actions(explore):
        toy = slider(GOAL, "mpc", control={"explore": explore}, std=0.05)
        rows = [Rows.of(toy.spec, Transitions(state=[x], action=[0], next_state=[x])) for x in (0, 0, 1)]
        return [plan(Member(toy, recent)).act([0.6])[0] for recent in rows]

    assert len(set(actions(explore=False))) == 1
    first, again, later = actions(explore=True)
    assert first == again != later


def test_the_seed_fixes_the_policy():
    first, again, other = (plan(slider(GOAL, "ddqn"), seed=seed).choose([0.1]).value for seed in (1, 1, 2))
    assert first == again != other
    assert np.isfinite(first)


def test_no_reward_no_policy():
    with pytest.raises(ValueError, match="'sliders' has no reward"):
        plan(slider(None))
