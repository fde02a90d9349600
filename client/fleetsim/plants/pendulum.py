"""A pendulum with a weak motor, to be swung up and held."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fleetmodel import FleetSpec, Transitions
from fleetmodel.angles import wrap
from fleetmodel.arrays import Array
from fleetsim.plants.plant import Mechanism, Step, integrate


@dataclass(frozen=True)
class Pendulum(Mechanism):
    """Angular acceleration 15 sin(angle) / length + 3 (torque - friction speed) / (mass length²). Upright is 0."""

    mass: float = 1.0
    length: float = 1.0
    friction: float = 0.1

    steps = 100
    spec = FleetSpec.model_validate(
        {
            "name": "pendulum",
            "step": 0.1,
            "state": [
                {"name": "angle", "low": -np.pi, "high": np.pi, "unit": "rad", "angle": True},
                {"name": "speed", "low": -8, "high": 8, "unit": "rad/s"},
            ],
            "action": [{"name": "torque", "low": -2, "high": 2, "unit": "N m"}],
            "reward": {"kind": "quadratic", "weights": {"angle": 1, "speed": 0.1, "torque": 0.001}},
        }
    )

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(0.5, 1.5), rng.uniform(0.6, 1.4), rng.uniform(0, 0.2))

    def worn(self, share: float) -> Self:
        return replace(self, mass=self.mass * (1 + share))

    def dynamics(self, state: Array, action: Array) -> Array:
        gravity, agility = 15 / self.length, 3 / (self.mass * self.length**2)

        def rate(signals: Array) -> Array:
            angle, speed = signals
            return np.array([speed, gravity * np.sin(angle) + agility * (action[:, 0] - self.friction * speed)])

        angle, speed = integrate(rate, state.T, 0.1, substeps=2)
        return np.column_stack([wrap(angle), speed])

    def start(self, rng: np.random.Generator) -> Array:
        angle, speed = rng.uniform(-0.1, 0.1, (2, 1))
        return np.concatenate([wrap(np.pi + angle), speed])

    def move(self, state: Array, action: Array, context: Array) -> Step:
        angle, speed = self.dynamics(state[None], action[None])[0].clip(-12, 12)
        return Step(np.array([angle, speed]), -float(angle**2 + 0.1 * speed**2 + 0.001 * action[0] ** 2))

    @staticmethod
    def held(episode: Transitions) -> bool:
        """Whether it stayed within 0.2 rad of upright for the last 20 steps."""
        return bool((np.abs(episode.next_state[-20:, 0]) < 0.2).all())
