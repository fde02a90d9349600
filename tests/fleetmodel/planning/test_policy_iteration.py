from dataclasses import replace

import numpy as np
import pytest

from fleetmodel import FleetSpec
from fleetmodel.planning import plan
from fleetmodel.planning.policy_iteration import NOISE, POINTS, Axis
from fleetsim.experiments.oracle import Oracle
from fleetsim.plants import MountainCar, Pendulum
from tests.fleetmodel.planning.toys import GOAL, MEASURED, Toy, slide, slider


def gram(a, b, length):
    return np.exp(-0.5 * ((a[:, None] - b) / length) ** 2)


def drive(plant, policy):
    return plant.reset(np.random.default_rng(0)).run(lambda now: policy.act(now.state))


def test_the_closed_form_equals_quadrature():
    points, values = np.linspace(-1, 1, 21), np.random.default_rng(0).normal(size=21)
    nodes, weights = np.polynomial.hermite_e.hermegauss(100)
    coefficients = np.linalg.solve(gram(points, points, 0.1) + NOISE * np.eye(21), values)
    expected = weights @ gram(0.23 + 0.15 * nodes, points, 0.1) @ coefficients / weights.sum()
    found = Axis(points, periodic=False).weights(np.array([0.23]), np.array([0.15**2]), averaging=False) @ values
    assert found == pytest.approx([expected], abs=1e-9)


def test_values_equal_those_of_dense_value_iteration(monkeypatch):
    monkeypatch.setitem(POINTS, 2, 21)
    car, std = MountainCar(), 0.03
    grid = plan(Toy(car.spec, Oracle.of(car).function, std=std)).plan.strategy

    axis = np.linspace(-1, 1, 21)
    support = np.array([(x, v) for x in axis for v in axis])
    reached = car.dynamics(np.repeat(support, 21, axis=0), np.tile(axis, len(support))[:, None])

    def expected(centres, length):
        squared = ((reached[:, None] - centres) ** 2).sum(axis=2)
        return length**2 / (length**2 + std**2) * np.exp(-squared / (2 * (length**2 + std**2)))

    kernel = gram(axis, axis, 0.1) + NOISE * np.eye(21)
    ahead = expected(support, 0.1) @ np.linalg.inv(np.kron(kernel, kernel))
    reward, values = expected(np.array([[0.5, 0]]), 0.05 / np.sqrt(2))[:, 0], np.zeros(len(support))
    for _ in range(70):
        values = (reward + 0.8 * ahead @ values).reshape(-1, 21).max(axis=1)
    assert grid.values == pytest.approx(values, abs=1e-3)


@pytest.mark.parametrize("discount", [0.8, 0.999])
def test_the_car_reaches_its_goal_and_values_stay_possible(discount):
    car = MountainCar()
    spec = FleetSpec.model_validate(car.spec.model_dump() | {"control": {"discount": discount}})
    policy = plan(replace(Oracle.of(car), spec=spec))
    assert car.closest(drive(car, policy).next_state) < 0.02
    assert np.abs(policy.plan.strategy.values).max() < 1.25 / (1 - discount)


def test_a_goal_narrower_than_the_grid_is_found():
    policy = plan(slider(GOAL | {"goal": {"x": 0.617}, "width": 1e-4}))
    assert slide(policy)[-1] == pytest.approx(0.617, abs=0.01)


@pytest.mark.parametrize(("level", "unit"), [(0, 1), (5e6, 1e4), (-3, 1e-3)])
def test_a_learned_reward_in_any_unit(level, unit):
    toy = slider(MEASURED, "gp-policy-iteration", reward=lambda inputs: level - unit * (inputs[:, 0] - 0.3) ** 2)
    assert slide(plan(toy))[-1] == pytest.approx(0.3, abs=0.03)


def test_an_angle_wraps_around():
    pendulum = Pendulum(mass=0.6)
    aim = {"reward": {"kind": "goal", "goal": {"angle": 0}, "width": 0.5}, "control": {"discount": 0.95}}
    policy = plan(replace(Oracle.of(pendulum), spec=FleetSpec.model_validate(pendulum.spec.model_dump() | aim)))
    assert policy.planner == "gp-policy-iteration"
    assert pendulum.held(drive(pendulum, policy))
