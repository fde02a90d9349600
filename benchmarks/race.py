"""The fleet model against BoTorch, GPyTorch and GPy on one fleet: seconds to fit, error, and one prediction.

    python -m benchmarks.race "20 pendulums" gpy gpytorch botorch gpytorch:3

A peer is NAME or NAME:RANK, or `variational`. It needs the `bench` extra. With --one-core, everything runs on one
thread and the clock is processor time, so that a busy machine does not count against anyone.
"""

import argparse
import os
import time
import timeit

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.fleets import FLEETS
from benchmarks.peers import EXACT, Job
from fleetmodel import FleetModel


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fleet", choices=FLEETS)
    parser.add_argument("peers", nargs="*", default=list(EXACT))
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--paper", action="store_true", help="the first paper's model: rank 1 and the SE kernel")
    parser.add_argument("--one-core", action="store_true")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.one_core else time.perf_counter
    if arguments.one_core:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        threadpool_limits(1)
        torch.set_num_threads(1)

    fleet = FLEETS[arguments.fleet](arguments.seed)
    spec = fleet.spec.with_model(rank=1, kernel="se") if arguments.paper else fleet.spec
    name, job = fleet.newcomers[0], Job(fleet)
    row = fleet.fresh(name)[:1]

    def seconds(call, number):
        return np.median(timeit.repeat(call, timer=clock, number=number, repeat=5)) / number

    model = FleetModel.fit(spec, fleet.rows)
    fit, error = seconds(lambda: FleetModel.fit(spec, fleet.rows), 1), fleet.error_of(model)
    predict = seconds(lambda: model.member(name).predict(row.state[0], row.action[0]), 100)
    ten = fleet.fresh(name, 0.01)[:10]
    update = seconds(lambda: model.update("new", ten).member("new").predictor, 10)
    print(f"{arguments.fleet}, seed {arguments.seed}. An update with 10 rows takes {update * 1e3:.2f} ms.")
    print("| model | fit (s) | × fleetgp | error | one prediction (µs) | × fleetgp |\n|---|---|---|---|---|---|")
    print(f"| fleetgp | {fit:.2f} | | {error:.4f} | {predict * 1e6:.0f} | |", flush=True)

    for peer in arguments.peers:
        if peer == "variational":
            reached, took = job.race(error, clock)
            print(f"| {peer} | {took:.1f} | {took / fit:.0f} | {reached:.4f} | | |", flush=True)
            continue
        kind, _, rank = peer.partition(":")
        start = clock()
        signals = job.fit(EXACT[kind], int(rank) if rank else None)
        took, reached = clock() - start, job.error(signals)
        one = seconds(lambda signals=signals: job.predict(signals, name, row), 3)
        print(
            f"| {peer} | {took:.1f} | {took / fit:.0f} | {reached:.4f} | {one * 1e6:.0f} | {one / predict:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
