"""The same service on a Dask cluster of real processes."""

import json
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tests.conftest import require
from tests.fleetclient.conftest import eventually
from tests.fleetserver.samples import GAINS, GOAL, drive, populate

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    require(find_spec("distributed"), 'the "dask" extra')
    with ExitStack() as stack:

        def dask(*words):
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", tmp_path / "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        dask("scheduler", "--port", "0")
        eventually(lambda: (file := tmp_path / "scheduler.json").exists() and file.read_text().endswith("}"))
        address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
        yield SimpleNamespace(address=address, add_worker=lambda: dask("worker", "--nthreads", "1", "--no-nanny"))


def test_dask_gives_the_local_result_and_survives_the_loss_of_a_worker(
    cluster, start_server, admin, new_fleet, fleet_name
):
    first = cluster.add_worker()
    new_fleet(reward=GOAL)
    queries = drive(20, seed=9)
    with start_server(dask_scheduler=cluster.address, auto_refit=False).admin() as remote:

        def compare():
            for member in GAINS:
                ours, local = (
                    each.predict(fleet_name, member, queries.state, queries.action) for each in (remote, admin)
                )
                np.testing.assert_allclose([ours.mean, ours.std], [local.mean, local.std], atol=1e-4)

        populate(remote, fleet_name, reward=GOAL)
        compare()
        assert remote.plan(fleet_name, "light").policy.model_version == 1

        first.suspend()  # it is given tasks, and dies with them
        job = remote.refit(fleet_name, wait=False).job
        eventually(lambda: remote.job(job).status == "running")
        cluster.add_worker()
        admin.refit(fleet_name)
        first.kill()
        assert remote.wait(job, timeout=120).attempts == 1
        compare()
