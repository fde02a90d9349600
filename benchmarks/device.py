"""The device SDK beside its floors: python -m benchmarks.device"""

import argparse
import json
import os
import socket
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.install import CHECKOUT, install
from fleetcli.terminal import table
from fleetclient import Device
from fleetmodel import FleetSpec, Transitions
from fleetserver.process import ServerProcess
from fleetsim.plants import Pendulum

IDLE = {"send_every": 3600, "poll_every": 3600}
BACKLOG = 50_000

LIBRARIES = "import httpcore, httpx, numpy.random; from pydantic import BaseModel"
RUNNING = """
import sys
from fleetclient import Device
url, fleet, token, directory, steps = sys.argv[1:]
with Device(url, fleet=fleet, member="one", token=token, directory=directory, poll_every=1) as device:
    state = [1.0] * len(device.spec.state)
    for _ in range(int(steps)):
        action = device.act(state)
        device.record(state, action, device.predict(state, action).mean)
    if int(steps) > 1:
        for _ in range(100):
            device.record([state] * 100, [action] * 100, [state] * 100)
        device.sync()
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
    device.close(timeout=0)
"""


def pair(call, floor, repeats):
    """The median milliseconds of each, taken in turns so that both meet the same disk and the same noise."""
    seconds = np.empty((repeats, 2))
    for row in seconds:
        for column, each in enumerate((call, floor)):
            began = time.perf_counter()
            each()
            row[column] = time.perf_counter() - began
    return 1000 * np.median(seconds, axis=0)


def result(what, against, milliseconds):
    ours, floor = milliseconds
    return {"call": what, "ms": ours, "floor": against, "floor_ms": floor, "ratio": ours / floor}


def wide_fleet(rng):
    """Twenty state signals, four actions, and two steps of history."""
    spec = FleetSpec.model_validate(
        {
            "name": "wide",
            "state": [f"x{number}" for number in range(20)],
            "action": [{"name": f"u{number}", "low": -1, "high": 1} for number in range(4)],
            "model": {"history": 2},
            "reward": {"kind": "quadratic", "weights": {"x0": 1, "x1": 1}},
            "control": {"horizon": 10},
        }
    )
    mixing = rng.normal(0, 0.2, (24, 20))

    def sample(count, rng):
        inputs = rng.uniform(-1, 1, (count, 24))
        next_state = inputs[:, :20] + np.tanh(inputs @ mixing) + rng.normal(0, 0.01, (count, 20))
        return Transitions(state=inputs[:, :20], action=inputs[:, 20:], next_state=next_state)

    return spec, sample


def local_calls(device, rows, directory):
    state, action, after = rows.state[0], rows.action[0], rows.next_state[0]
    predictor, policy = device.bundle.predictor, device.bundle.policy
    with (directory / "floor").open("wb", buffering=0) as file:

        def append(count):
            block = np.hstack([rows.state[:count], rows.action[:count], rows.next_state[:count]])
            return lambda: (file.write(json.dumps(block.tolist()).encode()), os.fsync(file.fileno()))

        one = pair(lambda: device.record(state, action, after), append(1), 500)
        many = pair(
            lambda: device.record(rows.state[:1000], rows.action[:1000], rows.next_state[:1000]), append(1000), 9
        )
    device.record(state, action, state)
    return [
        result("record, 1 row", "JSON, append, fsync", one),
        result("record, 1,000 rows", "JSON, append, fsync", many),
        result(
            "predict",
            "the library's",
            pair(lambda: device.predict(state, action), lambda: predictor.predict(state, action), 500),
        ),
        result("act", "the library's", pair(lambda: device.act(state), lambda: policy.act(state), 30)),
    ]


def uploads(device, server, rows):
    """A backlog, against the same rows posted from memory in batches of the same size."""
    device.sync()
    columns = {"state": rows.state, "action": rows.action, "next_state": rows.next_state}
    path = f"/v1/fleets/{device.fleet}/members/two/transitions"
    with httpx.Client(
        base_url=server.url, headers={"Authorization": f"Bearer {server.token}"}, trust_env=False
    ) as http:

        def post():
            for first in range(0, len(rows.state), 1000):
                batch = {name: column[first : first + 1000].tolist() for name, column in columns.items()}
                http.post(path, json=batch).raise_for_status()

        idle = pair(device.sync, lambda: http.get("/healthz"), 200)
        device.record(**columns)
        backlog = pair(device.sync, post, 1)
    return [
        result("sync, nothing new", "GET /healthz", idle),
        result(f"sync, {len(rows.state):,} rows", "httpx from memory", backlog),
    ]


def hanging(connect, server, rows):
    """Steps in turn of one device whose server answers and one whose server never does, both sending in earnest."""
    state, action = rows.state[0], rows.action[0]
    connect("two", server.url).close()
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        connect("two", f"http://127.0.0.1:{listener.getsockname()[1]}", sync=False) as stuck,
        connect("one", server.url) as well,
    ):
        record = pair(lambda: stuck.record(state, action, state), lambda: well.record(state, action, state), 2000)
        act = pair(lambda: stuck.act(state), lambda: well.act(state), 200)
        stuck.close(timeout=0)
    return [
        result("record, server hangs", "server answers", record),
        result("act, server hangs", "server answers", act),
    ]


def run(python, *arguments):
    return subprocess.check_output([python, "-I", "-c", *map(str, arguments)])


def measure(server, python, spec, sample, directory, backlog):
    rng = np.random.default_rng(20)
    with server.admin() as admin:
        admin.put_fleet(spec)
        tokens = {name: admin.add_member(spec.name, name) for name in ("one", "two")}
        for name in tokens:
            admin.send(spec.name, name, sample(500, rng))
        admin.refit(spec.name)
        admin.pin(spec.name)  # so that a sync measures the upload, and not the model's update

    def connect(name, url, sync=True, **options):
        device = Device(url, fleet=spec.name, member=name, token=tokens[name], directory=directory / name, **options)
        if sync:
            device.sync()
        return device

    rows = sample(backlog, rng)
    with connect("one", server.url, **IDLE) as device:
        results = local_calls(device, rows, directory) + uploads(device, server, rows)
        kilobytes = len(device.bundle.to_bytes()) / 1000
    if spec.name == "pendulum":
        results += hanging(connect, server, rows)
    program = python, RUNNING, server.url, spec.name, tokens["one"], directory / "one"
    start = pair(lambda: run(*program, 1), lambda: run(python, LIBRARIES), 7)
    with server.admin() as admin:
        admin.unpin(spec.name)  # so that new bundles keep arriving
    megabytes = int(run(*program, 3000 if spec.name == "pendulum" else 30)) * 1024 / 1e6
    title = f"{spec.name}: a bundle of {kilobytes:,.0f} kB, at most {megabytes:.1f} MB resident"
    table([*results, result("start to first step", "importing its libraries", start)], title)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.device")
    parser.add_argument("--python", help="the interpreter of a device install (default: make one)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ServerProcess(Path(scratch, "server"), auto_refit=False) as server:
        python = arguments.python or install(Path(scratch, "install"), CHECKOUT) / "python"
        measure(server, python, Pendulum.spec, partial(Pendulum().sample, noise=0.01), Path(scratch, "small"), BACKLOG)
        measure(server, python, *wide_fleet(np.random.default_rng(20)), Path(scratch, "wide"), BACKLOG // 5)


if __name__ == "__main__":
    main()
