"""A walk to the upper right quadrant, which is open on one side only."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from fleetmodel import FleetSpec
from fleetmodel.arrays import Array
from fleetsim.plants.plant import Plant, Step

LEFT, RIGHT, UP, DOWN = range(4)
MOVES = 0.5 * np.array([[-1, 0], [1, 0], [0, 1], [0, -1]])


@dataclass(frozen=True)
class Gates(Plant):
    """A blue member can enter the goal only from the left, and a red one only from below."""

    colour: Literal["blue", "red"] = "blue"

    steps = 100
    spec = FleetSpec.model_validate(
        {
            "name": "gates",
            "step": 1,
            "state": [{"name": "x", "low": -2, "high": 2}, {"name": "y", "low": -2, "high": 2}],
            "action": [{"name": "move", "values": [LEFT, RIGHT, UP, DOWN]}],
            "model": {"sharing": "latent"},
            "reward": {"kind": "measured"},
        }
    )

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls("blue" if rng.random() < 0.5 else "red")

    def worn(self, share: float) -> Self:
        """Any wear swaps the gates."""
        return replace(self, colour="red" if self.colour == "blue" else "blue") if share else self

    def start(self, rng: np.random.Generator) -> Array:
        return rng.uniform(-1.75, -1, 2)

    def move(self, state: Array, action: Array, context: Array) -> Step:
        move = round(action[0])
        aim = state + MOVES[move]
        in_goal = bool(aim.min() > 0)
        if np.abs(aim).max() > 2 or (in_goal and move != (RIGHT if self.colour == "blue" else UP)):
            return Step(state, -5.0)
        return Step(aim, 100.0 if in_goal else -0.1, terminated=in_goal)
