"""A log's rows in order: by member, episode and time, with each time once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.logs.records import Records

MAX_CLASHING_SHARE = 1 / 3
DATES_START = 1e8  # smaller times are a stopwatch's
SEPARATE_RUNS = (
    "If these are separate machines or runs, give the column that names them as --member or --episode, "
    "or what file names say as --file-name '{member}_{episode}'"
)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows in order. A series is one episode of one member."""

    row: Integers  # where each is in `values`
    time: Array
    values: dict[str, Array]
    bounds: Integers  # series i is bounds[i]:bounds[i + 1]
    members: list[str]  # the member of each series

    @cached_property
    def series(self) -> Integers:
        return np.repeat(np.arange(len(self.members)), np.diff(self.bounds))

    @cached_property
    def intervals(self) -> Array:
        """The seconds from each row to the next, infinite at the end of a series."""
        intervals = np.empty_like(self.time)
        np.subtract(self.time[1:], self.time[:-1], out=intervals[:-1])
        intervals[self.bounds[self.bounds > 0] - 1] = np.inf
        return intervals

    def column(self, name: str) -> Array:
        return self.values[name][self.row]

    def keep(self, which: Mask) -> "Timeline":
        if which.all():
            return self
        kept = np.flatnonzero(which)
        return replace(self, row=self.row[kept], time=self.time[kept], bounds=np.searchsorted(kept, self.bounds))


def put_in_order(records: Records) -> Timeline:
    """The rows that have a member and a time. Rows with the same time keep the order of the files."""
    labels = records.labels[["member", "episode"]]
    placed = np.flatnonzero(labels["member"].is_not_null().to_numpy() & ~np.isnan(records.time))
    if not len(placed):
        return Timeline(placed, np.empty(0), records.values, np.zeros(1, np.int64), [])
    if len(placed) == len(labels):
        row, bounds, members = _by_series(labels, records.time)
    else:
        row, bounds, members = _by_series(labels[placed], records.time[placed])
        row = placed[row]
    line = Timeline(row, records.time[row], records.values, bounds, members)
    _refuse_misspelled(line)
    backwards = line.intervals < 0
    if not backwards.any():
        return line
    order = _order_in_time(line)
    line = replace(line, row=row[order], time=line.time[order])
    _refuse_interleaved(records, line, backwards, order)
    return line


def without_repeats(records: Records, line: Timeline) -> Timeline:
    """Of the rows with one time, the last that is complete, or else the last."""
    repeats = np.flatnonzero(line.intervals == 0)
    if not len(repeats):
        return line
    complete = np.logical_and.reduce([np.isfinite(line.column(name)) for name in line.values])
    line = replace(line, row=line.row[np.lexsort((complete, np.cumsum(np.roll(line.intervals != 0, 1))))])
    dropped, kept = line.row[repeats], line.row[repeats + 1]
    clash = np.zeros(len(repeats), bool)
    for values in line.values.values():
        with np.errstate(invalid="ignore"):
            clash |= np.abs(values[dropped] - values[kept]) > 1e-4 * np.abs(values[kept])
    if clash.sum() > max(MAX_CLASHING_SHARE * len(line.row), 3):
        first, second = (records.locate(int(rows[clash][0])) for rows in (dropped, kept))
        raise ValueError(
            f"{clash.sum()} rows repeat a time with other values, as in {first} and {second}. {SEPARATE_RUNS}"
        )
    records.skip("it repeats another row", dropped[~clash])
    records.skip("a later row has the same time and other values", dropped[clash])
    return line.keep(line.intervals != 0)


