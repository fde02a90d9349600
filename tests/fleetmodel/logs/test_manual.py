"""The examples of docs/logs.md."""

import re
from pathlib import Path

import polars as pl

from tests.fleetcli.running import tanks

MANUAL = (Path(__file__).parents[3] / "docs/logs.md").read_text()


def example(language):
    (block,) = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    return block


def test_the_spec_and_the_library_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fleet.toml").write_text(example("toml"))
    Path("logs").mkdir()
    for seed, (name, column) in enumerate({"Cell1_1C_0degC": "LogTempMid", "Cell2_1C_25degC": "LogTemp001"}.items()):
        level, time = pl.col("level"), 120 * pl.int_range(pl.len())
        columns = {"Prog Time": time, "Voltage": level, "Current": "pump", column: 20 + level}
        Path(f"logs/{name}.csv").write_text("Tester,7\n\n" + tanks("a", 60, seed).select(**columns).write_csv())
    exec(example("python"), found := {})
    assert {name: rows.context[0, 0] for name, rows in found["log"].rows.items()} == {"Cell1": 0, "Cell2": 25}
    assert "Cell2" in Path("report.html").read_text()
