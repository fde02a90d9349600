"""What all planners share: a spec's reward and limits, worked out on a member's model.

Shapes: `inputs` is (n, inputs), laid out like `Rows.inputs`; next states are (n, state); results are (n,).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleetmodel.angles import wrap
from fleetmodel.arrays import Array, Mask
from fleetmodel.planning.actions import ActionSpace
from fleetmodel.planning.dynamics import Dynamics
from fleetmodel.planning.limits import Limits
from fleetmodel.spec import FleetSpec
from fleetmodel.transitions import Rows

FAMILIAR, UNKNOWN = 0.5, 0.9
"""The novelty from which planners begin to avoid a step, and that from which a device prefers its fallback."""


class Imagined(NamedTuple):
    """A step for a Bellman backup: its value is reward + discount × carry × V(s'), for s' ~ N(mean, variance)."""

    mean: Array
    variance: Array
    reward: Array
    carry: Array


@dataclass(frozen=True, eq=False)
class Task:
    """The aim of `spec`, on `model`. A `set_point` overrides the reward's goal, signal by signal."""

    spec: FleetSpec
    model: Dynamics
    set_point: Mapping[str, float] = field(default_factory=dict)
    surest: float = 0.0
    """If set, a lesser chance p of ending the episode only counts as p (p / surest)²."""

    @cached_property
    def actions(self) -> ActionSpace:
        return ActionSpace(self.spec.action)

    @cached_property
    def columns(self) -> tuple[slice, slice, slice]:
        """Where `inputs` has this step's state, action and context."""
        first, second = len(self.spec.state), len(self.spec.state) + len(self.spec.action)
        return slice(first), slice(first, second), slice(second, len(self.spec.signals))

    @cached_property
    def goal(self) -> Array:
        """By state and action."""
        return self._by_name({**getattr(self.spec.reward, "goal", {}), **self.set_point})

    @cached_property
    def weights(self) -> Array:
        """By state and action: what a squared distance from the goal counts."""
        reward = self.spec.reward
        if reward and reward.kind == "goal":
            return self._by_name(dict.fromkeys(reward.goal, reward.width**-2))
        return self._by_name(getattr(reward, "weights", {}))

    @cached_property
    def change(self) -> Array:
        """By action: what a squared difference from the previous one counts."""
        return self._by_name(getattr(self.spec.reward, "change", {}))[self.columns[1]]

    @cached_property
    def angles(self) -> Mask:
        """By state and action."""
        return np.array([signal.angle for signal in self.spec.state + self.spec.action])

    def pair(self, inputs: Array, actions: Array) -> Array:
        """Each row of `inputs` with each of the `actions`, (k, action) or (n, k, action), as n × k rows."""
        paired = np.repeat(inputs[:, None], actions.shape[-2], axis=1)
        paired[:, :, self.columns[1]] = actions
        return paired.reshape(-1, inputs.shape[1])

    def moved(self, inputs: Array, states: Array) -> Array:
        """`inputs` in other states."""
        return np.concatenate([states, inputs[:, states.shape[1] :]], axis=1)

    def origins(self, real: Rows, count: int, rng: np.random.Generator) -> Array:
        """Inputs to imagine from: half where the member has been, and half anywhere in the signals' usual ranges."""
        seen, origins = real.inputs, np.zeros((count, real.inputs.shape[1]))
        if len(seen):
            origins = seen[rng.integers(len(seen), size=count)]
        anywhere = origins[count // 2 if len(seen) else 0 :]
        for column, signal in zip(anywhere.T, self.spec.signals, strict=False):
            if signal.values:
                column[:] = rng.choice(signal.values, len(column))
            elif signal.bounds or signal.angle:
                column[:] = rng.uniform(*signal.bounds or (-np.pi, np.pi), len(column))
        return origins

    def reward(
        self, inputs: Array, reached: Array, variance: Array | None = None, previous: Array | None = None
    ) -> tuple[Array, Array]:
        """The expected reward of each step, and the probability that it ends the episode.

        Given the `variance` of the `reached` states, a goal's reward is averaged over it. Without, it gains a faint
        long tail, so that samples which all miss the goal are still ranked. `previous` holds the actions before these.
        """
        reward = self.spec.reward
        assert reward is not None
        if reward.kind == "measured":
            ordinary, terminal, done = self.model.outcomes(inputs)
            if self.surest:
                done = done * np.minimum(done / self.surest, 1) ** 2
            return ordinary + done * (terminal - ordinary), done
        action, never = inputs[:, self.columns[1]], np.zeros(len(inputs))
        signals = np.concatenate([reached, action], axis=1)
        offset = signals - self.goal
        offset[:, self.angles] = wrap(offset[:, self.angles])
        if reward.kind == "goal":
            if variance is None:
                squared = offset**2 @ self.weights
                return np.exp(-squared) + 0.01 / (1 + np.sqrt(squared)), never
            weights, offset = self.weights[self.columns[0]], offset[:, self.columns[0]]
            widening = 1 + 2 * weights * variance
            return np.exp(-(offset**2 / widening) @ weights) / np.sqrt(widening.prod(axis=1)), never
        cost = offset**2 @ self.weights
        for name, price in reward.linear.items():
            cost += self._read(price, inputs[:, self.columns[2]]) * signals[:, self._column[name]]
        if reward.change and previous is not None:
            cost += np.nan_to_num(action - previous) ** 2 @ self.change
        return -cost, never

    def prices(self, contexts: Array) -> Array:
        """The sum of the reward's linear weights in each of these `contexts`."""
        linear = getattr(self.spec.reward, "linear", {})
        return np.zeros(len(contexts)) + sum(self._read(price, contexts) for price in linear.values())

    def limits(self, contexts: Array) -> Limits:
        """Those of steps in these `contexts`, each as (n, state)."""
        low, high, span = np.full((3, len(contexts), len(self.spec.state)), np.inf)
        low *= -1
        for name, ends in self.spec.control.limits.items():
            column = self._column[name]
            low[:, column], high[:, column] = (self._read(end, contexts) for end in ends)
            usual = self.spec.state[column].bounds or (-np.inf, np.inf)
            span[:, column] = np.maximum(np.minimum(high[:, column] - low[:, column], usual[1] - usual[0]), 1e-9)
        return Limits(low, high, span)

    def strangeness(self, inputs: Array, doubt: Array | None = None) -> Array:
        """0 where the model knows these steps, and 1 where it does not."""
        return np.maximum(self.model.novelty(inputs, doubt) - FAMILIAR, 0) / (UNKNOWN - FAMILIAR)

    def floor(self, inputs: Array, discount: float) -> float:
        """The value of repeating the worst of these steps for ever."""
        reward, done = self.reward(inputs, self.model.mean(inputs))
        return float(np.min(reward / (1 - discount * (1 - done))))

    def imagine(self, inputs: Array, floor: float, blur: Array | float = 0.0) -> Imagined:
        """One step on the model. A goal's reward is averaged over the model's variance plus `blur`."""
        mean, doubt, noise = self.model.moments(inputs)
        variance = doubt + noise
        return self.guard(inputs, mean, variance, *self.reward(inputs, mean, variance + blur), floor, doubt)

    def guard(
        self,
        inputs: Array,
        mean: Array,
        variance: Array,
        reward: Array,
        done: Array,
        floor: float,
        doubt: Array | None = None,
    ) -> Imagined:
        """A step in which a broken limit, or the unknown, may end all hope and leave only the value `floor`."""
        beyond = self.limits(inputs[:, self.columns[2]]).narrowed(variance).excess(mean)
        safe = np.exp(-200 * beyond - 2 * self.strangeness(inputs, doubt))
        way_back = np.minimum(beyond, 1) * max(abs(floor), 0.01)
        return Imagined(mean, variance, safe * reward + (1 - safe) * floor - way_back, safe * (1 - done))

    @cached_property
    def _column(self) -> dict[str, int]:
        return {signal.name: column for column, signal in enumerate(self.spec.signals)}

    def _by_name(self, table: Mapping[str, float]) -> Array:
        return np.array([table.get(signal.name, 0.0) for signal in self.spec.state + self.spec.action])

    def _read(self, entry: float | str, contexts: Array) -> Array | float:
        """A number of the spec, which may be given as the name of a context signal."""
        return contexts[:, self._column[entry] - self.columns[2].start] if isinstance(entry, str) else entry
