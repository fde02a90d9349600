"""What a fleet's policies aim at, and how they are found."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from fleetmodel.spec.section import Section
from fleetmodel.spec.signal import Signal


class GoalReward(Section):
    """exp(-|s' - goal|² / width²), over the signals that `goal` names."""

    kind: Literal["goal"]
    goal: dict[str, float] = Field(min_length=1)
    width: float = Field(gt=0)


Reward = GoalReward


class ControlSettings(Section):
    planner: Literal["gp-policy-iteration"] | None = None
    discount: float | None = Field(default=None, gt=0, lt=1)
    mode: Literal["shadow", "active"] = "shadow"


def check_control(
    reward: Reward | None,
    control: ControlSettings,
    state: Sequence[Signal],
    action: Sequence[Signal],
    context: Sequence[Signal],
    history: int,
) -> None:
    """Raise a `ValueError` if no planner can serve this reward on these signals."""
    if reward is None:
        return
    if not action:
        raise ValueError("a reward needs at least one action")
    for signal in action:
        if signal.bounds is None:
            raise ValueError(f"action {signal.name!r} needs low and high, or values, because there is a reward")
    if unknown := reward.goal.keys() - {signal.name for signal in state}:
        raise ValueError(f"the goal names {min(unknown)!r}, which is not a state signal")
