"""What a planner may ask of a member. A fitted `Member` offers all of it, and so can a simulator."""

from typing import Protocol

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.spec import FleetSpec
from fleetmodel.transitions import Rows


class Dynamics(Protocol):
    """One member's model. `inputs` are laid out like `Rows.inputs`, in the user's units."""

    @property
    def spec(self) -> FleetSpec: ...

    def mean(self, inputs: Array) -> Array:
        """The next states."""

    def moments(self, inputs: Array) -> tuple[Array, Array, Array]:
        """The next states, the variance of the model's own doubt, and that of the noise."""

    def novelty(self, inputs: Array, doubt: Array | None = None) -> Array:
        """0 where the model has seen data, and towards 1 far outside. A caller that has the `doubt` saves the work."""

    def outcomes(self, inputs: Array) -> tuple[Array, Array, Array]:
        """The measured reward if the episode goes on, that if it ends, and the probability that it ends."""

    def sample(self, rng: np.random.Generator) -> "Dynamics":
        """A model whose mean is one draw from the posterior."""


class Learner(Protocol):
    """A member: its model and its latest real transitions."""

    @property
    def predictor(self) -> Dynamics: ...

    @property
    def recent(self) -> Rows: ...
