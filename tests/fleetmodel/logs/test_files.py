"""A file as people save it gives the same transitions as a clean one, or a message that says why not."""

import json
import math
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from fleetmodel.logs import read_log
from tests.fleetmodel.logs.samples import HEADER, ROWS, assert_is_the_sample, read, skipped, spec, text

FRAME = pl.DataFrame(ROWS, HEADER, orient="row")


def with_times(convert):
    return [[member, convert(time), *rest] for member, time, *rest in ROWS]


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "clean": text(),
    "byte order mark and CRLF": "\ufeff" + text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "tabs": text(separator="\t"),
    "spaces": text(separator=", "),
    "quotes": '"' + text(separator='","').replace("\n", '"\n"')[:-1],
    "decimal commas": text(separator=";", number=german),
    "decimal commas beside points": text(separator=";", number=german, date="%d.%m.%Y %H:%M").replace("1.2", "12"),
    "thousands commas": text(number=lambda number: f'"{number:,}"'),
    "typographic minus": text(number=lambda number: str(number).replace("-", "−")),
    "decomposed accent": text().replace("ü", "u\u0308"),
    "preamble": 'Export of "ovens, hall 2, by the night shift, in full, unchecked\n\nTime,12:00\n' + text(),
    "preamble in another encoding": "Temperatures in °C\n".encode("cp1252") + text().encode(),
    "units row": text([["", "UTC", "[°C]", "[kW]"], *ROWS]),
    "units in the header": text(header=["Device ID", "Timestamp", "Temp (°C)", "HEAT [kW]"]),
    "a header cell of two lines": text(header=["member", "time", '"Temp\n(°C)"', "heat"]),
    "a remark of two lines": text([['"cold,\nreally"', *row] for row in ROWS], ["remark", *HEADER]),
    "units in the cells": text([[*row[:2], f"{row[2]} °C", f"{row[3]}m³"] for row in ROWS]),
    "trailing separators": text().replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty rows and a total": text([*ROWS[:3], [""], ["  "], *ROWS[3:], ["Total", "", 1.0, 2.0], [""] * 4]),
    "two exports pasted together": text(ROWS[:8]) + text(ROWS[4:]),
    "newest first": text(ROWS[::-1]),
    "date and clock": text(header=["member", "date", "time", "temp", "heat"], date="%d.%m.%Y,%I:%M %p"),
    "a packed date and a clock": text(header=["member", "date", "time", "temp", "heat"], date="%Y%m%d,%H:%M"),
    "epoch seconds": text(with_times(lambda time: time.timestamp())),
    "epoch milliseconds": text(with_times(lambda time: int(time.timestamp() * 1000))),
    "offsets": text(with_times(lambda time: time.astimezone(timezone(timedelta(hours=time.minute // 15))).isoformat())),
    "midnight without a clock": text().replace(" 00:00:00", ""),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_it_is_saved(tmp_path, form):
    assert_is_the_sample(read(tmp_path, SAVED[form]))


@pytest.mark.parametrize(
    "date",
    [
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d %H:%M UTC",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%y %H:%M",
        "%d-%m-%Y %H:%M",
        "%d-%m-%y %H:%M",
        "%y-%m-%d %H:%M:%S",
        "%y/%m/%d %H:%M",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %H:%M",
        "%a, %d %b %Y %H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%dT%H%M%SZ",
    ],
)
def test_date_spellings(tmp_path, date):
    assert_is_the_sample(read(tmp_path, text(date=date, separator=";")))


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (text(with_times(lambda time: time.timestamp() / 86400 + 25569)), "spreadsheet", {"time_unit": "spreadsheet"}),
        (text(date="%Y%m%d%H%M%S"), "looks like a date", {"time_format": "%Y%m%d%H%M%S"}),
        (text(date="%Y-%j %H:%M"), "give their spelling", {"time_format": "%Y-%j %H:%M"}),
        (text().encode("cp1252"), "--encoding cp1252", {"encoding": "cp1252"}),
        (text().encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        (text(header=["member", "time", "temp1", "heat"]), "is it 'temp1'", {"columns": {"temp": ["T", "temp1"]}}),
        (text(header=["oven", "time", "temp", "heat"]), "repeat a time with other values", {"member": "oven"}),
        (text(header=["member", "when", "temp", "heat"]), "--time COLUMN", {"time": "when"}),
    ],
    ids=range(8),
)
def test_a_message_names_the_option_that_reads_the_file(tmp_path, content, message, remedy):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)
    assert_is_the_sample(read(tmp_path, content, **remedy))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "log.csv: the file is empty"),
        (text([]), "no rows under its header"),
        (text(ROWS[:3], date="%d/%m/%Y %H:%M"), "'12/03/2024 23:00' has its day or its month first"),
        (text(date="%Y-%m-%d %H:%M CET"), "zone by name"),
        ("time;temp;heat\n0;1,234;1\n1;1,235;1\n", "'1,234' in column 'temp' can be read in two ways"),
        (text(number=lambda number: f"({-number})" if number < 0 else str(number)), r"6 cells like '\(2.25\)'"),
        (text(header=["member", "time", "temp", "temp"]), "both called 'temp'"),
        ("time,temp1,heat1,temp2,heat2\n0,1,2,3,4\n", r"columns for each machine \(temp1, temp2\).*one row for each"),
        (text([[*row[:2], "", row[3]] for row in ROWS]), "12 rows are skipped because temp is blank"),
        (text(number=lambda number: f"{number} {'MW' if number < 0 else 'kW'}"), "not plain numbers"),
        (text().replace("Süd", "süd", 1), "'.üd 1' and '.üd 1' may be one member"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_a_point_among_decimal_commas_groups_thousands(tmp_path):
    log = read(tmp_path, "time;temp;heat\n0;999,5;0\n1;1.001;0\n")
    assert log.rows["log"].next_state.item() == 1001
    log = read(tmp_path, "time;temp;heat\n1.000;0,5;0\n2.000;1,5;0\n")
    assert log.spec.step == 1000


def test_a_row_with_a_cell_too_many_is_not_read_askew(tmp_path):
    log = read(tmp_path, text().replace("1250.5", "1250,5"))
    assert skipped(log) == {"it has more cells than the header": 1}
    assert log.summary.skipped[0].first.endswith("log.csv, row 7")
    assert log.summary.transitions == 9


def test_names_that_differ_in_case_are_two_members_if_they_run_together(tmp_path):
    assert list(read(tmp_path, text().replace("007", "süd 1")).rows) == ["Süd 1", "süd 1"]


def test_local_times(tmp_path):
    local = with_times(lambda time: time.astimezone(ZoneInfo("Asia/Kolkata")))
    assert_is_the_sample(read(tmp_path, text(local), time_zone="Asia/Kolkata"))
    with pytest.raises(ValueError, match="'Mars' is not a time zone"):
        read(tmp_path, text(), time_zone="Mars")


def test_the_hour_that_autumn_repeats_is_left_out(tmp_path):
    rows = [["a", f"2024-10-27 0{hour}:00", float(step), 0.0] for step, hour in enumerate([0, 1, 2, 2, 3, 4])]
    log = read(tmp_path, text(rows), time_zone="Europe/Berlin")
    assert log.rows["a"].state[:, 0].tolist() == [0, 4]


def test_a_day_number_and_a_clock(tmp_path):
    log = read(tmp_path, "Day,Clock,temp,heat\n1,23:50,1,0\n2,00:00,2,0\n2,00:10,3,0\n", time=["Day", "Clock"])
    assert log.rows["log"].time.tolist() == [2 * 86400 - 600, 2 * 86400]


def timed(folder, times, title="time", **settings):
    rows = [[time, index, 0] for index, time in enumerate(times.split(","))]
    return read(folder, text(rows, [title, "temp", "heat"]), **settings)


@pytest.mark.parametrize(
    ("title", "times", "settings", "step"),
    [
        ("time (min)", "0,5", {}, 300),
        ("Time [minutes]", "0,5", {}, 300),
        ("time (Hours)", "0,5", {}, 18000),
        ("time [ms since start]", "0,500", {}, 0.5),
        ("time (UTC)", "0,5", {}, 5),
        ("time (unix)", "1700000000000,1700000005000", {}, 5),
        ("time (weeks)", "0,5", {"time_unit": "s"}, 5),
        ("time", "20240131,20240201", {}, 86400),
        ("time [s]", "20240130,20240131", {}, 1),
        ("time", "15/03/24 10:00,15/03/24 10:01", {}, 60),
        ("time", "00:20,00:40,01:00", {}, 1200),
        ("time", "00:20,00:40,01:00", {"step": 20}, 20),
        ("time", "99:40,100:00", {"time_format": "%M:%S"}, 20),
        ("time", "25:40,26:00", {"time_format": "%H:%M"}, 1200),
        ("time [mm:ss]", "0:20,0:40,1:00", {}, 20),
        ("time", "00:59.5,01:00.0", {}, 0.5),
    ],
)
def test_what_a_time_counts(tmp_path, title, times, settings, step):
    log = timed(tmp_path, times, title, **settings)
    assert (log.spec.step, log.summary.transitions) == (step, times.count(","))


@pytest.mark.parametrize(
    ("title", "times", "message"),
    [
        ("time (weeks)", "0,5", "--time-unit"),
        ("time (10 ms)", "0,5", "--time-unit"),
        ("time", "24-03-15 10:00:00,24-03-15 10:01:00", "--time-format '%y-%m-%d"),
        ("time", "25:40,26:00", "--time-format %M:%S"),
    ],
)
def test_unclear_times_are_refused(tmp_path, title, times, message):
    with pytest.raises(ValueError, match=message):
        timed(tmp_path, times, title)


def test_an_hourly_clock_may_be_resampled_to_minutes(tmp_path):
    assert timed(tmp_path, "01:00,02:00", step=60, max_gap=3600).summary.transitions == 60


@pytest.mark.parametrize("order", [1, -1])
def test_a_clock_crosses_midnight(tmp_path, order):
    rows = [[name, f"{hour % 24}:00", hour, 0] for hour in range(12, 60) for name in "ab"]
    for own in read(tmp_path, text(rows[::order])).rows.values():
        assert own.state[:, 0].tolist() == (own.time / 3600).tolist() == [*range(12, 59)]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_typed_files(tmp_path, suffix):
    path = tmp_path / f"log [1].{suffix}"
    FRAME.write_parquet(path) if suffix == "parquet" else FRAME.write_ndjson(path)
    assert_is_the_sample(read_log(spec(), path))
    path.write_text("neither")
    with pytest.raises(ValueError, match=suffix):
        read_log(spec(), path)


def test_a_workbook_with_a_sheet_for_each_member(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx", {"remove_timezone": True}) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported for the audit")
        for name in "007", "Süd 1":
            sheet = book.add_worksheet(name)
            sheet.write(1, 1, "Hall 2")
            sheet.write_row(3, 1, ["date", "time", "temp", "heat"])
            for line, (_, time, *values) in enumerate((row for row in ROWS if row[0] == name), 4):
                sheet.write_datetime(line, 1, time.date(), book.add_format({"num_format": "dd/mm/yy"}))
                sheet.write_datetime(line, 2, time.time(), book.add_format({"num_format": "hh:mm"}))
                sheet.write_row(line, 3, values)
            sheet.write(10, 3, "end")
    assert_is_the_sample(read_log(spec(), tmp_path / "log.xlsx"))


def test_json_lines_as_python_writes_them(tmp_path):
    rows = [{"time": time, "temp": temp, "heat": 1} for time, temp in enumerate([1.5, 2, math.nan, 4, 5])]
    lines = "".join(json.dumps(row) + "\n\n" for row in rows)
    assert read(tmp_path, lines, "log.jsonl").rows["log"].state[:, 0].tolist() == [1.5, 4]
    with pytest.raises(ValueError, match="line 11 is not one JSON object"):
        read(tmp_path, lines + '{"time": 5, "te', "log.jsonl")


def test_a_key_that_first_appears_late_in_json_lines(tmp_path):
    rows = [{"time": time, "temp": 1, "heat": 1} | ({"done": True} if time == 300 else {}) for time in range(301)]
    assert read(tmp_path, "\n".join(map(json.dumps, rows)), "log.jsonl").rows["log"].done[-1]


def test_a_workbook_that_mixes_numbers_with_text_in_decimal_commas(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "temp", "heat"])
        for time, temp in enumerate(["2,5", 1.234, -5, 1.5e-12, 2e21, "0,25"]):
            sheet.write_row(time + 1, 0, [time, temp, 0])
    assert read_log(spec(), tmp_path).rows["log"].state[:, 0].tolist() == [2.5, 1.234, -5, 1.5e-12, 2e21]


def test_data_frames():
    frame = pd.DataFrame(ROWS, columns=HEADER)
    for source in FRAME, FRAME.lazy(), frame, frame.set_index("time"), frame.astype({"member": "category"}):
        assert_is_the_sample(read_log(spec(), source))
