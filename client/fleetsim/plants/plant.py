"""What every simulated machine offers: a spec, sampled transitions, and episodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from fleetmodel import FleetSpec, Transitions
from fleetmodel.angles import difference
from fleetmodel.arrays import Array


class Step(NamedTuple):
    """What an action led to. `terminated` is a terminal state, and `truncated` is only the end of the time."""

    state: Array
    reward: float | None = None
    terminated: bool = False
    truncated: bool = False


class Plant(ABC):
    """One member of a simulated fleet. Its fields are the hidden parameters, which no model or planner sees."""

    spec: FleetSpec
    steps: int
    """The length of an episode."""

    @abstractmethod
    def worn(self, share: float) -> Self:
        """This member after wear has changed its main parameter by `share`, as in 0.3 for 30%."""

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Array:
        """The first state of an episode: the spec's state signals, then any that are not measured."""

    @abstractmethod
    def move(self, state: Array, action: Array, context: Array) -> Step:
        """One step of an episode, from and to a state that is laid out like that of `start`."""

    def weather(self, rng: np.random.Generator, steps: int) -> Array:
        """The context of so many consecutive steps, as (steps, context)."""
        return np.empty((steps, 0))

    def habit(self, episode: "Episode") -> Array:
        """The action of the controller that the machine came with: a random one, unless it has a better."""
        return _uniform(self.spec, episode.rng, 1)[0, len(self.spec.state) :]

    def reset(self, rng: np.random.Generator, steps: int | None = None) -> "Episode":
        """Begin an episode, of the plant's own length unless `steps` is given."""
        return Episode(self, rng, steps or self.steps)


class Episode:
    """A running plant. `state`, `context` and `forecast` describe the step that is about to be taken."""

    def __init__(self, plant: Plant, rng: np.random.Generator, steps: int) -> None:
        self.plant, self.rng, self.steps = plant, rng, steps
        self.over = False
        self.actions: list[Array] = []
        self.outcomes: list[Step] = []
        self.full_state = plant.start(rng)
        self._first = self.state
        self._weather = plant.weather(rng, steps + plant.spec.control.horizon + 1)

    @property
    def state(self) -> Array:
        return self.full_state[: len(self.plant.spec.state)]

    @property
    def context(self) -> Array:
        return np.array(self._weather[len(self.actions)])

    @property
    def forecast(self) -> Array:
        """The context of the steps after this one, as (horizon, context)."""
        return self._weather[len(self.actions) + 1 :][: self.plant.spec.control.horizon]

    @property
    def past(self) -> Array:
        """The state, action and context of the latest steps, the latest first: `history` of them, or one."""
        spec, now = self.plant.spec, len(self.actions)
        past = np.full((max(spec.model.history, 1), len(spec.signals)), np.nan)
        for row, index in zip(past, reversed(range(now)), strict=False):
            state = self.outcomes[index - 1].state if index else self._first
            row[:] = np.concatenate([state, self.actions[index], self._weather[index]])
        return past

    def step(self, action: ArrayLike) -> Step:
        """Take `action`, which the actuators clip to its bounds."""
        if self.over:
            raise ValueError("the episode is over: reset the plant")
        low, high = np.array([signal.bounds for signal in self.plant.spec.action]).T
        taken = np.clip(np.asarray(action, dtype=float), low, high)
        self.full_state, reward, terminated, truncated = self.plant.move(self.full_state, taken, self.context)
        self.actions.append(taken)
        truncated = not terminated and (truncated or len(self.actions) == self.steps)
        self.outcomes.append(Step(self.state, reward, terminated, truncated))
        self.over = terminated or truncated
        return self.outcomes[-1]

    def run(self, controller: Callable[["Episode"], ArrayLike] | None = None) -> Transitions:
        """Let `controller`, or else the plant's habit, act to the end, and give every step that was taken."""
        while not self.over:
            self.step((controller or self.plant.habit)(self))
        states = np.array([self._first, *(step.state for step in self.outcomes)])
        signals = np.hstack([states[:-1], self.actions, self._weather[: len(self.actions)]])
        past = np.full((len(signals), self.plant.spec.model.history, signals.shape[1]), np.nan)
        for back in range(1, past.shape[1] + 1):
            past[back:, back - 1] = signals[:-back]
        return Transitions(
            state=states[:-1],
            action=np.array(self.actions),
            context=self._weather[: len(signals)],
            next_state=states[1:],
            reward=np.array([step.reward for step in self.outcomes], dtype=float),
            done=np.array([step.terminated for step in self.outcomes]),
            past=past,
        )


@dataclass(frozen=True)
class Mechanism(Plant):
    """A plant whose whole state is measured, so that it can be put in any state and sampled there."""

    @classmethod
    @abstractmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """A random member."""

    @abstractmethod
    def dynamics(self, state: Array, action: Array) -> Array:
        """The next states (n, state) of (n, state) and (n, action), without noise and without clipping."""

    def sample(self, count: int, rng: np.random.Generator, noise: float = 0.0) -> Transitions:
        """Transitions from inputs uniform over the spec's bounds. `noise` is a share of `spread`."""
        state, action = np.hsplit(_uniform(self.spec, rng, count), [len(self.spec.state)])
        next_state = self.dynamics(state, action)
        if noise:
            next_state += noise * self.spread * rng.standard_normal(state.shape)
        return Transitions(state=state, action=action, next_state=next_state)

    def difference(self, state: Array, other: Array) -> Array:
        """`state - other`, with angles taken the short way round."""
        return difference(self.spec.state, state, other)

    @cached_property
    def spread(self) -> Array:
        """The standard deviation of each state signal's change in one step, over the spec's bounds."""
        rows = self.sample(2000, np.random.default_rng(0))
        return np.asarray(self.difference(rows.next_state, rows.state).std(axis=0))


def integrate(rate: Callable[[Array], Array], state: Array, seconds: float, substeps: int) -> Array:
    """Follow d state / dt = rate(state) by the classic Runge-Kutta method."""
    h = seconds / substeps
    for _ in range(substeps):
        k1 = rate(state)
        k2 = rate(state + h / 2 * k1)
        k3 = rate(state + h / 2 * k2)
        state = state + h / 6 * (k1 + 2 * (k2 + k3) + rate(state + h * k3))
    return state


def _uniform(spec: FleetSpec, rng: np.random.Generator, count: int) -> Array:
    """The state and action of `count` steps, uniform over their bounds or values."""
    return np.column_stack(
        [
            rng.choice(signal.values, count) if signal.values else rng.uniform(*signal.bounds or (-1.0, 1.0), count)
            for signal in spec.state + spec.action
        ]
    )


def drift(rng: np.random.Generator, steps: int, memory: float, spread: float) -> Array:
    """A stationary first-order autoregression around 0, with standard deviation `spread`."""
    values = spread * rng.standard_normal(steps)
    for step in range(1, steps):
        values[step] = memory * values[step - 1] + (1 - memory**2) ** 0.5 * values[step]
    return values
