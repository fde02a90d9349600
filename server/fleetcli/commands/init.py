"""`fleetgp init`: a starting spec from a log's columns."""

import argparse
from pathlib import Path

from fleetcli import log_options, terminal
from fleetcli.commands import Commands

ROLES = {"state": "to predict", "action": "that a controller chooses", "context": "that is only measured"}
PLAIN_FOLDERS = {"raw", "data", "log", "logs", "csv", "export", "exports", "input", "files"}


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "init",
        help="write a starting spec for a log",
        description="Write a commented fleet spec from the columns of a log. Without --state, the role of each column "
        "is a guess from its name.",
    )
    log_options.add_logs(parser)
    log_options.add_out(parser, log_options.SPEC, "the spec")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    parser.add_argument("--name", help="the fleet's name (default: after the log's file or folder)")
    for role, meaning in ROLES.items():
        parser.add_argument(
            f"--{role}", metavar="COLUMN", action="append", default=[], help=f"a column {meaning}; may be repeated"
        )
    log_options.add_step(parser)
    terminal.add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    import tomllib

    from fleetmodel import FleetSpec
    from fleetmodel.logs.draft import assign_roles, draft_spec
    from fleetmodel.logs.survey import survey

    log_options.refuse_overwriting(arguments)
    if arguments.out.exists() and not arguments.force:
        raise ValueError(f"{arguments.out} exists: give another --out, or --force to replace it")
    name = arguments.name or _name_after(Path(arguments.logs[0]))
    blank = log_options.with_options(FleetSpec.model_validate({"name": "blank", "state": ["blank"]}), arguments)
    with terminal.progress("Reading"):
        settings, columns = survey(arguments.logs, blank.log)
    roles = assign_roles(columns, {role: getattr(arguments, role) for role in ROLES})
    spec = log_options.checked(tomllib.loads(draft_spec(name, blank.step, roles, columns, settings)))
    log = log_options.read(spec, arguments)
    arguments.out.write_text(draft_spec(name, log.spec.step, roles, columns, settings), encoding="utf-8")

    names = {role: [column.name for column in own] for role, own in roles.items()}
    lines = [f"{role:8} {terminal.cell(own)}" for role, own in names.items()]
    lines.append(f"Wrote {arguments.out}. Check the roles in it, then run fleetgp evaluate.")
    terminal.show(arguments, {"out": arguments.out, **names, "log": log.summary}, "\n".join(lines))


def _name_after(log: Path) -> str:
    """The name of the file, or of the nearest folder that says what it holds: wind for wind/data/raw."""
    path = log.resolve()
    while path.is_dir() and path.name.lower() in PLAIN_FOLDERS:
        path = path.parent
    return path.stem[:128] or "fleet"
