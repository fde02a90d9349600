"""`fleetgp export`, `backup` and `restore`: what a service stores, as files."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fleetcli import terminal
from fleetcli.commands import Commands
from fleetcli.connection import add_command

if TYPE_CHECKING:
    from fleetclient.admin import Admin


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", "write a served fleet's transitions to a file", export, "fleet")
    parser.add_argument(
        "--out", default="transitions.csv", type=Path, help="a .csv or .jsonl file (default: %(default)s)"
    )
    parser.add_argument("--member", help="only this member's")
    add_command(commands, "backup", "write everything that a service stores to one file", backup, "file")
    add_command(commands, "restore", "fill a service that has no fleets from a backup", restore, "file")


def export(admin: Admin, given: Namespace) -> Any:
    if (format := given.out.suffix.lower().removeprefix(".")) not in ("csv", "jsonl"):
        raise ValueError(f"--out must end in .csv or .jsonl, unlike {given.out}")
    with terminal.progress("Exporting"):
        return _written(given.out, admin.export(given.fleet, given.out, member=given.member, format=format))


def backup(admin: Admin, given: Namespace) -> Any:
    if Path(f"{given.file}-wal").exists():
        raise ValueError(f"{given.file} is a database in use: choose another file")
    with terminal.progress("Saving"):
        return _written(given.file, admin.backup(given.file))


def restore(admin: Admin, given: Namespace) -> Any:
    with terminal.progress("Restoring"):
        admin.restore(given.file)
    return list(admin.fleets())


def _written(path: Path | str, size: int) -> Any:
    return {"out": path, "bytes": size}, f"Wrote {terminal.counted(size, 'byte')} to {path}."
