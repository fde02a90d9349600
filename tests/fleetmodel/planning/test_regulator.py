import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from fleetmodel import FleetSpec
from fleetmodel.planning.regulator import regulate, riccati
from fleetmodel.planning.task import Task
from tests.fleetmodel.planning.toys import Toy


@pytest.mark.parametrize("seed", range(5))
def test_doubling_solves_the_riccati_equation(seed):
    rng = np.random.default_rng(seed)
    a, b, q, r = rng.normal(0, 0.7, (4, 4)), rng.normal(size=(4, 2)), np.diag(rng.uniform(0.1, 2, 4)), np.eye(2)
    assert riccati(a, b, q, r) == pytest.approx(solve_discrete_are(a, b, q, r), rel=1e-6)


def test_it_holds_an_unstable_plant_with_a_delay_against_a_load():
    spec = FleetSpec.model_validate(
        {
            "name": "delayed",
            "state": [{"name": "x", "low": 0, "high": 10}],
            "action": [{"name": "u", "low": -50, "high": 50}],
            "context": ["load"],
            "model": {"history": 1},
            "reward": {"kind": "quadratic", "goal": {"x": 4}, "weights": {"x": 1}},
        }
    )
    toy = Toy(spec, lambda inputs: 1.2 * inputs[:, :1] + inputs[:, 4:5] - inputs[:, 2:3])
    row = np.array([[5.0, 0, 3, np.nan, 0, np.nan]])
    regulator = regulate(Task(spec, toy), row[0])
    for _ in range(20):
        row[:, 1:2] = regulator.bias + regulator.offset(row) @ regulator.gain
        row = np.column_stack([toy.mean(row), [[0, 3]], row[:, :3]])
    assert row[0, 0] == pytest.approx(4, abs=1e-3)
