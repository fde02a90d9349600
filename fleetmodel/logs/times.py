"""Times as people and spreadsheets write them, as seconds since 1970 in UTC."""

import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from fleetmodel.spec.log import LogSettings

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
SPREADSHEET_1970 = 25569
SPREADSHEET_DAYS = 36526, 54789  # the years 2000 to 2049
CLOCK = r"(?i)(?:^|[ T])(\d+):(\d+)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?$"
MINUTES_FIRST = r"(?i)%?m+(in)?:%?s"  # as a unit or a format: mm:ss, min:sec, %M:%S
SHORT_YEAR = r"^%[dm]([-/])%[dm]\1%y"
MIDNIGHT_JUMP = 18 * 3600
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


def is_number(column: pl.Series) -> bool:
    """Whether a time column counts, as opposed to holding dates or clock readings."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample = _sample(column)
    if not sample.cast(pl.Float64, strict=False).null_count():
        return True
    counts = sample.str.contains(r"^\s*[-+]?\d[\d.,' ]*([eE][-+]?\d+)?\s*$") & ~sample.str.contains(r"\.\d\d?\.")
    return bool(counts.sum() * 2 >= len(sample))


def is_packed_date(column: pl.Series) -> bool:
    """Whether every number is a date such as 20240131."""
    sample = _sample(column).cast(pl.String).str.strip_chars()
    return len(sample) > 0 and sample.str.contains(r"^(199|20\d)\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?$").all()


def is_clock(column: pl.Series) -> bool:
    """Whether a column has times of day without a date. A workbook puts those on a day in 1899."""
    sample = _sample(column).cast(pl.String).str.strip_chars()
    return bool(sample.str.contains(r"^(1899-12-3. )?\d+:\d\d").sum() * 2 > len(sample))


def read_clock(column: pl.Series) -> pl.Series:
    """Seconds from hours, minutes and seconds."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    given = column.unique().drop_nulls()
    hours, minutes, seconds, half = given.cast(pl.String).str.strip_chars().str.extract_groups(CLOCK).struct.unnest()
    hour = hours.cast(pl.Float64, strict=False)
    hour = (hour % 12 + 12 * (half.str.to_lowercase() == "pm").cast(pl.Float64)).fill_null(hour)
    second = seconds.str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    total = hour * 3600 + minutes.cast(pl.Float64, strict=False) * 60 + second
    return column.replace_strict(given, total, default=None, return_dtype=pl.Float64)


def read_clock_alone(column: pl.Series, series: list[pl.Series], spelling: str, step: float | None) -> pl.Series:
    """Seconds from a clock or a stopwatch without a date. `series` are the columns of members and episodes."""
    if _has_minutes_first(column, series, spelling, step):
        return read_clock(column.cast(pl.String).str.replace(r"^\s*(\d+:[\d.,]+)\s*$", "0:$1"))
    seconds = read_clock(column)
    low, high = seconds.to_frame().select(low=pl.first().min(), high=pl.first().max()).row(0)
    if low is None or high - low < MIDNIGHT_JUMP or high >= SECONDS["d"]:
        return seconds
    change = _changes(seconds, series)
    crosses = change.abs() > MIDNIGHT_JUMP
    forward, backward = ((change > 0) & ~crosses).sum(), ((change < 0) & ~crosses).sum()
    if not crosses.any() or 4 * min(forward, backward) > max(forward, backward):  # shuffled rows tell nothing
        return seconds
    days = pl.first().cum_sum() - pl.first().cum_sum().min()
    turns = (-change.sign() * crosses).fill_null(0)
    return seconds + SECONDS["d"] * _in_each(series, turns, days)


def _has_minutes_first(column: pl.Series, series: list[pl.Series], spelling: str, step: float | None) -> bool:
    """Whether 01:20 is 80 seconds. It is hours and minutes unless the spelling, a fraction or the step says so."""
    sample = _sample(column).cast(pl.String).str.strip_chars()
    if 2 * sample.str.contains(r"^\d+:\d\d([.,]\d+)?$").sum() <= len(sample) or re.match("(?i)%?h.*:", spelling):
        return False
    if re.match(MINUTES_FIRST, spelling) or sample.str.contains(r"^\d+:\d\d[.,]\d").any():
        return True
    if step:
        changes = _changes(read_clock(column.head(1000)), [labels.head(1000) for labels in series]).abs()
        intervals = changes.filter(changes > 0).to_numpy()
        return len(intervals) > 0 and bool(abs(np.median(intervals) / 60 - step) <= 0.1 * step)
    if len(late := sample.filter(read_clock(sample) >= 25 * SECONDS["h"])):
        raise ValueError(
            f"the time {late[0]!r} has its hours or its minutes first: give --time-format %H:%M or --time-format %M:%S"
        )
    return False


def _changes(seconds: pl.Series, series: list[pl.Series]) -> pl.Series:
    return _in_each(series, seconds, pl.first().forward_fill().diff())


def _in_each(series: list[pl.Series], column: pl.Series, result: pl.Expr) -> pl.Series:
    labels = {f"label {index}": labels for index, labels in enumerate(series)}
    return pl.DataFrame({"value": column} | labels).select(result.over(*labels) if labels else result).to_series()


def read_count(numbers: pl.Series, unit: str | None) -> pl.Series:
    """Seconds from a count of `unit`. Without one, it counts seconds unless its size says otherwise."""
    if unit == "spreadsheet":
        return ((numbers - SPREADSHEET_1970) * SECONDS["d"]).round(0)
    if unit is None:
        sample = _sample(numbers).to_numpy()
        usual = float(sorted(sample)[len(sample) // 2]) if len(sample) else 0
        if len(sample) and SPREADSHEET_DAYS[0] < sample.min() <= sample.max() < SPREADSHEET_DAYS[1]:
            raise ValueError(f"time {usual} may be a spreadsheet's date: give --time-unit spreadsheet or --time-unit s")
        if any(1990 < usual / size < 2100 for size in (1e8, 1e10)):
            raise ValueError(f"time {usual:.0f} looks like a date: give --time-format, such as %Y%m%d%H%M%S")
        unit = "ns" if usual > 1e17 else "us" if usual > 1e14 else "ms" if usual > 1e11 else "s"
    return numbers if unit == "s" else (numbers * SECONDS[unit]).round(6)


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
    sample = _sample(text).append(text.tail(1))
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
        spellings = [_spelling(date, order) for date in _sample(left, 20)]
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


def _sample(column: pl.Series, size: int = 200) -> pl.Series:
    column = column.drop_nulls()
    return column.gather_every(max(1, len(column) // size))
