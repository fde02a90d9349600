import numpy as np
import pytest

from fleetmodel.planning import plan
from fleetsim.experiments import homes
from fleetsim.experiments.newcomers import control
from fleetsim.experiments.oracle import Oracle
from fleetsim.plants import CartPole, Home, Pendulum
from tests.fleetmodel.planning.toys import MEASURED, QUADRATIC, slide, slider


@pytest.mark.parametrize("kind", [Pendulum, CartPole])
@pytest.mark.parametrize("seed", range(3))
def test_unstable_plants_are_held(kind, seed):
    plant = kind.draw(np.random.default_rng(seed))
    assert plant.held(control(plant, plan(Oracle.of(plant)), seed))


def test_a_home_is_heated_for_less_and_stays_comfortable():
    home = Home()
    policy = plan(homes.oracle(home))
    thermostat, planned = (
        home.reset(np.random.default_rng(0), 96).run(controller)
        for controller in (None, lambda now: policy.act(now.state, now.context, now.past, now.forecast))
    )
    assert -planned.reward.sum() < 0.9 * -thermostat.reward.sum()
    assert home.discomfort(planned) < 0.01


def test_a_set_point_replaces_the_goal_for_one_call():
    policy = plan(slider(QUADRATIC))
    assert slide(policy, goal={"x": -0.2})[-1] == pytest.approx(-0.2, abs=1e-3)
    assert slide(policy)[-1] == pytest.approx(0.6, abs=1e-3)


def test_the_forecast_is_acted_on_in_time():
    aim = {"kind": "quadratic", "weights": {"push": 0.1}, "linear": {"x": "price"}}
    policy = plan(slider(aim, context=[{"name": "price", "dynamics": False}]))
    assert policy.act([0], [0], forecast=[0, 0, 1])[0] < -0.5
    assert policy.act([0], [0], forecast=[0, 0, -1])[0] > 0.5
    assert policy.act([0], [0])[0] == pytest.approx(0, abs=0.05)


def test_a_penalty_on_change_gives_the_least_squares_action():
    policy = plan(slider(QUADRATIC | {"change": {"push": 3}}))
    terms = np.vstack([0.2 * np.tri(60), np.sqrt(3) * (np.eye(60) - np.eye(60, k=-1))])
    for before in (-0.7, 0.7):
        wanted = np.concatenate([np.full(60, 0.6 - 0.4), [np.sqrt(3) * before], np.zeros(59)])
        best = np.linalg.lstsq(terms, wanted)[0]
        assert policy.act([0.4], past=[[0.5, before]])[0] == pytest.approx(best[0], abs=0.02)


def test_with_nothing_to_gain_the_action_stays_as_it_was():
    policy = plan(slider({"kind": "quadratic", "change": {"push": 1}}))
    assert policy.act([0], past=[[0, 0.37]])[0] == pytest.approx(0.37)


def test_discrete_actions_keep_to_their_values():
    path = slide(plan(slider(QUADRATIC, values=[-1, 0, 0.5])), start=0.0)
    assert set(np.diff(path).round(9)) == {0, 0.1}
    assert path[-1] == pytest.approx(0.6)


def test_a_terminal_state_is_sought_or_shunned_by_its_reward():
    def first_push(prize):
        toy = slider(MEASURED, reward=lambda inputs: 0.1 * inputs[:, 0], ends=lambda x: x[:, 0] < -0.5, prize=prize)
        return plan(toy).act([0])[0]

    assert first_push(100) < 0 < first_push(-100)


def test_a_store_is_filled_while_the_price_is_low():
    aim, context = {"kind": "quadratic", "linear": {"push": "price"}}, [{"name": "price", "dynamics": False}]
    policy = plan(slider(aim, context=context, control={"limits": {"x": [0, 1]}}))
    assert policy.act([0], [1], forecast=[1] * 4 + [3]) == pytest.approx([1], abs=0.05)
    assert policy.act([1], [3], forecast=[3] * 4 + [1]) == pytest.approx([-1], abs=0.05)
