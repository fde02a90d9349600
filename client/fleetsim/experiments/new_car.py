"""A mountain car with only 5 transitions joins 16 others, all of 0.7 to 1.3 kg."""

from collections import defaultdict

import numpy as np

from fleetmodel.planning import plan
from fleetsim.experiments.newcomers import control, newcomers
from fleetsim.experiments.oracle import Oracle
from fleetsim.experiments.report import Progress, Report, dots, panels
from fleetsim.plants import MountainCar


def run(runs: int, seed: int, progress: Progress) -> Report:
    closest = defaultdict(list)
    for car, policies, _ in newcomers(
        MountainCar.draw,
        MountainCar.sample,
        teachers=16,
        teacher_rows=100,
        rows=5,
        runs=runs,
        seed=seed,
        progress=progress,
    ):
        for name, policy in (policies | {"true dynamics": plan(Oracle.of(car))}).items():
            closest[name].append(car.closest(control(car, policy, seed).next_state))

    figure, (panel,) = panels(1, width=6)
    dots(panel, closest, "closest distance to the goal")
    panel.set(yscale="log", title="A new car with 5 transitions")
    table = [{"learning": name, "mean": np.mean(found), "worst": max(found)} for name, found in closest.items()]
    return Report({"Closest distance to the goal": table}, {"new-car": figure})
