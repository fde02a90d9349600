"""Two turbines in a row. Turning the first out of the wind costs it power, but steers its wake off the second."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from fleetmodel import FleetSpec
from fleetmodel.arrays import Array
from fleetmodel.extras import needs_extra
from fleetsim.plants.plant import Plant, Step, drift


@dataclass(frozen=True)
class WindFarm(Plant):
    """Simulated by FLORIS at 8 m/s and 6% turbulence. The vane's offset adds to the true direction and yaw."""

    spacing: float = 550.0
    efficiency: float = 0.9
    offset: float = 0.0
    drifting: bool = False
    """Whether the wind wanders, as it does in training samples, or holds one direction for each episode."""

    steps = 100
    spec = FleetSpec.model_validate(
        {
            "name": "wind-farm",
            "step": 10,
            "state": [{"name": "yaw", "low": -30, "high": 30, "unit": "°"}],
            "action": [{"name": "turn", "low": -5, "high": 5, "unit": "°"}],
            "context": [{"name": "direction", "low": 258, "high": 282, "unit": "°"}],
            "reward": {"kind": "measured"},
            "control": {"horizon": 20},
        }
    )

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(400, 700), rng.uniform(0.8, 1), rng.uniform(-4, 4))

    def worn(self, share: float) -> Self:
        return replace(self, efficiency=self.efficiency / (1 + share))

    def power(self, yaw: Array, direction: Array) -> Array:
        """Of both turbines, in MW, at the measured yaw and direction."""
        upstream, downstream = _turbines(self.spacing)(yaw + self.offset, direction + self.offset)
        return np.asarray(upstream + self.efficiency * downstream)

    def weather(self, rng: np.random.Generator, steps: int) -> Array:
        if self.drifting:
            return 270 + drift(rng, steps, memory=0.98, spread=4)[:, None]
        return np.full((steps, 1), rng.uniform(262, 278))

    def start(self, rng: np.random.Generator) -> Array:
        return np.zeros(1)

    def move(self, state: Array, action: Array, context: Array) -> Step:
        yaw = (state + action).clip(-30, 30)
        return Step(yaw, float(self.power(yaw, context)[0]))


@lru_cache(maxsize=1024)
def _turbines(spacing: float) -> Callable[[Array, Array], list[Array]]:
    """Each turbine's power by true yaw and direction. One FLORIS run is slow, so a table of them is interpolated."""
    with needs_extra("sim", "The wind farm"):
        from floris import FlorisModel
        from scipy.interpolate import RectBivariateSpline

    yaws, directions = np.linspace(-35, 35, 29), np.linspace(245, 295, 51)
    yaw, direction = (axis.ravel() for axis in np.meshgrid(yaws, directions, indexing="ij"))
    farm = FlorisModel("defaults")
    farm.set(
        layout_x=[0, spacing],
        layout_y=[0, 0],
        wind_directions=direction,
        wind_speeds=np.full(len(yaw), 8.0),
        turbulence_intensities=np.full(len(yaw), 0.06),
        yaw_angles=np.column_stack([yaw, np.zeros_like(yaw)]),
    )
    farm.run()
    tables = farm.get_turbine_powers().T.reshape(2, len(yaws), len(directions)) / 1e6
    splines = [RectBivariateSpline(yaws, directions, table) for table in tables]
    return lambda yaw, direction: [spline.ev(yaw, direction) for spline in splines]
