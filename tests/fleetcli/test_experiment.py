import pytest

from tests.fleetcli.running import failure, fleetgp, result


def test_the_papers_experiment_gives_its_tables_and_figures(capsys, tmp_path):
    tables = result(capsys, "experiment", "mountain-car", "--runs", 2, "--out", tmp_path / "new")
    mean = {row["learning"]: row["mean"] for row in tables["Closest distance to the goal"]}
    assert mean["fleet"] < 0.03
    assert mean["fleet"] < min(mean["single"], mean["joint"])
    for row in tables["Mean correlation"]:
        if row["car"] == "learner":
            assert float(row["light"]) > max(0.98, float(row["heavy"]))
    for name in ("values", "distances"):
        assert (tmp_path / "new" / f"mountain-car-{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_same_seed_prints_the_same_table(capsys, tmp_path):
    first, again = (fleetgp(capsys, "experiment", "new-car", "--runs", 1, "--out", tmp_path) for _ in range(2))
    assert first == again
    (line,) = [line for line in first[1].splitlines() if line.startswith("fleet ")]
    assert float(line.split()[1]) < 0.05


@pytest.mark.parametrize("option", [("--runs", 0), ("--seed", -1)])
def test_impossible_numbers_are_refused(capsys, tmp_path, option):
    assert "must be at least" in failure(capsys, "experiment", "pendulum", "--out", tmp_path, *option)
