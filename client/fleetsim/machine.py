"""A simulated device: a plant, and the loop that a real machine's program would run on the real SDK."""

from dataclasses import dataclass, field

import httpx
import numpy as np

from fleetclient import Device
from fleetsim.plants import Episode, Plant


class Cable(httpx.BaseTransport):
    """A network connection that can be pulled out."""

    def __init__(self, inner: httpx.BaseTransport) -> None:
        self.plugged_in = True
        self._inner = inner

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if not self.plugged_in:
            raise httpx.ConnectError("the simulated network is down")
        return self._inner.handle_request(request)

    def close(self) -> None:
        self._inner.close()


@dataclass
class Machine:
    """Acts, records, and starts anew when an episode ends. The plant's own habit is the fallback.

    A return is the sum of a whole episode's rewards, on plants that measure them.
    """

    plant: Plant
    device: Device
    rng: np.random.Generator = field(default_factory=np.random.default_rng)
    steps: int = 0
    policy_steps: int = 0
    first_return: float | None = None
    last_return: float | None = None
    _episode: Episode | None = None

    def step(self) -> None:
        if self._episode is None or self._episode.over:
            self._episode = self.plant.reset(self.rng)
            self.device.reset()
        episode = self._episode
        episode.plant = self.plant
        state, context = episode.state, episode.context
        decision = self.device.decide(
            state,
            context,
            fallback=lambda *_: self.plant.habit(episode),
            forecast=episode.forecast if len(context) else None,
        )
        outcome = episode.step(decision.action)
        self.device.record(
            state, decision.action, outcome.state, context=context, reward=outcome.reward, done=outcome.terminated
        )
        self.steps += 1
        self.policy_steps += decision.source == "policy"
        if episode.over and outcome.reward is not None:
            self.last_return = sum(step.reward or 0.0 for step in episode.outcomes)
            self.first_return = self.last_return if self.first_return is None else self.first_return
