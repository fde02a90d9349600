"""From a member's model to its policy. Planning and acting both need numpy alone."""

from fleetmodel.planning.planner import plan, planner_of
from fleetmodel.planning.policy import Policy

__all__ = ["Policy", "plan", "planner_of"]
