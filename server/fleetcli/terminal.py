"""What every command prints with: progress bars and notes on standard error, results on standard output.

Bars are drawn by rich, so the device install has none.
"""

import argparse
import json
import math
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

Record = Mapping[str, Any]


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def show(arguments: argparse.Namespace, result: Any, text: str | None = None) -> None:
    """Print a command's result: as JSON if asked, else `text`, else a list as a table or one record as lines."""
    from pydantic_core import to_jsonable_python

    data = to_jsonable_python(result, inf_nan_mode="null", fallback=lambda array: array.tolist())
    if arguments.json:
        print(json.dumps(data, indent=2))
    elif text is not None:
        print("\n".join(map(printable, text.splitlines())))
    elif isinstance(data, list):
        table(data)
    else:
        width = max(map(len, data), default=0)
        for key, value in data.items():
            print(f"{_heading(key):{width}}  {cell(value)}")


def table(records: Sequence[Record], title: str | None = None) -> None:
    """One line for each record, under the keys of the first. Numbers align right, and no cell is cut short."""
    if title:
        print(f"\n{printable(title)}")
    if not records:
        print("none")
        return
    columns = []
    for key in records[0]:
        cells = [_heading(key), *(cell(record.get(key)) for record in records)]
        width = max(map(len, cells))
        numeric = any(isinstance(record.get(key), int | float) for record in records)
        columns.append([text.rjust(width) if numeric else text.ljust(width) for text in cells])
    heading, *lines = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    print(f"\x1b[1m{heading}\x1b[0m" if sys.stdout.isatty() else heading, *lines, sep="\n")


def paragraphs(texts: Sequence[str]) -> None:
    """Each text as an item of a list, wrapped if a person is reading."""
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else sys.maxsize
    for text in texts:
        print(textwrap.fill(printable(text), width, initial_indent="- ", subsequent_indent="  "))


def cell(value: Any) -> str:
    match value:
        case None | [] | "":
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return str(value)
        case float():
            return "-" if math.isnan(value) else f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        case [*items]:
            return ", ".join(map(cell, items))
        case {**fields}:
            return ", ".join(f"{cell(key)}: {cell(item)}" for key, item in fields.items()) or "-"
    return printable(str(value))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def note(text: str) -> None:
    """Say something that is not part of the result."""
    print(printable(text), file=sys.stderr)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """A bar that vanishes when the work is done. Call what this yields with the share done, from 0 to 1."""
    if not sys.stderr.isatty() or not find_spec("rich"):
        yield lambda _share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(description), total=None)
        yield lambda share: bar.update(task, completed=share, total=1)


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that a name cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _heading(key: str) -> str:
    return printable(key).replace("_", " ")
