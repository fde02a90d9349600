"""`fleetgp fleets`: the fleets of a service."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from fleetcli import terminal
from fleetcli.commands import Commands
from fleetcli.connection import add_command, add_family, add_paging, add_yes, confirm, page

if TYPE_CHECKING:
    from fleetclient.admin import Admin


def register(commands: Commands) -> None:
    family = add_family(commands, "fleets", "list, make, change and delete the fleets of a service")
    add_paging(add_command(family, "list", "list the fleets", lambda admin, given: page(given, admin.fleets)))
    add_command(family, "show", "show one fleet", lambda admin, given: admin.fleet(given.fleet), "fleet")
    add_command(family, "spec", "print a fleet's spec as JSON", spec, "fleet")
    add_command(family, "put", "make a fleet from a spec file, or change its spec", put, "spec")
    parser = add_command(family, "retention", "set how long a fleet's rows are kept", retention, "fleet")
    parser.add_argument("days", metavar="DAYS", help="days after a row's arrival, or 'forever'")
    add_yes(parser)
    add_yes(add_command(family, "delete", "delete a fleet with all of its rows", delete, "fleet"))


def spec(admin: Admin, given: Namespace) -> Any:
    found = admin.spec(given.fleet)
    return found, found.model_dump_json(indent=2, exclude_defaults=True)


def put(admin: Admin, given: Namespace) -> Any:
    from fleetmodel import FleetSpec

    return admin.put_fleet(FleetSpec.load(given.spec))


def retention(admin: Admin, given: Namespace) -> Any:
    if given.days == "forever":
        return admin.set_retention(given.fleet, None)
    try:
        days = float(given.days)
    except ValueError:
        raise ValueError(f"DAYS is a number or 'forever', not {given.days!r}") from None
    confirm(given, f"delete the rows of {given.fleet!r} once they are {days:g} days old")
    return admin.set_retention(given.fleet, days)


def delete(admin: Admin, given: Namespace) -> Any:
    info = admin.fleet(given.fleet)
    confirm(given, f"delete {given.fleet!r} and its {terminal.counted(info.transitions, 'row')}")
    admin.delete_fleet(given.fleet)
    return {"deleted": given.fleet}, f"Deleted fleet {given.fleet}."
