"""The fleet spec, the fleet model, the planners, and what evaluates them on a device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fleetmodel.spec import FleetSpec, MemberSettings
from fleetmodel.transitions import Rows, Transitions

if TYPE_CHECKING:
    from fleetmodel.model import FleetModel
    from fleetmodel.planning import plan

__all__ = ["FleetModel", "FleetSpec", "MemberSettings", "Rows", "Transitions", "plan"]


def __getattr__(name: str) -> Any:
    """Fitting needs SciPy, which a device does not have, so it is imported on first use."""
    homes = {"FleetModel": "fleetmodel.model", "plan": "fleetmodel.planning"}
    if name not in homes:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(homes[name]), name)
