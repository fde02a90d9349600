"""What the commands that read logs share: their options, and their account of the rows."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fleetmodel import FleetSpec
    from fleetmodel.logs import Log, LogSummary

SPEC = "fleet.toml"
READING = {
    "--member COLUMN": "the column that names the machine (default: member, or else the file's name)",
    "--episode COLUMN": "the column that names the run or trip (default: episode, if there is one)",
    "--time COLUMN": "the time column (default: time); twice for a day and a clock",
    "--column SIGNAL=COLUMN": "the column that holds a signal; may be repeated",
    "--file-name PATTERN": "what file names hold, such as '{member}_*_{episode}'",
    "--time-unit UNIT": "what a numeric time counts: ns, us, ms, s, min, h, d or spreadsheet",
    "--time-format FORMAT": "how dates are spelled, such as '%%d/%%m/%%Y %%H:%%M'",
    "--time-zone ZONE": "the zone of dates that state none, such as Europe/Berlin (default: UTC)",
    "--max-gap SECONDS": "interpolate between rows up to this far apart (default: 1.5 steps)",
    "--decimal MARK": "the decimal mark, a point or a comma (default: as the numbers show)",
    "--encoding NAME": "the encoding of text files, such as cp1252 or utf-16 (default: utf-8)",
    "--sheet NAME": "the sheet of a workbook (default: each that has the columns)",
}


def add_logs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", metavar="LOG", help="a CSV, TSV, Parquet, xlsx or JSON Lines file; a folder")
    group = parser.add_argument_group("reading the log", "Each of these overrides a key of the spec's [log] table.")
    for usage, meaning in READING.items():
        option, value = usage.split()
        action = "append" if option in ("--time", "--column") else "store"
        group.add_argument(option, metavar=value, action=action, help=meaning, type=_pair if "=" in value else str)


def add_spec(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spec", metavar="FILE", help=f"the fleet spec (default: {SPEC})")
    add_step(parser)


def add_step(parser: argparse.ArgumentParser) -> None:
    meaning = "the length of a step (default: the spec's, or the log's own)"
    parser.add_argument("--step", type=float, metavar="SECONDS", help=meaning)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_seed, default=0, help="the same seed gives the same result (default: 0)")


def add_out(parser: argparse.ArgumentParser, default: str, what: str) -> None:
    meaning = f"where to write {what} (default: {default})"
    parser.add_argument("--out", type=_output_file, default=default, metavar="FILE", help=meaning)


def load_spec(arguments: argparse.Namespace) -> FleetSpec:
    from fleetmodel import FleetSpec

    path = arguments.spec or SPEC
    if not Path(path).exists():
        raise ValueError(f"there is no spec {path}: give --spec FILE, or write one with fleetgp init LOG")
    return FleetSpec.load(path)


def refuse_overwriting(arguments: argparse.Namespace, *other_inputs: str) -> None:
    inputs = map(Path, [*arguments.logs, *other_inputs])
    if arguments.out.exists() and any(path.exists() and path.samefile(arguments.out) for path in inputs):
        raise ValueError(f"{arguments.out} is one of the inputs: give another --out")


def log_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keys of the [log] table that the command line gives."""
    from fleetmodel.spec.log import LogSettings

    given = {key: value for key in LogSettings.model_fields if (value := getattr(arguments, key, None)) is not None}
    for signal, column in arguments.column or ():
        given.setdefault("columns", {}).setdefault(signal, []).append(column)
    return given


def with_options(spec: FleetSpec, arguments: argparse.Namespace) -> FleetSpec:
    given, step = log_settings(arguments), getattr(arguments, "step", None)
    log = spec.log.model_dump() | given | {"columns": spec.log.columns | given.get("columns", {})}
    return checked(spec.model_dump() | {"log": log, "step": spec.step if step is None else step})


def checked(spec: dict[str, Any]) -> FleetSpec:
    from pydantic import ValidationError

    from fleetmodel import FleetSpec
    from fleetmodel.spec.section import explain

    try:
        return FleetSpec.model_validate(spec)
    except ValidationError as error:
        raise ValueError(explain(error)) from None


def read(spec: FleetSpec, arguments: argparse.Namespace) -> Log:
    """Read the command's logs, and say what became of their rows."""
    from fleetcli.terminal import progress
    from fleetmodel.logs import read_log

    with progress("Reading"):
        log = read_log(with_options(spec, arguments), arguments.logs)
    if not arguments.json:
        account(log.summary)
    return log


def account(summary: LogSummary) -> None:
    from fleetcli.terminal import counted, note

    rows, members = counted(summary.rows, "row"), counted(summary.members, "member")
    note(f"Read {rows} of {members} as {counted(summary.transitions, 'transition')} of {summary.step:g} s.")
    if summary.resampled:
        note(f"  Resampled {counted(summary.resampled, 'row')} to that step.")
    for skipped in summary.skipped:
        note(f"  Skipped {counted(skipped.rows, 'row')}: {skipped.reason} (first: {skipped.first}).")


def _pair(given: str) -> tuple[str, str]:
    signal, _, column = given.partition("=")
    if not signal or not column:
        raise argparse.ArgumentTypeError(f"{given!r} is not SIGNAL=COLUMN")
    return signal, column


def _seed(given: str) -> int:
    if not given.isdecimal():
        raise argparse.ArgumentTypeError(f"{given!r} is not a whole number from 0 up")
    return int(given)


def _output_file(given: str) -> Path:
    """Finds a wrong path before the work and not after it."""
    path = Path(given)
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{given} is a folder")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path
