"""`fleetgp fit` and `fleetgp predict`."""

import numpy as np
import polars as pl
import pytest

from fleetcli.main import main
from fleetmodel import FleetModel
from tests.fleetcli.running import SPEC, failure, fleetgp, result, tanks

NAMES = "007", "=1+1", "<b>c</b>"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    (folder / "fleet.toml").write_text(SPEC)
    tanks(NAMES).write_csv(folder / "log.csv")
    assert main(["fit", f"{folder}/log.csv", "--spec", f"{folder}/fleet.toml", "--out", f"{folder}/model.npz"]) == 0
    return folder / "model.npz"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_row_gets_the_librarys_prediction_in_the_logs_order(capsys, fitted):
    log = tanks(NAMES, steps=40, seed=1).with_columns(pl.col("level", "pump").shift().over("member").name.suffix("_"))
    log = log.sample(fraction=1, shuffle=True, seed=0)
    log.write_csv("later.csv")
    assert result(capsys, "predict", fitted, "later.csv", "--out", "out.parquet")["rows"] == 120
    found = pl.read_parquet("out.parquet")
    assert found.columns == ["member", "episode", "time", "level_mean", "level_std", "level_low", "level_high"]
    assert found.select("member", pl.col("time").cast(int)).equals(log.select("member", "time"))

    model = FleetModel.load(fitted)
    for name in NAMES:
        own = log.filter(member=name)
        expected = model.member(name).predict(own[["level"]], own[["pump"]], past=own[["level_", "pump_"]].to_numpy())
        np.testing.assert_allclose(found.filter(member=name)[:, 3:], np.hstack(expected))
    steps = log.hstack(found[["level_mean"]]).sort("member", "time")
    missed = steps.select((pl.col("level").shift(-1) - pl.col("level_mean")).over("member").abs().mean()).item()
    assert missed < 0.01


def test_blanks_newcomers_and_formulas(capsys, fitted, tmp_path):
    (tmp_path / "later.csv").write_text(
        "member,time,level,pump\n=1+1,0,1,0.5\n=1+1,60,,0.5\nnew,0,1,0.5\n007,-60,1,0\n"
    )
    summary = result(capsys, "predict", fitted, "later.csv")
    assert (summary["blank"], summary["newcomers"]) == (1, ["new"])
    found = pl.read_csv("predictions.csv")
    assert found.select("member", "time").rows() == [("'=1+1", 0), ("'=1+1", 60), ("new", 0), ("007", -60)]
    known, blank, new, _ = found["level_std"]
    assert blank is None
    assert known < new


def test_failures_are_one_line_that_says_what_to_do(capsys, fitted, tmp_path):
    tanks().rename({"pump": "Pumpe"}).write_csv("log.csv")
    assert "fleetgp init" in failure(capsys, "fit", "log.csv")
    (tmp_path / "fleet.toml").write_text(SPEC)
    assert "--column pump=COLUMN" in failure(capsys, "fit", "log.csv")
    assert "absent.csv" in failure(capsys, "fit", "absent.csv")
    assert "max_gap" in failure(capsys, "fit", "log.csv", "--max-gap", "soon")
    assert "one of the inputs" in failure(capsys, "predict", fitted, "log.csv", "--out", "log.csv")
    assert "model" in failure(capsys, "predict", "log.csv", "log.csv")
    assert fleetgp(capsys, "fit", "log.csv", "--out", "nowhere/model.npz")[0] == 2
    assert result(capsys, "predict", fitted, "log.csv", "--column", "pump=Pumpe")["blank"] == 0
