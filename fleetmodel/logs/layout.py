"""Which of a table's columns hold the member, the episode, the time and each signal."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from fleetmodel.logs.header import Header
from fleetmodel.logs.tables import Table
from fleetmodel.spec.log import LogSettings

MEMBER_NAMES = [
    f"{noun}{suffix}" for noun in ("member", "device", "machine", "asset", "vehicle") for suffix in ("", "_id")
]
ID_NAME = re.compile(r"(?i:(^|[_ ])(id|serial))$|[a-z]I[Dd]$")
TIME_NAMES = ["time", "timestamp", "datetime", "date_time", "date"]
SHAPE = "a log needs one row for each member and time, with one column for each signal"

Place = int | str
"""The position of a column, or the one value that the file's name gives."""


@dataclass(frozen=True)
class Layout:
    member: Place
    episode: Place | None
    time: list[int]
    values: dict[str, Place]

    @property
    def value_columns(self) -> dict[str, int]:
        return {name: place for name, place in self.values.items() if isinstance(place, int)}

    @property
    def columns(self) -> list[int]:
        places = self.member, self.episode, *self.time, *self.values.values()
        return sorted({place for place in places if isinstance(place, int)})


def wanted_names(settings: LogSettings, signals: list[str]) -> list[str]:
    """The names by which to recognise a header."""
    own = [column for name in signals for column in settings.columns.get(name, [name])]
    return [settings.member or "member", settings.episode or "episode", *(settings.time or TIME_NAMES), *own]


def find_layout(table: Table, settings: LogSettings, signals: list[str], optional: list[str]) -> Layout:
    """A table without a member column is one member, named after its file."""
    header, fields = table.header, name_fields(table.name, settings.file_name)

    def place(field: str, given: Sequence[str], usual: Sequence[str], option: str) -> Place | None:
        if field in fields:
            return fields[field]
        return _require(header, given, option) if given else header.first(usual)

    values = {}
    for name in signals + optional:
        given = settings.columns.get(name, [name] * (name in signals))
        if (found := place(name, given, [name], f"--column {name}=COLUMN")) is not None:
            values[name] = found
    member = place(
        "member",
        [settings.member] if settings.member else [],
        [name for name in MEMBER_NAMES if name not in signals],
        "--member COLUMN",
    )
    episode = place("episode", [settings.episode] if settings.episode else [], ["episode"], "--episode COLUMN")
    if episode is None:  # a signal in the file's name, such as a test's temperature, tells runs apart
        episode = " ".join(fields[name] for name in values if name in fields) or None
    time = [_require(header, [name], "--time COLUMN") for name in settings.time] or _usual_time(header)
    return Layout(table.name.rpartition("/")[2] if member is None else member, episode, time, values)


def refuse_wide(header: Header) -> None:
    """Raise if the columns repeat for several machines, as Speed1, Load1, Speed2, Load2 do."""
    signals = defaultdict(list)
    for name in header.names:
        if number := re.search(r"\d+", name):
            signals[name.replace(number[0], "", 1)].append(name)
    families = [names for names in signals.values() if len(names) > 1]
    if len(families) > 1 and 2 * sum(map(len, families)) > len(header.names) and header.first(MEMBER_NAMES) is None:
        raise ValueError(
            f"this table seems to have columns for each machine ({', '.join(families[0][:3])}), but {SHAPE}. "
            "Stack the machines under a member column, or save one file for each"
        )


def _usual_time(header: Header) -> list[int]:
    day, time = header.find("date"), header.first(TIME_NAMES)
    if time is None:
        return [_require(header, ["time"], "--time COLUMN")]
    return [time] if day in (None, time) else [day or 0, time]


def _require(header: Header, spellings: Sequence[str], option: str) -> int:
    index, name = header.first(spellings), spellings[0]
    if index is not None:
        return index
    refuse_wide(header)
    names = [name for name in header.names if name]
    if damaged := [name for name in names if "\ufffd" in name and not name.isascii()]:
        option += f", or the encoding in which {damaged[0]!r:.40} is written, such as --encoding cp1252"
    close = "".join(f" (is it {match!r}?)" for match in get_close_matches(name, names[:1000], n=1))
    listed = ", ".join(name[:40] for name in names[:30]) + ", ..." * (len(names) > 30)
    raise ValueError(f"no column is called {name!r}{close}. Give {option}. The columns are {listed}, and {SHAPE}")


def name_fields(name: str, pattern: str | None) -> dict[str, str]:
    """What `pattern`, such as {member}_*_{episode}, finds at the end of a file's path."""
    if pattern is None:
        return {}
    parts = re.split(r"(\{[^{}]*\}|\*)", pattern)
    match = re.search("(?:^|/)" + "([^/]+?)".join(map(re.escape, parts[::2])) + r"(?:\.[a-zA-Z]+)?$", name)
    if not match:
        raise ValueError(f"its name, without the suffix, does not fit {pattern!r}")
    return {field.strip("{}"): value for field, value in zip(parts[1::2], match.groups(), strict=True)}
