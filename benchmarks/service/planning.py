"""Whether ingestion, refits and a newcomer's first policy suffer while a whole fleet waits to be planned."""

import time

import numpy as np

from benchmarks.service.served import batch, load, sampled, seconds, serving, settle
from benchmarks.service.wrk import wrk
from fleetcli.terminal import table
from fleetsim.plants import MountainCar


def add_options(parser):
    parser.add_argument("--members", type=int, default=1000)


def run(options):
    aimless = MountainCar.spec.model_copy(update={"reward": None})
    log = sampled(MountainCar, options.members, 50, options.seed, aimless)
    posting = sampled(MountainCar, 20, 1, options.seed, aimless.model_copy(update={"name": "posting"}))
    with serving(options, auto_refit=False) as (server, admin):
        fleet = load(admin, log)
        tokens = {name: admin.add_member(other, name) for other in [load(admin, posting)] for name in posting}
        admin.refit(fleet)

        def measure():
            rates = [wrk(server.url, "posting", tokens, "transitions", batch(posting["m0"]), 2) for _ in range(2)]
            posts, p99, *_ = np.mean(rates, axis=0)
            admin.refit(fleet, wait=False)
            version = admin.fleet(fleet).model_version
            took = seconds(lambda: until(lambda: admin.fleet(fleet).model_version > version))
            return {"posts_per_s": posts, "p99_ms": p99, "refit_s": took}

        settle(admin)
        results = [{"planning": "none", **measure()}]
        admin.put_fleet(MountainCar.spec)
        until(lambda: planned(admin, fleet))
        results.append({"planning": "a backlog", **measure()})
        table(results)
        waits = []
        for index in range(5):
            admin.add_member(fleet, f"new{index}")
            waits.append(seconds(lambda index=index: admin.act(fleet, f"new{index}", [0, 0])))
        before = planned(admin, fleet)
        time.sleep(3)
        print(f"\nA newcomer's first action took at most {max(waits):.2f} s, while {options.members - before} waited.")
        print(f"Planning went on at {(planned(admin, fleet) - before) / 3:.0f} members a second.")


def planned(admin, fleet):
    return sum(member.policy_version is not None for member in admin.members(fleet))


def until(condition):
    while not condition():
        time.sleep(0.1)
