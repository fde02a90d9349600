"""From what a caller passes (sequences, mappings, data frames, one row or a batch) to checked arrays."""

from fleetmodel.reading.forms import by_name
from fleetmodel.reading.parts import Faults, raise_first, read_column, read_past, read_signals
from fleetmodel.reading.queries import MAX_ROLLOUT_STEPS, read_course, read_inputs

__all__ = [
    "MAX_ROLLOUT_STEPS",
    "Faults",
    "by_name",
    "raise_first",
    "read_column",
    "read_course",
    "read_inputs",
    "read_past",
    "read_signals",
]
