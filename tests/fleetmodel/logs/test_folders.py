"""Files that are alike are read in bulk, and each must come out as it does alone."""

import numpy as np
import polars as pl
import pytest

from fleetmodel.logs import read_log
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
