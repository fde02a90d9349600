"""The device SDK, the admin client and the wire messages."""

from fleetclient.admin import Admin
from fleetclient.decision import Decision
from fleetclient.device import Device
from fleetclient.errors import (
    DirectoryError,
    FleetError,
    NotReadyError,
    QueueFullError,
    RefusedError,
    UnreachableError,
)

__all__ = [
    "Admin",
    "Decision",
    "Device",
    "DirectoryError",
    "FleetError",
    "NotReadyError",
    "QueueFullError",
    "RefusedError",
    "UnreachableError",
]
