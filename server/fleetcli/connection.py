"""What the commands that call the service share: finding it and its admin token, paging, and asking first."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fleetcli import terminal
from fleetcli.commands import Commands

if TYPE_CHECKING:
    from fleetclient.admin import Admin

URL = "http://127.0.0.1:8000"
DATA_DIR = "fleetgp-data"


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("connection")
    group.add_argument("--url", default=_setting("URL", URL), help=f"the service (default: $FLEETGP_URL, or {URL})")
    group.add_argument("--token", help="the admin token (default: $FLEETGP_ADMIN_TOKEN, or the data directory's)")
    group.add_argument(
        "--data-dir",
        metavar="DIR",
        default=_setting("DATA_DIR", DATA_DIR),
        help=f"where the service keeps its admin token (default: $FLEETGP_DATA_DIR, or {DATA_DIR})",
    )
    group.add_argument(
        "--ca",
        metavar="FILE",
        default=_setting("CA"),
        help="a private certificate authority, as PEM (default: $FLEETGP_CA)",
    )


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[["Admin", argparse.Namespace], Any], *positional: str
) -> argparse.ArgumentParser:
    """A command that makes its calls with `run`, and prints the result: a message, a list, or a value and its text."""

    def connected(arguments: argparse.Namespace) -> None:
        with connect(arguments) as admin:
            result = run(admin, arguments)
            terminal.show(arguments, *(result if isinstance(result, tuple) else [result]))

    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    for each in positional:
        parser.add_argument(each, metavar=each.upper())
    terminal.add_json_option(parser)
    add_options(parser)
    parser.set_defaults(run=connected)
    return parser


def add_family(commands: Commands, name: str, summary: str) -> Commands:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def add_paging(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--offset", type=int, default=0, help="skip so many (default: 0)")
    parser.add_argument("--limit", type=int, default=100, help="show at most so many (default: 100)")


def page(arguments: argparse.Namespace, fetch: Callable[..., Iterable[Any]], *given: Any, **options: Any) -> list[Any]:
    """The items that the paging options ask for, with a note if there are more."""
    items = list(fetch(*given, offset=arguments.offset, limit=max(arguments.limit, 0) + 1, **options))
    if len(items) > arguments.limit:
        items.pop()
        terminal.note(f"There are more: go on with --offset {arguments.offset + len(items)}, or raise --limit.")
    return items


def add_yes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def confirm(arguments: argparse.Namespace, deed: str) -> None:
    asked = not arguments.yes and sys.stdin.isatty()
    if not arguments.yes and not (
        asked and input(terminal.printable(f"Really {deed}? [y/N] ")).lower() in ("y", "yes")
    ):
        raise ValueError(f"nothing was done: give --yes to {deed}")


def connect(arguments: argparse.Namespace) -> "Admin":
    from fleetclient.admin import Admin

    return Admin(arguments.url, admin_token(arguments), ca=arguments.ca, patience=3.0)


def admin_token(arguments: argparse.Namespace) -> str:
    from fleetclient.admin.messages import TOKEN_FILE

    if token := arguments.token or _setting("ADMIN_TOKEN"):
        return str(token)
    path = Path(arguments.data_dir) / TOKEN_FILE
    try:
        return path.read_text().strip().partition("\n")[0]
    except OSError as error:
        raise ValueError(
            f"cannot read the admin token in {path} ({error.strerror}): "
            "start `fleetgp serve`, give its --data-dir, or set FLEETGP_ADMIN_TOKEN"
        ) from None


def _setting(name: str, default: str | None = None) -> str | None:
    return os.environ.get(f"FLEETGP_{name}") or default
