"""Times that are no dates, as seconds: counts of some unit, clocks and stopwatches."""

import re

import numpy as np
import polars as pl

from fleetmodel.arrays import Array
from fleetmodel.logs.bulk import Cuts, UnalikeError, agreed, shares, split, spread_each
from fleetmodel.logs.cells import spread

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
SPREADSHEET_1970 = 25569
SPREADSHEET_DAYS = 36526, 54789  # the years 2000 to 2049
CLOCK = r"(?i)(?:^|[ T])(\d+):(\d+)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?$"
TWO_PARTS = r"^\d+:\d\d([.,]\d+)?$"
PACKED_DATE = r"^\s*(199|20\d)\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?\s*$"
MINUTES_FIRST = r"(?i)%?m+(in)?:%?s"  # as a unit or a format: mm:ss, min:sec, %M:%S
MIDNIGHT_JUMP = 18 * 3600


def is_number(column: pl.Series, cuts: Cuts = ()) -> bool:
    """Whether a time column counts, as opposed to holding dates or clock readings."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample, cuts = spread_each(column, cuts)
    are_plain = shares(sample.cast(pl.Float64, strict=False).is_null(), cuts) == 0
    if are_plain.all():
        return True
    counts = sample.str.contains(r"^\s*[-+]?\d[\d.,' ]*([eE][-+]?\d+)?\s*$") & ~sample.str.contains(r"\.\d\d?\.")
    return agreed(are_plain | (shares(counts, cuts) >= 0.5))


def is_packed_date(column: pl.Series, cuts: Cuts = ()) -> bool:
    """Whether every number is a date such as 20240131."""
    sample, cuts = spread_each(column, cuts)
    return agreed(shares(sample.cast(pl.String).str.contains(PACKED_DATE), cuts) == 1)


def is_clock(column: pl.Series, cuts: Cuts = ()) -> bool:
    """Whether a column has times of day without a date. A workbook puts those on a day in 1899."""
    sample, cuts = spread_each(column, cuts)
    return agreed(shares(sample.cast(pl.String).str.contains(r"^\s*(1899-12-3. )?\d+:\d\d"), cuts) > 0.5)


def read_count(numbers: pl.Series, unit: str | None, cuts: Cuts = ()) -> pl.Series:
    """Seconds from a count of `unit`. Without one, it counts seconds unless its size says otherwise."""
    if unit == "spreadsheet":
        return ((numbers - SPREADSHEET_1970) * SECONDS["d"]).round(0)
    if unit is None:
        sample, cuts = spread_each(numbers, cuts)
        unit, *others = {_unit_by_size(own) for own in np.split(sample.to_numpy(), cuts)}
        if others:
            raise UnalikeError
    return numbers if unit == "s" else (numbers * SECONDS[unit]).round(6)


def _unit_by_size(sample: Array) -> str:
    if not len(sample := np.sort(sample)):
        return "s"
    usual = float(sample[len(sample) // 2])
    if SPREADSHEET_DAYS[0] < sample[0] <= sample[-1] < SPREADSHEET_DAYS[1]:
        raise ValueError(f"time {usual} may be a spreadsheet's date: give --time-unit spreadsheet or --time-unit s")
    if any(1990 < usual / size < 2100 for size in (1e8, 1e10)):
        raise ValueError(f"time {usual:.0f} looks like a date: give --time-format, such as %Y%m%d%H%M%S")
    return "ns" if usual > 1e17 else "us" if usual > 1e14 else "ms" if usual > 1e11 else "s"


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


def read_clock_alone(
    column: pl.Series, series: list[pl.Series], spelling: str, step: float | None, cuts: Cuts = ()
) -> pl.Series:
    """Seconds from a clock or a stopwatch without a date. `series` are the columns of members and episodes."""
    files = list(zip(*(split(own, cuts) for own in (column, *series)), strict=True))
    sample, sample_cuts = spread_each(column, cuts)
    has_two_parts = agreed(shares(sample.cast(pl.String).str.strip_chars().str.contains(TWO_PARTS), sample_cuts) > 0.5)
    if has_two_parts and agreed(_has_minutes_first(own, labels, spelling, step) for own, *labels in files):
        return read_clock(column.cast(pl.String).str.replace(r"^\s*(\d+:[\d.,]+)\s*$", "0:$1"))
    seconds = split(read_clock(column), cuts)
    return pl.concat([_past_midnight(own, labels) for own, (_, *labels) in zip(seconds, files, strict=True)])


def _past_midnight(seconds: pl.Series, series: list[pl.Series]) -> pl.Series:
    low, high = seconds.min(), seconds.max()
    if not (isinstance(low, float) and isinstance(high, float)) or high - low < MIDNIGHT_JUMP or high >= SECONDS["d"]:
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
    if re.match("(?i)%?h.*:", spelling):
        return False
    sample = spread(column).cast(pl.String).str.strip_chars()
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
