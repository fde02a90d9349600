"""Files and data frames as tables: a header, and columns that are loaded when asked for."""

import csv
import io
import json
import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import fastexcel
import polars as pl

from fleetmodel.logs.header import MAX_PREAMBLE, Header, find_header
from fleetmodel.spec.log import LogSettings

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
SUFFIXES = {".csv", ".tsv", ".parquet", *WORKBOOKS, *JSON_LINES} - {".json"}  # in a folder, that is likely the spec
HEAD_BYTES = 1 << 18
FIRST_ROWS = 1000
OVERFLOW = "overflow"

logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # it warns of every empty column


@dataclass(frozen=True)
class Table:
    """`load(columns, numeric)` gives those columns, each named by its position.

    `numeric` ones will be read as numbers, which is quickest done while loading. A further column, `OVERFLOW`, may
    hold what a row has beyond the header's last column.
    """

    title: str
    name: str  # the file's path without its suffix; in a workbook of several tables, then the sheet
    header: Header
    load: Callable[[Collection[int], Collection[int]], pl.DataFrame]
    first_rows: Callable[[], Sequence[Sequence[Any]]]  # up to FIRST_ROWS, with every column


def open_tables(source: Any, settings: LogSettings, wanted: Collection[str]) -> Iterator[Table]:
    """The tables in a file, a folder, a polars or pandas data frame, or a list of these."""
    if isinstance(source, list | tuple):
        for part in source:
            yield from open_tables(part, settings, wanted)
    elif not isinstance(source, str | PathLike):
        yield _frame_table("the data frame", "member", _to_polars(source), first_line=-1)
    elif (path := Path(source)).is_dir():
        files = [file for file in sorted(path.rglob("[!.~]*")) if file.suffix.lower() in SUFFIXES]
        if not files:
            raise ValueError(f"{path} holds no file that ends in {', '.join(sorted(SUFFIXES))}")
        yield from open_tables(files, settings, wanted)
    else:
        with blame(str(path)):
            tables = _open_file(path, settings, wanted)
        yield from tables


