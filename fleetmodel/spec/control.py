"""What a fleet's policies aim at, and how they are found."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from fleetmodel.spec.section import Section
from fleetmodel.spec.signal import Signal

MAX_CHOICES = 256
"""The most combinations of discrete actions that `ddqn` keeps a value for."""

Planner = Literal["gp-policy-iteration", "ddqn", "mpc"]


class GoalReward(Section):
    """exp(-|s' - goal|² / width²), over the signals that `goal` names."""

    kind: Literal["goal"]
    goal: dict[str, float] = Field(min_length=1)
    width: float = Field(gt=0)


class QuadraticReward(Section):
    """Minus the cost Σ weights (x - goal)² + Σ linear x + Σ change (a - previous a)², for x in s' and a."""

    kind: Literal["quadratic"]
    goal: dict[str, float] = Field(default={}, description="By state or action; a name without a goal aims at 0")
    weights: dict[str, NonNegativeFloat] = Field(default={}, description="By state or action")
    linear: dict[str, float | str] = Field(default={}, description="By state or action: a number, or a context signal")
    change: dict[str, NonNegativeFloat] = Field(default={}, description="By action")


class MeasuredReward(Section):
    """Learned, with the probability of `done`, from what the members report."""

    kind: Literal["measured"]


Reward = Annotated[GoalReward | QuadraticReward | MeasuredReward, Field(discriminator="kind")]


class ControlSettings(Section):
    """How policies are found, and whether they act."""

    planner: Planner | None = Field(default=None, description="Default: the first that suits the spec")
    discount: float | None = Field(default=None, gt=0, le=1, description="Default: the planner's own")
    horizon: int = Field(default=30, ge=1, le=500, description="The steps that mpc looks ahead")
    mode: Literal["shadow", "active"] = "shadow"
    explore: bool = Field(default=False, description="Plan on one draw from the posterior, in place of its mean")
    limits: dict[str, tuple[float | str, float | str]] = Field(
        default={}, description="By state: the lowest and highest value to keep to, as numbers or context signals"
    )


def choose_planner(
    reward: Reward,
    control: ControlSettings,
    state: Sequence[Signal],
    action: Sequence[Signal],
    context: Sequence[Signal],
    history: int,
) -> Planner:
    """The planner that the spec names, or else the one that suits it. A `ValueError` says why it cannot serve."""
    choices = math.prod(len(signal.values or ()) for signal in action)
    needs: dict[Planner, dict[str, bool]] = {
        "gp-policy-iteration": {
            "at most 3 state signals and 2 actions": len(state) <= 3 and len(action) <= 2,
            "low and high on every state signal": all(signal.bounds or signal.angle for signal in state),
            "a fleet without context and history": not context and not history,
            "a goal or a measured reward": reward.kind != "quadratic",
            "a discount below 1": control.discount != 1,
        },
        "ddqn": {
            "values on every action": choices > 0,
            f"at most {MAX_CHOICES} combinations of actions": choices <= MAX_CHOICES,
            "a fleet without history": not history,
            "a reward without change": not (reward.kind == "quadratic" and reward.change),
            "a discount below 1": control.discount != 1,
        },
        "mpc": {},
    }
    if control.planner:
        if unmet := [need for need, met in needs[control.planner].items() if not met]:
            raise ValueError(f"planner {control.planner} needs {unmet[0]}; mpc can serve this spec")
        return control.planner
    if reward.kind == "goal" and len(state) <= 2 and all(needs["gp-policy-iteration"].values()):
        return "gp-policy-iteration"
    return "ddqn" if reward.kind != "quadratic" and all(needs["ddqn"].values()) else "mpc"


def check_control(
    reward: Reward | None,
    control: ControlSettings,
    state: Sequence[Signal],
    action: Sequence[Signal],
    context: Sequence[Signal],
    history: int,
) -> None:
    """Raise a `ValueError` if no planner can serve this reward on these signals."""
    _check_names("limits", control.limits, state, "a state signal")
    for name, (low, high) in control.limits.items():
        _check_names("limits", (low, high), context, "a context signal")
        if isinstance(low, float) and isinstance(high, float) and low >= high:
            raise ValueError(f"the limits of {name!r} need low < high, not {low} and {high}")
    if reward is None:
        return
    if not action:
        raise ValueError("a reward needs at least one action")
    for signal in action:
        if signal.bounds is None:
            raise ValueError(f"action {signal.name!r} needs low and high, or values, because there is a reward")
    if reward.kind == "goal":
        _check_names("goal", reward.goal, state, "a state signal")
    if reward.kind == "quadratic":
        for table in ("goal", "weights", "linear"):
            _check_names(table, getattr(reward, table), (*state, *action), "a state signal or an action")
        _check_names("linear", reward.linear.values(), context, "a context signal")
        _check_names("change", reward.change, action, "an action")
        if not any([*reward.weights.values(), *reward.linear.values(), *reward.change.values()]):
            raise ValueError("a quadratic reward needs weights, linear or change")
        if unweighted := reward.goal.keys() - reward.weights.keys():
            raise ValueError(f"{min(unweighted)!r} has a goal but no entry in weights")
    choose_planner(reward, control, state, action, context, history)


def _check_names(table: str, entries: Iterable[float | str], signals: Sequence[Signal], what: str) -> None:
    names = {signal.name for signal in signals}
    for entry in entries:
        if isinstance(entry, str) and entry not in names:
            raise ValueError(f"{entry!r} in {table} is not {what}")
