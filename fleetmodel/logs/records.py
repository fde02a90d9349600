"""A log's rows as arrays, and the same rows put in order."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from fleetmodel.arrays import Array, Integers, Mask


@dataclass(frozen=True, eq=False)
class Records:
    """Every row of a log, in the order of its files. What is blank or unreadable is NaN."""

    labels: pl.DataFrame  # member, episode and time, as the log spells them
    time: Array
    values: list[Array]  # a column for each signal, then reward and done


@dataclass(frozen=True, eq=False)
class Timeline:
    """The rows that have a member and a time, ordered by member, episode and time, with each time once.

    A series is one episode of one member.
    """

    row: Integers  # where each row is in the records
    time: Array
    bounds: Integers  # series i is bounds[i]:bounds[i + 1]
    members: list[str]  # the member of each series

    @property
    def series(self) -> Integers:
        return np.repeat(np.arange(len(self.members)), np.diff(self.bounds))

    def keep(self, which: Mask) -> "Timeline":
        if which.all():
            return self
        kept = np.flatnonzero(which)
        return Timeline(self.row[kept], self.time[kept], np.searchsorted(kept, self.bounds), self.members)

    def intervals(self) -> Array:
        """The seconds from each row to the next, infinite at the end of a series."""
        intervals = np.empty_like(self.time)
        np.subtract(self.time[1:], self.time[:-1], out=intervals[:-1])
        intervals[self.bounds[self.bounds > 0] - 1] = np.inf
        return intervals


def put_in_order(records: Records, skipped: Counter[str]) -> Timeline:
    series = (
        records.labels.select("member", "episode", time=pl.Series(records.time))
        .with_row_index()
        .filter(pl.col("member").is_not_null(), pl.col("time").is_not_nan())
        .group_by("member", "episode")
        .agg("index", start=pl.min("time"), end=pl.max("time"))
    )
    series = series[_series_order(series)]
    row = series["index"].explode().to_numpy().astype(np.int64)
    bounds = np.concatenate([[0], series["index"].list.len().cum_sum().to_numpy()]).astype(np.int64)
    line = Timeline(row, records.time[row], bounds, series["member"].to_list())
    if (line.intervals() < 0).any():
        row = row[np.lexsort((line.time, line.series))]
        line = Timeline(row, records.time[row], bounds, line.members)
    repeated = line.intervals() == 0
    skipped["repeats a time"] += int(repeated.sum())
    return line.keep(~repeated)


def _series_order(series: pl.DataFrame) -> list[int]:
    """Members go by name. Their episodes go by time, or by name if their clocks start over."""
    overlaps = (pl.col("start") < pl.col("end").shift()).any().over("member", order_by="start")
    keys = series.select("member", pl.when(overlaps).then(0).otherwise("start"), "episode").rows()
    return sorted(range(len(keys)), key=lambda i: (_natural(keys[i][0]), keys[i][1], _natural(keys[i][2] or "")))


def _natural(name: str) -> tuple[list[str], str]:
    """Sorts car-2 before car-10."""
    return [part.zfill(32) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name
