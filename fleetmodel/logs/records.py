"""Every row of a log's tables as numbers, and the count of those that cannot be used."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import polars as pl

from fleetmodel.arrays import Array, Integers
from fleetmodel.logs import times, units
from fleetmodel.logs.cells import as_names, clean_names, read_numbers
from fleetmodel.logs.header import bare_key
from fleetmodel.logs.layout import Layout, Place, find_layout, wanted_names
from fleetmodel.logs.mixing import refuse_mixed
from fleetmodel.logs.tables import FIRST_ROWS, OVERFLOW, Table, blame, open_tables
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
    settings, signals = spec.log, [signal.name for signal in spec.signals]
    optional = [name for name in ("reward", "done") if name not in signals]
    if spec.reward and spec.reward.kind == "measured" and "reward" in optional:
        signals.append(optional.pop(0))
    if unknown := settings.columns.keys() - {*signals, *optional}:
        raise ValueError(f"a column is given for {min(unknown)!r}, but the signals are {', '.join(signals)}")
    tables, layouts, frames = [], [], []
    stated: dict[str, str] = {}
    for table in open_tables(source, settings, wanted_names(settings, signals)):
        with blame(table.title):
            layout = find_layout(table, settings, signals, optional)
            _check_units(table, layout, spec, stated)
            frames.append(read_table(table, layout, settings, spec.step))
        tables.append(table)
        layouts.append(layout)
    if not tables:
        raise ValueError("no log was given")
    with blame(tables[0].title if len(tables) == 1 else "the logs"):
        frame = with_dates(pl.concat(frames, how="diagonal_relaxed"), settings)
        frame = frame.with_columns(clean_names(frame[name]) for name in ("member", "episode") if frame[name].count())
    values = {name: frame[f"={name}"].to_numpy() for name in signals + optional if f"={name}" in frame}
    firsts = list(accumulate(map(len, frames), initial=0))
    for index in range(0, len(tables), len(tables) // MAX_CHECKED_TABLES + 1):
        if isinstance(layouts[index].member, str) and "{member}" not in (settings.file_name or ""):
            first_rows = frame.slice(firsts[index], min(len(frames[index]), FIRST_ROWS))
            with blame(tables[index].title):
                refuse_mixed(tables[index], layouts[index], first_rows, [signal.name for signal in spec.state])
    records = Records(
        frame[["member", "episode", "time", "empty", OVERFLOW]],
        frame["seconds"].to_numpy(),
        values,
        list(zip(firsts, tables, strict=False)),
    )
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
    return records


def _check_units(table: Table, layout: Layout, spec: FleetSpec, earlier: dict[str, str]) -> None:
    """Columns are found whatever unit they state, so files in °C and in °F must not be joined unasked."""
    signals = {signal.name: signal for signal in spec.signals}
    for name, place in layout.values.items():
        unit = table.header.units[place] if isinstance(place, int) else ""
        given = spec.log.columns.get(name, ())
        if not unit or bare_key(name) in map(bare_key, given):
            continue
        if name in signals and (needed := units.conflict(unit, signals[name])):
            options = " ".join(f"--column '{name}={column}'" for column in (*given, name))
            raise ValueError(
                f"{name} is in {unit} here, but the spec needs {needed}. Convert the column, correct the spec or, "
                f"to read the numbers as they are, give {options}"
            )
        if not given and units.identify(earlier.setdefault(name, unit)) != units.identify(unit):
            raise ValueError(
                f"{name} is in {unit} here, but in {earlier[name]} in an earlier file. Convert one of them or, "
                f"if these are the same unit, give --column '{name}={name}'"
            )


def read_table(table: Table, layout: Layout, settings: LogSettings, step: float | None) -> pl.DataFrame:
    """Member, episode, time and values. Dates are left as text, since all files together may tell their spelling."""
    numeric = {place for place in layout.values.values() if isinstance(place, int)}
    columns = {place for place in (layout.member, layout.episode) if isinstance(place, int)} | numeric | {*layout.time}
    raw = table.load(sorted(columns), numeric if settings.decimal != "," else ())

    def column(place: Place | None) -> pl.Series:
        return raw[str(place)] if isinstance(place, int) else pl.repeat(place, len(raw), dtype=pl.String, eager=True)

    time = [column(place) for place in layout.time]
    if len(time) == 2 and not (time[1].dtype == pl.Duration or times.is_clock(time[1])):
        if settings.time:
            raise ValueError(f"the second time column, {settings.time[1]!r}, must hold clock times such as 13:45")
        del time[0]
    place = layout.time[-len(time)]
    stated = table.header.units[place]
    is_count = not settings.time_format and times.is_number(time[0])
    if is_count and not settings.time_unit and units.identify(stated)[0] != "time" and times.is_packed_date(time[0]):
        is_count, time[0] = False, as_names(time[0])
    titles = {name: table.header.names[at] if isinstance(at, int) else name for name, at in layout.values.items()}
    texts = {titles[name]: column(at) for name, at in layout.values.items()}
    numbers = read_numbers(texts | ({table.header.names[place]: time[0]} if is_count else {}), settings.decimal)

    when = {"clock": times.read_clock(time[1])} if len(time) == 2 else {}
    if is_count:
        unit = settings.time_unit or ("d" if when else units.time_unit(stated))
        when = {"seconds": times.read_count(numbers[table.header.names[place]], unit) + when.get("clock", 0)}
    elif not settings.time_format and time[0].dtype == pl.Duration:
        when = {"seconds": times.read_clock(time[0])}
    elif not re.search("%[^HIMSp.f]", settings.time_format or "") and times.is_clock(time[0]):
        series = [column(at) for at in (layout.member, layout.episode) if isinstance(at, int)]
        step = None if settings.max_gap else step  # with a gap to bridge, the step says nothing about the rows
        when = {"seconds": times.read_clock_alone(time[0], series, settings.time_format or stated, step)}
    else:
        when["date"] = time[0]

    is_blank = pl.all_horizontal(
        pl.exclude(OVERFLOW, *map(str, numeric)).cast(pl.String).str.strip_chars().fill_null("") == ""
    )
    overflow = (
        raw[OVERFLOW].str.strip_chars().fill_null("") != "" if OVERFLOW in raw and raw[OVERFLOW].count() else False
    )
    return raw.select(
        member=as_names(column(layout.member)),
        episode=pl.lit(None) if layout.episode is None else as_names(column(layout.episode)),
        time=time[0] if len(time) == 1 else time[0].cast(pl.String) + " " + time[1].cast(pl.String),
        empty=is_blank if time[0].null_count() else False,
        overflow=overflow,
        **when,
        **{f"={name}": numbers[title] for name, title in titles.items()},
    )


def with_dates(frame: pl.DataFrame, settings: LogSettings) -> pl.DataFrame:
    """`frame` with its times as `seconds`, which are null in rows that cannot be placed."""
    seconds = frame.get_column("seconds", default=None)
    if "date" in frame:
        dates = times.read_dates(frame["date"], frame.get_column("clock", default=None), settings)
        unread = frame["date"].filter(dates.is_null()).drop_nulls().cast(pl.String)
        if len(unread) > max(dates.count() / 4, 2) or (len(unread) and not dates.count()):
            raise ValueError(
                f"{len(unread)} times like {unread[0]!r:.40} cannot be read: give their spelling, "
                "such as --time-format '%d/%m/%Y %H:%M', and any zone by name as --time-zone"
            )
        seconds = dates if seconds is None else seconds.fill_null(dates)
    assert seconds is not None
    return frame.with_columns(seconds=pl.when(seconds.is_finite() & ~frame[OVERFLOW]).then(seconds))
