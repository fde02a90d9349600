"""Each REST call on small and large inputs, beside the library's time for the same work plus a bare echo."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx
import polars as pl

from benchmarks.service.served import load, sampled, seconds, serving, settle
from benchmarks.service.wrk import echoing
from fleetcli.terminal import table
from fleetserver.process import ServerProcess
from fleetsim.plants import CartPole, MountainCar, Pendulum


def add_options(parser):
    pass


def run(options):
    with (
        echoing() as echo,
        serving(options, auto_refit=False) as (server, admin),
        httpx.Client(trust_env=False) as http,
    ):
        http.headers["Authorization"] = f"Bearer {server.token}"
        results = []
        for kind, members, rows in (MountainCar, 3, 200), (CartPole, 20, 100):
            fleet = load(admin, sampled(kind, members, rows, options.seed))
            admin.refit(fleet)
            settle(admin)
            results += member_calls(
                http, f"{server.url}/v1/fleets/{fleet}/members/m0", echo, admin.bundle(fleet, "m0"), kind, options.seed
            )
        results += [*exports(admin, options.seed), start_up(), help_text()]
    table(
        [
            {"call": name, "ms": 1e3 * ours, "floor_ms": 1e3 * floor, "ratio": ours / floor}
            for name, ours, floor in results
        ]
    )


def member_calls(http, url, echo, bundle, kind, seed):
    rows, predictor = sampled(kind, 1, 10_000, seed + 1)["m0"], bundle.predictor
    state, action = rows.state, rows.action
    cases = [
        ("predict", "1 row", predictor.predict, {"state": state[0], "action": action[0]}, 200),
        ("predict", "10,000 rows", predictor.predict, {"state": state, "action": action}, 3),
        ("rollout", "24 steps", predictor.rollout, {"state": state[0], "actions": action[:24]}, 20),
        ("rollout", "1,000 steps", predictor.rollout, {"state": state[0], "actions": action[:1000]}, 3),
        ("act", bundle.policy.planner, bundle.policy.act, {"state": state[0] / 10}, 50),
    ]
    for call, size, own, given, repeats in cases:
        body = {name: value.tolist() for name, value in given.items()}

        def post(where, body=body):
            http.post(where, json=body).raise_for_status()

        post(f"{url}/{call}")
        floor = seconds(lambda own=own, given=given: own(**given), repeats) + seconds(lambda: post(echo), repeats)
        yield f"{kind.spec.name}: {call}, {size}", seconds(lambda call=call: post(f"{url}/{call}"), repeats), floor
    floor = seconds(bundle.to_bytes, 50) + seconds(lambda: http.post(echo, json={}), 50)
    yield f"{kind.spec.name}: bundle", seconds(lambda: http.get(f"{url}/bundle").raise_for_status(), 50), floor


def exports(admin, seed):
    """The floor is polars writing the same table from memory."""
    for members, rows in (3, 1000), (10, 100_000), (10_000, 100):
        fleet = load(admin, sampled(Pendulum, members, rows, seed))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "rows.csv"
            ours = seconds(lambda fleet=fleet, path=path: admin.export(fleet, path), 3)
            frame = pl.read_csv(path)
            assert len(frame) == members * rows
            yield (
                f"export, {members:,} members of {rows:,} rows",
                ours,
                seconds(lambda frame=frame, path=path: frame.write_csv(path), 3),
            )
        admin.delete_fleet(fleet)


def start_up():
    """From nothing to the first answer. The floor is importing the libraries that the service stands on."""

    def first_answer():
        with tempfile.TemporaryDirectory() as folder:
            server = ServerProcess(folder)
            took = seconds(lambda: httpx.get(f"{server.start().url}/readyz", trust_env=False).raise_for_status())
            server.stop()
        return took

    imports = [
        sys.executable,
        "-c",
        "import fastapi, uvicorn, sqlalchemy, alembic.command, scipy.linalg, scipy.optimize",
    ]
    return (
        "start-up",
        sorted(first_answer() for _ in range(3))[1],
        seconds(lambda: subprocess.run(imports, check=True), 3),
    )


def help_text():
    """The floor is a program that only imports NumPy."""
    lines = [Path(sys.executable).with_name("fleetgp"), "--help"], [sys.executable, "-c", "import numpy"]
    return "fleetgp --help", *(seconds(partial(subprocess.check_output, line), 9) for line in lines)
