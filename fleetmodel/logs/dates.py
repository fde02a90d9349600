"""Dates in whatever spelling, as seconds since 1970 in UTC."""

import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from fleetmodel.logs.cells import spread
from fleetmodel.spec.log import LogSettings

SHORT_YEAR = r"^%[dm]([-/])%[dm]\1%y"
MAX_SPELLINGS = 12

# Applied in turn, these rewrite one date into its strptime format. {0} and {1} are day and month, in either order.
SPELLINGS = [
    (r"(?i)(?<=[\dm]) ?(z|[-+]\d\d(:?\d\d)?)$(?#only after a clock)", " %#z"),
    (r"(?i)\d\d?:\d\d:\d\d ?[ap]m", "%I:%M:%S %p"),
    (r"(?i)\d\d?:\d\d ?[ap]m", "%I:%M %p"),
    (r"\d\d?:\d\d:\d\d(\.\d+)?", "%H:%M:%S%.f"),
    (r"\d\d?:\d\d", "%H:%M"),
    (r"^\d{8}([T _]?)\d{6}", r"%Y%m%d\1%H%M%S"),
    (r"^\d{8}", "%Y%m%d"),
    (r"\d{4}([-/.])\d\d?\1\d\d?", r"%Y\1%m\1%d"),
    (r"\d\d?\.\d\d?\.(?=\d\d)", "%d.%m."),
    (r"\d\d?([-/])\d\d?\1(?=\d\d)", r"{0}\1{1}\1"),
    (r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "%A"),
    (r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", "%B"),
    (r"\d{4}", "%Y"),
    (r"(?<=%Y[-/ ]%B[-/ ])\d\d?|\d\d?(?=[-/ .]+%B)|(?<=^%B )\d\d?|(?<=[, ] %B )\d\d?|(?<=%A %B) +\d\d?", "%d"),
    (r"\d\d", "%y"),
]


def read_dates(dates: pl.Series, clock: pl.Series | None, settings: LogSettings) -> pl.Series:
    """Seconds from dates, or text that spells them, plus the seconds on a `clock`.

    A local time that the change to or from summer time skips or repeats is null: it names no one moment.
    """
    try:
        ZoneInfo(settings.time_zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{settings.time_zone!r} is not a time zone: give a name such as Europe/Berlin") from None
    if dates.dtype.is_temporal():
        return _seconds(dates if dates.dtype == pl.Datetime else dates.cast(pl.Datetime), clock, settings.time_zone)
    dates = dates.cast(pl.String)
    given = dates.unique(maintain_order=True).drop_nulls()
    text = given.str.strip_chars(' \t\r\n"\xa0')
    formats = [settings.time_format] if settings.time_format else _formats(text)
    seconds = pl.repeat(None, len(dates), dtype=pl.Float64, eager=True)
    position = None if len(given) == len(dates) else dates.cast(pl.Enum(given)).to_physical()
    for spelling in formats:
        parsed = _parse(text, spelling)
        seconds = seconds.fill_null(
            _seconds(parsed if position is None else parsed[position], clock, settings.time_zone)
        )
    return seconds


def _seconds(dates: pl.Series, clock: pl.Series | None, zone: str) -> pl.Series:
    dates = dates.dt.cast_time_unit("us")
    if clock is not None:
        dates = dates.dt.truncate("1d") + (clock * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))
    if not getattr(dates.dtype, "time_zone", None) and zone != "UTC":
        dates = dates.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    return dates.dt.epoch("us") / 1e6


def _formats(text: pl.Series) -> list[str]:
    """Formats for these dates. Where day and month could be swapped, the dates must tell, as 31/01 does."""
    day_first, unread = _formats_in_order(text, ("%d", "%m"))
    month_first, other_unread = (
        _formats_in_order(text, ("%m", "%d"))
        if text.head(1000).str.contains(r"\b\d\d?[-/]\d\d?[-/]").any()
        else (day_first, unread)
    )
    if day_first != month_first and unread == other_unread:
        example = text.filter(text.str.contains(r"\b\d\d?[-/]\d\d?[-/]"))[0]
        raise ValueError(
            f"the date {example!r} has its day or its month first: "
            f"give --time-format '{day_first[0]}' or --time-format '{month_first[0]}'"
        )
    formats = day_first if unread <= other_unread else month_first
    return _with_year_in_place(text, formats) if formats and re.match(SHORT_YEAR, formats[0]) else formats


def _with_year_in_place(text: pl.Series, formats: list[str]) -> list[str]:
    """24-03-15 may start with its year. Over several days the wrong reading shows, as it leaps by years."""
    year_first = [re.sub(SHORT_YEAR, r"%y\1%m\1%d", spelling) for spelling in formats]
    sample = spread(text).append(text.tail(1))
    usual, other = (_parse(sample, own[0]).drop_nulls().dt.epoch("s").to_numpy() for own in (formats, year_first))
    if len(other) < len(usual) or not len(usual) or np.ptp(other) > 2 * np.ptp(usual):
        return formats
    if np.ptp(usual) > 2 * np.ptp(other):
        return year_first
    if formats[0][2] == "/" or np.array_equal(usual, other):
        return formats
    raise ValueError(
        f"the date {sample[0]!r} has its year first or last: "
        f"give --time-format '{year_first[0]}' or --time-format '{formats[0]}'"
    )


def _formats_in_order(text: pl.Series, order: Sequence[str]) -> tuple[list[str], int]:
    """The formats that read most of `text`, and how many dates they leave."""
    formats: list[str] = []
    left, tried = text, set()
    while len(left) and len(formats) < MAX_SPELLINGS:
        spellings = [_spelling(date, order) for date in spread(left, 20)]
        spelling = next((spelling for spelling in spellings if spelling and spelling not in tried), None)
        if spelling is None:
            break
        tried.add(spelling)
        formats.append(spelling)
        left = left.filter(_parse(left, spelling).is_null())
    return formats, len(left)


def _spelling(date: str, order: Sequence[str]) -> str | None:
    if len(date) > 64 or re.search(r"[%{}]", date):
        return None
    for pattern, directive in SPELLINGS[":" not in date and "T" not in date :]:
        date = re.sub(pattern, directive, date, count=1)
    spelling = date.format(*order)
    is_understood = re.fullmatch(r"(%[#.]?[a-zA-Z]|UTC|GMT|[-/.,:_ T])+", spelling)
    return spelling if is_understood and all(re.search(f"%[{part}]", spelling) for part in ("Yy", "mB", "d")) else None


def _parse(text: pl.Series, spelling: str) -> pl.Series:
    dates = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    if re.search("UTC|GMT", spelling) and not getattr(dates.dtype, "time_zone", None):
        dates = dates.dt.replace_time_zone("UTC")
    return dates.zip_with(dates.dt.year() > 1000, dates.clear(len(dates)))  # or %Y would read 12/03/24 as the year 24
