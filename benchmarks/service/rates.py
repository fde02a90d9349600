"""Requests per second beside a bare FastAPI endpoint, latency during a refit, and the rate of an import."""

import time

import numpy as np

from benchmarks.service.served import batch, load, sampled, seconds, serving
from benchmarks.service.wrk import echoing, wrk
from fleetcli.terminal import table
from fleetsim.plants import Pendulum


def add_options(parser):
    parser.add_argument("--seconds", type=int, default=2, help="for each run of wrk")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each kind, in turns with the echo")


def run(options):
    log = sampled(Pendulum, 50, 100, options.seed)
    million = sampled(Pendulum, 1000, 1000, options.seed + 1, Pendulum.spec.model_copy(update={"name": "large"}))
    rows = log["m0"]
    query = {"state": rows.state[0].tolist(), "action": rows.action[0].tolist()}
    calls = {
        "predict, 1 row": ("predict", query),
        "post, 1 row": ("transitions", batch(rows[:1])),
        "post, 100 rows": ("transitions", batch(rows)),
    }
    with echoing() as echo, serving(options, auto_refit=False) as (server, admin):
        fleet = load(admin, log)
        tokens = {name: admin.add_member(fleet, name) for name in log}
        admin.refit(fleet)
        importing = seconds(lambda: load(admin, million))
        for url in (echo, server.url):
            wrk(url, fleet, tokens, "predict", query, 1)

        def latency():
            """Few connections, since the wait for 64 to be accepted would itself be the 99th percentile."""
            return wrk(server.url, fleet, tokens, "predict", query, options.seconds, connections=8).p99_ms

        idle = np.median([latency() for _ in range(options.rounds)])
        busy = np.median(during_refit(admin, latency, options.rounds))
        results = []
        for name, call in calls.items():
            rounds = [
                [wrk(url, fleet, tokens, *call, options.seconds).per_second for url in (echo, server.url)]
                for _ in range(options.rounds)
            ]
            bare, ours = np.median(rounds, axis=0)
            results.append({"call": name, "echo_per_s": bare, "fleetgp_per_s": ours, "share": ours / bare})
    table(results)
    print(f"\np99 of predict: {idle:.2f} ms idle, {busy:.2f} ms during a refit: {busy / idle:.2f} times")
    print(f"import: {1e6 / importing:,.0f} rows/s, {1e6 / importing / (100 * ours):.1f} times the rate of batches")


def during_refit(admin, measure, rounds):
    """So many results of `measure`, each from a run that lies wholly within a refit."""
    found, job = [], None
    while len(found) < rounds:
        if job is None or admin.job(job).finished_at:
            job = admin.refit("large", wait=False).job
        if admin.job(job).status == "running" and (result := measure()) and admin.job(job).status == "running":
            found.append(result)
    admin.delete_fleet("large")
    time.sleep(2)  # the workers finish what they hold
    return found
