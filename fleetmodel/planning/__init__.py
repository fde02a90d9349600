"""From a member's model to its policy. Planning and acting both need numpy alone."""

from fleetmodel.planning.planner import plan
from fleetmodel.planning.policy import Policy

__all__ = ["Policy", "plan"]
