"""Every row of a log's tables as numbers, and the count of those that cannot be used."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import Any

import polars as pl

from fleetmodel.arrays import Array, Integers
from fleetmodel.logs.cells import clean_names
from fleetmodel.logs.columns import Loaded, read_columns
from fleetmodel.logs.dates import read_dates
from fleetmodel.logs.layout import find_layout, wanted_names
from fleetmodel.logs.mixing import refuse_mixed
from fleetmodel.logs.tables import OVERFLOW, Table, blame, open_tables
from fleetmodel.logs.units import UnitCheck
from fleetmodel.spec import FleetSpec
from fleetmodel.spec.log import LogSettings

MAX_CHECKED_TABLES = 8


@dataclass(frozen=True)
class Skipped:
    reason: str
    rows: int
    first: str  # the file and line of the first


@dataclass(frozen=True, eq=False)
class Records:
    """The rows in the order of their files. What is blank or unreadable is NaN."""

    labels: pl.DataFrame  # member, episode and time as the log spells them, and whether the row is empty
    time: Array
    values: dict[str, Array]  # each signal, and reward and done if the log has them
    tables: list[tuple[int, Table]]  # each with the position of its first row
    skipped: list[Skipped] = field(default_factory=list)

    def skip(self, reason: str, rows: Integers) -> None:
        if len(rows):
            self.skipped.append(Skipped(reason, len(rows), self.locate(int(rows.min()))))

    def locate(self, row: int) -> str:
        first, table = self.tables[bisect_right(self.tables, row, key=lambda entry: entry[0]) - 1]
        return f"{table.title}, row {table.header.end + row - first + 1}"


def read_records(spec: FleetSpec, source: Any) -> Records:
    settings, check_units = spec.log, UnitCheck(spec)
    signals, optional = _value_names(spec)
    parts = []
    for table in open_tables(source, settings, wanted_names(settings, signals)):
        with blame(table.title):
            layout = find_layout(table, settings, signals, optional)
            check_units({name: table.header.units[at] for name, at in layout.value_columns.items()})
            parts.append(Loaded.of(table, layout, settings))
    if not parts:
        raise ValueError("no log was given")
    frames = [frame for _, alike in groupby(parts, Loaded.kind) for frame in _read(list(alike), spec, check_units)]
    with blame(parts[0].table.title if len(parts) == 1 else "the logs"):
        frame = _with_dates(pl.concat(frames, how="diagonal_relaxed"), settings)
        frame = frame.with_columns(clean_names(frame[name]) for name in ("member", "episode") if frame[name].count())
    placed = list(zip(accumulate((len(part.cells) for part in parts), initial=0), parts, strict=False))
    for first, part in placed[:: len(parts) // MAX_CHECKED_TABLES + 1]:
        with blame(part.table.title):
            refuse_mixed(part.table, part.layout, frame.slice(first, len(part.cells)), spec)
    records = Records(
        frame[["member", "episode", "time", "empty", OVERFLOW]],
        frame["seconds"].to_numpy(),
        {name: frame[f"={name}"].to_numpy() for name in signals + optional if f"={name}" in frame},
        [(first, part.table) for first, part in placed],
    )
    _skip_unplaced(records, frame)
    return records


def _value_names(spec: FleetSpec) -> tuple[list[str], list[str]]:
    """The columns of numbers that a log must have, and those that it may have."""
    signals = [signal.name for signal in spec.signals]
    optional = [name for name in ("reward", "done") if name not in signals]
    if spec.reward and spec.reward.kind == "measured" and "reward" in optional:
        signals.append(optional.pop(0))
    if unknown := spec.log.columns.keys() - {*signals, *optional}:
        raise ValueError(f"a column is given for {min(unknown)!r}, but the signals are {', '.join(signals)}")
    return signals, optional


def _read(alike: Sequence[Loaded], spec: FleetSpec, check_units: UnitCheck) -> list[pl.DataFrame]:
    """All at once or, if that fails, one by one: the files differ, or a message must name the one at fault."""
    try:
        with blame(alike[0].table.title):
            frame, in_cells = read_columns(alike, spec)
            check_units(in_cells, in_cells=True)
    except ValueError:
        if len(alike) == 1:
            raise
        return [frame for each in alike for frame in _read([each], spec, check_units)]
    return [frame]


def _with_dates(frame: pl.DataFrame, settings: LogSettings) -> pl.DataFrame:
    """`frame` with its times as `seconds`, which are null in rows that cannot be placed."""
    seconds = frame.get_column("seconds", default=None)
    if "date" in frame:
        dates = read_dates(frame["date"], frame.get_column("clock", default=None), settings)
        unread = frame["date"].filter(dates.is_null()).drop_nulls().cast(pl.String)
        if len(unread) > max(dates.count() / 4, 2) or (len(unread) and not dates.count()):
            raise ValueError(
                f"{len(unread)} times like {unread[0]!r:.40} cannot be read: give their spelling, "
                "such as --time-format '%d/%m/%Y %H:%M', and any zone by name as --time-zone"
            )
        seconds = dates if seconds is None else seconds.fill_null(dates)
    assert seconds is not None
    return frame.with_columns(seconds=pl.when(seconds.is_finite() & ~frame[OVERFLOW]).then(seconds))


def _skip_unplaced(records: Records, frame: pl.DataFrame) -> None:
    unplaced = (frame["member"].is_null() | frame["seconds"].is_null()).arg_true()
    left = frame[unplaced].with_columns(index=unplaced)
    for reason, fault in {
        "the row is empty": pl.col("empty"),
        "it has more cells than the header": pl.col(OVERFLOW),
        "its time is blank, unreadable or unclear as the clocks change": pl.col("seconds").is_null(),
        "its member is blank": pl.lit(True),
    }.items():
        records.skip(reason, left.filter(fault)["index"].to_numpy())
        left = left.filter(~fault)
