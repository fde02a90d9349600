"""What a prediction or a rollout is asked for."""

import math
from array import array
from typing import Any

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.reading.parts import Faults, raise_first, read_past, read_signals
from fleetmodel.spec import FleetSpec

MAX_ROLLOUT_STEPS = 1000


def read_inputs(
    spec: FleetSpec, state: Any, action: Any = None, context: Any = None, past: Any = None
) -> tuple[Array, bool]:
    """A query as `Rows.inputs` lays it out, and whether it was a single row."""
    if not spec.model.history and (row := _one_row(spec, state, action, context)):
        return row
    faults: Faults = {}
    states, single = read_signals("state", state, spec.state, faults)
    parts = [
        states,
        read_signals("action", action, spec.action, faults, len(states))[0],
        read_signals("context", context, spec.context, faults, len(states))[0],
        read_past([past] if single and past is not None else past, spec, faults, len(states)),
    ]
    raise_first(faults)
    return np.concatenate(parts, axis=1), single


def read_course(
    spec: FleetSpec, state: Any, actions: Any, context: Any, past: Any, steps: int | None
) -> tuple[Array, Array]:
    """A rollout's start as one row of `Rows.inputs`, and the action and context of each step as (steps, signals)."""
    faults: Faults = {}
    states, _ = read_signals("state", state, spec.state, faults)
    if len(states) != 1:
        raise ValueError(f"a rollout starts from one state, not {len(states)}")
    earlier = read_past(None if past is None else [past], spec, faults, 1)
    given = {"actions": (actions, spec.action), "context": (context, spec.context)}
    parts = {part: read_signals(part, *given[part], faults)[0] for part in given if given[part][1]}
    raise_first(faults)
    steps = max(map(len, parts.values()), default=0) if steps is None else steps
    if not 1 <= steps <= MAX_ROLLOUT_STEPS:
        raise ValueError(f"a rollout needs 1 to {MAX_ROLLOUT_STEPS} steps, not {steps}: give steps, or a row for each")
    for part, rows in parts.items():
        if len(rows) not in (1, steps):
            raise ValueError(f"{part} has {len(rows)} rows, but the rollout has {steps} steps")
    course = np.hstack(
        [np.empty((steps, 0)), *(np.broadcast_to(rows, (steps, rows.shape[1])) for rows in parts.values())]
    )
    return np.hstack([states, course[:1], earlier]), course


def _one_row(spec: FleetSpec, state: Any, action: Any, context: Any) -> tuple[Array, bool] | None:
    """A shortcut for the commonest query, one sound row in lists or arrays, which is also the most hurried."""
    cells, single = array("d"), True
    try:
        for part, signals in (context, spec.context), (action, spec.action), (state, spec.state):
            part = [] if part is None else part.tolist() if isinstance(part, np.ndarray) else part
            single = not (len(part) == 1 and isinstance(part[0], list))
            part = part if single else part[0]
            if not isinstance(part, list) or len(part) != len(signals):
                return None
            cells[:0] = array("d", part)
    except (LookupError, OverflowError, TypeError):
        return None
    return (np.frombuffer(cells)[None], single) if math.isfinite(sum(cells)) else None
