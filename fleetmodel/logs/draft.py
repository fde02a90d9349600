"""A commented starting spec for a log."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from fleetmodel.logs.header import Header, key
from fleetmodel.logs.survey import Column
from fleetmodel.spec.fleet import MAX_SIGNALS
from fleetmodel.spec.log import LogSettings

ROLES = {
    "state": "What the model predicts.",
    "action": "What a controller chooses. A policy keeps within low and high, which start as the range in the log.",
    "context": "What is measured, but neither predicted nor chosen: weather, load.",
}
WORDS = {
    "context": r"ambient|outside|outdoor|weather|^wind(?!ing|ow)|solar|price|tariff|chamber|^lead|setting",
    "action": r"action|set_?point|command|cmd|control|throttle|valve|heater|^heat(ing)?$|force|torque|^current|pitch"
    r"|duty|^u\d?$",
}
BOOKKEEPING = r"(^|_)(id|index|row|step|cycle|count|counter|time|timestamp|unnamed:)(_|$)"


def assign_roles(columns: Sequence[Column], given: Mapping[str, Sequence[str]]) -> dict[str, list[Column]]:
    """The columns of each role: as `given`, or else as their names suggest.

    No role is guessed for a column that never changes, that only counts, or that some files lack.
    """
    header = Header.of([column.name for column in columns])
    choice = f"The columns of numbers are {', '.join(header.names) or 'none'}"
    roles: dict[str, list[Column]] = {role: [] for role in ROLES}
    for role, names in given.items():
        for name in names:
            if (index := header.find(name)) is None:
                raise ValueError(f"no column of numbers is called {name!r}. {choice}")
            roles[role].append(columns[index])
    open_roles = [role for role in WORDS if not given.get(role)]
    for column in [] if roles["state"] else _unused(columns, roles):
        if column.low < column.high and column.everywhere and not re.search(BOOKKEEPING, key(column.name)):
            role = next((role for role in open_roles if re.search(WORDS[role], key(column.name))), "state")
            roles[role] = [*roles[role], column][:MAX_SIGNALS]
    if not roles["state"]:
        raise ValueError(f"no column seems to be a state: give --state COLUMN. {choice}")
    return roles


def _unused(columns: Sequence[Column], roles: Mapping[str, Sequence[Column]]) -> list[Column]:
    return [column for column in columns if not any(column in own for own in roles.values())]


def draft_spec(
    name: str,
    step: float | None,
    roles: Mapping[str, Sequence[Column]],
    columns: Sequence[Column],
    settings: LogSettings,
) -> str:
    lines = [
        "# A starting spec. Check each signal's role, and move or delete its line as needed.",
        f"name = {_toml(name)}",
    ]
    lines.append(
        f"{f'step = {_toml(step)}' if step else '# step = 60'}  # seconds; rows at other intervals are resampled"
    )
    for role, purpose in ROLES.items():
        lines += ["", f"# {purpose}", f"{role} = [", *(f"    {_signal(column, role)}" for column in roles[role]), "]"]
    if unused := _unused(columns, roles):
        lines += ["", "# Other columns of numbers:", *(f"#   {_signal(column, 'context')}" for column in unused)]
    lines += ["", "[model]", "history = 1  # earlier steps that also feed the model", "", "[log]"]
    if not settings.member and "{member}" not in (settings.file_name or ""):
        lines.append('# member = "machine"  # without such a column, each file is one member')
    for setting, value in settings.model_dump(exclude_defaults=True).items():
        value = value[0] if setting == "time" and len(value) == 1 else value
        lines.append(f"{setting} = {_toml(value)}  # {LogSettings.model_fields[setting].description}")
    target = roles["state"][0]
    goal = {target.name: float(f"{(target.low + target.high) / 2:.2g}")}
    lines += ["", "# For a control policy, say what to aim at:", "# [reward]", '# kind = "quadratic"']
    lines += [f"# goal = {_toml(goal)}", f"# weights = {_toml({target.name: 1})}"]
    return "\n".join(lines) + "\n"


def _signal(column: Column, role: str) -> str:
    fields: dict[str, Any] = {"name": column.name} | ({"unit": column.unit[:64]} if column.unit else {})
    if role == "action" and column.low < column.high:
        fields |= {"values": column.values} if column.values else {"low": column.low, "high": column.high}
        return f"{_toml(fields)},"
    seen = f"{column.low:g} to {column.high:g}" if column.low < column.high else f"always {column.low:g}"
    return f"{_toml(fields)},  # {seen}{'' if column.everywhere else ', but only in some files'}"


def _toml(value: Any) -> str:
    """JSON spells strings, numbers and lists as TOML does."""
    if isinstance(value, Mapping):
        pairs = (
            f"{name if re.fullmatch('[A-Za-z0-9_]+', name) else _toml(name)} = {_toml(item)}"
            for name, item in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return json.dumps(int(value) if is_whole else value, ensure_ascii=False).replace("\x7f", r"\u007f")