@contextmanager
def blame(title: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one line that names it."""
    try:
        yield
    except (ValueError, LookupError, csv.Error, pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{title}: {cause}") from None


def _open_file(path: Path, settings: LogSettings, wanted: Collection[str]) -> list[Table]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        whole = head if path.is_file() and len(head) < HEAD_BYTES else None if path.is_file() else head + file.read()
    if not head.strip():
        raise ValueError("the file is empty")
    name, suffix = path.with_suffix("").as_posix(), path.suffix.lower()
    if suffix in WORKBOOKS:
        return _sheets(path, name, settings.sheet, wanted)
    if suffix in (".parquet", *JSON_LINES):
        read = _read_json_lines if suffix in JSON_LINES else pl.read_parquet
        return [_frame_table(str(path), name, read(whole or path.read_bytes()))]
    if settings.encoding != "utf-8" or head.count(b"\r") > head.count(b"\r\n") + 1:
        text = io.TextIOWrapper(io.BytesIO(whole or path.read_bytes()), settings.encoding, "replace")
        whole = text.read().encode()
        head = whole[:HEAD_BYTES]
    lines = head.decode("utf-8-sig", "replace").split("\n")[:MAX_PREAMBLE]
    if "\0" in lines[0]:
        raise ValueError("this is not UTF-8 text. If it is text, give its encoding, such as --encoding utf-16")
    found = {mark: _text_header(lines, mark, wanted) for mark in ",;\t|" if mark == "," or mark.encode() in head}
    separator = max(found, key=lambda mark: found[mark][0])
    header = found[separator][1]
    load = partial(_load_text, whole or path, separator, header)
    return [Table(str(path), name, header, load, partial(_first_text_rows, head, separator, header))]


def _first_text_rows(head: bytes, separator: str, header: Header) -> list[list[str]]:
    lines = head.decode("utf-8-sig", "replace").replace("\r", "").split("\n")[header.end :]
    with suppress(csv.Error):
        return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), FIRST_ROWS))
    return []


def _text_header(lines: list[str], separator: str, wanted: Collection[str]) -> tuple[tuple[int, int], Header]:
    """As `find_header`, but counting lines, of which a quoted cell may have several."""
    reader = csv.reader((line.replace("\r", "") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    score, header = find_header(rows, wanted)
    return score, replace(header, end=ends[header.end - 1])


def _load_text(
    source: Path | bytes, separator: str, header: Header, columns: Collection[int], numeric: Collection[int]
) -> pl.DataFrame:
    def load(floats: Collection[int], encoding: Literal["utf8", "utf8-lossy"]) -> pl.DataFrame:
        schema = {str(index): pl.Float64 if index in floats else pl.String for index in range(len(header.names))}
        scan = pl.scan_csv(
            source,
            separator=separator,
            has_header=False,
            skip_lines=header.end,
            schema={**schema, OVERFLOW: pl.String},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            encoding=encoding,
            glob=False,
        )
        return scan.select(*map(str, columns), OVERFLOW).collect()

    with suppress(pl.exceptions.ComputeError):
        return load(numeric, "utf8")
    try:
        return load((), "utf8-lossy")
    except pl.exceptions.ComputeError:
        raise ValueError('a cell has a stray quotation mark. Put that cell in quotes, and its own mark as ""') from None


def _read_json_lines(data: bytes) -> pl.DataFrame:
    data = data.removeprefix(b"\xef\xbb\xbf")
    with suppress(pl.exceptions.ComputeError):
        frame = pl.read_ndjson(data)
        if sum(column.count() for column in frame) == data.count(b'":'):  # no key first appears further down
            return frame
    with suppress(pl.exceptions.ComputeError):
        return pl.read_ndjson(data, infer_schema_length=None)
    rows = []  # Python's own parser names the line, and reads the NaN that Python writes
    for number, line in enumerate(data.splitlines(), 1):
        with suppress(ValueError, RecursionError):
            if isinstance(row := json.loads(line.strip() or "{}"), dict):
                rows.append(row)
        if len(rows) < number:
            raise ValueError(f"line {number} is not one JSON object, as every line of JSON Lines must be")
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def _sheets(path: Path, name: str, sheet: str | None, wanted: Collection[str]) -> list[Table]:
    """The chosen sheet, or every sheet whose header has as many `wanted` names as any."""
    book = fastexcel.read_excel(path)
    if sheet and sheet not in book.sheet_names:
        raise ValueError(f"there is no sheet {sheet!r}, only {', '.join(book.sheet_names)}")

    def header(sheet: str) -> tuple[tuple[int, int], Header]:
        head = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=MAX_PREAMBLE, dtypes="string")
        return find_header(head.to_polars().fill_null("").rows(), wanted)

    def load(sheet: str, skip: int, columns: Collection[int], numeric: Collection[int]) -> pl.DataFrame:
        read = partial(book.load_sheet, sheet, header_row=None, skip_rows=skip, schema_sample_rows=None)
        frame = _pick(read().to_polars(), columns)
        if mixed := [index for index in numeric if frame[str(index)].dtype == pl.String]:
            exact = _pick(read(dtypes="float").to_polars(), mixed)  # as text, a number has only nine decimals
            frame = frame.with_columns(_without_mark(column).fill_null(frame[column.name]) for column in exact)
        return frame

    def first_rows(sheet: str, skip: int) -> list[tuple[Any, ...]]:
        rows = book.load_sheet(sheet, header_row=None, skip_rows=skip, n_rows=FIRST_ROWS, dtypes="string")
        return rows.to_polars().rows()

    found = {sheet: header(sheet) for sheet in ([sheet] if sheet else book.sheet_names)}
    best = max(score for score, _ in found.values())
    chosen = {
        sheet: head for sheet, (score, head) in found.items() if score[0] == best[0] and (best[0] or score == best)
    }
    return [
        Table(
            f"{path}, sheet {sheet}",
            f"{name}/{sheet}" if len(chosen) > 1 else name,
            head,
            partial(load, sheet, head.end),
            partial(first_rows, sheet, head.end),
        )
        for sheet, head in chosen.items()
    ]


def _without_mark(numbers: pl.Series) -> pl.Series:
    """1.25 as 125e-2, which means the same whatever decimal mark the text cells around it have."""
    whole, fraction, power = numbers.cast(pl.String).str.extract_groups(r"(-?\d+)\.?(\d*)(?:e(.+))?").struct.unnest()
    power = power.cast(pl.Int64).fill_null(0) - fraction.str.len_bytes().cast(pl.Int64)
    return (whole + fraction + "e" + power.cast(pl.String)).alias(numbers.name)


def _frame_table(title: str, name: str, frame: pl.DataFrame, first_line: int = 0) -> Table:
    def first_rows() -> list[tuple[Any, ...]]:
        is_text = [isinstance(dtype, pl.String | pl.Categorical | pl.Enum) for dtype in frame.dtypes]
        texts = (
            pl.nth(index) if text else pl.lit(None).alias(frame.columns[index]) for index, text in enumerate(is_text)
        )
        return frame.head(FIRST_ROWS).with_columns(texts).rows()

    header = Header.of(frame.columns, end=first_line)
    return Table(title, name, header, lambda columns, _: _pick(frame, columns), first_rows)


def _pick(frame: pl.DataFrame, columns: Collection[int]) -> pl.DataFrame:
    return frame.select(pl.nth(index).alias(str(index)) for index in columns)


def _to_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if isinstance(frame, Mapping) or not hasattr(frame, "reset_index"):
        raise ValueError(f"a log is a path, or a polars or pandas data frame, not {type(frame).__name__}")
    columns = {}  # polars' own conversion would need pyarrow
    for name, column in frame.reset_index(drop=not any(frame.index.names)).items():
        if getattr(column.dtype, "tz", None):
            columns[str(name)] = pl.Series(column.dt.tz_convert(None).to_numpy("M8[us]")).dt.replace_time_zone("UTC")
        elif (values := column.to_numpy()).dtype == object:
            columns[str(name)] = pl.Series(column.to_numpy(object, na_value=None).tolist(), strict=False)
        else:
            columns[str(name)] = pl.Series(
                values.astype(f"{values.dtype.kind}8[us]") if values.dtype.kind in "mM" else values
            )
    return pl.DataFrame(columns)
