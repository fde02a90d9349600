"""A small log, and ways to read it."""

from datetime import UTC, datetime, timedelta

import numpy as np

from fleetmodel import FleetSpec
from fleetmodel.logs import read_log

START = datetime(2024, 3, 12, 23, 0, tzinfo=UTC)
HEADER = ["member", "time", "temp", "heat"]
ROWS = [
    [member, START + timedelta(minutes=15 * step), 1200.5 + 10 * step + offset, step - 2.25]
    for offset, member in enumerate(["007", "Süd 1"])
    for step in range(6)
]


def spec(history=1, step=None, state=("temp",), action=("heat",), **log):
    given = {"name": "ovens", "state": state, "action": action, "model": {"history": history}}
    return FleetSpec.model_validate(given | {"step": step, "log": log})


def text(rows=ROWS, header=HEADER, separator=",", date="%Y-%m-%d %H:%M:%S", number=str):
    def cell(value):
        return (
            value.strftime(date) if isinstance(value, datetime) else value if isinstance(value, str) else number(value)
        )

    return "".join(separator.join(map(cell, row)) + "\n" for row in [header, *rows])


def read(folder, content, name="log.csv", **settings):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_log(spec(**settings), folder / name)


def assert_is_the_sample(log):
    assert list(log.rows) == ["007", "Süd 1"]
    assert log.spec.step == 900
    for offset, rows in enumerate(log.rows.values()):
        steps = np.arange(5)
        np.testing.assert_array_equal(rows.time, START.timestamp() + 900 * steps)
        np.testing.assert_array_equal(rows.state[:, 0], 1200.5 + 10 * steps + offset)
        np.testing.assert_array_equal(rows.next_state, rows.state + 10)
        np.testing.assert_array_equal(rows.action[:, 0], steps - 2.25)
        np.testing.assert_array_equal(rows.past[:, 0], [[np.nan] * 2, *rows.inputs[:-1, :2]])


def skipped(log):
    return {skip.reason: skip.rows for skip in log.summary.skipped}
