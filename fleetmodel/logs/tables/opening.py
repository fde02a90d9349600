"""From what a caller names as a log to its tables."""

import csv
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from fleetmodel.logs.tables.frames import FrameTable, read_json_lines, to_polars
from fleetmodel.logs.tables.table import Table
from fleetmodel.logs.tables.text import HEAD_BYTES, content, open_text
from fleetmodel.logs.tables.workbooks import open_sheets
from fleetmodel.spec.log import LogSettings

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
SUFFIXES = {".csv", ".tsv", ".parquet", *WORKBOOKS, *JSON_LINES} - {".json"}  # in a folder, that is likely the spec


def open_tables(source: Any, settings: LogSettings, wanted: Collection[str]) -> Iterator[Table]:
    """The tables in a file, a folder, a polars or pandas data frame, or a list of these."""
    earlier = None
    for part in _parts(source):
        if isinstance(part, Path):
            with blame(str(part)):
                tables = _open_file(part, settings, wanted, earlier)
            yield from tables
            earlier = tables[-1]
        else:
            yield FrameTable.of("the data frame", "member", to_polars(part).lazy(), first_line=-1)


@contextmanager
def blame(title: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one line that names it."""
    try:
        yield
    except (ValueError, LookupError, csv.Error, pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{title}: {cause}") from None


def _parts(source: Any) -> Iterator[Any]:
    """Each file as a path, and each data frame."""
    if isinstance(source, list | tuple):
        for part in source:
            yield from _parts(part)
    elif not isinstance(source, str | PathLike):
        yield source
    elif not (path := Path(source)).is_dir():
        yield path
    elif files := [file for file in sorted(path.rglob("[!.~]*")) if file.suffix.lower() in SUFFIXES]:
        yield from _parts(files)
    else:
        raise ValueError(f"{path} holds no file that ends in {', '.join(sorted(SUFFIXES))}")


def _open_file(path: Path, settings: LogSettings, wanted: Collection[str], earlier: Table | None) -> Sequence[Table]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        is_large = len(head) == HEAD_BYTES and path.is_file()  # a pipe cannot be read twice
        source = path if is_large else head + file.read()
    if not head.strip():
        raise ValueError("the file is empty")
    title, name, suffix = str(path), path.with_suffix("").as_posix(), path.suffix.lower()
    if suffix in WORKBOOKS:
        return open_sheets(path, name, settings.sheet, wanted)
    if suffix == ".parquet":
        return [FrameTable.of(title, name, pl.scan_parquet(source, glob=False))]
    if suffix in JSON_LINES:
        return [FrameTable.of(title, name, read_json_lines(content(source)).lazy())]
    return [open_text(title, name, source, head, settings.encoding, wanted, earlier)]
