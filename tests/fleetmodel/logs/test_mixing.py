"""A file without a member column is one member, unless another column shows that it is not."""

import numpy as np
import polars as pl
import pytest

from fleetmodel.logs import read_log
from tests.fleetmodel.logs.samples import HEADER, read, spec, text


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("names", ["AB" * 20, "ABBABAAB" * 5, (7, 12) * 20, (1, 2, 2, 1, 2, 1, 1, 2) * 5])
def test_machines_that_take_turns_are_not_merged(tmp_path, names, suffix):
    rows = [
        [name, row // 2 * 60 + row % 2 * 3, 50 * (name == names[1]) + row / 10, 0] for row, name in enumerate(names)
    ]
    frame, path = pl.DataFrame(rows, ["turbine", *HEADER[1:]], orient="row"), tmp_path / f"log.{suffix}"
    getattr(frame, f"write_{suffix.replace('xlsx', 'excel')}")(path)
    with pytest.raises(ValueError, match="--member 'turbine'"):
        read_log(spec(step=60), path)
    assert list(read_log(spec(step=60, member="turbine"), path).rows) == [str(name) for name in names[:2]]
    assert list(read_log(spec(step=60, file_name="{member}"), path).rows) == ["log"]


@pytest.mark.parametrize(("notes", "step"), [("A" * 20 + "B" * 20, 60), ("ABBABAAB" * 5, 60), ("MTWHFAS" * 5, 86400)])
def test_a_status_or_a_weekday_is_no_member(tmp_path, notes, step):
    rows = [[note, row * step, row, 0] for row, note in enumerate(notes)]
    assert list(read(tmp_path, text(rows, ["note", *HEADER[1:]])).rows) == ["log"]


def test_the_finest_column_is_named_and_a_damaged_remark_passed_over(tmp_path):
    rows = [['"5" pipe', "NS"[row % 2], row % 4, 15 * row, 50 * (row % 2) + row % 4, 0] for row in range(80)]
    header = ["remark", "hall", "oven", *HEADER[1:]]
    with pytest.raises(ValueError, match="--member 'oven', or --member 'hall'"):
        read(tmp_path, text(rows, header))
    assert read(tmp_path, text(rows[::4], header)).summary.transitions == 19


def wander(rng, *shape):
    """Slow signals about one level."""
    values = rng.normal(size=shape)
    for row in range(1, len(values)):
        values[row] += 0.8 * values[row - 1]
    return values


@pytest.mark.parametrize("state", [["temp"], ["oven", "temp"]])
def test_numbered_machines_about_one_level_are_not_merged(state):
    temp = wander(np.random.default_rng(0), 100, 5).ravel()
    frame = pl.DataFrame({"oven": np.arange(500) % 5 + 101, "time": 12 * np.arange(500), "temp": temp, "heat": 0})
    with pytest.raises(ValueError, match="--member 'oven'"):
        read_log(spec(state=state), frame)


@pytest.mark.parametrize("column", ["heartbeat", "counter", "hour", "rounded", "dice"])
@pytest.mark.parametrize("rows", [30, 1000])
def test_other_whole_numbers_are_no_members(column, rows):
    rng, row = np.random.default_rng(0), np.arange(rows)
    temp = 10 * np.sin(row * np.pi / 12) if column == "hour" else wander(rng, rows)
    numbers = {"heartbeat": row % 2, "counter": row % 8, "hour": row % 24, "rounded": (temp + 20).round()}
    frame = pl.DataFrame({"time": 3600 * row if column == "hour" else row, "temp": temp, "heat": 0})
    frame = frame.with_columns(other=numbers.get(column, rng.integers(6, size=rows)))
    for state in ["temp"], ["temp", "other"]:
        assert read_log(spec(state=state), frame).summary.transitions == rows - 1


@pytest.mark.parametrize("column", ["setpoint", "relay", "switch", "position", "phase", "stroke", "msg_id"])
@pytest.mark.parametrize("step", [None, 60])
def test_a_column_that_the_state_goes_with_is_no_member(column, step):
    rng, row = np.random.default_rng(0), np.arange(600)
    level = rng.integers(2, size=600)
    values, temp = {
        "setpoint": (20 + 20 * level, 20 + 20 * level),
        "relay": (level, level),
        "switch": (np.where(level, "on", "off"), level),
        "position": (row % 12 * 30, np.sin(row * np.pi / 6)),
        "phase": (row % 4, np.sin(row * np.pi / 2 + 0.3)),
        "stroke": (row % 4, np.sin(row * np.pi / 2 + 0.3) * (1 + row / 600)),
        "msg_id": (row % 16, wander(rng, 600)),
    }[column]
    frame = pl.DataFrame({"time": 60 * row, "temp": temp + rng.normal(0, 0.02, 600), "heat": 0, column: values})
    assert read_log(spec(step=step), frame).summary.transitions == 599
