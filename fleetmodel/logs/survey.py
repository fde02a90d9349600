"""A first look at an unknown log: what its columns seem to be."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from fleetmodel.logs import times
from fleetmodel.logs.cells import read_numbers
from fleetmodel.logs.header import UNIT, Header, key
from fleetmodel.logs.layout import ID_NAME, MEMBER_NAMES, TIME_NAMES, name_fields, refuse_wide
from fleetmodel.logs.tables import blame, open_tables
from fleetmodel.spec.log import LogSettings

MAX_TABLES = 50
EPISODE_NAMES = ["episode", "episode_id", "run", "run_id", "trip", "trip_id", "session", "session_id"]


@dataclass(frozen=True)
class Column:
    """A column of numbers."""

    name: str
    unit: str
    low: float
    high: float
    values: tuple[float, ...] | None  # if there are only a few
    everywhere: bool  # in every file


def survey(source: Any, settings: LogSettings) -> tuple[LogSettings, list[Column]]:
    """`settings` with guesses for the member, episode and time, and the other columns of numbers."""
    tables = list(open_tables(source, settings, [*MEMBER_NAMES, *TIME_NAMES, *settings.time]))
    tables = tables[:: len(tables) // MAX_TABLES + 1]
    parts: list[dict[str, pl.Series]] = []
    units: dict[str, str] = {}
    for table in tables:
        with blame(table.title):
            header = table.header
            named = {index: name for index, name in enumerate(header.names) if name and header.names.count(name) == 1}
            frame = table.load(named).select(pl.col(str(index)).alias(name) for index, name in named.items())
            fields = name_fields(table.name, settings.file_name)
            if not parts:
                settings = _guess_labels(frame, settings, fields)
            frame = frame.with_columns(
                pl.lit(value).alias(name) for name, value in fields.items() if name not in ("", "*")
            )
            numbers, in_cells = _numbers(frame, settings)
            parts.append(numbers)
            units |= {name: header.units[index] for index, name in named.items()} | in_cells
    names = list({name: None for part in parts for name in part})
    bare = [UNIT.sub("", name) for name in names]
    columns = []
    for name, short in zip(names, bare, strict=True):
        values = pl.concat([part[name] for part in parts if name in part]).unique().sort().to_numpy().tolist()
        few = tuple(values) if len(values) <= 5 else None
        title = short if short and bare.count(short) == 1 else name
        columns.append(
            Column(title, units.get(name, ""), values[0], values[-1], few, all(name in part for part in parts))
        )
    return settings, columns


def _numbers(frame: pl.DataFrame, settings: LogSettings) -> tuple[dict[str, pl.Series], dict[str, str]]:
    """The columns that mostly hold numbers, and the units in their cells."""
    labels = {key(name) for name in (settings.member, settings.episode, *settings.time) if name}
    texts = {}
    for column in frame:
        if key(column.name) not in labels | {"member", "episode", "reward", "done"}:
            with suppress(ValueError):
                read_numbers({column.name: column}, settings.decimal or _any_mark(column))
                texts[column.name] = column
    numbers, units = read_numbers(texts, settings.decimal)
    finite = {name: column.filter(column.is_finite()) for name, column in numbers.items()}
    return {name: column for name, column in finite.items() if 2 * len(column) > texts[name].count()}, units


def _any_mark(column: pl.Series) -> str | None:
    """Enough to tell numbers from text. Which mark is meant is for all columns together to show."""
    return "," if column.dtype == pl.String and not column.str.contains(".", literal=True).any() else None


def _guess_labels(frame: pl.DataFrame, settings: LogSettings, fields: dict[str, str]) -> LogSettings:
    header = Header.of(frame.columns)

    def called(names: Any) -> str | None:
        index = header.first(names)
        return None if index is None else header.names[index]

    time = [called([name]) or name for name in settings.time] or _guess_time(
        frame, called(TIME_NAMES), called(["date", "day"])
    )
    episode = settings.episode or (None if "episode" in fields else called(EPISODE_NAMES))
    member = settings.member
    if not member and "member" not in fields:
        member = called(MEMBER_NAMES) or _guess_member(
            frame, [name for name in (*time, episode) if name and name in frame]
        )
    if not member:
        refuse_wide(header)
    return settings.model_copy(update={"member": member, "episode": episode, "time": tuple(time)})


def _guess_time(frame: pl.DataFrame, usual: str | None, day: str | None) -> list[str]:
    clocks = [column.name for column in frame if times.is_clock(column)]
    if day and clocks and day not in clocks:
        return [day, clocks[0]]
    dated = [
        column.name for column in frame if column.head(50).cast(pl.String).str.contains(r"\d:\d\d|\d{4}-\d\d-").any()
    ]
    named = [name for name in frame.columns if re.search(r"time|stamp|^t$|^ts$|^t_|sec|elapsed", key(name))]
    if not (usual or dated or named):
        raise ValueError(
            f"no column looks like a time: give --time COLUMN. The columns are {', '.join(frame.columns[:30])}"
        )
    return [usual or max(dated or named, key=lambda name: frame[name].n_unique())]


def _guess_member(frame: pl.DataFrame, time: list[str]) -> str | None:
    """The column of few names that tells rows with the same time apart, or else one that is called an ID."""
    names = [
        column.name
        for column in frame.drop(time)
        if 2 * column.n_unique() <= len(frame) and not column.cast(pl.String).str.contains(r"^-?\d*[.,]\d*[1-9]").any()
    ]
    if time and frame.select(time).n_unique() < 2 / 3 * len(frame):
        telling = [name for name in names if frame.select(*time, name).n_unique() > 0.9 * len(frame)]
        return min(telling, key=lambda name: frame[name].n_unique(), default=None)
    return next((name for name in names if ID_NAME.search(name)), None)
