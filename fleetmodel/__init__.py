"""The fleet spec, the fleet model, the planners, and what evaluates them on a device."""

from fleetmodel.spec import FleetSpec, MemberSettings
from fleetmodel.transitions import Rows, Transitions

__all__ = ["FleetSpec", "MemberSettings", "Rows", "Transitions"]
