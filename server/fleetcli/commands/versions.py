"""`fleetgp refit` and `fleetgp versions`: the model of a served fleet."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from fleetcli import terminal
from fleetcli.commands import Commands
from fleetcli.connection import add_command, add_family, add_paging, page

if TYPE_CHECKING:
    from fleetclient.admin import Admin


def register(commands: Commands) -> None:
    parser = add_command(commands, "refit", "fit a served fleet's model now", refit, "fleet")
    parser.add_argument("--no-wait", action="store_true", help="only queue the job")
    family = add_family(commands, "versions", "list, pin and roll back the model versions of a fleet")
    add_paging(add_command(family, "list", "list the versions, the newest first", listing, "fleet"))
    parser = add_command(family, "rollback", "serve another version until the next refit", roll_back, "fleet")
    parser.add_argument("version", nargs="?", type=int, metavar="VERSION", help="default: the one before the current")
    parser = add_command(family, "pin", "freeze the version and every member's predictions", pin, "fleet")
    parser.add_argument("version", nargs="?", type=int, metavar="VERSION", help="default: the current")
    add_command(family, "unpin", "let the model learn again", lambda admin, given: admin.unpin(given.fleet), "fleet")


def refit(admin: Admin, given: Namespace) -> Any:
    with terminal.progress("Fitting") as advance:
        job = admin.refit(given.fleet, wait=not given.no_wait, progress=advance)
    return job, f"Job {job.job}: {job.outcome or job.status}."


def listing(admin: Admin, given: Namespace) -> Any:
    return page(given, admin.versions, given.fleet)


def roll_back(admin: Admin, given: Namespace) -> Any:
    return admin.rollback(given.fleet, given.version)


def pin(admin: Admin, given: Namespace) -> Any:
    return admin.pin(given.fleet, given.version)
