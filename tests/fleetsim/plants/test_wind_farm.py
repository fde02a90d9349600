import numpy as np
import pytest

from fleetsim.plants import WindFarm

floris = pytest.importorskip("floris")


def test_the_table_agrees_with_floris_between_its_points():
    rng = np.random.default_rng(0)
    yaw, direction = rng.uniform(-30, 30, 20), rng.uniform(260, 280, 20)
    farm = floris.FlorisModel("defaults")
    farm.set(
        layout_x=[0, 550],
        layout_y=[0, 0],
        wind_directions=direction + 2,
        wind_speeds=[8.0] * 20,
        turbulence_intensities=[0.06] * 20,
        yaw_angles=np.column_stack([yaw + 2, 0 * yaw]),
    )
    farm.run()
    expected = farm.get_turbine_powers() @ [1, 0.9] / 1e6
    assert WindFarm(550, 0.9, offset=2).power(yaw, direction) == pytest.approx(expected, rel=3e-3)
