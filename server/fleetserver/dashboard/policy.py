"""A member's policy as pictures: its action and value over a plane, and its proposals beside what was done."""

import time
from collections.abc import Sequence

import numpy as np

from fleetclient.wire import NO_POLICY, Acted, Reply
from fleetmodel import Rows
from fleetmodel.arrays import Array
from fleetmodel.planning import Policy
from fleetmodel.planning.policy import Choice
from fleetmodel.spec import Signal
from fleetserver.errors import ConflictError, InvalidError
from fleetserver.standing import Served

SECONDS = 0.7
"""`mpc` searches anew for every state, so its pictures are as fine as this much time allows."""
SIDES = 4, 41


class Axis(Reply):
    signal: str
    values: list[float]


class PolicyChart(Reply):
    """The signals on no axis are `held` at their latest values. On a line, `y` is null."""

    planner: str
    x: Axis
    y: Axis | None
    held: dict[str, float]
    action: list[list[list[float]]]  # (action signals, y, x)
    value: list[list[float | None]]
    visited: list[list[float]]  # (axes, rows)
    time: list[float | None]
    taken: list[list[float]]  # (action signals, rows)
    proposed: list[list[float]]
    source: list[str | None]


def policy_chart(
    served: Served, rows: Rows, acted: Sequence[Acted | None], x: str | None, y: str | None
) -> PolicyChart:
    if (policy := served.policy) is None:
        raise ConflictError(f"{served.record.name!r} has no policy", NO_POLICY)
    spec = served.fleet.spec
    free = {signal.name: spec.signals.index(signal) for signal in spec.state + spec.context}
    if unknown := {x, y} - {None, *free}:
        raise InvalidError(f"{unknown.pop()!r} is not a state or context signal")
    axes = [free[name] for name in dict.fromkeys([x or next(iter(free)), y]) if name]
    steps = rows.values[:, : len(spec.signals)]
    latest = steps[-1] if len(rows) else np.array([np.mean(signal.bounds or 0.0) for signal in spec.signals])

    began = time.thread_time()
    _at_rest(policy, latest[None])
    affordable = int(SECONDS / max(time.thread_time() - began, 1e-6)) if policy.planner == "mpc" else SIDES[1] ** 2
    side = int(np.clip(affordable ** (1 / len(axes)), *SIDES))
    ticks = [_ticks(spec.signals[axis], steps[:, axis], side) for axis in axes]
    mesh = np.meshgrid(*ticks)
    grid = np.tile(latest, (mesh[0].size, 1))
    grid[:, axes] = np.column_stack([each.ravel() for each in mesh])
    choice = _at_rest(policy, grid)
    named = [Axis(signal=spec.signals[axis].name, values=own.tolist()) for axis, own in zip(axes, ticks, strict=True)]
    proposed = _proposals(policy, rows, acted, affordable // 2 + 8)
    shown = slice(np.flatnonzero(np.isnan(proposed[:, 0])).max(initial=-1) + 1, None)
    return PolicyChart(
        planner=policy.planner,
        x=named[0],
        y=named[1] if named[1:] else None,
        held={name: latest[column] for name, column in free.items() if column not in axes},
        action=choice.action.T.reshape(len(spec.action), -1, len(ticks[0])).tolist(),
        value=choice.value.reshape(-1, len(ticks[0])).tolist(),
        visited=steps[:, axes].T.tolist(),
        time=rows.time[shown].tolist(),
        taken=rows.action[shown].T.tolist(),
        proposed=proposed[shown].T.tolist(),
        source=[each and each.source for each in acted[shown]],
    )


def _at_rest(policy: Policy, steps: Array) -> Choice:
    """The choice at each of these steps, if the earlier ones were the same."""
    spec = policy.plan.spec
    state, _, context = np.split(steps, np.cumsum([len(spec.state), len(spec.action)]), axis=1)
    return policy.choose(state, context, np.repeat(steps[:, None], spec.model.history or 1, axis=1))


def _ticks(signal: Signal, seen: Array, count: int) -> Array:
    if signal.values and len(signal.values) <= count:
        return np.sort(signal.values)
    low, high = signal.bounds or (np.quantile(seen, [0.01, 0.99]) if len(seen) else (0, 0))
    low, high = (-np.pi, np.pi) if signal.angle else (low, high) if low < high else (low - 1, high + 1)
    return np.linspace(low, high, count)


def _proposals(policy: Policy, rows: Rows, acted: Sequence[Acted | None], affordable: int) -> Array:
    """What the device noted. For the latest rows without a note, such as imported ones, what the policy says now."""
    proposed = np.full(rows.action.shape, np.nan)
    for row, note in enumerate(acted):
        if note and note.source == "policy":
            proposed[row] = rows.action[row]
        elif note and len(note.proposal or ()) == len(rows.spec.action):
            proposed[row] = note.proposal
    if len(missing := np.flatnonzero(np.isnan(proposed[:, 0]))[-affordable:]):
        own = rows[missing]
        proposed[missing] = policy.act(own.state, own.context, own.past)
    return proposed
