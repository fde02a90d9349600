"""Model-predictive control by the cross-entropy method: at every step, try many plans on the model and begin the best.

The random numbers are fixed, so an action depends on the question alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.planning.scene import Plans, Scene, set_scene
from fleetmodel.planning.task import Task
from fleetmodel.spec import FleetSpec

PLANS = 64
GENTLE, STEADY = 16, 30
ELITES = 8
MOST_ROUNDS = 4
WORK_PER_SECOND = 1200
"""For each second of the plant's step, which keeps a decision to a few percent of it. An imagined step counts 2, and
1 more for each state signal."""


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
        scene = set_scene(task, row, previous, forecast, self.horizon)
        plans, stakes = _adapt(self._first_plans, scene), 0.0
        for remaining in reversed(range(self.rounds)):
            trial = scene.judge(scene.roll_out(plans), self.discount)
            stakes = stakes or _stakes(trial.worth)
            order = scene.rank(trial, stakes, ELITES if remaining else 1)
            if remaining:
                alike = order[plans.follows[order] == plans.follows[order[0]]] if scene.regulator else order
                plans = _refine(plans, alike[:ELITES], self._noise[remaining])
        return trial.path[0, order[0], task.columns[1]], trial.worth[order[0]]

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
        """Gentle corrections to the regulator, from none at all, then bold plans; each beside its opposite.

        The last push with all their might, by a rule that is the same at every step. What is left of such a plan is
        on offer again at the next step, whereas a random one may promise a swing for later, again and again.
        """
        bold, steady = (PLANS - GENTLE) // 2, STEADY // 2
        sizes = np.concatenate([[0], np.geomspace(0.03, 1, GENTLE // 2 - 1), np.geomspace(1, 10, bold)])
        pushes = self._noise[0, :, : PLANS // 2] * sizes[:, None]
        pushes[:, -steady:] = np.sign(pushes[0, -steady:])
        signals = np.r_[np.arange(bold - steady) % (self.states + 1) - 1, np.arange(steady - 1) % self.states, -1]
        radii = np.r_[np.geomspace(0.15, 0.01, bold - steady), np.geomspace(0.05, 0.5, steady)]
        return Plans(
            np.stack([pushes, -pushes], axis=2).reshape(self.horizon, PLANS, self.actions).clip(-1, 1),
            np.concatenate([np.full(GENTLE, -1), np.repeat(signals, 2)]),
            np.concatenate([np.full(GENTLE, np.inf), np.repeat(radii, 2)]),
        )


def look_ahead(spec: FleetSpec, seed: int) -> Lookahead:
    """A slow plant with few signals has the time for more rounds."""
    horizon = spec.control.horizon
    rounds = int(np.clip(WORK_PER_SECOND * (spec.step or 1) / (horizon * (2 + len(spec.state))), 1, MOST_ROUNDS))
    may_end = spec.reward and spec.reward.kind == "measured"  # without a discount, a final prize could always wait
    discount = spec.control.discount or (0.98 if may_end else 1.0)
    return Lookahead(horizon, len(spec.state), len(spec.action), rounds, discount, seed)


def _adapt(plans: Plans, scene: Scene) -> Plans:
    """Add the plans that suit this decision, and that chance would seldom come up with."""
    task, pushes, follows, radius = scene.task, plans.pushes.copy(), plans.follows.copy(), plans.radius.copy()
    if task.change.any() and not scene.regulator:  # carry on as before
        held = np.nan_to_num((scene.row[task.columns[1]] - task.actions.middle) / task.actions.reach)
        pushes[:, :GENTLE] = (pushes[:, :GENTLE] + held).clip(-1, 1)
    prices = task.prices(scene.contexts[:-1])
    if np.ptp(prices) or not scene.regulator:  # hold a level while the price is low, and else one of the extremes
        cheap = prices[:, None] <= prices.min() + np.ptp(prices) * np.resize([0.15, 0.35, 0.6], STEADY)
        levels, extremes = np.linspace(-1, 1, STEADY), np.resize([-1, 1], STEADY)
        pushes[:, -STEADY:] = np.where(cheap, levels, extremes)[:, :, None]
        follows[-STEADY:], radius[-STEADY:] = -1, 0
    return Plans(pushes, follows, radius)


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
