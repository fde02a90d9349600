"""CSV and its kin."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import polars as pl

from fleetmodel.logs.cells import decimal_marks
from fleetmodel.logs.header import MAX_PREAMBLE, Header, find_header
from fleetmodel.logs.tables.table import OVERFLOW, Table

HEAD_BYTES = 1 << 18
MARK_ROWS = 50
HIDDEN_POINT = "\x1f"


@dataclass(frozen=True, eq=False)
class TextTable(Table):
    source: Path | bytes  # in UTF-8
    head: bytes
    separator: str

    def load(
        self, columns: Collection[int], numeric: Collection[int] = (), mark: str | None = None, rows: int | None = None
    ) -> pl.DataFrame:
        def scan(
            source: Path | bytes, floats: Collection[int], encoding: Literal["utf8", "utf8-lossy"] = "utf8"
        ) -> pl.LazyFrame:
            types = {str(at): pl.Float64 if at in floats else pl.String for at in range(len(self.header.names))}
            return pl.scan_csv(
                source,
                separator=self.separator,
                has_header=False,
                skip_lines=self.header.end,
                n_rows=rows,
                schema={**types, OVERFLOW: pl.String},
                decimal_comma=mark == ",",
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                raise_if_empty=False,
                encoding=encoding,
                glob=False,
            ).select(*map(str, columns), OVERFLOW)

        with suppress(pl.exceptions.ComputeError):
            if mark != "," or b"." not in (data := content(self.source)):
                return scan(self.source, numeric).collect()
            # Beside decimal commas, polars would take the thousands mark in 1.234 for a decimal point.
            hidden = scan(data.replace(b".", HIDDEN_POINT.encode()), numeric)
            return hidden.with_columns(pl.col(pl.String).str.replace_all(HIDDEN_POINT, ".", literal=True)).collect()
        try:
            return scan(self.source, (), "utf8-lossy").collect()
        except pl.exceptions.ComputeError:
            raise ValueError(
                'a cell has a stray quotation mark. Put that cell in quotes, and its own mark as ""'
            ) from None

    def shown_mark(self, numeric: Collection[int]) -> str | None:
        if (b'"' if self.separator == "," else b",") not in self.head:
            return None
        lines, cells = _lines(self.head, self.header.end + MARK_ROWS)[self.header.end : -1], list[str]()
        with suppress(csv.Error):
            cells = [row[at] for row, _ in _rows(lines, self.separator) for at in numeric if at < len(row)]
        return "," if "," in "".join(cells) and decimal_marks(pl.Series(cells)) == [","] else None


def open_text(
    title: str,
    name: str,
    source: Path | bytes,
    head: bytes,
    encoding: str,
    wanted: Collection[str],
    earlier: Table | None,
) -> TextTable:
    """The header is first looked for where the `earlier` file had it, which spares a folder's files the search."""
    if encoding != "utf-8" or head.count(b"\r") > head.count(b"\r\n") + 1:
        source = io.TextIOWrapper(io.BytesIO(content(source)), encoding, "replace").read().encode()
        head = source[:HEAD_BYTES]
    if b"\0" in head.partition(b"\n")[0]:
        raise ValueError("this is not UTF-8 text. If it is text, give its encoding, such as --encoding utf-16")
    if isinstance(earlier, TextTable):
        (hits, _), header = _find_header(_lines(head, earlier.header.end + 1), earlier.separator, wanted)
        if hits and header == earlier.header:
            return TextTable(title, name, header, source, head, earlier.separator)
    lines = _lines(head, MAX_PREAMBLE)
    found = {mark: _find_header(lines, mark, wanted) for mark in ",;\t|" if mark == "," or mark.encode() in head}
    separator = max(found, key=lambda mark: found[mark][0])
    return TextTable(title, name, found[separator][1], source, head, separator)


def content(source: Path | bytes) -> bytes:
    return source if isinstance(source, bytes) else source.read_bytes()


def _lines(head: bytes, count: int) -> list[str]:
    return b"\n".join(head.split(b"\n", count)[:count]).decode("utf-8-sig", "replace").split("\n")


def _rows(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the number of its last line: a quoted cell may have several."""
    reader = csv.reader((line.replace("\r", "") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    return ((row, reader.line_num) for row in reader)


def _find_header(lines: list[str], separator: str, wanted: Collection[str]) -> tuple[tuple[int, int], Header]:
    rows, ends = zip(*_rows(lines, separator), strict=True)
    score, header = find_header(rows, wanted)
    return score, replace(header, end=ends[header.end - 1])
