"""The entry point: finds the commands, runs one, and turns its failure into one line and an exit code."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from fleetcli import commands
from fleetcli.terminal import note


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fleetgp", description="Learn and control a fleet of similar machines.")
    parsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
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
        note(f"fleetgp: {error}")
        return 1
    return 0
