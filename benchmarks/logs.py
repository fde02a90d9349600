"""How fast logs are read, imported and evaluated: python -m benchmarks.logs {read,import,evaluate}"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from fleetcli.terminal import table
from fleetmodel import FleetSpec
from fleetmodel.logs import read_log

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


def fastest(work: Callable[[], object], repeats: int = 5) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def reading(folder: Path, rows: int, seed: int) -> None:
    """`read_log` against the call of polars that loads the same file, with its dates."""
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
    for case, (frame, kind, options) in cases.items():
        path = folder / f"log.{kind}"
        getattr(frame, f"write_{kind}")(path, **options)
        options |= {"try_parse_dates": True} if kind == "csv" and frame is dated else {}
        floor = fastest(lambda: getattr(pl, f"read_{kind}")(path, **options))  # noqa: B023
        ours = fastest(lambda: read_log(spec, path))  # noqa: B023
        results.append({"log": case, "polars_s": floor, "read_log_s": ours, "ratio": ours / floor})
    table(results, f"Reading {rows:,} rows")


def main() -> None:
    parts = {"read": reading}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[arguments.part](Path(folder), arguments.rows, arguments.seed)


if __name__ == "__main__":
    main()
