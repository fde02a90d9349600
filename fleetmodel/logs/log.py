"""A log as transitions."""

from collections import Counter
from dataclasses import dataclass
from os import PathLike

import numpy as np
import polars as pl

from fleetmodel.arrays import Integers
from fleetmodel.logs.records import Records, put_in_order
from fleetmodel.spec import FleetSpec
from fleetmodel.transitions import Rows


@dataclass(frozen=True, eq=False)
class Log:
    """Each member's transitions, oldest first, and what was left out."""

    spec: FleetSpec  # with the log's own step, if it had none
    rows: dict[str, Rows]
    starts: dict[str, Integers]  # the row of the member's own log at which each transition starts
    skipped: dict[str, int]


def read_log(spec: FleetSpec, source: str | PathLike[str]) -> Log:
    frame = pl.read_csv(str(source), schema_overrides={"member": pl.String, "episode": pl.String})
    values = [frame[signal.name].cast(pl.Float64).to_numpy() for signal in spec.signals]
    records = Records(frame.select("member", "episode", "time"), frame["time"].cast(pl.Float64).to_numpy(), values)
    skipped: Counter[str] = Counter()
    line = put_in_order(records, skipped)
    intervals = line.intervals()
    step = spec.step or float(np.median(intervals[np.isfinite(intervals)]))
    spec = spec.model_copy(update={"step": step})
    linked = np.abs(intervals - step) <= 0.1 * step
    samples = np.column_stack(values)[line.row]
    start = np.flatnonzero(linked)
    parts = [
        samples[start],
        samples[start + 1, : len(spec.state)],
        np.full((len(start), 2), [np.nan, 0]),
        line.time[start],
    ]
    known = np.ones(len(start), bool)
    for back in range(1, spec.model.history + 1):
        known &= linked[start - back]
        parts.append(np.where(known[:, None], samples[start - back], np.nan))
    table = np.column_stack(parts)
    members, first = np.unique(line.members, return_index=True)
    edges = np.append(line.bounds[np.sort(first)], len(linked))
    cuts = np.searchsorted(start, edges)
    names = members[np.argsort(first)].tolist()
    rows = {name: Rows(spec, table[cuts[i] : cuts[i + 1]]) for i, name in enumerate(names)}
    starts = {name: start[cuts[i] : cuts[i + 1]] - edges[i] for i, name in enumerate(names)}
    return Log(spec, rows, starts, dict(+skipped))
