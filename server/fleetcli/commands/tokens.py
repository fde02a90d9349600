"""`fleetgp tokens`: who may speak for a member, and who may enrol."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from fleetcli.commands import Commands
from fleetcli.connection import add_command, add_family

if TYPE_CHECKING:
    from fleetclient.admin import Admin


def register(commands: Commands) -> None:
    family = add_family(commands, "tokens", "make enrolment tokens, and rotate or revoke a member's token")
    parser = add_command(family, "invite", "print a new enrolment token, with which devices join", invite, "fleet")
    parser.add_argument("--hours", type=float, default=24.0, help="how long it is valid (default: 24)")
    add_command(family, "list", "list the enrolment tokens that are valid", listing, "fleet")
    add_command(family, "cancel", "revoke an enrolment token by its id", cancel, "fleet").add_argument(
        "id", type=int, metavar="ID"
    )
    add_command(family, "rotate", "print a new token for a member, in place of its old one", rotate, "fleet", "member")
    parser = add_command(family, "revoke", "lock a member out, and keep its rows", revoke, "fleet", "member")
    parser.add_argument("--may-enrol", action="store_true", help="let a device enrol under this name again")


def invite(admin: Admin, given: Namespace) -> Any:
    made = admin.create_enrolment_token(given.fleet, given.hours)
    return made, made.token


def listing(admin: Admin, given: Namespace) -> Any:
    return list(admin.enrolment_tokens(given.fleet))


def cancel(admin: Admin, given: Namespace) -> Any:
    admin.revoke_enrolment_token(given.fleet, given.id)
    return {"revoked": given.id}, f"Revoked enrolment token {given.id}."


def rotate(admin: Admin, given: Namespace) -> Any:
    token = admin.rotate_token(given.fleet, given.member)
    return {"member": given.member, "token": token}, token


def revoke(admin: Admin, given: Namespace) -> Any:
    admin.revoke_token(given.fleet, given.member, may_enrol=given.may_enrol)
    return {"revoked": given.member}, f"Revoked the token of {given.member}."
