"""One module for each command or family of commands.

A module has `register(commands)`, which adds its parsers and gives each a `run(arguments)` through `set_defaults`.
It imports what it needs inside `run`, so that `--help` is quick and works in the device install.
"""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
