"""The states that a planner must avoid leaving, and the correction of actions that keeps imagined steps there."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.planning.actions import ActionSpace


class Limits(NamedTuple):
    """The lowest and the highest state, and the span that an excess is measured in: infinite without a limit."""

    low: Array
    high: Array
    span: Array

    def at(self, step: int) -> "Limits":
        return Limits(self.low[step], self.high[step], self.span[step])

    def narrowed(self, variance: Array) -> "Limits":
        """With a margin of two standard deviations on either side, as far as there is room."""
        margin = np.fmin(2 * np.sqrt(variance), np.maximum(self.high - self.low, 0) / 2)
        return Limits(self.low + margin, self.high - margin, self.span)

    def excess(self, states: Array) -> Array:
        """How far (..., state) lies outside, in spans and summed over the signals."""
        return np.asarray(np.vecdot(np.maximum(np.maximum(self.low - states, states - self.high), 0), 1 / self.span))


@dataclass(frozen=True, eq=False)
class Fence:
    """Lets a plan run right along a limit, which a random one would either cross or stay far from."""

    space: ActionSpace
    limits: Limits
    """Each is (steps, state)."""
    effect: Array
    """(action, state): how the next state depends on the action."""
    variance: Array
    """(state,): that of the next state if the action stays as it was. It stands for all steps but the first."""

    @cached_property
    def ahead(self) -> Limits:
        return self.limits.narrowed(self.variance)

    def correct(self, limits: Limits, action: Array, reached: Array) -> bool:
        """Change (plans, action) and (plans, state) in place, as far as the actions allow. False if all is well."""
        beyond = np.minimum(np.maximum(reached, limits.low), limits.high) - reached
        if not beyond.any():
            return False
        corrected = self.space.legal(action + beyond @ self._remedy)
        reached += (corrected - action) @ self.effect
        action[:] = corrected
        return True

    @cached_property
    def _remedy(self) -> Array:
        """(state, action): the least change of action that moves the limited states. No unit matters."""
        span, reach = self.limits.span[0], self.space.reach
        shares = reach[:, None] * self.effect / span
        return np.asarray(np.linalg.solve(shares @ shares.T + 1e-9 * np.eye(len(reach)), shares / span).T * reach)
