"""Requests per second beside a bare FastAPI endpoint, latency during a refit, and the rate of an import."""

import numpy as np

from benchmarks.service.served import batch, load, sampled, seconds, serving, settle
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
        settle(admin)

        def measure(url, call):
            wrk(url, fleet, tokens, *call, 1)
            return wrk(url, fleet, tokens, *call, options.seconds)

        results, ours = [], {}
        for name, call in calls.items():
            rounds = [[measure(url, call) for url in (echo, server.url)] for _ in range(options.rounds)]
            bare, ours[name] = np.median(rounds, axis=0)
            results.append(
                {
                    "call": name,
                    "echo_per_s": bare[0],
                    "fleetgp_per_s": ours[name][0],
                    "share": ours[name][0] / bare[0],
                    "p99_ms": ours[name][1],
                }
            )
            if call[0] == "predict":
                importing = seconds(lambda: load(admin, million))
                busy = during_refit(admin, lambda call=call: measure(server.url, call), options.rounds)
        table(results)
    idle, batch_rows = ours["predict, 1 row"][1], 100 * ours["post, 100 rows"][0]
    print(
        f"\np99 of predict: {idle:.1f} ms idle, {busy:.1f} ms during a refit of a million rows: {busy / idle:.2f} times"
    )
    print(f"import: {1e6 / importing:,.0f} rows/s, {1e6 / importing / batch_rows:.1f} times the rate of batches")


def during_refit(admin, measure, rounds):
    """The worst p99 of the rounds, each of which lies wholly within a refit."""
    found, job = [], None
    while len(found) < rounds:
        if job is None or admin.job(job).finished_at:
            job = admin.refit("large", wait=False).job
        if admin.job(job).status == "running" and (rate := measure()) and admin.job(job).status == "running":
            found.append(rate.p99_ms)
    admin.wait(job)
    admin.delete_fleet("large")
    return max(found)
