"""Model-predictive control by the cross-entropy method: at every step, try many plans on the model and begin the best.

The random numbers are fixed, so an action depends on the question alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.planning.regulator import Regulator, regulate
from fleetmodel.planning.task import Task
from fleetmodel.spec import FleetSpec

PLANS = 64
GENTLE = 16
ELITES = 8
MOST_ROUNDS = 6
STEPS_PER_SECOND = 300
"""The steps imagined for each second of the plant's step, which keeps a decision to a few percent of it."""


class Plans(NamedTuple):
    """Sequences of actions. If the reward aims at a state, they also react to the plant in two ways."""

    pushes: Array
    """(horizon, plans, action), on a scale from -1 to 1."""
    follows: Integers
    """The state signal whose side of the goal gives the pushes their sign, as when pumping a swing; or -1."""
    radius: Array
    """The squared distance from the goal within which the regulator takes over. If infinite, the pushes add to it."""


class Trial(NamedTuple):
    """By plan: its first action, its summed reward, and how much it risks."""

    action: Array
    worth: Array
    risk: Array


@dataclass(frozen=True, eq=False)
class Lookahead:
    """Nothing is learned beforehand, so it always acts on the member's newest model."""

    horizon: int
    states: int
    actions: int
    rounds: int
    discount: float
    seed: int
    planner: Literal["mpc"] = "mpc"

    def choose(self, task: Task, inputs: Array, previous: Array, forecast: Array) -> tuple[Array, Array]:
        found = [self._search(task, row, before, forecast) for row, before in zip(inputs, previous, strict=True)]
        return np.array([action for action, _ in found]), np.array([worth for _, worth in found])

    def _search(self, task: Task, row: Array, previous: Array, forecast: Array) -> tuple[Array, float]:
        known = np.concatenate([row[None, task.columns[2]], forecast])
        contexts = known[np.minimum(np.arange(self.horizon + 1), len(known) - 1)]
        regulator = regulate(task, row)
        plans, stakes = self._first_plans, 0.0
        for remaining in reversed(range(self.rounds)):
            path = _roll_out(task, row, contexts, regulator, plans)
            trial = self._judge(task, path, previous, regulator)
            stakes = stakes or _stakes(trial.worth)
            order = np.argsort(stakes * trial.risk - trial.worth)  # NaN comes last
            if remaining:
                alike = order[plans.follows[order] == plans.follows[order[0]]] if regulator else order
                plans = _refine(plans, alike[:ELITES], self._noise[remaining])
        return trial.action[order[0]], trial.worth[order[0]]

    def _judge(self, task: Task, path: Array, previous: Array, regulator: Regulator | None) -> Trial:
        (state, action, _), width = task.columns, path.shape[2]
        inputs, reached = path[:-1].reshape(-1, width), path[1:, :, state].reshape(-1, self.states)
        before = np.concatenate([np.tile(previous, (PLANS, 1)), inputs[:-PLANS, action]])
        reward, done = (part.reshape(-1, PLANS) for part in task.reward(inputs, reached, previous=before))
        weight = np.cumprod(np.concatenate([np.ones((1, PLANS)), self.discount * (1 - done)]), axis=0)
        worth = (weight[:-1] * reward).sum(axis=0)
        if regulator and task.spec.reward and task.spec.reward.kind == "quadratic":
            # Far from the goal a linear model says little, so what comes after the horizon counts for little too.
            worth -= np.fmin(weight[-1] * regulator.cost_to_go(path[-1]), np.abs(worth) / 4)

        checked = np.linspace(0, self.horizon - 1, 3).astype(int)  # the model's doubt costs more than its mean
        strangeness = task.strangeness(path[checked].reshape(-1, width)).reshape(-1, PLANS)
        risk = (weight[checked] * strangeness).mean(axis=0)
        if task.spec.control.limits:
            _, doubt, noise = task.model.moments(path[0, :1])
            excess = task.excess(inputs, reached, 2 * np.sqrt(doubt + noise)).reshape(-1, PLANS)
            risk += 5 * (weight[:-1] * excess).sum(axis=0)
        return Trial(path[0, :, action], worth, risk)

    @cached_property
    def _noise(self) -> Array:
        """(rounds, horizon, plans, action), standard normal. Each plan wanders at its own pace."""
        rng = np.random.default_rng(self.seed)
        noise = rng.standard_normal((self.rounds, self.horizon, PLANS, self.actions))
        memory = np.exp(-(float(self.horizon) ** -rng.uniform(0.3, 1, (self.rounds, PLANS, 1))))
        for step in range(1, self.horizon):
            noise[:, step] = memory * noise[:, step - 1] + np.sqrt(1 - memory**2) * noise[:, step]
        return noise

    @cached_property
    def _first_plans(self) -> Plans:
        """Gentle corrections to the regulator, from none at all, then bold plans; each beside its opposite."""
        bold = (PLANS - GENTLE) // 2
        sizes = np.concatenate([[0], np.geomspace(0.03, 1, GENTLE // 2 - 1), np.geomspace(1, 10, bold)])
        pushes = self._noise[0, :, : PLANS // 2] * sizes[:, None]
        signals = np.arange(bold) % (self.states + 1) - 1
        steady = min(3 * (self.states + 1), bold // 2)
        pushes[:, -steady:] = np.sign(pushes[0, -steady:])
        radii = np.resize(np.repeat([0.01, 0.04, 0.15], self.states + 1), bold)
        return Plans(
            np.stack([pushes, -pushes], axis=2).reshape(self.horizon, PLANS, self.actions).clip(-1, 1),
            np.concatenate([np.full(GENTLE, -1), np.repeat(signals, 2)]),
            np.concatenate([np.full(GENTLE, np.inf), np.repeat(radii, 2)]),
        )


def look_ahead(spec: FleetSpec, seed: int) -> Lookahead:
    """A slow plant has the time for more rounds."""
    horizon = spec.control.horizon
    rounds = int(np.clip(STEPS_PER_SECOND * (spec.step or 1) / horizon, 1, MOST_ROUNDS))
    return Lookahead(horizon, len(spec.state), len(spec.action), rounds, spec.control.discount or 1.0, seed)


def _roll_out(task: Task, row: Array, contexts: Array, regulator: Regulator | None, plans: Plans) -> Array:
    """The model's inputs at every step of every plan, as (horizon + 1, plans, inputs)."""
    (state, action, context), width, space = task.columns, len(task.spec.signals), task.actions
    path = np.tile(row, (len(contexts), PLANS, 1))
    path[:, :, context] = contexts[:, None]
    pushes = space.reach * plans.pushes
    path[:-1, :, action], opposite = space.middle + pushes, space.middle - pushes
    if regulator:
        corrections = regulator.bias + np.isinf(plans.radius)[:, None] * pushes
        followed = plans.follows[:, None] == np.arange(len(row))
    for step, now in enumerate(path[:-1]):
        if regulator:
            offset = regulator.offset(now)
            np.copyto(now[:, action], opposite[step], where=np.vecdot(offset, followed)[:, None] < 0)
            near = offset**2 @ regulator.closeness < plans.radius
            np.copyto(now[:, action], offset @ regulator.gain + corrections[step], where=near[:, None])
        now[:, action] = space.legal(now[:, action])
        path[step + 1, :, state] = task.model.mean(now)
        path[step + 1, :, width:] = now[:, :-width]
    return path


def _refine(plans: Plans, elites: Integers, noise: Array) -> Plans:
    """The best plan, the mean of the `elites`, and new plans that are spread as they are."""
    best = plans.pushes[:, elites]
    mean, spread = best.mean(axis=1, keepdims=True), best.std(axis=1, keepdims=True)
    pushes = (mean + (spread + 0.02) * noise).clip(-1, 1)
    pushes[:, 0], pushes[:, 1] = best[:, 0], mean[:, 0]
    parents = np.resize(elites, PLANS)
    return Plans(pushes, plans.follows[parents], plans.radius[parents])


def _stakes(worth: Array) -> float:
    """What a good plan gains over a poor one. Risks are priced in this, so that the reward's unit does not matter."""
    ranked = np.sort(worth[np.isfinite(worth)])
    return float(ranked[-1] - ranked[len(ranked) // 4] or 1) if len(ranked) else 1.0
