"""One decision of `mpc`: where plans lead on the model, and what that is worth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.planning.limits import Fence
from fleetmodel.planning.regulator import Regulator, regulate
from fleetmodel.planning.task import Task


class Plans(NamedTuple):
    """Sequences of actions. If the reward aims at a state, they also react to the plant in two ways."""

    pushes: Array
    """(horizon, plans, action), on a scale from -1 to 1."""
    follows: Integers
    """The state signal whose side of the goal gives the pushes their sign, as when pumping a swing; or -1."""
    radius: Array
    """The squared distance from the goal within which the regulator takes over. If infinite, the pushes add to it."""


class Trial(NamedTuple):
    """What became of some plans."""

    path: Array
    """(horizon + 1, plans, inputs)."""
    weight: Array
    """(horizon + 1, plans): the discount of each step, times the chance that the episode gets there."""
    worth: Array
    """By plan, its summed reward."""
    breach: Array
    """By plan, its summed excess over the limits."""


@dataclass(frozen=True, eq=False)
class Scene:
    task: Task
    row: Array
    """The model's inputs now, but with the previous action, which is NaN if unknown."""
    contexts: Array
    """(horizon + 1, context)."""
    regulator: Regulator | None
    fence: Fence | None

    def roll_out(self, plans: Plans) -> Array:
        """The model's inputs at every step of every plan, as (horizon + 1, plans, inputs)."""
        task, regulator = self.task, self.regulator
        (state, action, context), width, space = task.columns, len(task.spec.signals), task.actions
        path = np.tile(self.row, (len(self.contexts), len(plans.radius), 1))
        path[:, :, context] = self.contexts[:, None]
        pushes = space.reach * plans.pushes
        wanted, opposite = space.middle + pushes, space.middle - pushes
        if regulator:
            corrections = regulator.bias + np.isinf(plans.radius)[:, None] * pushes
            followed = (plans.follows[:, None] == np.arange(len(self.row))).astype(float)
        for step, (now, then, chosen) in enumerate(zip(path, path[1:], wanted, strict=False)):
            if regulator:
                offset = regulator.offset(now)
                np.copyto(chosen, opposite[step], where=np.vecdot(offset, followed)[:, None] < 0)
                near = offset**2 @ regulator.closeness < plans.radius
                np.copyto(chosen, offset @ regulator.gain + corrections[step], where=near[:, None])
            now[:, action] = space.legal(chosen)
            self._step(step, now, then[:, state])
            then[:, action], then[:, width:] = now[:, action], now[:, :-width]
        return path

    def _step(self, step: int, now: Array, reached: Array) -> None:
        """Fill in the `reached` states, and correct the actions of `now` that would cross a limit."""
        model, fence, action = self.task.model, self.fence, now[:, self.task.columns[1]]
        if fence and step == 0:  # the step that will be taken gets each plan's own margin, and a second look
            for _ in range(2):
                reached[:], doubt, noise = model.moments(now)
                if not fence.correct(fence.limits.at(0).narrowed(doubt + noise), action, reached):
                    break
        else:
            reached[:] = model.mean(now)
            if fence:
                fence.correct(fence.ahead.at(step), action, reached)

    def judge(self, path: Array, discount: float) -> Trial:
        task, (steps, plans, width) = self.task, path[:-1].shape
        state, action, _ = task.columns
        inputs, reached = path[:-1].reshape(-1, width), path[1:].reshape(-1, width)[:, state]
        previous = np.concatenate([np.tile(self.row[action], (plans, 1)), inputs[:-plans, action]])
        reward, done = (part.reshape(-1, plans) for part in task.reward(inputs, reached, previous=previous))
        weight = np.cumprod(np.concatenate([np.ones((1, plans)), discount * (1 - done)]), axis=0)
        worth = (weight[:-1] * reward).sum(axis=0)
        if self.regulator and task.spec.reward and task.spec.reward.kind == "quadratic":
            # Far from the goal a linear model says little, so what comes after the horizon counts only up to a point.
            worth -= np.fmin(weight[-1] * self.regulator.cost_to_go(path[-1]), 4 * np.abs(worth))
        beyond = self.fence.ahead.excess(path[1:, :, state].swapaxes(0, 1)) if self.fence else np.zeros(steps)
        return Trial(path, weight, worth, np.vecdot(weight[:-1].T, beyond))

    def rank(self, trial: Trial, stakes: float, wanted: int) -> Integers:
        """The plans from best to worst, with limits and the unknown priced in `stakes`. NaN comes last.

        The model's doubt costs more than its mean. So it is asked about a few steps, most of them early, and only
        about plans that may be among the first `wanted`.
        """
        loss = 5 * stakes * trial.breach - trial.worth
        order = np.argsort(loss)
        checked = np.unique((len(trial.path) - 1) ** np.linspace(0, 1, 6) // 1).astype(int) - 1
        path, weight = trial.path[checked], trial.weight[checked]

        def risk(plans: Integers) -> Array:
            strangeness = self.task.strangeness(path[:, plans].reshape(-1, len(self.row))).reshape(len(path), -1)
            return np.asarray(3 * stakes * (weight[:, plans] * strangeness).mean(axis=0))

        first, others = order[:wanted], order[wanted:]
        loss[first] += risk(first)
        if len(rivals := others[~(loss[others] >= loss[first].max())]):
            loss[rivals] += risk(rivals)
        return np.argsort(loss)


def set_scene(task: Task, row: Array, previous: Array, forecast: Array, horizon: int) -> Scene:
    """The last context of the `forecast` is held to the horizon."""
    _, action, context = task.columns
    known = np.concatenate([row[None, context], forecast])
    contexts = known[np.minimum(np.arange(horizon + 1), len(known) - 1)]
    row = np.concatenate([row[: action.start], previous, row[action.stop :]])
    fence = _fence(task, row, contexts[:-1]) if task.spec.control.limits else None
    return Scene(task, row, contexts, regulate(task, row), fence)


def _fence(task: Task, row: Array, contexts: Array) -> Fence:
    space, previous = task.actions, row[task.columns[1]]
    nudges, held = np.diag(space.reach), np.where(np.isnan(previous), space.middle, previous)
    tried = np.vstack([space.middle + nudges, space.middle - nudges, held])
    mean, doubt, noise = task.model.moments(task.pair(row[None], tried))
    effect = np.nan_to_num((mean[: len(nudges)] - mean[len(nudges) : -1]) / (2 * space.reach[:, None]))
    return Fence(space, task.limits(contexts), effect, doubt[-1] + noise[-1])
