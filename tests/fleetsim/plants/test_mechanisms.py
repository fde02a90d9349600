"""The plants with equations of motion, against the same physics written another way."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from fleetsim.plants import CartPole, MountainCar, Pendulum


def car_rate(car, state, force):
    x, speed = state[0], 2 * state[1]
    slope = 2 * x + 1 if x < 0 else (1 + 5 * x**2) ** -1.5
    return speed, (4 * force / car.mass - 9.81 * np.sin(np.arctan(slope))) / 2


def pendulum_rate(rod, state, torque):
    inertia, weight = rod.mass * rod.length**2 / 3, 10 * rod.mass
    return state[1], (weight * rod.length / 2 * np.sin(state[0]) + torque - rod.friction * state[1]) / inertia


def cart_pole_rate(plant, state, force):
    _, speed, angle, spin = state
    moment = plant.pole * plant.half_length
    coupling = moment * np.cos(angle)
    inertia = [[plant.cart + plant.pole, coupling], [coupling, 4 / 3 * moment * plant.half_length]]
    push, turn = np.linalg.solve(inertia, np.array([spin**2, 9.81]) * moment * np.sin(angle) + [force, 0])
    return speed, push, spin, turn


@pytest.mark.parametrize(
    ("kind", "rate"), [(MountainCar, car_rate), (Pendulum, pendulum_rate), (CartPole, cart_pole_rate)]
)
def test_a_step_follows_the_equations(kind, rate):
    rng = np.random.default_rng(0)
    plant = kind.draw(rng)
    rows = plant.sample(10, rng)
    for state, (action,), reached in zip(rows.state, rows.action, rows.next_state, strict=True):
        path = solve_ivp(lambda _, y, u: rate(plant, y, u), (0, plant.spec.step), state, args=[action], rtol=1e-9)
        assert plant.difference(reached, path.y[:, -1]) == pytest.approx(0, abs=2e-3)


def test_noise_is_a_share_of_each_signals_change():
    plant = CartPole()
    rows = plant.sample(3000, np.random.default_rng(1), noise=0.01)
    noise = rows.next_state - plant.dynamics(rows.state, rows.action)
    assert noise.std(axis=0) / (rows.next_state - rows.state).std(axis=0) == pytest.approx(0.01, rel=0.1)


def test_the_car_is_too_weak_to_drive_straight_up():
    rows = MountainCar().reset(np.random.default_rng(0)).run(lambda _: [1])
    assert rows.next_state[:, 0].max() < 0.1


def test_a_pole_left_alone_falls_and_ends_the_episode():
    rows = CartPole().reset(np.random.default_rng(0)).run(lambda _: [0])
    assert rows.done.tolist() == [False] * (len(rows.done) - 1) + [True]
    assert not CartPole.held(rows)
