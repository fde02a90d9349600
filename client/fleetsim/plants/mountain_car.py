"""A car too weak to drive straight up the hill, on whose slope it must come to rest."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fleetmodel import FleetSpec
from fleetmodel.arrays import Array
from fleetsim.plants.plant import Mechanism, Step, integrate


@dataclass(frozen=True)
class MountainCar(Mechanism):
    """Acceleration 4 force / mass - 9.81 h' / sqrt(1 + h'²) on the hill h. The signal `velocity` is half the speed."""

    mass: float = 1.0

    steps = 20
    spec = FleetSpec.model_validate(
        {
            "name": "mountain-car",
            "step": 0.3,
            "state": [{"name": "position", "low": -1, "high": 1}, {"name": "velocity", "low": -1, "high": 1}],
            "action": [{"name": "force", "low": -1, "high": 1}],
            "reward": {"kind": "goal", "goal": {"position": 0.5, "velocity": 0}, "width": 0.05},
        }
    )

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(0.7, 1.3))

    def worn(self, share: float) -> Self:
        return replace(self, mass=self.mass * (1 + share))

    def dynamics(self, state: Array, action: Array) -> Array:
        push = 4 * action[:, 0] / self.mass

        def rate(signals: Array) -> Array:
            position, velocity = signals
            slope = np.where(position < 0, 2 * position + 1, (1 + 5 * position**2) ** -1.5)
            return np.array([2 * velocity, (push - 9.81 * slope / np.sqrt(1 + slope**2)) / 2])

        return integrate(rate, state.T, 0.3, substeps=10).T

    def start(self, rng: np.random.Generator) -> Array:
        return np.array([-0.5, 0.0])

    def move(self, state: Array, action: Array, context: Array) -> Step:
        return Step(self.dynamics(state[None], action[None])[0].clip(-1, 1))

    @staticmethod
    def closest(states: Array) -> float:
        """An episode's score: the smallest distance of its `states` from the goal."""
        return float(np.linalg.norm(states - [0.5, 0], axis=1).min())
