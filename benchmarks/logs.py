"""How fast logs are read, imported and evaluated, and the dashboard opens: python -m benchmarks.logs PART"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.service.served import batch, load, settle
from benchmarks.service.wrk import wrk
from benchmarks.timing import fastest
from fleetcli.terminal import table
from fleetmodel import FleetModel, FleetSpec
from fleetmodel.logs import read_log
from fleetserver.process import ServerProcess

START = 1_704_067_200


def fleet_log(members: int, rows: int, states: int = 2, seed: int = 0) -> tuple[FleetSpec, pl.DataFrame]:
    """Damped, driven machines that differ in gain and damping, logged every ten seconds."""
    rng = np.random.default_rng(seed)
    gain, damping = rng.uniform(0.5, 1.5, (2, members, 1))
    mixing, push = rng.normal(0, states**-0.5, (states, states)), rng.uniform(-1, 1, (rows, members, 1))
    state = rng.normal(0, 0.01, (rows, members, states))
    for step in range(1, rows):
        before = state[step - 1]
        state[step] += before * (1 - 0.2 * damping) + 0.1 * np.sin(before @ mixing) + 0.5 * gain * push[step - 1]
    names = [f"x{index}" for index in range(states)]
    frame = pl.DataFrame(
        np.concatenate([state, push], axis=2).swapaxes(0, 1).reshape(-1, states + 1).round(4), [*names, "u"]
    )
    frame = frame.select(
        pl.format("machine-{}", pl.int_range(pl.len()) // rows).alias("member"),
        (START + 10 * (pl.int_range(pl.len()) % rows)).alias("time"),
        pl.all(),
    )
    return FleetSpec.model_validate({"name": "bench", "state": names, "action": ["u"], "model": {"history": 1}}), frame


def reading(folder: Path, options: argparse.Namespace) -> None:
    """`read_log` against the call of polars that loads the same file, with its dates."""
    rows, seed = 1_000_000, options.seed
    spec, plain = fleet_log(1000, rows // 1000, 4, seed)
    dated = plain.with_columns(pl.from_epoch("time"))
    many = fleet_log(10_000, rows // 10_000, 4, seed)[1]
    jitter = np.random.default_rng(seed).uniform(-4, 4, len(plain)).round(2)
    german = {"separator": ";", "decimal_comma": True}
    cases = {
        "CSV": (plain, "csv", {}),
        "CSV, 10,000 members": (many, "csv", {}),
        "CSV, in order of time": (plain.sort("time", maintain_order=True), "csv", {}),
        "CSV, ISO dates": (dated, "csv", {}),
        "CSV, semicolons and decimal commas": (plain, "csv", german),
        "CSV, shuffled": (plain.sample(fraction=1, shuffle=True, seed=seed), "csv", {}),
        "CSV, irregular and resampled": (plain.with_columns(pl.col("time") + jitter), "csv", {}),
        "JSON Lines": (plain, "ndjson", {}),
        "Parquet": (dated, "parquet", {}),
    }
    results = []
    for case, (frame, kind, dialect) in cases.items():
        path = folder / f"log.{kind}"
        getattr(frame, f"write_{kind}")(path, **dialect)
        dialect |= {"try_parse_dates": True} if kind == "csv" and frame is dated else {}
        floor = fastest(lambda: getattr(pl, f"read_{kind}")(path, **dialect))  # noqa: B023
        ours = fastest(lambda: read_log(spec, path))  # noqa: B023
        results.append({"log": case, "polars_s": floor, "read_log_s": ours, "ratio": ours / floor})
    (files := folder / "files").mkdir()
    for (name,), own in plain.group_by("member"):
        own.drop("member").write_csv(files / f"{name}.csv")
    floor, ours = fastest(lambda: [*map(pl.read_csv, files.iterdir())], 2), fastest(lambda: read_log(spec, files), 2)
    results.append({"log": "CSV, a file for each member", "polars_s": floor, "read_log_s": ours, "ratio": ours / floor})
    table(results, f"Reading {rows:,} rows")


def command(folder: Path, *words: object) -> float:
    """The seconds that a `fleetgp` command takes, with its start-up."""
    line = [sys.executable, "-m", "fleetcli", *map(str, words)]
    return fastest(lambda: subprocess.run(line, cwd=folder, check=True, capture_output=True), 1)


def written(folder: Path, size: str, seed: int) -> tuple[FleetSpec, pl.DataFrame]:
    spec, frame = fleet_log(*map(int, size.split("x")), seed=seed)
    frame.write_csv(folder / "log.csv")
    (folder / "fleet.json").write_text(spec.model_dump_json())
    return spec, frame


def importing(folder: Path, options: argparse.Namespace) -> None:
    """The whole command, from the CSV file, against durable REST batches of 100 rows on the same server."""
    results = []
    with ServerProcess(folder / "data", auto_refit=False) as server, server.admin() as admin:
        for size in options.sizes or ["1000x1000x2", "10000x100x2", "10x100000x2"]:
            spec, frame = written(folder, size, options.seed)
            words = "import", "log.csv", "--spec", "fleet.json", "--fleet", size, "--url", server.url
            first, again = (command(folder, *words, "--data-dir", "data") for _ in range(2))
            log = read_log(spec, frame.head(101))
            admin.put_fleet(log.spec)
            tokens = {name: admin.add_member(spec.name, name) for name in map(str, range(50))}
            rest = 100 * wrk(server.url, spec.name, tokens, "transitions", batch(log.rows["machine-0"]), 2).per_second
            admin.delete_fleet(spec.name)
            rate = admin.fleet(size).transitions / first
            results.append(
                {"size": size, "s": first, "again_s": again, "rows/s": rate, "REST": rest, "share": rate / rest}
            )
    table(results, "Importing (members x rows x state signals)")


def evaluating(folder: Path, options: argparse.Namespace) -> None:
    """Each command, against one fit of the whole log in the library."""
    results = []
    for size in options.sizes or ["3x50x2", "20x1000x2", "20x300x10", "1000x100x2"]:
        log = read_log(*written(folder, size, options.seed))
        floor = fastest(lambda: FleetModel.fit(log.spec, log.rows), 1)  # noqa: B023
        spec = "--spec", "fleet.json"
        lines = {"init": ["log.csv", "--force"], "fit": ["log.csv", *spec], "predict": ["model.npz", "log.csv"]}
        found = {
            f"{name}_s": command(folder, name, *rest) for name, rest in (lines | {"evaluate": lines["fit"]}).items()
        }
        results.append({"size": size, "library_fit_s": floor, **found, "fits": found["evaluate_s"] / floor})
    table(results, "Commands (members x rows x state signals)")


def dashboard(folder: Path, options: argparse.Namespace) -> None:
    """From the address to the last table and the last plot in Chromium, against a page with one empty plot."""
    from playwright.sync_api import sync_playwright

    results = []
    with ServerProcess(folder, auto_refit=False) as server, server.admin() as admin, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def opening(place: str, plots: int) -> list[float]:
            with browser.new_context() as context:
                page, began = context.new_page(), time.perf_counter()
                page.goto(f"{server.url}/#token={server.token}&{place}")
                page.wait_for_function("() => document.querySelector('.tile, table')")
                tables = time.perf_counter() - began
                if not place:
                    page.add_script_tag(url="dashboard/plotly.min.js")
                    page.evaluate("() => Plotly.newPlot(document.querySelector('.card'), [{y: [1]}]).then(() => 0)")
                page.wait_for_function(f"() => document.querySelectorAll('.plot-container').length >= {plots}")
                return [tables, time.perf_counter() - began]

        for size in options.sizes or ["3x100x2", "10000x30x2", "3x100000x2"]:
            spec, frame = fleet_log(*map(int, size.split("x")), seed=options.seed)
            admin.refit(load(admin, read_log(spec.model_copy(update={"name": size}), frame).rows))
            settle(admin)
            pages = {"floor": ("", 1), "fleet": (f"fleet={size}", 2), "member": (f"fleet={size}&member=machine-1", 2)}
            for name, page in pages.items():
                tables, plots = np.median([opening(*page) for _ in range(3)], axis=0)
                results.append({"size": size, "page": name, "tables_s": tables, "plots_s": plots})
    table(results, "Opening a page with an empty browser cache (members x rows x state signals)")


def main() -> None:
    parts = {"read": reading, "import": importing, "evaluate": evaluating, "dashboard": dashboard}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--sizes", nargs="+", metavar="MEMBERSxROWSxSIGNALS")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](Path(folder), options)


if __name__ == "__main__":
    main()
