"""One way in to every planner."""

import zlib

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.planning.ddqn import QNetwork, train_network, wary
from fleetmodel.planning.dynamics import Dynamics, Learner
from fleetmodel.planning.mpc import look_ahead
from fleetmodel.planning.policy import Plan, Policy, Strategy, task_of
from fleetmodel.planning.policy_iteration import iterate_policy
from fleetmodel.planning.task import Task
from fleetmodel.prediction import Predictor
from fleetmodel.spec import FleetSpec
from fleetmodel.spec.control import Planner, choose_planner
from fleetmodel.threads import single_threaded


@single_threaded
def plan(member: Learner, *, seed: int = 0, start: Policy | None = None, spec: FleetSpec | None = None) -> Policy:
    """A policy for `member`, for the reward and control of its own spec, or of a newer `spec` of its fleet.

    `start` is the member's policy so far or, for a newcomer, its nearest neighbour's. `ddqn` learns on from it, and
    it is kept if the new policy does worse on the member's current model.
    """
    spec = spec or member.predictor.spec
    planner = planner_of(spec)
    if cause := obstacle(spec, member.predictor):
        raise ValueError(cause)
    draw = zlib.crc32(member.recent.values.tobytes(), seed) if spec.control.explore else None  # new rows, new draw
    if planner == "mpc":  # it learns nothing, so a new one can lose nothing
        return Policy(Plan(spec, look_ahead(spec, seed), draw), member.predictor)

    task, rng = task_of(spec, member.predictor, draw), np.random.default_rng(seed)
    old = start.plan.strategy if start and _aim(start.plan.spec) == _aim(spec) else None
    new: Strategy
    if planner == "ddqn":
        task = wary(task, member.recent, rng)
        new = train_network(task, member.recent, old if isinstance(old, QNetwork) else None, rng)
    else:
        new = iterate_policy(task)
    if old:
        origins = task.origins(member.recent, 128 if planner == "ddqn" else 32, rng)
        new = max(new, old, key=lambda strategy: imagined_return(task, strategy, origins))
    return Policy(Plan(spec, new, draw), member.predictor)


def planner_of(spec: FleetSpec) -> Planner:
    """The planner that `spec` names, or else the one that suits it."""
    if spec.reward is None:
        raise ValueError(f"fleet {spec.name!r} has no reward, so there is nothing to plan for")
    return choose_planner(spec.reward, spec.control, spec.state, spec.action, spec.context, spec.model.history)


def obstacle(spec: FleetSpec, predictor: Dynamics) -> str | None:
    """Why `predictor` cannot serve the reward of `spec`, if it cannot."""
    if (
        spec.reward
        and spec.reward.kind == "measured"
        and isinstance(predictor, Predictor)
        and not predictor.knows_reward
    ):
        return "the reward is measured, but the model has learned none: record rows with a reward, and refit"
    return None


def imagined_return(task: Task, strategy: Strategy, inputs: Array) -> float:
    """The mean discounted reward that `strategy` collects on the model, from the states and contexts of `inputs`."""
    _, action, context = task.columns
    total, weight = np.zeros(len(inputs)), np.ones(len(inputs))
    floor = task.floor(task.pair(inputs, task.actions.grid(3)), strategy.discount)
    for _ in range(min(round(3 / (1 - strategy.discount)), 100)):
        inputs = task.pair(inputs, strategy.choose(task, inputs, inputs[:, action], inputs[:0, context])[0][:, None])
        step = task.imagine(inputs, floor)
        total += weight * step.reward
        weight *= strategy.discount * step.carry
        inputs = task.moved(inputs, step.mean)
        if weight.max() < 1e-3:
            break
    return float(total.mean())


def _aim(spec: FleetSpec) -> tuple[object, ...]:
    """What two specs must agree on for their policies to be compared."""
    return spec.signals, spec.model.history, spec.reward, spec.control.model_dump(exclude={"mode", "explore"})
