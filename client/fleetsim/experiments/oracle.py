"""A plant's true dynamics in the place of a learned model: the best that a planner could be given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fleetmodel import FleetSpec, Rows
from fleetmodel.arrays import Array
from fleetsim.plants import Mechanism


@dataclass(frozen=True)
class Oracle:
    """A member for `plan` that has no rows and no doubt. `mean` and `reward` are functions of `Rows.inputs`."""

    spec: FleetSpec
    function: Callable[[Array], Array]
    reward: Callable[[Array], Array] = lambda inputs: np.zeros(len(inputs))

    @classmethod
    def of(cls, plant: Mechanism) -> Self:
        states = len(plant.spec.state)
        return cls(plant.spec, lambda inputs: plant.dynamics(inputs[:, :states], inputs[:, states:]))

    @property
    def predictor(self) -> Self:
        return self

    @property
    def recent(self) -> Rows:
        return Rows.join(self.spec)

    def mean(self, inputs: Array) -> Array:
        return self.function(inputs)

    def moments(self, inputs: Array) -> tuple[Array, Array, Array]:
        mean = self.mean(inputs)
        return mean, np.zeros_like(mean), np.zeros_like(mean)

    def novelty(self, inputs: Array, doubt: Array | None = None) -> Array:
        return np.zeros(len(inputs))

    def outcomes(self, inputs: Array) -> tuple[Array, Array, Array]:
        reward = self.reward(inputs)
        return reward, reward, np.zeros(len(inputs))

    def sample(self, rng: np.random.Generator) -> Self:
        return self
