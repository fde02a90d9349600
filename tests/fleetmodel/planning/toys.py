"""Models with known answers, in the place of a fitted member."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fleetmodel import FleetSpec
from fleetsim.experiments.oracle import Oracle


@dataclass(frozen=True)
class Toy(Oracle):
    """An oracle that can also have doubt, blind spots and terminal states."""

    std: float = 0.0
    strange: Callable = lambda inputs: np.zeros(len(inputs))
    ends: Callable = lambda inputs: np.zeros(len(inputs))
    prize: float = 0.0

    def moments(self, inputs):
        mean = self.mean(inputs)
        return mean, np.full_like(mean, self.std**2), np.zeros_like(mean)

    def novelty(self, inputs, doubt=None):
        return self.strange(inputs) * 1.0

    def outcomes(self, inputs):
        return self.reward(inputs), np.full(len(inputs), self.prize), self.ends(inputs) * 1.0

    def sample(self, rng):
        shift = self.std * rng.standard_normal()
        return replace(self, function=lambda inputs: self.function(inputs) + shift)


GOAL = {"kind": "goal", "goal": {"x": 0.6}, "width": 0.1}
QUADRATIC = {"kind": "quadratic", "goal": {"x": 0.6}, "weights": {"x": 1}}
MEASURED = {"kind": "measured"}
PLANNERS = ["gp-policy-iteration", "ddqn", "mpc"]


def slider(aim=GOAL, planner=None, *, values=None, context=(), control=None, **fields):
    """x' = x + 0.2 push. Under ddqn the push has five values."""
    values = values or ([-1, -0.25, 0, 0.25, 1] if planner == "ddqn" else None)
    spec = FleetSpec.model_validate(
        {
            "name": "sliders",
            "step": 0.3,
            "state": [{"name": "x", "low": -1, "high": 1}],
            "action": [{"name": "push", "values": values} if values else {"name": "push", "low": -1, "high": 1}],
            "context": context,
            "reward": aim,
            "control": {"planner": planner, "horizon": 15} | (control or {}),
        }
    )
    return Toy(spec, lambda inputs: inputs[:, :1] + 0.2 * inputs[:, 1:2], **fields)


def slide(policy, start=-0.5, steps=20, **options):
    """The positions of a true slider under `policy`."""
    path = [start]
    for _ in range(steps):
        path.append(path[-1] + 0.2 * policy.act([path[-1]], **options)[0])
    return np.array(path)
