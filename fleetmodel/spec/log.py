"""How a fleet's log files are laid out, where they depart from the plain layout."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fleetmodel.spec.section import Section

Name = Annotated[str, Field(min_length=1, max_length=256)]
TimeUnit = Literal["ns", "us", "ms", "s", "min", "h", "d", "spreadsheet"]


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]


class LogSettings(Section):
    """By default a log's columns are `member`, `time`, an optional `episode`, and the spec's signal names."""

    member: Name | None = Field(default=None, description="the column that names the machine")
    episode: Name | None = Field(default=None, description="the column that names the run or trip")
    time: Names = Field(default=(), max_length=2, description="the time column, or a day and a clock column")
    columns: dict[Name, Names] = Field(
        default={}, max_length=256, description="the column, or its spellings, by signal"
    )
    file_name: Name | None = Field(default=None, description="what file names hold, such as {member}_{episode}")
    time_unit: TimeUnit | None = Field(default=None, description="what a time that is a plain number counts")
    time_format: Name | None = Field(default=None, description="how dates are spelled, such as '%d/%m/%Y %H:%M'")
    time_zone: Name = Field(default="UTC", description="the zone of dates that state none, such as Europe/Berlin")
    max_gap: float | None = Field(default=None, gt=0, description="seconds between rows that make a gap")
    decimal: Literal[".", ","] | None = Field(default=None, description="the decimal mark")
    encoding: Name = Field(default="utf-8", description="the encoding of text files, such as cp1252 or utf-16")
    sheet: Name | None = Field(default=None, description="the sheet of a workbook")
