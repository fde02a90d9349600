"""The cells of tables as members, episodes, times and numbers. Tables that are alike are read as one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np
import polars as pl

from fleetmodel.logs import times, units
from fleetmodel.logs.bulk import Cuts, UnalikeError
from fleetmodel.logs.cells import all_plain, as_names, is_text, read_numbers
from fleetmodel.logs.layout import Layout, Place
from fleetmodel.logs.tables import OVERFLOW, Table
from fleetmodel.spec import FleetSpec
from fleetmodel.spec.log import LogSettings


@dataclass(frozen=True, eq=False)
class Loaded:
    """The columns of a table that its layout names."""

    table: Table
    layout: Layout
    cells: pl.DataFrame
    mark: str | None  # the decimal mark, if loading the numbers has hidden it

    @classmethod
    def of(cls, table: Table, layout: Layout, settings: LogSettings) -> Self:
        numeric = set(layout.value_columns.values())
        mark = settings.decimal or table.shown_mark(numeric)
        return cls(table, layout, table.load(layout.columns, numeric, mark), mark)

    def kind(self) -> object:
        """Equal for tables that are worth trying to read together.

        They have one header, numbers that are read already, and first times with the same pattern of digits.
        """
        numbers = [self.cells[str(at)] for at in self.layout.value_columns.values()]
        firsts = [self.cells[str(at)].first() for at in self.layout.time]
        if None in firsts or any(map(is_text, numbers)):
            return self
        patterns = [re.sub(r"\d", "0", re.sub(r"[.,]\d+$", "", str(time))) for time in firsts]
        return self.table.header.names, self.table.header.units, self.cells.schema, self.mark, patterns


def read_columns(alike: Sequence[Loaded], spec: FleetSpec) -> tuple[pl.DataFrame, dict[str, str]]:
    """The rows of tables of one kind, and the units that cells state for signals.

    Each table's times are judged by themselves, and tables that differ raise `UnalikeError`. Dates are left as text,
    since all files together may tell their spelling.
    """
    header, layout, settings = alike[0].table.header, alike[0].layout, spec.log
    cells = pl.concat([each.cells for each in alike], rechunk=len(alike) > 1)
    sizes = [len(each.cells) for each in alike]
    cuts = list(accumulate(sizes[:-1]))

    def each_table(values: Sequence[object]) -> pl.Series:
        return pl.Series(values).gather(np.repeat(np.arange(len(alike), dtype=np.uint32), sizes))

    def column(places: Sequence[Place | None]) -> pl.Series:
        return cells[str(places[0])] if isinstance(places[0], int) else each_table(places)

    time = _time_columns([cells[str(at)] for at in layout.time], settings, cuts)
    place = layout.time[-len(time)]
    title, stated = header.names[place], header.units[place]
    is_count = not settings.time_format and times.is_number(time[0], cuts)
    has_unit = settings.time_unit or units.identify(stated)[0] == "time"
    if is_count and not has_unit and times.is_packed_date(time[0], cuts):
        is_count, time[0] = False, as_names(time[0])
    titles = {name: header.names[at] if isinstance(at, int) else name for name, at in layout.values.items()}
    texts = {titles[name]: column([each.layout.values[name] for each in alike]) for name in titles}
    texts |= {title: time[0]} if is_count else {}
    numbers, in_cells = read_numbers(_plain(texts, alike[0].mark) if cuts else texts, settings.decimal, alike[0].mark)

    when = {"clock": times.read_clock(time[1])} if len(time) == 2 else {}
    if is_count:
        unit = settings.time_unit or ("d" if when else units.time_unit(stated))
        when = {"seconds": times.read_count(numbers[title], unit, cuts) + when.get("clock", 0)}
    elif not settings.time_format and time[0].dtype == pl.Duration:
        when = {"seconds": times.read_clock(time[0])}
    elif not re.search("%[^HIMSp.f]", settings.time_format or "") and times.is_clock(time[0], cuts):
        series = [cells[str(at)] for at in (layout.member, layout.episode) if isinstance(at, int)]
        step = None if settings.max_gap else spec.step  # with a gap to bridge, the step says nothing about the rows
        when = {"seconds": times.read_clock_alone(time[0], series, settings.time_format or stated, step, cuts)}
    else:
        when["date"] = time[0]

    labels = pl.exclude(OVERFLOW, *map(str, layout.value_columns.values()))
    frame = cells.select(
        member=as_names(column([each.layout.member for each in alike])),
        episode=pl.lit(None) if layout.episode is None else as_names(column([each.layout.episode for each in alike])),
        time=time[0] if len(time) == 1 else time[0].cast(pl.String) + " " + time[1].cast(pl.String),
        empty=pl.all_horizontal(_is_blank(labels)) if time[0].null_count() else False,
        overflow=~_is_blank(pl.col(OVERFLOW)) if OVERFLOW in cells and cells[OVERFLOW].count() else False,
        **when,
        **{f"={name}": numbers[title] for name, title in titles.items()},
    )
    return frame, {name: in_cells[title] for name, title in titles.items() if title in in_cells}


def _plain(columns: dict[str, pl.Series], mark: str | None) -> dict[str, pl.Series]:
    """The columns of several tables as numbers, if no cell needs the others to be understood."""
    texts = {title: column.cast(pl.String) for title, column in columns.items() if is_text(column)}
    numbers = all_plain(texts, mark or ".") if texts else {}
    if len(numbers) < len(texts):
        raise UnalikeError
    return columns | numbers


def _time_columns(time: list[pl.Series], settings: LogSettings, cuts: Cuts) -> list[pl.Series]:
    """A day counts only beside a clock. Beside any other time it adds nothing."""
    if len(time) == 1 or time[1].dtype == pl.Duration or times.is_clock(time[1], cuts):
        return time
    if settings.time:
        raise ValueError(f"the second time column, {settings.time[1]!r}, must hold clock times such as 13:45")
    return time[1:]


def _is_blank(cells: pl.Expr) -> pl.Expr:
    return cells.cast(pl.String).str.strip_chars().fill_null("") == ""
