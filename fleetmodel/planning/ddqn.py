"""Double DQN (van Hasselt et al., 2016) on a member's real steps, and on rollouts that its own model imagines."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.planning.network import Adam, Units, activations, gradient, random_layers
from fleetmodel.planning.replay import Experience, Replay
from fleetmodel.planning.task import Imagined, Task
from fleetmodel.transitions import Rows

DISCOUNT = 0.95
HIDDEN = (64, 64)
BATCH = 128
UPDATES = 40
"""Gradient steps in a round, after which the target network catches up."""
ROLLOUTS, STEPS = 64, 4
"""So many rollouts run side by side, and take so many steps in a round."""
ROLLOUT_STEPS = np.geomspace(2, 200, ROLLOUTS)
"""Their mean lengths. Short ones cover all states, and long ones find where the policy ends up."""
RATE = 3e-3
GAP = 0.5
"""Advantage learning (Bellemare et al., 2016): a poor action also loses this share of its distance from the best.
That leaves the best action and its value as they are, and makes it stand out from the network's errors."""
SLIPS = 0.5
"""Where an episode's end is a failure, all safe states are equally good, and a policy drifts to the brink. Valuing them
as if this share of later actions were random keeps it away."""
RANDOM_SHARE = np.linspace(1, 0.1, ROLLOUTS)
"""Their ε. Imagination is cheap and safe, so many of its actions are random."""


@dataclass(frozen=True, eq=False)
class QNetwork:
    """The value of every combination of actions, in the user's units from end to end."""

    layers: tuple[Array, ...]
    discount: float
    planner: Literal["ddqn"] = "ddqn"

    def choose(self, task: Task, inputs: Array, previous: Array, forecast: Array) -> tuple[Array, Array]:
        """A network is only roughly right, so it chooses among the actions that keep best to the limits."""
        values, actions = activations(self.layers, _observe(task, inputs))[-1], task.actions.grid()
        if task.spec.control.limits:
            paired = task.pair(inputs, actions)
            mean, doubt, noise = task.model.moments(paired)
            beyond = task.limits(paired[:, task.columns[2]]).narrowed(doubt + noise).excess(mean).reshape(values.shape)
            values[beyond > beyond.min(axis=1, keepdims=True) + 1e-3] = -np.inf
        return actions[values.argmax(axis=1)], values.max(axis=1)


def wary(task: Task, real: Rows, rng: np.random.Generator) -> Task:
    """`task`, without faith in a prize that is less sure than the surest.

    A smooth model blurs the chance of `done` into the walls beside a goal. In imagination, running into such a wall
    again and again wins in the end, which it never does on the plant.
    """
    inputs = _survey(task, real, rng)
    if _ends_badly(task, inputs):
        return task
    return replace(task, surest=float(task.reward(inputs, task.model.mean(inputs))[1].max()))


def train_network(task: Task, real: Rows, start: QNetwork | None, rng: np.random.Generator) -> QNetwork:
    """Learn from scratch, or go on from `start`."""
    discount, actions = task.spec.control.discount or DISCOUNT, task.actions.grid()
    origins = _survey(task, real, rng)
    floor = task.floor(origins, discount)
    lived, lived_steps = _lived(task, real, floor)
    seen, steps = _observe(task, origins), (task.imagine(origins, floor), lived_steps)
    ever = np.concatenate([step.reward / (1 - discount * step.carry) for step in steps])
    scale = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1)
    units = Units(seen.mean(axis=0), scale, float(ever.max() + ever.min()) / 2, float(np.ptp(ever)) / 2 or 1)

    def scaled(inputs: Array) -> Array:
        return ((_observe(task, inputs) - units.centre) / units.scale).astype(np.float32)

    def experience(inputs: Array, step: Imagined, after: Array) -> Experience:
        taken = np.abs(inputs[:, None, task.columns[1]] - actions).sum(axis=2).argmin(axis=1)
        reward = (step.reward - (1 - discount * step.carry) * units.level) / units.span
        return Experience(scaled(inputs), taken, reward, discount * step.carry, scaled(task.moved(inputs, after)))

    def imagine(inputs: Array) -> Array:
        """Move each rollout on. One that ends, or whose time is up, starts anew."""
        greedy, random = activations(online.layers, scaled(inputs))[-1].argmax(axis=1), rng.random(ROLLOUTS)
        chosen = np.where(random < RANDOM_SHARE, rng.integers(len(actions), size=ROLLOUTS), greedy)
        inputs[:, task.columns[1]] = actions[chosen]
        step = task.imagine(inputs, floor)
        replay.add(experience(inputs, step, step.mean))
        goes_on = rng.random(ROLLOUTS) < step.carry * (1 - 1 / ROLLOUT_STEPS)
        return np.where(goes_on[:, None], task.moved(inputs, step.mean), rng.choice(origins, ROLLOUTS))

    sizes = (seen.shape[1], *HIDDEN, len(actions))
    online = Adam(units.inverse().absorb(start.layers) if start else random_layers(sizes, rng))
    slips = SLIPS if _ends_badly(task, origins) else 0.0
    replay = Replay(experience(lived, lived_steps, lived_steps.mean))
    rollouts, count = rng.choice(origins, ROLLOUTS), rounds(discount, warm=start is not None)
    for index in range(count):
        for _ in range(STEPS if index else 4 * STEPS):
            rollouts = imagine(rollouts)
        _learn(online, replay, slips, index / count, rng)
    return QNetwork(units.absorb(online.layers), discount)