def _by_series(labels: pl.DataFrame, time: Array) -> tuple[Integers, Integers, list[str]]:
    """The rows series by series, the bounds of the series, and their members."""
    # Most logs keep a series' rows together, so it is far quicker to group their runs than the rows themselves.
    is_first = labels.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
    has_runs = 2 * is_first.sum() < len(labels)
    first = is_first.arg_true().to_numpy().astype(np.int64) if has_runs else np.arange(len(labels))
    series = _series(labels.filter(is_first) if has_runs else labels, time, first)
    row = series["run"].explode().to_numpy().astype(np.int64)
    bounds = np.cumsum([0, *series["run"].list.len()])
    if has_runs:
        sizes = np.diff(first, append=len(labels))[row]
        starts = np.append(0, sizes.cumsum())
        row, bounds = np.repeat(first[row] - starts[:-1], sizes), starts[bounds]
        row += np.arange(len(labels))
    return row, bounds, series["member"].to_list()


def _order_in_time(line: Timeline) -> Integers:
    """As a stable sort by series and time. One key for both sorts far quicker, and leaves only its ties to settle."""
    key = line.time - line.time.min()
    key /= 2 * key.max()
    key += line.series
    order: Integers = key.argsort()
    equal = np.flatnonzero(np.diff(key[order]) == 0)
    places = np.union1d(equal, equal + 1)
    tied = order[places]
    order[places] = tied[np.lexsort((tied, line.time[tied], key[tied]))]
    return order


def _refuse_misspelled(line: Timeline) -> None:
    """Pump-1 and pump-1 are two machines if they were ever logged at the same time. Otherwise nobody can tell."""
    names = pl.DataFrame({"name": line.members}).with_row_index("series")
    folded = pl.col("name").str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".").alias("folded")
    alike = names.group_by(folded).agg("name", "series").filter(pl.col("name").list.n_unique() > 1)
    for _, spellings, series in alike.rows():
        times: dict[str, set[float]] = {name: set() for name in spellings}
        for name, index in zip(spellings, series, strict=True):
            times[name].update(line.time[line.bounds[index] : line.bounds[index + 1]].tolist())
        if len(set().union(*times.values())) == sum(map(len, times.values())):
            first, second, *_ = times
            raise ValueError(
                f"{first!r} and {second!r} may be one member: spell them alike, or rename one if they are two"
            )


def _refuse_interleaved(records: Records, line: Timeline, backwards: Mask, order: Integers) -> None:
    """Sorting must not shuffle two runs together just because a stopwatch started over for each."""
    is_shuffled = 10 * np.count_nonzero(backwards) > len(order)
    if is_shuffled or line.time.max() > DATES_START:
        return
    stretch = np.cumsum(np.roll(backwards, 1))[order]
    crossing = np.flatnonzero((np.diff(stretch) != 0) & (line.intervals[:-1] > 0) & np.isfinite(line.intervals[:-1]))
    if len(crossing) < MAX_CLASHING_SHARE * len(stretch):
        return
    low, high = np.quantile(line.intervals[crossing], [0.1, 0.9])
    if high > 1.2 * low:
        first, second = (records.locate(int(row)) for row in line.row[crossing[0] :][:2])
        raise ValueError(f"the time starts over, so {first} and {second} would be neighbours. {SEPARATE_RUNS}")


def _series(runs: pl.DataFrame, time: Array, first: Integers) -> pl.DataFrame:
    """The runs of each series. Members go by name, and episodes by time, or by name if their clocks start over."""
    runs = runs.with_row_index("run")
    if not runs["episode"].count():
        return runs.group_by("member").agg("run").sort(_natural("member"), "member")
    runs = runs.with_columns(start=np.minimum.reduceat(time, first), end=np.maximum.reduceat(time, first))
    series = runs.group_by("member", "episode").agg("run", pl.min("start"), pl.max("end"))
    overlaps = (pl.col("start") < pl.col("end").shift()).any().over("member", order_by="start")
    start = pl.when(overlaps).then(0).otherwise("start")
    return series.sort(_natural("member"), "member", start, _natural("episode"), "episode")


def _natural(column: str) -> pl.Expr:
    """Sorts car-2 before car-10."""
    padded = pl.col(column).str.replace_all("([0-9]+)", "0" * 11 + "$1")
    return padded.str.replace_all("0*([0-9]{12})", "$1")
