from dataclasses import dataclass

import numpy as np
import pytest

from fleetmodel import Rows, Transitions
from fleetmodel.planning import plan
from fleetmodel.planning.network import Units, activations, random_layers
from fleetsim.plants import Gates
from tests.fleetmodel.planning.toys import MEASURED, Toy, slide, slider


def true_gates(gates):
    def moves(inputs):
        return [gates.move(row[:2], row[2:], row[:0]) for row in inputs]

    return Toy(
        gates.spec,
        lambda inputs: np.array([step.state for step in moves(inputs)]),
        lambda inputs: np.array([min(step.reward, 0) for step in moves(inputs)]),
        ends=lambda inputs: np.array([step.terminated for step in moves(inputs)]),
        prize=100,
    )


def success(gates, policy):
    rng = np.random.default_rng(0)
    return np.mean([gates.reset(rng, 20).run(lambda now: policy.act(now.state)).done.any() for _ in range(30)])


def test_each_colour_finds_its_own_gate_even_when_started_from_the_other():
    blue = plan(true_gates(Gates("blue")))
    red = plan(true_gates(Gates("red")), start=blue)
    assert blue.planner == "ddqn"
    assert success(Gates("blue"), blue) > 0.9
    assert success(Gates("red"), red) > 0.9


@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_values_are_the_discounted_prize_in_the_users_unit(unit):
    toy = slider(MEASURED, values=[-1, 1], ends=lambda inputs: inputs[:, 0] + 0.2 * inputs[:, 1] > 1, prize=unit)
    choice = plan(toy).choose([[0.9], [0.1], [-0.7]])
    assert choice.action.ravel().tolist() == [1, 1, 1]
    assert choice.value / unit == pytest.approx(0.95 ** np.array([0, 4, 8]), abs=0.04)


def test_real_steps_teach_what_the_model_does_not_know():
    toy = slider(MEASURED, values=[-1, 1])
    x, push = np.linspace(-1, 1, 2000), np.resize([-1, 1], 2000)

    @dataclass(frozen=True)
    class Member:
        predictor = toy
        recent = Rows.of(
            toy.spec, Transitions(state=x, action=push, next_state=x + 0.2 * push, reward=push * np.sign(x))
        )

    assert plan(Member()).act([[-0.8], [0.8]]).ravel().tolist() == [-1, 1]


def test_the_policy_follows_the_context():
    toy = slider(
        MEASURED,
        "ddqn",
        context=[{"name": "wanted", "low": -0.5, "high": 0.5}],
        reward=lambda inputs: -np.abs(inputs[:, 0] + 0.2 * inputs[:, 1] - inputs[:, 2]),
    )
    policy = plan(toy)
    for wanted in (-0.3, 0.4):
        assert slide(policy, context=[wanted])[-1] == pytest.approx(wanted, abs=0.12)


def test_units_move_into_the_layers_and_out_again():
    rng = np.random.default_rng(0)
    layers, x = random_layers((2, 8, 8, 3), rng), rng.normal(size=(5, 2))
    units = Units(np.array([100, -3.0]), np.array([20, 0.1]), 7, 50)
    absorbed = units.absorb(layers)
    expected = activations(layers, x)[-1]
    assert activations(absorbed, x * units.scale + units.centre)[-1] == pytest.approx(7 + 50 * expected)
    assert activations(units.inverse().absorb(absorbed), x)[-1] == pytest.approx(expected)


@pytest.mark.parametrize("sure", [1.0, 0.5])
def test_a_sure_prize_further_off_beats_the_blur_of_one_nearby(sure):
    def chance(inputs):
        return sure * np.where(inputs[:, 1] > 0, inputs[:, 0] > 0.5, 0.3 * (inputs[:, 0] < 0))

    toy = slider(MEASURED, values=[-1, 1], ends=chance, prize=1)
    assert plan(toy).act([-0.3]) == [1]