def rounds(discount: float, warm: bool) -> int:
    """A round carries values back by one step, so a far-sighted policy needs more of them."""
    return round(min(max((2 if warm else 3) / (1 - discount), 40), 300))


def _learn(online: Adam, replay: Replay, slips: float, progress: float, rng: np.random.Generator) -> None:
    """One round. The online network picks the next action, and its copy from the start of the round values it."""
    drawn, weights = replay.sample((UPDATES, BATCH), 0.5 + progress / 2, rng)
    batches, rows = replay.steps.take(drawn), np.arange(BATCH)
    ever = replay.steps.reward / (1 - replay.steps.carry)  # no state is worth more than repeating the best step
    targets = activations(online.layers, batches.after)[-1].clip(ever.min(), ever.max())
    targets += slips * (targets.mean(axis=2, keepdims=True) - targets)
    present = activations(online.layers, batches.before)[-1]
    regret = present.max(axis=2) - np.take_along_axis(present, batches.action[..., None], axis=2)[..., 0]
    batches, errors = batches._replace(reward=batches.reward - GAP * regret), np.empty(drawn.shape)
    for index, (before, action, reward, carry, after) in enumerate(zip(*batches, strict=True)):
        best: Integers = activations(online.layers, after)[-1].argmax(axis=1)
        found = activations(online.layers, before)
        errors[index] = found[-1][rows, action] - reward - carry * targets[index, rows, best]
        slope = np.zeros_like(found[-1])
        slope[rows, action] = weights[index] * errors[index] / BATCH
        online.step(gradient(online.layers, found, slope), RATE * min(1, 2.1 - 2 * progress))
    replay.update(drawn, errors)


def _survey(task: Task, real: Rows, rng: np.random.Generator) -> Array:
    """Inputs from all over, with random actions."""
    origins, actions = task.origins(real, 2048, rng), task.actions.grid()
    return task.pair(origins, actions[rng.integers(len(actions), size=(len(origins), 1))])


def _ends_badly(task: Task, inputs: Array) -> bool:
    """Whether, among these steps, those that end the episode are worth less than the others for ever."""
    reward, done = task.reward(inputs, task.model.mean(inputs))
    ever = reward / (1 - (task.spec.control.discount or DISCOUNT) * (1 - done))
    return bool(done @ (ever - ever.mean()) < 0)


def _lived(task: Task, real: Rows, floor: float) -> tuple[Array, Imagined]:
    """The inputs and the outcomes of the real steps that have a reward."""
    if task.spec.reward and task.spec.reward.kind == "measured":
        real = real[np.isfinite(real.reward)]
        reward, done = real.reward, real.done.astype(float)
    else:
        reward, done = task.reward(real.inputs, real.next_state)
    return real.inputs, task.guard(real.inputs, real.next_state, np.zeros_like(real.state), reward, done, floor)


def _observe(task: Task, inputs: Array) -> Array:
    """The state and the context, with each angle of the state as its sine and cosine."""
    state, _, context = task.columns
    signals, angles = inputs[:, state], task.angles[state]
    turned = signals[:, angles]
    return np.concatenate([signals[:, ~angles], np.sin(turned), np.cos(turned), inputs[:, context]], axis=1)
