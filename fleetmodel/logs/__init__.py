"""From an operator's log files or data frames to each member's transitions."""

from fleetmodel.extras import needs_extra

with needs_extra("server", "Reading logs"):
    from fleetmodel.logs.log import Log, read_log

__all__ = ["Log", "read_log"]
