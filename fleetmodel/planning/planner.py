"""One way in to every planner."""

import zlib

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.planning.dynamics import Learner
from fleetmodel.planning.policy import Plan, Policy, Strategy, task_of
from fleetmodel.planning.policy_iteration import iterate_policy
from fleetmodel.planning.task import Task
from fleetmodel.spec import FleetSpec


def plan(member: Learner, *, seed: int = 0, start: Policy | None = None, spec: FleetSpec | None = None) -> Policy:
    """A policy for `member`, for the reward and control of its own spec, or of a newer `spec` of its fleet.

    `start` is the member's policy so far or, for a newcomer, its nearest neighbour's. It is kept if the new policy
    does worse on the member's current model.
    """
    spec = spec or member.predictor.spec
    if spec.reward is None:
        raise ValueError(f"fleet {spec.name!r} has no reward, so there is nothing to plan for")
    rng = np.random.default_rng(seed)
    draw = zlib.crc32(member.recent.values.tobytes(), seed) if spec.control.explore else None  # new rows, new draw
    task = task_of(spec, member.predictor, draw)
    old = start.plan.strategy if start and _aim(start.plan.spec) == _aim(spec) else None
    strategy = iterate_policy(task)
    if old and len(starts := rng.permutation(member.recent.inputs)[:32]):
        strategy = max(strategy, old, key=lambda candidate: imagined_return(task, candidate, starts))
    return Policy(Plan(spec, strategy, draw), member.predictor)


def imagined_return(task: Task, strategy: Strategy, starts: Array) -> float:
    """The mean discounted reward that `strategy` collects on the model, from the states and contexts of `starts`."""
    inputs, (state, action, context) = starts.copy(), task.columns
    total, weight = np.zeros(len(starts)), np.ones(len(starts))
    floor = task.floor(task.pair(starts, task.actions.grid(3)), strategy.discount)
    for _ in range(min(round(4 / (1 - strategy.discount)), 100)):
        inputs[:, action] = strategy.choose(task, inputs, inputs[:, action], inputs[:0, context])[0]
        step = task.imagine(inputs, floor)
        total += weight * step.reward
        weight *= strategy.discount * step.carry
        inputs[:, state] = step.mean
    return float(total.mean())


def _aim(spec: FleetSpec) -> tuple[object, ...]:
    """What two specs must agree on for their policies to be compared."""
    return spec.signals, spec.model.history, spec.reward, spec.control.model_dump(exclude={"mode", "explore"})
