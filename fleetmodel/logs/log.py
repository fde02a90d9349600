"""A log as transitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.logs.records import Skipped, read_records
from fleetmodel.logs.steps import to_steps, usual_interval
from fleetmodel.logs.timeline import Timeline, put_in_order, without_repeats
from fleetmodel.spec import FleetSpec
from fleetmodel.transitions import Rows


@dataclass(frozen=True)
class LogSummary:
    """What became of a log's rows."""

    rows: int
    members: int
    transitions: int
    step: float
    resampled: int  # rows that were not a step apart
    skipped: tuple[Skipped, ...]


@dataclass(frozen=True, eq=False)
class Log:
    """Each member's transitions, oldest first."""

    spec: FleetSpec  # with the log's own step, if it had none
    rows: dict[str, Rows]
    starts: dict[str, Integers]  # the row of the member's own log, once in order, at which each transition starts
    summary: LogSummary


def read_log(spec: FleetSpec, source: Any) -> Log:
    """Read a file, a folder, a polars or pandas data frame, or a list of these, laid out as `spec.log` says."""
    records = read_records(spec, source)
    line = without_repeats(records, put_in_order(records))
    interval = usual_interval(line)
    step = spec.step or interval or 1.0
    spec = spec.model_copy(update={"step": step})
    line, linked, resampled = to_steps(spec, step, records, line)
    start = np.flatnonzero(linked)
    if not len(start):
        causes = [f"{skip.rows} rows are skipped because {skip.reason} ({skip.first})" for skip in records.skipped]
        if interval and interval > step:
            causes = [f"rows are {interval:g} s apart and a step is {step:g} s: change the step, or give --max-gap"]
        raise ValueError(f"the log has no transitions: {'; '.join(causes) or 'it has no rows under its header'}")

    table = _transitions(spec, line, linked, start)
    firsts = dict(zip(reversed(line.members), line.bounds[-2::-1].tolist(), strict=True))
    names = list(reversed(firsts))
    cuts = np.searchsorted(start, [*(firsts[name] for name in names), len(linked)]).tolist()
    spans = {name: slice(low, high) for name, low, high in zip(names, cuts, cuts[1:], strict=False) if high > low}
    return Log(
        spec,
        {name: Rows(spec, table[span]) for name, span in spans.items()},
        {name: start[span] - firsts[name] for name, span in spans.items()},
        LogSummary(len(records.time), len(spans), len(start), step, resampled, tuple(records.skipped)),
    )


def _transitions(spec: FleetSpec, line: Timeline, linked: Mask, start: Integers) -> Array:
    """`Rows.values` for the transitions that start at these samples, filled column by column.

    Between gaps, the next state and the past are the neighbouring transitions' own, and copying beats looking up.
    """
    table = np.empty((len(start), Rows.width(spec)), order="F")
    columns = iter(table.T)
    names = [signal.name for signal in spec.signals]
    after_gap = np.flatnonzero(~np.roll(linked, 1)[linked])
    before_gap = after_gap - 1
    here, ends = line.row[start], line.row[start[before_gap] + 1]

    earlier = [line.values[name].take(here, out=next(columns), mode="clip") for name in names]
    for signal, state in zip(spec.state, earlier, strict=False):
        column = next(columns)
        column[:-1] = state[1:]
        column[before_gap] = line.values[signal.name][ends]
    extras = line.values.keys() - names
    next(columns)[:] = line.values["reward"][here] if "reward" in extras else np.nan
    next(columns)[:] = line.values["done"][line.row[start + 1]] if "done" in extras else 0
    line.time.take(start, out=next(columns), mode="clip")
    for _ in range(spec.model.history):
        earlier, later = [next(columns) for _ in names], earlier
        for column, source in zip(earlier, later, strict=True):
            column[1:] = source[:-1]
            column[after_gap] = np.nan
    return table
