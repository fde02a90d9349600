"""Prioritized experience replay (Schaul et al., 2015): surprising steps are learned from more often."""

from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Integers

EMPHASIS = 0.6


class Experience(NamedTuple):
    """Steps whose value is reward + carry × the value of `after`. The carry includes the discount."""

    before: Array
    action: Integers
    reward: Array
    carry: Array
    after: Array

    def take(self, which: Integers) -> "Experience":
        return Experience._make(part[which] for part in self)


class Replay:
    def __init__(self, steps: Experience) -> None:
        self.steps = steps
        self.priorities = np.ones(len(steps.reward))

    def add(self, steps: Experience) -> None:
        """New steps get the highest priority, so that each is likely to be seen."""
        self.steps = Experience._make(np.concatenate(parts) for parts in zip(self.steps, steps, strict=True))
        highest = self.priorities.max() if len(self.priorities) else 1.0
        self.priorities = np.concatenate([self.priorities, np.full(len(steps.reward), highest)])

    def sample(self, shape: tuple[int, ...], correction: float, rng: np.random.Generator) -> tuple[Integers, Array]:
        """Positions drawn by priority, and weights of mean 1 that undo this bias in full when `correction` is 1."""
        drawn = np.repeat(np.arange(len(self.priorities)), rng.multinomial(np.prod(shape), self._chances))
        drawn = rng.permutation(drawn).reshape(shape)
        weights = self.priorities[drawn] ** -correction
        return drawn, weights / weights.mean()

    def update(self, drawn: Integers, errors: Array) -> None:
        self.priorities[drawn] = (np.abs(errors) + 0.003) ** EMPHASIS

    @property
    def _chances(self) -> Array:
        return np.asarray(self.priorities / self.priorities.sum())
