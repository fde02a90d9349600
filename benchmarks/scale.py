"""Time, memory and error of a fit from 20 to 10,000 pendulums, and what an update and a warm refit cost.

    python -m benchmarks.scale

Each fleet is fitted in a process of its own, so that its peak memory can be read. Each of its workers counts as much
as the largest.
"""

import resource
import timeit
from concurrent.futures import ProcessPoolExecutor

import loky
import numpy as np

from benchmarks.fleets import NOISE, drawn, seeds_from_arguments
from benchmarks.timing import timed
from fleetmodel import FleetModel, Rows
from fleetsim.plants import Pendulum

SIZES = (16, 100), (100, 1000), (1000, 100), (1000, 1000), (10_000, 100)
NEWCOMERS = 4


def measure(teachers, count, seed):
    fleet = drawn(Pendulum, seed, teachers, count, NEWCOMERS)
    model, seconds = timed(lambda: FleetModel.fit(fleet.spec, fleet.rows))
    own, worker = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    megabytes = (own + loky.cpu_count() * worker) / 1024
    ten = fleet.fresh("m0", NOISE, draw=1)[:10]
    update = (
        np.median(timeit.repeat(lambda: model.update("new", ten).member("new").predictor, number=10, repeat=9)) / 10
    )
    return seconds, megabytes, fleet.error_of(model), fleet.error_of(model, list(fleet.rows)[:16]), update * 1e3


def refits(seed):
    """An update's error over a refit's, a cold fit's time over a warm one's, and the ratio of their errors."""
    fleet = drawn(Pendulum, seed)
    model = FleetModel.fit(fleet.spec, {name: rows for name, rows in fleet.rows.items() if name not in fleet.newcomers})
    for name in fleet.newcomers:
        model = model.update(name, fleet.fresh(name, NOISE, draw=1)[:10])
    refitted = FleetModel.fit(fleet.spec, {name: model.rows(name) for name in model.members})

    grown = {
        n: Rows.join(fleet.spec, [r, fleet.fresh(n, NOISE, draw=1)[: len(r) // 10]]) for n, r in fleet.rows.items()
    }
    earlier = FleetModel.fit(fleet.spec, fleet.rows)
    cold, cold_seconds = timed(lambda: FleetModel.fit(fleet.spec, grown))
    warm, warm_seconds = timed(lambda: FleetModel.fit(fleet.spec, grown, warm=earlier))
    return (
        fleet.error_of(model) / fleet.error_of(refitted),
        cold_seconds / warm_seconds,
        fleet.error_of(warm) / fleet.error_of(cold),
    )


def main():
    seeds = seeds_from_arguments(__doc__)
    print(
        "| teachers × rows | fit (s) | peak memory (MB) | newcomers' error | teachers' error | update (ms) |\n"
        + "|---" * 6
        + "|"
    )
    for teachers, count in SIZES:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            runs = [pool.submit(measure, teachers, count, seed).result() for seed in seeds]
        print(
            "| {:,} × {:,} | {:.1f} | {:.0f} | {:.4f} | {:.4f} | {:.2f} |".format(
                teachers, count, *np.mean(runs, axis=0)
            ),
            flush=True,
        )
    stale, faster, worse = np.mean([refits(seed) for seed in seeds], axis=0)
    print(f"\nAn update with 10 rows has {stale:.2f} times the error of a refit.")
    print(
        f"After 10% more rows, a warm fit is {faster:.1f} times as fast as a cold one, at {worse:.2f} times its error."
    )


if __name__ == "__main__":
    main()
