"""What every format offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from fleetmodel.logs.header import Header

OVERFLOW = "overflow"

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


@dataclass(frozen=True, eq=False)
class Table(ABC):
    title: str
    name: str  # the file's path without its suffix; in a workbook of several tables, then the sheet
    header: Header

    @abstractmethod
    def load(
        self, columns: Collection[int], numeric: Collection[int] = (), mark: str | None = None, rows: int | None = None
    ) -> pl.DataFrame:
        """These columns, each named by its position, down to so many `rows`.

        `numeric` ones will be read as numbers, likely with this decimal `mark`, which is quickest done while loading.
        A further column, `OVERFLOW`, may hold what a row has beyond the header's last column.
        """

    def shown_mark(self, numeric: Collection[int]) -> str | None:
        """A decimal mark that the first rows of these columns show, and that loading them as numbers would hide."""
        return None


def pick(frame: Frame, columns: Collection[int]) -> Frame:
    return frame.select(pl.nth(index).alias(str(index)) for index in columns)
