"""The sheets of xlsx, xls and ods files."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import fastexcel
import polars as pl

from fleetmodel.logs.header import MAX_PREAMBLE, Header, find_header
from fleetmodel.logs.tables.table import Table, pick

logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # it warns of every empty column


@dataclass(frozen=True, eq=False)
class Sheet(Table):
    book: fastexcel.ExcelReader
    sheet: str

    def load(
        self, columns: Collection[int], numeric: Collection[int] = (), mark: str | None = None, rows: int | None = None
    ) -> pl.DataFrame:
        skip = self.header.end
        read = partial(
            self.book.load_sheet, self.sheet, header_row=None, skip_rows=skip, n_rows=rows, schema_sample_rows=None
        )
        frame = pick(read().to_polars(), columns)
        if mixed := [index for index in numeric if frame[str(index)].dtype == pl.String]:
            exact = pick(read(dtypes="float").to_polars(), mixed)  # as text, a number has only nine decimals
            frame = frame.with_columns(_without_mark(column).fill_null(frame[column.name]) for column in exact)
        return frame


def open_sheets(path: Path, name: str, sheet: str | None, wanted: Collection[str]) -> list[Sheet]:
    """The chosen sheet, or every sheet whose header has as many `wanted` names as any."""
    book = fastexcel.read_excel(path)
    if sheet and sheet not in book.sheet_names:
        raise ValueError(f"there is no sheet {sheet!r}, only {', '.join(book.sheet_names)}")

    def header(sheet: str) -> tuple[tuple[int, int], Header]:
        head = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=MAX_PREAMBLE, dtypes="string")
        return find_header(head.to_polars().fill_null("").rows(), wanted)

    found = {sheet: header(sheet) for sheet in ([sheet] if sheet else book.sheet_names)}
    best = max(score for score, _ in found.values())
    chosen = {
        sheet: head for sheet, (score, head) in found.items() if score[0] == best[0] and (best[0] or score == best)
    }
    return [
        Sheet(f"{path}, sheet {sheet}", f"{name}/{sheet}" if len(chosen) > 1 else name, head, book, sheet)
        for sheet, head in chosen.items()
    ]


def _without_mark(numbers: pl.Series) -> pl.Series:
    """1.25 as 125e-2, which means the same whatever decimal mark the text cells around it have."""
    whole, fraction, power = numbers.cast(pl.String).str.extract_groups(r"(-?\d+)\.?(\d*)(?:e(.+))?").struct.unnest()
    power = power.cast(pl.Int64).fill_null(0) - fraction.str.len_bytes().cast(pl.Int64)
    return (whole + fraction + "e" + power.cast(pl.String)).alias(numbers.name)
