"""`fleetgp init` writes a spec that reads the log it was given."""

import polars as pl
import pytest

from fleetmodel import FleetSpec
from fleetmodel.logs import read_log
from tests.fleetcli.running import failure, result, tanks


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(signals):
    return [signal.name for signal in signals]


def test_an_export_with_its_own_names(capsys):
    log = tanks().select(
        pl.int_range(pl.len()).alias("Row"),
        pl.from_epoch("time").dt.strftime("%d.%m.%Y %H:%M").alias("Logged at"),
        pl.col("member").alias("Tank"),
        pl.col("level").alias('Level "top" [m]'),
        pl.col("pump").round().alias("Valve"),
        pl.col("pump").reverse().alias("Outside (°C)"),
        pl.lit(3).alias("Firmware"),
        pl.lit("ok").alias("Status"),
    )
    log.write_csv("export.csv", separator=";", decimal_comma=True)
    assert result(capsys, "init", "export.csv")["log"]["transitions"] == 447
    spec = FleetSpec.load("fleet.toml")
    assert (spec.name, spec.step, spec.log.member, spec.log.time) == ("export", 60, "Tank", ("Logged at",))
    assert [(signal.name, signal.unit) for signal in spec.signals] == [
        ('Level "top"', "m"),
        ("Valve", None),
        ("Outside", "°C"),
    ]
    assert (names(spec.action), spec.action[0].values, names(spec.context)) == (["Valve"], (0, 1), ["Outside"])
    assert list(read_log(spec, "export.csv").rows) == ["a", "b", "c"]


def test_the_commented_reward_works_as_it_is(capsys, tmp_path):
    tanks().write_parquet("log.parquet")
    result(capsys, "init", "log.parquet", "--action", "pump")
    above, _, reward = (tmp_path / "fleet.toml").read_text().partition("# [reward]")
    (tmp_path / "fleet.toml").write_text(above + "[reward]" + reward.replace("# ", ""))
    spec = FleetSpec.load("fleet.toml")
    assert (names(spec.state), list(spec.reward.goal)) == (["level"], ["level"])
    assert 0 < spec.action[0].low < 0.05 < 0.95 < spec.action[0].high < 1


def test_a_column_that_some_files_lack_is_only_mentioned(capsys, tmp_path):
    tanks("a").drop("member").write_csv("a.csv")
    tanks("b").drop("member", "pump").write_csv("b.csv")
    assert result(capsys, "init", "a.csv", "b.csv")["state"] == ["level"]
    assert "but only in some files" in (tmp_path / "fleet.toml").read_text()


def test_a_folder_with_a_plain_name_does_not_name_the_fleet(capsys, tmp_path):
    (tmp_path / "tanks/data/raw").mkdir(parents=True)
    tanks().write_csv("tanks/data/raw/log.csv")
    result(capsys, "init", "tanks/data/raw")
    assert FleetSpec.load("fleet.toml").name == "tanks"


def test_a_unit_in_the_cells_goes_into_the_spec(capsys):
    tanks().with_columns(pl.format("{} m", "level").alias("level")).write_csv("log.csv")
    result(capsys, "init", "log.csv")
    assert FleetSpec.load("fleet.toml").state[0].unit == "m"


def test_no_file_is_overwritten_unasked(capsys, tmp_path):
    tanks().write_csv("log.csv")
    (tmp_path / "fleet.toml").write_text("mine")
    assert "--force" in failure(capsys, "init", "log.csv")
    assert "one of the inputs" in failure(capsys, "init", "log.csv", "--out", "log.csv", "--force")
    assert "called 'depth'" in failure(capsys, "init", "log.csv", "--state", "depth", "--force")
    assert (tmp_path / "fleet.toml").read_text() == "mine"
