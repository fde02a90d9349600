"""The entry point: finds the commands, runs one, and turns its failure into one line and an exit code."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from fleetcli import commands
from fleetcli.terminal import note


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a member's name may not fit the terminal's encoding
    parser = argparse.ArgumentParser(prog="fleetgp", description="Learn and control a fleet of similar machines.")
    parser.add_argument("--version", dest="run", action="store_const", const=_version, help="show the version")
    parser.set_defaults(run=lambda _: parser.print_help())
    parsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(parsers)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ImportError, OSError, ValueError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        note(f"fleetgp: {cause}")
        return 1
    return 0


def _version(_: argparse.Namespace) -> None:
    from importlib.metadata import version

    print("fleetgp", version("fleetgp"))
