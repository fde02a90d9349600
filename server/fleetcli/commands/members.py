"""`fleetgp members`: the members of a fleet."""

from __future__ import annotations

from argparse import BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

from fleetcli import terminal
from fleetcli.commands import Commands
from fleetcli.connection import add_command, add_family, add_paging, add_yes, confirm, page

if TYPE_CHECKING:
    from fleetclient.admin import Admin


def register(commands: Commands) -> None:
    family = add_family(commands, "members", "list, add, change and delete the members of a fleet")
    parser = add_command(family, "list", "list a fleet's members", listing, "fleet")
    orders = "attention", "name", "transitions", "last_seen"
    parser.add_argument("--order", choices=orders, default="attention", help="default: the flagged and changed first")
    parser.add_argument("--search", default="", metavar="TEXT", help="only those with this in their name")
    add_paging(parser)
    one = "fleet", "member"
    add_command(family, "show", "show one member", lambda admin, given: admin.member(given.fleet, given.member), *one)
    add_command(family, "neighbours", "list the members that one borrows most from", neighbours, *one)
    add_command(family, "add", "add a member, and print its token", add, *one)
    parser = add_command(family, "set", "set a member's mode, or say which of its rows count", change, *one)
    parser.add_argument("--mode", choices=("active", "shadow", "default"), help="default: the spec's")
    parser.add_argument("--shares", action=BooleanOptionalAction, help="whether the fleet learns from it")
    parser.add_argument("--repaired", metavar="TIME", help="relearn it from this ISO 8601 time on, 'now' or 'never'")
    parser.add_argument("--exclude", nargs=2, action="append", metavar=("START", "END"), help="ignore this span too")
    parser.add_argument("--exclude-nothing", action="store_true", help="forget the spans that were excluded so far")
    add_yes(
        add_command(family, "delete", "delete a member's rows and token, and take it out of the model", delete, *one)
    )


def listing(admin: Admin, given: Namespace) -> Any:
    return page(given, admin.members, given.fleet, order=given.order, search=given.search)


def neighbours(admin: Admin, given: Namespace) -> Any:
    return admin.neighbours(given.fleet, given.member)


def add(admin: Admin, given: Namespace) -> Any:
    token = admin.add_member(given.fleet, given.member)
    return {"member": given.member, "token": token}, token


def change(admin: Admin, given: Namespace) -> Any:
    changes: dict[str, Any] = {}
    if given.mode:
        changes["mode"] = None if given.mode == "default" else given.mode
    if given.shares is not None:
        changes["shares"] = given.shares
    if given.repaired:
        changes["repaired_at"] = None if given.repaired == "never" else given.repaired
    if given.exclude or given.exclude_nothing:
        kept = () if given.exclude_nothing else admin.member(given.fleet, given.member).settings.excluded
        changes["excluded"] = [*kept, *({"start": start, "end": end} for start, end in given.exclude or ())]
    if not changes:
        raise ValueError("say what to set: --mode, --no-shares, --repaired or --exclude")
    return admin.update_member(given.fleet, given.member, **changes)


def delete(admin: Admin, given: Namespace) -> Any:
    info = admin.member(given.fleet, given.member)
    confirm(given, f"delete {given.member!r} and its {terminal.counted(info.transitions, 'row')}")
    job = admin.delete_member(given.fleet, given.member)
    purge = f" Job {job} takes it out of the model and purges the older versions." if job else ""
    return {"deleted": given.member, "job": job}, f"Deleted member {given.member}.{purge}"
