"""Any Gymnasium environment with Box or Discrete spaces, as a member of a fleet."""

from typing import Any, Self

import numpy as np

from fleetmodel import FleetSpec
from fleetmodel.arrays import Array
from fleetmodel.extras import needs_extra
from fleetsim.plants.plant import Plant, Step

with needs_extra("sim", "A Gymnasium environment"):
    import gymnasium
    from gymnasium.spaces import Box, Discrete

UNBOUNDED = 1e30
"""Environments write the largest float32 where they mean no bound."""


class Gym(Plant):
    """Its spec follows from its spaces, with a measured reward. It runs one episode at a time."""

    def __init__(self, environment: gymnasium.Env[Any, Any] | str) -> None:
        try:
            self.environment = gymnasium.make(environment) if isinstance(environment, str) else environment
        except gymnasium.error.Error as error:
            raise ValueError(f"Gymnasium cannot make {environment!r}: {error}") from None
        registered = self.environment.spec
        self.steps = (registered and registered.max_episode_steps) or 1000
        self.spec = FleetSpec.model_validate(
            {
                "name": registered.id if registered else type(self.environment.unwrapped).__name__,
                "state": _signals("observation", self.environment.observation_space),
                "action": _signals("action", self.environment.action_space),
                "reward": {"kind": "measured"},
            }
        )

    def worn(self, share: float) -> Self:
        raise ValueError("a Gymnasium environment cannot wear out")

    def start(self, rng: np.random.Generator) -> Array:
        return np.array(self.environment.reset(seed=int(rng.integers(2**31)))[0], dtype=float).ravel()

    def move(self, state: Array, action: Array, context: Array) -> Step:
        space = self.environment.action_space
        given = action.astype(space.dtype).reshape(space.shape) if isinstance(space, Box) else round(action[0])
        observation, reward, terminated, truncated, _ = self.environment.step(given)
        return Step(np.array(observation, dtype=float).ravel(), float(reward), bool(terminated), bool(truncated))


def _signals(name: str, space: gymnasium.Space[Any]) -> list[dict[str, Any]]:
    if isinstance(space, Discrete):
        return [{"name": name, "values": list(range(space.start, space.start + space.n))}]
    if not isinstance(space, Box):
        raise ValueError(f"the {name} space is {type(space).__name__}, and only Box and Discrete are supported")
    return [
        {"name": f"{name}_{index}"} | ({"low": low, "high": high} if 0 < high - low < UNBOUNDED else {})
        for index, (low, high) in enumerate(zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True))
    ]
