"""A linear-quadratic regulator about the goal, with which sampled plans can hold an unstable plant.

Its state z is a row of `inputs` minus the row at the goal, with a last entry of 1 that carries the model's drift. In
the place of this step's action, which is yet to be chosen, z holds the previous one.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from fleetmodel.angles import difference, wrap
from fleetmodel.arrays import Array, Integers
from fleetmodel.planning.task import Task

DOUBLINGS = 7
"""The regulator looks 2⁷ steps ahead. That is finite, so it also exists for a model that cannot be stabilised."""


@dataclass(frozen=True, eq=False)
class Regulator:
    centre: Array
    """The row of inputs at the goal."""
    angles: Integers
    gain: Array
    """(inputs, action): the action is `bias` + z `gain`."""
    bias: Array
    cost: Array
    """(inputs + 1, inputs + 1): the cost of all later steps is zᵀ `cost` z."""
    closeness: Array
    """(inputs,): the distance from the goal is z² `closeness`, and 1 at the end of a signal's range."""

    def offset(self, inputs: Array) -> Array:
        """z without its last entry. An unknown earlier step counts as being at the goal."""
        offset = inputs - self.centre
        offset[np.isnan(offset)] = 0
        if len(self.angles):
            offset[:, self.angles] = wrap(offset[:, self.angles])
        return offset

    def cost_to_go(self, inputs: Array) -> Array:
        z = np.column_stack([self.offset(inputs), np.ones(len(inputs))])
        return np.asarray(np.vecdot(z @ self.cost, z))


_latest: WeakKeyDictionary[Task, tuple[bytes, Regulator | None]] = WeakKeyDictionary()


def regulate(task: Task, row: Array) -> Regulator | None:
    """The regulator for the context of `row`, if the reward aims at a state. Other states stay as in `row`."""
    state, action, _ = task.columns
    aimed = task.weights[state] > 0
    if not aimed.any():
        return None
    now = row[: len(task.spec.signals)].copy()
    now[state], now[action] = np.where(aimed, task.goal[state], now[state]), task.actions.legal(task.goal[action])
    latest = _latest.get(task)
    if not latest or latest[0] != now.tobytes():
        latest = _latest[task] = now.tobytes(), _design(task, now, steps=len(row) // len(now))
    return latest[1]


def _design(task: Task, now: Array, steps: int) -> Regulator | None:
    """For a model whose inputs are so many `steps`, about the one step `now`."""
    (state, action, _), signals = task.columns, task.spec.signals
    weights = task.weights[state]
    usual = np.array([(s.bounds[1] - s.bounds[0]) / 2 if s.bounds else np.nan for s in signals])
    reach = np.where(usual > 0, usual, np.fmax(np.abs(now), 1))
    centre, size = np.tile(now, steps), len(now) * steps + 1

    a = np.eye(size, k=-len(signals))  # each step moves one place into the past
    about = _holding(task, now, steps)
    a[state], a[-1] = _slopes(task, about, 0.02 * np.tile(reach, steps)), np.eye(size)[-1]
    a[state, -1] += a[state, :-1] @ (centre - about)
    b = a[:, action].copy()
    b[action] = np.eye(b.shape[1])
    a[:, action.start : len(signals)] = 0  # the action is chosen, and the context is held

    least = 1e-4 * (weights @ reach[state] ** 2) / reach[action] ** 2
    r = np.diag(np.maximum(task.weights[action], least) + task.change)
    inertia = np.zeros(b.T.shape)  # with u = v + inertia z, the cost of change has no term in both v and z
    inertia[:, action] = np.diag(task.change / r.diagonal())
    a += b @ inertia
    q = np.zeros(size)
    q[state], q[action] = weights, task.change * (1 - task.change / r.diagonal())
    try:
        cost = riccati(a, b, np.diag(q), r)
        gain = (inertia - np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)).T
    except np.linalg.LinAlgError:
        return None
    if not np.isfinite(gain).all():
        return None
    closeness = np.zeros(len(centre))
    closeness[state] = (weights > 0) / reach[state] ** 2
    angles = np.flatnonzero(np.tile([signal.angle for signal in signals], steps))
    cost[state, state] -= np.diag(weights)  # the step that reached z has paid for it
    return Regulator(centre, angles, gain[:-1], now[action] + gain[-1], cost, closeness)


def riccati(a: Array, b: Array, q: Array, r: Array) -> Array:
    """P of the least cost zᵀ P z = Σ zᵀ Q z + uᵀ R u under z' = A z + B u, by doubling the horizon."""
    g, identity = b @ np.linalg.solve(r, b.T), np.eye(len(a))
    for _ in range(DOUBLINGS):
        inverse = np.linalg.inv(identity + g @ q)
        ahead = a @ inverse
        a, g, q = ahead @ a, g + ahead @ g @ a.T, q + a.T @ q @ inverse @ a
    return q


def _holding(task: Task, now: Array, steps: int) -> Array:
    """The inputs with the actions that best hold the state where it is. A valve's slope there is what counts."""
    (state, action, _), space = task.columns, task.actions
    for index in range(len(space.middle)):
        tried = np.tile(now, (11, 1))
        tried[:, action.start + index] = space.middle[index] + space.reach[index] * np.linspace(-1, 1, 11)
        tried[:, action] = space.legal(tried[:, action])
        now = tried[(_drift(task, np.tile(tried, steps), now) ** 2 @ task.weights[state]).argmin()]
    return np.tile(now, steps)


def _drift(task: Task, inputs: Array, centre: Array) -> Array:
    """How far from the state of `centre` each row of `inputs` leads."""
    return difference(task.spec.state, task.model.mean(inputs), centre[task.columns[0]])


def _slopes(task: Task, centre: Array, nudge: Array) -> Array:
    """(state, inputs + 1): the next state's derivatives by central differences, and then its drift at `centre`."""
    nudges = np.diag(nudge)
    reached = _drift(task, centre + np.concatenate([nudges, -nudges, np.zeros((1, len(centre)))]), centre)
    slopes = (reached[: len(centre)] - reached[len(centre) : -1]) / (2 * nudge[:, None])
    return np.column_stack([slopes.T, reached[-1]])
