"""GP policy iteration (Rasmussen and Kuss, 2003): the value function is a GP on a grid of support states z_j.

For a next state N(μ, diag(s²)) the expected value is W K⁻¹ V, where K is the grid's kernel matrix and

    W_j = Π_d  l_d / sqrt(l_d² + s_d²) · exp(-(μ_d - z_jd)² / (2 (l_d² + s_d²))).

So a policy's values solve V = R + γ W K⁻¹ V. On a grid, both W and K⁻¹ are products over the state's signals.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fleetmodel.angles import wrap
from fleetmodel.arrays import Array
from fleetmodel.planning.actions import combinations
from fleetmodel.planning.task import Imagined, Task

DISCOUNT = 0.8
FAR_SIGHTED = 0.95
"""Above this discount, a step of delay costs less than the grid's ripples promise, so a policy would chase those."""
NOISE = 0.01
POINTS = {1: 61, 2: 29, 3: 11}
"""Support states along each signal, by the number of signals."""


@dataclass(frozen=True, eq=False)
class Axis:
    """The support states along one signal. The length scale is their spacing."""

    points: Array
    periodic: bool

    @property
    def spacing(self) -> float:
        return float(self.points[1] - self.points[0])

    def weights(self, mean: Array, variance: Array, averaging: bool) -> Array:
        """This signal's factor of W K⁻¹, as (n, points). With `averaging`, none is negative or sums to more than 1."""
        weights = self._expected_kernel(mean, variance) @ self._inverse
        if averaging:
            weights = np.maximum(weights, 0)
            weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        return weights

    def _expected_kernel(self, mean: Array, variance: Array) -> Array:
        offset = mean[:, None] - self.points
        width = self.spacing**2 + variance[:, None]
        exponent = (wrap(offset) if self.periodic else offset) ** 2 / (-2 * width)
        return np.asarray(self.spacing / np.sqrt(width) * np.exp(np.maximum(exponent, -60)))  # no slow subnormals

    @cached_property
    def _inverse(self) -> Array:
        kernel = self._expected_kernel(self.points, np.zeros_like(self.points))
        return np.asarray(np.linalg.inv(kernel + NOISE * np.eye(len(kernel))), dtype=float)


@dataclass(frozen=True, eq=False)
class ValueGrid:
    """A value function, by which a policy looks one step ahead. Its prior mean is `floor`, the worst there is."""

    axes: tuple[Axis, ...]
    values: Array
    floor: float
    discount: float
    averaging: bool = False
    planner: Literal["gp-policy-iteration"] = "gp-policy-iteration"

    def choose(self, task: Task, inputs: Array, previous: Array, forecast: Array) -> tuple[Array, Array]:
        """The best action for each row, and its value: the best of a grid, and then of a finer grid around that."""
        points, rows = _action_points(task), np.arange(len(inputs))
        actions = np.tile(task.actions.grid(points), (len(inputs), 1, 1))
        worth = self._worth(self._imagine(task, inputs, actions)).reshape(len(inputs), -1)
        nudges = combinations([np.linspace(-2, 2, points) / (points - 1)] * actions.shape[2]) * task.actions.reach
        actions = task.actions.legal(actions[rows, worth.argmax(axis=1), None] + nudges)
        worth = self._worth(self._imagine(task, inputs, actions)).reshape(len(inputs), -1)
        return actions[rows, worth.argmax(axis=1)], worth.max(axis=1)

    def _imagine(self, task: Task, inputs: Array, actions: Array) -> Imagined:
        """A goal that is narrower than the grid could fall between its states, so it is blurred to fit."""
        weights = np.maximum(task.weights[task.columns[0]], 1e-300)
        blur = np.maximum(np.array([axis.spacing for axis in self.axes]) ** 2 / 8 - 0.5 / weights, 0)
        return task.imagine(task.pair(inputs, actions), self.floor, blur)

    def _factors(self, step: Imagined) -> list[Array]:
        return [axis.weights(step.mean[:, d], step.variance[:, d], self.averaging) for d, axis in enumerate(self.axes)]

    def _worth(self, step: Imagined, factors: list[Array] | None = None) -> Array:
        """R + γ W K⁻¹ V, without ever forming W."""
        first, *others = factors or self._factors(step)
        ahead = first @ (self.values - self.floor).reshape(first.shape[1], -1)
        for factor in others:
            ahead = np.einsum("nj,njk->nk", factor, ahead.reshape(*factor.shape, -1))
        return np.asarray(step.reward + self.discount * step.carry * (self.floor + ahead[:, 0]))


def iterate_policy(task: Task) -> ValueGrid:
    """The optimal values on the model.

    γ W K⁻¹ need not be a contraction. Should the values leave the range that the rewards allow, the iteration is
    repeated with averaging weights, which always are one.
    """
    axes = _axes(task)
    states = combinations([axis.points for axis in axes])
    inputs = np.pad(states, ((0, 0), (0, len(task.spec.action))))
    actions, discount = task.actions.grid(_action_points(task)), task.spec.control.discount or DISCOUNT
    floor = task.floor(task.pair(inputs, task.actions.grid(3)), discount)
    grid = ValueGrid(axes, np.full(len(states), floor), floor, discount, averaging=discount > FAR_SIGHTED)
    step = grid._imagine(task, inputs, actions)
    return _converge(grid, step) or _converge(replace(grid, averaging=True), step) or grid


def _converge(grid: ValueGrid, step: Imagined) -> ValueGrid | None:
    """Improve and evaluate in turn, for the `step` of every support state with every action."""
    count, factors = len(grid.values), grid._factors(step)
    ever = step.reward / (1 - grid.discount * step.carry)
    slack = 0.25 * np.ptp(ever) + 1e-9 * np.abs(ever).max()
    for _ in range(40):
        worth = grid._worth(step, factors).reshape(count, -1)
        if np.abs(worth.max(axis=1) - grid.values).max() <= 1e-4 * slack:
            break
        chosen = np.arange(count) * worth.shape[1] + worth.argmax(axis=1)
        carry = grid.discount * step.carry[chosen]
        transition = carry[:, None]
        for factor in factors:
            transition = (transition[:, :, None] * factor[chosen, None]).reshape(count, -1)
        above_floor = np.linalg.solve(np.eye(count) - transition, step.reward[chosen] - (1 - carry) * grid.floor)
        grid = replace(grid, values=grid.floor + above_floor)
    possible = min(ever.min(), grid.floor) - slack <= grid.values.min() and grid.values.max() <= ever.max() + slack
    return grid if possible or grid.averaging else None


def _axes(task: Task) -> tuple[Axis, ...]:
    count, axes = POINTS[len(task.spec.state)], []
    for signal in task.spec.state:
        low, high = (-np.pi, np.pi) if signal.angle or not signal.bounds else signal.bounds
        axes.append(Axis(np.linspace(low, max(high, low + 1e-9), count, endpoint=not signal.angle), signal.angle))
    return tuple(axes)


def _action_points(task: Task) -> int:
    return 21 if len(task.spec.action) == 1 else 9
