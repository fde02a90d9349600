"""A member's policy: what a planner found, together with the model that it looks ahead on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from fleetmodel.archive import Format
from fleetmodel.arrays import Array
from fleetmodel.planning.ddqn import QNetwork
from fleetmodel.planning.dynamics import Dynamics
from fleetmodel.planning.mpc import Lookahead
from fleetmodel.planning.policy_iteration import ValueGrid
from fleetmodel.planning.task import Task
from fleetmodel.reading import Faults, raise_first, read_past, read_signals
from fleetmodel.spec import FleetSpec
from fleetmodel.threads import single_threaded

Strategy = Annotated[ValueGrid | QNetwork | Lookahead, Field(discriminator="planner")]


@dataclass(frozen=True, eq=False)
class Plan:
    """The part of a policy that is stored. `draw` seeds the posterior sample on which it explores, if it does."""

    spec: FleetSpec
    strategy: Strategy
    draw: int | None = None


FORMAT = Format("policy", 1, Plan)


class Choice(NamedTuple):
    """An action, and the sum of rewards that the policy expects from it."""

    action: Array
    value: Array


@dataclass(frozen=True, eq=False)
class Policy:
    """Gives the same action for the same question, on the server as on the device."""

    plan: Plan
    predictor: Dynamics

    @classmethod
    def from_bytes(cls, data: bytes, predictor: Dynamics) -> Self:
        return cls(FORMAT.load(data), predictor)

    def to_bytes(self) -> bytes:
        """A few kilobytes: the predictor is left out, since the member's newest one serves best."""
        return FORMAT.dump(self.plan)

    @property
    def planner(self) -> str:
        return self.plan.strategy.planner

    @property
    def explores(self) -> bool:
        return self.plan.draw is not None

    @cached_property
    def task(self) -> Task:
        return task_of(self.plan.spec, self.predictor, self.plan.draw)

    def act(
        self,
        state: Any,
        context: Any = None,
        past: Any = None,
        forecast: Any = None,
        goal: Mapping[str, float] | None = None,
    ) -> Array:
        """The action for one state, or for each of a batch: always finite, and one that the spec allows.

        `mpc` also reads `forecast`, the context of the steps after this one, of which the last is held to the
        horizon, and `goal`, a set-point by signal name. A reward with `change` reads the latest step of `past`.
        """
        return self.choose(state, context, past, forecast, goal).action

    @single_threaded
    def choose(
        self,
        state: Any,
        context: Any = None,
        past: Any = None,
        forecast: Any = None,
        goal: Mapping[str, float] | None = None,
    ) -> Choice:
        """Like `act`, with the value of each state."""
        spec, faults = self._reading_spec, Faults()
        states, single = read_signals("state", state, spec.state, faults)
        contexts = read_signals("context", context, spec.context, faults, len(states))[0]
        earlier = read_past([past] if single and past is not None else past, spec, faults, len(states))
        ahead = read_signals("forecast", forecast, spec.context, faults, None if forecast is not None else 0)[0]
        raise_first(faults)
        task = replace(self.task, set_point=self._read_goal(goal)) if goal is not None else self.task
        actions, values = np.zeros((len(states), len(spec.action))), np.zeros(len(states))
        history = self.predictor.spec.model.history
        inputs = np.concatenate([states, actions, contexts, earlier[:, : history * len(spec.signals)]], axis=1)
        with np.errstate(all="ignore"):  # a wild state may overflow, and still gets a legal action
            for first in range(0, len(states), 256):
                rows = slice(first, first + 256)
                previous = earlier[rows, task.columns[1]]
                actions[rows], values[rows] = self.plan.strategy.choose(task, inputs[rows], previous, ahead)
        actions = task.actions.legal(actions)
        return Choice(actions[0], values[0]) if single else Choice(actions, values)

    @cached_property
    def _reading_spec(self) -> FleetSpec:
        """The predictor's spec, with room for the previous action."""
        spec = self.predictor.spec
        return spec.with_model(history=spec.model.history or 1)

    def _read_goal(self, goal: Any) -> dict[str, float]:
        if self.planner != "mpc":
            raise ValueError(f"only mpc can follow a goal given to act, and this policy's planner is {self.planner}")
        spec, faults = self.plan.spec, Faults()
        aimed = [signal for signal, weight in zip(spec.signals, self.task.weights, strict=False) if weight]
        if not aimed:
            raise ValueError("a goal was given, but the reward aims at no signal")
        if isinstance(goal, Mapping):
            if unknown := goal.keys() - {signal.name for signal in aimed}:
                raise ValueError(f"goal has {min(unknown, key=str)!r}, which the reward does not aim at")
            aimed = [signal for signal in aimed if signal.name in goal]
        values = read_signals("goal", goal, aimed, faults, 1)[0]
        raise_first(faults)
        return {signal.name: float(value) for signal, value in zip(aimed, values[0], strict=True)}


def task_of(spec: FleetSpec, predictor: Dynamics, draw: int | None) -> Task:
    return Task(spec, predictor if draw is None else predictor.sample(np.random.default_rng(draw)))
