"""A cold refit through the service on Dask workers of one core each, and on local workers."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from distributed import LocalCluster

from benchmarks.service.served import load, sampled, serving
from fleetcli.terminal import table
from fleetsim.plants import Pendulum


def add_options(parser):
    parser.add_argument("--members", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument(
        "--on", nargs="+", default=["dask:1", "dask:2", "local:2"], help="the kind and number of workers"
    )


def run(options):
    log = sampled(Pendulum, options.members, options.rows, options.seed)
    results, first = [], None
    for where in options.on * options.rounds:
        kind, count = where.split(":")
        with ExitStack() as stack:
            settings = {"workers": int(count)}
            if kind == "dask":
                cluster = LocalCluster(
                    n_workers=int(count), threads_per_worker=1, host="127.0.0.1", dashboard_address=None
                )
                settings = {"dask_scheduler": stack.enter_context(cluster).scheduler_address}
                with cluster.get_client() as client:
                    client.run(warm_up)
            server, admin = stack.enter_context(serving(options, auto_refit=False, **settings))
            fleet = load(admin, log)
            job = admin.refit(fleet)
            took = (job.finished_at - job.started_at).total_seconds()
            mean = np.array(admin.predict(fleet, "m0", log["m1"].state, log["m1"].action).mean)
            first = mean if first is None else first
            runner = psutil.Process(server.pid).children()[0]
            results.append(
                {
                    "workers": where,
                    "seconds": took,
                    "runner_cpu_s": sum(runner.cpu_times()[:2]),
                    "runner_peak_mb": peak_megabytes(runner.pid),
                    "difference": float(np.abs(mean - first).max()),
                }
            )
    table(results)
    medians = {
        where: np.median([each["seconds"] for each in results if each["workers"] == where]) for where in options.on
    }
    table(
        [
            {"workers": where, "median_s": took, "speed-up": medians[options.on[0]] / took}
            for where, took in medians.items()
        ],
        "Medians",
    )


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def warm_up():
    """A cluster's workers are there long before a fit."""
    import fleetmodel.learning  # noqa: F401
