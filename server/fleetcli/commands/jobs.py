"""`fleetgp jobs`: the slow work of a service."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from fleetcli import terminal
from fleetcli.commands import Commands
from fleetcli.connection import add_command, add_family, add_paging, page

if TYPE_CHECKING:
    from fleetclient.admin import Admin


def register(commands: Commands) -> None:
    family = add_family(commands, "jobs", "list and inspect refits, plans and checks")
    parser = add_command(family, "list", "list the jobs, the newest first", listing)
    parser.add_argument("--fleet", help="only this fleet's")
    parser.add_argument("--kind", choices=("refit", "plan", "check"))
    parser.add_argument("--status", choices=("queued", "running", "succeeded", "failed"))
    add_paging(parser)
    parser = add_command(family, "show", "show one job", show)
    parser.add_argument("job", type=int, metavar="JOB")
    parser.add_argument("--wait", action="store_true", help="until it ends, and exit with 1 if it fails")


def listing(admin: Admin, given: Namespace) -> Any:
    jobs = page(given, admin.jobs, given.fleet, kind=given.kind, status=given.status)
    columns = {"job", "fleet", "kind", "status", "created_at", "reason"}
    return (
        jobs if given.json else [job.model_dump(include=columns) | {"result": job.error or job.outcome} for job in jobs]
    )


def show(admin: Admin, given: Namespace) -> Any:
    if not given.wait:
        return admin.job(given.job)
    with terminal.progress(f"Job {given.job}") as advance:
        return admin.wait(given.job, progress=advance)
