"""The other experiments in small: a newcomer of each plant is controlled well on the model of a few teachers."""

import numpy as np
import pytest

from fleetmodel import FleetModel, Rows, plan
from fleetsim.experiments import homes, wind_farm
from fleetsim.experiments.newcomers import control
from fleetsim.experiments.oracle import Oracle
from fleetsim.plants import CartPole, Home, WindFarm


def newcomer(kind, record, teachers, teacher_rows, rows):
    rng = np.random.default_rng(0)
    model = FleetModel.fit(kind.spec, {str(n): record(kind.draw(rng), teacher_rows, rng) for n in range(teachers)})
    plant = kind()
    return plant, plan(model.update("new", record(plant, rows, rng)).member("new"))


def test_a_cart_pole_costs_little_more_than_on_its_true_dynamics():
    plant, policy = newcomer(CartPole, lambda plant, count, rng: plant.sample(count, rng, 0.01), 10, 100, 10)
    learned, true = (control(plant, each, 0) for each in (policy, plan(Oracle.of(plant))))
    assert plant.held(learned)
    assert learned.reward.sum() > 1.3 * true.reward.sum() - 1


def test_a_wind_farm_steers_its_wake():
    pytest.importorskip("floris")
    farm, policy = newcomer(WindFarm, wind_farm.record, 6, 300, 20)
    gained, possible = np.sum([wind_farm.gains(farm, control(farm, policy, seed)) for seed in range(3)], axis=0)
    assert gained > 0.6 * possible


def test_a_home_saves_on_its_thermostats_log():
    home, policy = newcomer(Home, homes.record, 5, 400, 192)
    thermostat, planned = (
        home.reset(np.random.default_rng(1), 96).run(controller)
        for controller in (None, lambda now: policy.act(now.state, now.context, now.past, now.forecast))
    )
    assert -planned.reward.sum() < 0.9 * -thermostat.reward.sum()
    assert home.discomfort(planned) < 0.5


def test_the_true_model_of_a_home_works_out_its_walls():
    home = Home(0.7, 1.2, 0.9)
    rows = Rows.of(home.spec, homes.record(home, 50, np.random.default_rng(0)))[1:]
    assert homes.oracle(home).mean(rows.inputs) == pytest.approx(rows.next_state, abs=1e-9)
