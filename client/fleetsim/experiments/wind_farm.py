"""A row of turbines with 20 samples joins 16 others, and steers its wake by a reward that the fleet has learned."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fleetmodel import Transitions
from fleetmodel.planning import plan
from fleetsim.experiments.newcomers import control, newcomers
from fleetsim.experiments.oracle import Oracle
from fleetsim.experiments.report import Progress, Report, dots, panels
from fleetsim.plants import WindFarm

EPISODES = 3


def record(farm: WindFarm, count: int, rng: np.random.Generator) -> Transitions:
    """Consecutive random steps in drifting wind."""
    return replace(farm, drifting=True).reset(rng, count).run()


def oracle(farm: WindFarm) -> Oracle:
    return Oracle(
        farm.spec,
        lambda inputs: (inputs[:, :1] + inputs[:, 1:2]).clip(-30, 30),
        lambda inputs: farm.power((inputs[:, 0] + inputs[:, 1]).clip(-30, 30), inputs[:, 2]),
    )


def gains(farm: WindFarm, episode: Transitions) -> tuple[float, float]:
    """The mean power gained over no steering, and what the best yaw would have gained."""
    power = farm.power(np.linspace(-30, 30, 241), episode.context[0])
    return episode.reward.mean() - power[120], power.max() - power[120]


def run(runs: int, seed: int, progress: Progress) -> Report:
    gained = defaultdict(list)
    for farm, policies, rng in newcomers(
        WindFarm.draw, record, teachers=16, teacher_rows=500, rows=20, runs=runs, seed=seed, progress=progress
    ):
        winds = rng.integers(2**31, size=EPISODES).tolist()
        for name, policy in (policies | {"true dynamics": plan(oracle(farm))}).items():
            gained[name].append(np.sum([gains(farm, control(farm, policy, wind)) for wind in winds], axis=0))

    scores = {name: np.divide(*np.transpose(found)) for name, found in gained.items()}
    table = [
        {"learning": name, "score": np.divide(*np.sum(found, axis=0)), "median_newcomer": np.median(scores[name])}
        for name, found in gained.items()
    ]
    figure, (panel,) = panels(1, width=6)
    dots(panel, {name: found.clip(-1) for name, found in scores.items()}, "share of the best yaw's gain (cut at -1)")
    panel.set_title("A new row of turbines with 20 samples")
    return Report({"Gain over no steering, as a share of the best yaw's": table}, {"wind-farm": figure})
