"""What an operator says about a fleet: its signals, its model, its reward and its control."""

from fleetmodel.spec.fleet import FleetSpec, ModelSettings
from fleetmodel.spec.member import MemberSettings, Span
from fleetmodel.spec.signal import Signal

__all__ = ["FleetSpec", "MemberSettings", "ModelSettings", "Signal", "Span"]
