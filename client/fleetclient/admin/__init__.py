"""The operator's client."""

from fleetclient.admin.client import Admin

__all__ = ["Admin"]
