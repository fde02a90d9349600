"""Files that are alike are read in bulk, and each must come out as it does alone."""

from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest

from fleetmodel.logs import read_log, records
from tests.fleetmodel.logs.samples import HEADER, ROWS, assert_is_the_sample, read, spec


def test_a_file_for_each_member(tmp_path):
    for (name,), part in pl.DataFrame(ROWS, HEADER, orient="row").group_by("member"):
        part.drop("member").write_csv(tmp_path / f"{name}.csv")
    assert_is_the_sample(read_log(spec(), tmp_path))


def test_file_names_may_give_the_member_the_episode_and_a_signal(tmp_path):
    for name in "a_run1_5kW", "a_run2_7.5kW":
        (tmp_path / f"{name}.csv").write_text("time,temp\n0,1\n1,2\n")
    for pattern in "{member}_{episode}_{heat}kW", "{member}_*_{heat}kW":
        assert read_log(spec(file_name=pattern), tmp_path).rows["a"].action[:, 0].tolist() == [5, 7.5]
    with pytest.raises(ValueError, match="does not fit"):
        read_log(spec(file_name="{member}-{heat}"), tmp_path)


FILES = [
    "time,temp,heat\n1700000000,1,0\n1700000060,2,0\n",
    "time,temp,heat\n1700000000,3,0\n1700000060,4,0",
    "time,temp,heat\n1700000000000,5,0\n1700000060000,6,0\n",
    "time,temp,heat\ns,°C,kW\n0,7,0\n60,8,0\n",
    "time,temp,heat\nmin,°C,kW\n0,7,0\n1,8,0\n",
    "time,temp,heat\n23:58,1,0\n23:59,2,0\n00:00,3,0\n",
    "time,temp,heat\n23:59,1,0\n00:00,2,0\n00:01,3,0\n",
    "time,heat,temp\n0,1,2\n60,3,4\n",
    "time;temp;heat\n0;1,5;0\n60;1,234;0\n",
    "time;temp;heat\n0;1.5;0\n60;1,234.5;0\n120;1,234;0\n",
    "time;temp;heat\n0;1.234,5;0\n60;1.234;0\n",
]


def test_files_read_together_as_they_do_apart(tmp_path):
    apart = [read(tmp_path, content, f"{index:02}.csv").rows for index, content in enumerate(FILES)]
    together = read_log(spec(), tmp_path).rows
    assert len(together) == len(FILES)
    for name, rows in (item for own in apart for item in own.items()):
        np.testing.assert_array_equal(together[name].values, rows.values)


def test_faults_are_found_in_their_own_file(tmp_path):
    for name, last in {"a": "120,3,0", "b": "120,,0", "c": "120,3,0"}.items():
        (tmp_path / f"{name}.csv").write_text(f"time,temp,heat\n0,1,0\n60,2,0\n{last}\n")
    assert read_log(spec(), tmp_path).summary.skipped[0].first.endswith("b.csv, row 4")
    (tmp_path / "b.csv").write_text("time,temp,heat\n0,1,0\n" + "1 2 3,2,0\n" * 3)
    with pytest.raises(ValueError, match=r"b\.csv: column 'time'"):
        read_log(spec(), tmp_path)


def write(folder, name, times):
    (folder / f"{name}.csv").write_text("time;temp;heat\n" + "".join(f"{time};1;0\n" for time in times.split()))
    return folder / f"{name}.csv"


@pytest.mark.parametrize(
    ("first", "second", "step"),
    [
        ("01:00 01:01 01:02 01:03", "00:00 01:00 02:00", 60),
        ("01:00 01:01", "01:00.0 02:00.0", 60),
        ("1,5 2,5", "1.500 2.500", 1),
        ("1.5 2.5", "1,50 2,50", 1),
        ("20240101 20240102", "20240100 20326500", 86400),
        ("23:59:00 00:00:00 00:01:00", "01:03:00 01:02:00 01:01:00 01:00:00", 60),
    ],
)
def test_no_file_decides_how_the_times_of_another_are_read(tmp_path, first, second, step):
    paths = {"a": write(tmp_path, "a", first), "b": write(tmp_path, "b", second)}
    together = read_log(spec(step=step), tmp_path).rows
    for name, path in paths.items():
        np.testing.assert_array_equal(together[name].values, read_log(spec(step=step), path).rows[name].values)


@pytest.mark.parametrize(
    ("first", "times", "message"),
    [
        (0.5, "1,500 2,500", "two ways"),
        (0, "0 1x 2y 3z 4", "cannot be read"),
        (10000, "45363 45364", "spreadsheet"),
    ],
)
def test_a_file_that_is_refused_alone_is_refused_among_others(tmp_path, first, times, message):
    write(tmp_path, "a", " ".join(str(first + row) for row in range(600)))
    for source in write(tmp_path, "b", times), tmp_path:
        with pytest.raises(ValueError, match=message):
            read_log(spec(), source)


@pytest.mark.parametrize("times", ["0 0.5 1", "01:00 01:01", "23:59:59 00:00:00", "2024-01-30 2024-01-31"])
def test_files_that_agree_are_read_at_once(tmp_path, monkeypatch, times):
    monkeypatch.setattr(records, "read_columns", reader := Mock(wraps=records.read_columns))
    assert len(read_log(spec(), [write(tmp_path, name, times) for name in "abc"]).rows) == 3
    assert reader.call_count == 1
