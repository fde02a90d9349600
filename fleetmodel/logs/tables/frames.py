"""Tables whose columns have types: data frames, Parquet and JSON Lines."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from fleetmodel.logs.header import Header
from fleetmodel.logs.tables.table import Table, pick


@dataclass(frozen=True, eq=False)
class FrameTable(Table):
    frame: pl.LazyFrame

    @classmethod
    def of(cls, title: str, name: str, frame: pl.LazyFrame, first_line: int = 0) -> Self:
        return cls(title, name, Header.of(frame.collect_schema().names(), end=first_line), frame)

    def load(
        self, columns: Collection[int], numeric: Collection[int] = (), mark: str | None = None, rows: int | None = None
    ) -> pl.DataFrame:
        return pick(self.frame if rows is None else self.frame.head(rows), columns).collect()


def read_json_lines(data: bytes) -> pl.DataFrame:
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


def to_polars(frame: Any) -> pl.DataFrame:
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
