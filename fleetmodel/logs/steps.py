"""From rows at any times to samples one step apart.

A series that was logged at the step is used as it is. Any other is resampled at the multiples of the step, so that
overlapping exports give the same samples. Nothing is ever carried over a gap or past a terminal state.
"""

from dataclasses import replace

import numpy as np

from fleetmodel.angles import wrap
from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.logs.records import Records
from fleetmodel.logs.timeline import Timeline
from fleetmodel.spec import FleetSpec, Signal

JITTER = 0.1  # of a step
GAP = 1.5  # steps
MAX_GAP = 1000  # steps
REGULAR_SHARE = 0.9


def usual_interval(line: Timeline) -> float | None:
    """The median time between rows; a round number, unless most rows keep to it exactly."""
    intervals = line.intervals[np.isfinite(line.intervals)]
    if not len(intervals):
        return None
    sample = intervals[:: len(intervals) // 10_007 + 1]
    median = float(np.quantile(sample, 0.5, method="lower"))
    is_exact = np.mean(np.abs(sample - median) < 1e-4 * median) >= 0.5
    return float(f"{median:.{6 if is_exact and median >= 1 else 4 if is_exact else 2}g}")


def to_steps(spec: FleetSpec, step: float, records: Records, line: Timeline) -> tuple[Timeline, Mask, int]:
    """The samples, whether a transition starts at each, and how many of the log's rows were resampled."""
    if spec.log.max_gap and spec.log.max_gap > MAX_GAP * step:
        raise ValueError(f"max_gap is {spec.log.max_gap:g} s, more than {MAX_GAP} steps of {step:g} s")
    gap = max(spec.log.max_gap * (1 + 1e-9), (1 + JITTER) * step) if spec.log.max_gap else GAP * step
    irregular = _irregular_series(line, step, gap)
    line, can_start, before_blank = _without_blanks(spec, records, line, irregular)
    line, can_continue = _with_terminals(line)
    linked = _is_step(line.intervals, step) & can_start & can_continue
    used = linked | np.roll(linked, 1) | ~can_start
    resampled = 0
    if irregular.any():
        is_irregular, joined = irregular[line.series], (line.intervals < gap) & can_continue
        if not spec.log.max_gap:
            joined &= ~before_blank | (line.intervals <= (1 + JITTER) * step)
        grid, grid_linked, covered = _resample(spec, step, line.keep(is_irregular), joined[is_irregular])
        used[is_irregular], resampled = covered, int(covered.sum())
    records.skip("no row lies a step before or after it", line.row[~used])
    if irregular.any():
        line, linked = _merge(line.keep(~is_irregular), linked[~is_irregular], grid, grid_linked)
    return line, linked, resampled


def blend(signal: Signal, before: Array, after: Array, weight: Array) -> Array:
    """A signal between two measurements. A discrete one holds its value, and an angle takes the short way."""
    if signal.values:
        return np.where(weight < 1, before, after)
    between = wrap(after - before) if signal.angle else after - before
    between *= weight
    between += before
    np.copyto(between, before, where=weight <= 0)
    np.copyto(between, after, where=weight >= 1)
    return between


def _is_step(intervals: Array, step: float) -> Mask:
    return (intervals >= (1 - JITTER) * step) & (intervals <= (1 + JITTER) * step)


def _irregular_series(line: Timeline, step: float, gap: float) -> Mask:
    def count(which: Mask) -> Integers:
        return np.diff(np.searchsorted(np.flatnonzero(which), line.bounds))

    near = line.intervals < gap
    off_step = count(near & ~_is_step(line.intervals, step))
    bridged = count(near & (line.intervals >= GAP * step))
    return (off_step > (1 - REGULAR_SHARE) * (np.diff(line.bounds) - count(~near))) | (bridged > 0)


def _without_blanks(spec: FleetSpec, records: Records, line: Timeline, irregular: Mask) -> tuple[Timeline, Mask, Mask]:
    """Drop rows with blanks, and say which of the others can start a transition, and which precede a dropped row.

    A row that has its state and lacks only other signals can still end one, as the last row of an episode often does.
    """
    keep, complete = np.ones(len(line.row), bool), np.ones(len(line.row), bool)
    for signal in spec.signals:
        if np.isfinite(line.values[signal.name]).all():
            continue
        blank = ~np.isfinite(line.column(signal.name))
        drop = blank if signal in spec.state else blank & irregular[line.series]
        lost = drop | (blank & np.isfinite(line.intervals))
        records.skip(f"{signal.name} is blank or not a number", line.row[lost & complete])
        keep &= ~drop
        complete &= ~blank
    return line.keep(keep), complete[keep], np.roll(~keep, -1)[keep]


def _with_terminals(line: Timeline) -> tuple[Timeline, Mask]:
    """Make `done` mark terminal states, and say from which rows the series goes on.

    A log marks either the terminal state itself, or the step that leads to the last row of the episode.
    """
    if "done" not in line.values:
        return line, np.ones(len(line.row), bool)
    done, last = np.abs(line.column("done")) > 0, np.isinf(line.intervals)
    leads_to_last = done & ~last & np.roll(last & ~done, -1)
    terminal = (done & ~leads_to_last) | np.roll(leads_to_last, 1)
    marks = np.zeros_like(line.values["done"])
    marks[line.row] = terminal
    return replace(line, values=line.values | {"done": marks}), ~terminal


def _resample(spec: FleetSpec, step: float, line: Timeline, joined: Mask) -> tuple[Timeline, Mask, Mask]:
    """Samples in each run of `joined` rows, whether a transition starts at each, and which rows went into any.

    States and contexts are interpolated. An action holds until the next row, and a step gets its mean over time.
    """
    before, time, covered = _grid(step, line.time, joined)
    row_before, row_after = line.row[before], line.row[before + joined[before]]
    linked = np.zeros(len(time), bool)
    run: Integers = np.cumsum(~joined) - ~joined
    linked[:-1] = np.diff(run[before]) == 0
    held = np.where(joined, line.intervals, step)
    since = time - line.time[before]
    weight = np.where(since > 1e-4 * step, since / held[before], 0)

    def total_over_step(amounts: Array) -> Array:
        so_far: Array = (np.cumsum(amounts) - amounts)[before] + weight * amounts[before]
        return np.diff(so_far, append=np.nan)

    values = {}
    for signal in spec.signals:
        if signal in spec.action and not signal.values:
            column = np.unwrap(line.column(signal.name)) if signal.angle else line.column(signal.name)
            mean = total_over_step(column * held) / step
            is_steady = np.abs(mean - column[before]) < 1e-7 * np.abs(column).max(initial=0)  # but for rounding
            values[signal.name] = np.where(is_steady, column[before], mean)
        else:
            column = line.values[signal.name]
            values[signal.name] = blend(signal, column[row_before], column[row_after], weight)
    if "reward" in line.values.keys() - values.keys():
        reward = line.column("reward")
        known = np.isfinite(reward)
        values["reward"] = np.where(
            total_over_step(1.0 * ~known) > 0, np.nan, total_over_step(np.where(known, reward, 0))
        )
    if "done" in line.values.keys() - values.keys():
        values["done"] = line.column("done")[~joined][run[before]] * ~linked
    grid = Timeline(np.arange(len(time)), time, values, np.searchsorted(before, line.bounds), line.members)
    return grid, linked, covered


def _grid(step: float, time: Array, joined: Mask) -> tuple[Integers, Array, Mask]:
    """The row before each multiple of the step, that multiple, and the rows of the runs that span two or more."""
    last = np.flatnonzero(~joined)
    sizes = np.diff(last, prepend=-1)
    low = np.ceil(time / step - 1e-4)  # each row is the one before the multiples from `low` up to `end`
    end = np.roll(low, -1)
    end[last] = np.floor(time[last] / step + 1e-4) + 1
    covered = np.repeat(end[last] - low[last - sizes + 1] > 1, sizes)
    counts = (end - low).astype(np.int64) * covered
    before = np.repeat(np.arange(len(time)), counts)
    return before, ((end - counts.cumsum())[before] + np.arange(len(before))) * step, covered


def _merge(line: Timeline, linked: Mask, grid: Timeline, grid_linked: Mask) -> tuple[Timeline, Mask]:
    if not len(line.row):
        return grid, grid_linked
    order = np.argsort(np.concatenate([line.series, grid.series]), kind="stable")
    values = {name: np.concatenate([line.column(name), grid.values[name]]) for name in line.values}
    time = np.concatenate([line.time, grid.time])[order]
    merged = Timeline(order, time, values, line.bounds + grid.bounds, line.members)
    return merged, np.concatenate([linked, grid_linked])[order]
