"""`fleetgp import`: send logs to a server."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fleetcli import connection, log_options, terminal
from fleetcli.commands import Commands

if TYPE_CHECKING:
    from fleetclient.admin import Admin
    from fleetmodel import FleetSpec


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "import",
        help="send logs to a server",
        description="Send the transitions in logs to a server, which gets the fleet and its members if they are new. "
        "A transition that is stored already is not stored again, so this is safe to repeat.",
    )
    log_options.add_logs(parser)
    log_options.add_spec(parser)
    parser.add_argument("--fleet", help="the fleet (default: the spec's). One that is served already needs no --spec")
    parser.add_argument("--refit", action="store_true", help="then refit, and wait until the model is in service")
    connection.add_options(parser)
    terminal.add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    with connection.connect(arguments) as admin:
        given = log_options.load_spec(arguments) if arguments.spec or not arguments.fleet else None
        name = given.name if given and not arguments.fleet else arguments.fleet
        served = _served_spec(admin, name)
        log = log_options.read(_spec_to_read_with(name, given, served, arguments), arguments)
        _check_names(log.rows)
        if served is None:
            admin.put_fleet(log.spec)
        elif served.step is None and not admin.fleet(name).transitions:
            admin.put_fleet(served.model_copy(update={"step": log.spec.step}))
        with terminal.progress("Importing") as advance:
            receipts = admin.import_rows(name, log.rows, progress=advance)
        job = None
        if arguments.refit:
            with terminal.progress("Fitting") as advance:
                job = admin.refit(name, progress=advance)

    accepted = sum(receipt.accepted for receipt in receipts.values())
    duplicates = sum(receipt.duplicates for receipt in receipts.values())
    rejected = [{"member": member, **vars(each)} for member, own in receipts.items() for each in own.rejected]
    lines = [f"Stored {terminal.counted(accepted, 'transition')} in fleet {name}."]
    if duplicates:
        lines.append(f"  Left out {duplicates:,} that it had already.")
    if job:
        lines.append(f"Refitted: {job.outcome}")
    result = {"fleet": name, "accepted": accepted, "duplicates": duplicates, "rejected": rejected, "refit": job}
    terminal.show(arguments, result | {"log": log.summary}, "\n".join(lines))
    if rejected:
        first = rejected[0]
        raise ValueError(
            f"the server refused {len(rejected):,} more, the first of {first['member']}: {first['reason']}"
        )


def _check_names(members: Iterable[str]) -> None:
    """Before anything is sent, so that a bad name does not leave half a log on the server."""
    from pydantic import TypeAdapter, ValidationError

    from fleetclient.wire import Name

    try:
        TypeAdapter(list[Name]).validate_python(list(members))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"member {fault['input']!r:.60}: {fault['msg'].removeprefix('Value error, ')}") from None


def _served_spec(admin: Admin, name: str) -> FleetSpec | None:
    from fleetclient.errors import RefusedError

    try:
        return admin.spec(name)
    except RefusedError as error:
        if error.status != 404:
            raise
        return None


def _spec_to_read_with(
    name: str, given: FleetSpec | None, served: FleetSpec | None, arguments: argparse.Namespace
) -> FleetSpec:
    """An import never changes a served fleet's spec: an old file would silently undo a new reward or mode."""
    if served is None:
        return log_options.checked((given or log_options.load_spec(arguments)).model_dump() | {"name": name})
    step = arguments.step or (given and given.step)
    if step and served.step and step != served.step:
        raise ValueError(f"fleet {name} has a step of {served.step:g} s, not {step:g} s: import into another --fleet")
    if given is None:
        return served
    for role in "state", "action", "context":
        theirs, ours = ([(signal.name, signal.unit) for signal in getattr(spec, role)] for spec in (served, given))
        if theirs != ours:
            listed = ", ".join(f"{signal} ({unit})" if unit else signal for signal, unit in theirs) or "empty"
            raise ValueError(f"the {role} of fleet {name} is {listed}, unlike the spec's: import into another --fleet")
    if given.model_copy(update={"name": name, "step": served.step, "log": served.log}) != served:
        terminal.note(
            f"Fleet {name} keeps its served spec, which differs from the file. To change it: fleetgp fleets put"
        )
    return served.model_copy(update={"log": given.log, "step": served.step or given.step})
