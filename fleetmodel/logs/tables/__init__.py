"""Files and data frames as tables: a header, and columns that are loaded when asked for."""

from fleetmodel.logs.tables.opening import blame, open_tables
from fleetmodel.logs.tables.table import OVERFLOW, Table

__all__ = ["OVERFLOW", "Table", "blame", "open_tables"]
