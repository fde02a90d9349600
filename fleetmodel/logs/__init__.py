"""From an operator's log files or data frames to each member's transitions.

The way is `tables` (files), `layout` (which column holds what), `columns` and `records` (numbers), `timeline` (order),
`steps` (samples) and `log` (transitions).
"""

from fleetmodel.extras import needs_extra

with needs_extra("server", "Reading logs"):
    from fleetmodel.logs.log import Log, LogSummary, read_log

__all__ = ["Log", "LogSummary", "read_log"]
