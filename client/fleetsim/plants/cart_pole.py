"""A pole on a cart, to be balanced in the middle of the track."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fleetmodel import FleetSpec, Transitions
from fleetmodel.arrays import Array
from fleetsim.plants.plant import Mechanism, Step, integrate


@dataclass(frozen=True)
class CartPole(Mechanism):
    """The classic frictionless equations, with a continuous force. Masses are in kg, the half-length in m."""

    cart: float = 1.0
    pole: float = 0.1
    half_length: float = 0.5

    steps = 200
    spec = FleetSpec.model_validate(
        {
            "name": "cart-pole",
            "step": 0.05,
            "state": [
                {"name": "position", "low": -2.4, "high": 2.4, "unit": "m"},
                {"name": "speed", "low": -3, "high": 3, "unit": "m/s"},
                {"name": "angle", "low": -1.5, "high": 1.5, "unit": "rad"},
                {"name": "spin", "low": -4, "high": 4, "unit": "rad/s"},
            ],
            "action": [{"name": "force", "low": -10, "high": 10, "unit": "N"}],
            "reward": {
                "kind": "quadratic",
                "weights": {"position": 1, "speed": 0.1, "angle": 10, "spin": 0.1, "force": 0.001},
            },
            "control": {"horizon": 15, "limits": {"position": [-2.4, 2.4], "angle": [-0.8, 0.8]}},
        }
    )

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(rng.uniform(0.6, 1.6), rng.uniform(0.05, 0.5), rng.uniform(0.3, 0.9))

    def worn(self, share: float) -> Self:
        return replace(self, cart=self.cart * (1 + share))

    def dynamics(self, state: Array, action: Array) -> Array:
        mass = self.cart + self.pole
        lever = self.pole * self.half_length / mass

        def rate(signals: Array) -> Array:
            _, speed, angle, spin = signals
            sin, cos = np.sin(angle), np.cos(angle)
            push = action[:, 0] / mass + lever * spin**2 * sin
            turn = (9.81 * sin - cos * push) / (4 / 3 * self.half_length - lever * cos**2)
            return np.array([speed, push - lever * turn * cos, spin, turn])

        return integrate(rate, state.T, 0.05, substeps=1).T

    def start(self, rng: np.random.Generator) -> Array:
        return rng.uniform(-1, 1, 4) * [0.5, 0.2, 0.2, 0.2]

    def move(self, state: Array, action: Array, context: Array) -> Step:
        state = self.dynamics(state[None], action[None])[0]
        cost = state**2 @ [1, 0.1, 10, 0.1] + 0.001 * action[0] ** 2
        return Step(state, -float(cost), terminated=bool(abs(state[0]) > 2.4 or abs(state[2]) > 0.8))

    @staticmethod
    def held(episode: Transitions) -> bool:
        """Whether the pole stayed up, and the cart on the track, to the end."""
        return not episode.done.any()
