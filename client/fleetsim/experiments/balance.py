"""A pendulum or a cart-pole with 10 noisy transitions joins 16 others, and is controlled by `mpc`."""

from collections import defaultdict

import numpy as np

from fleetmodel.planning import plan
from fleetsim.experiments.newcomers import control, newcomers, plan_alone
from fleetsim.experiments.oracle import Oracle
from fleetsim.experiments.report import COLOURS, Progress, Report, panels
from fleetsim.plants import CartPole, Pendulum

NOISE = 0.01
ROWS = 10
MORE_ROWS = (20, 50, 100)
"""What a member that learns alone is given as well, to see when it catches up."""
STARTS = 3


def run(kind: type[Pendulum | CartPole], runs: int, seed: int, progress: Progress) -> Report:
    costs, held = defaultdict(list), defaultdict(list)
    for plant, policies, rng in newcomers(
        kind.draw,
        lambda plant, count, rng: plant.sample(count, rng, NOISE),
        teachers=16,
        teacher_rows=100,
        rows=ROWS,
        runs=runs,
        seed=seed,
        progress=progress,
    ):
        assert isinstance(plant, Pendulum | CartPole)
        contenders = {("true dynamics", 0): plan(Oracle.of(plant))}
        contenders |= {(name, ROWS): policies[name] for name in ("fleet", "joint", "single")}
        contenders |= {("single", count): plan_alone(plant, plant.sample(count, rng, NOISE)) for count in MORE_ROWS}
        for start in rng.integers(2**31, size=STARTS).tolist():
            for key, policy in contenders.items():
                episode = control(plant, policy, start)
                unfinished = plant.steps - len(episode.reward)  # a fall goes on costing what its last step did
                costs[key].append(-episode.reward.sum() - unfinished * episode.reward[-1])
                held[key].append(plant.held(episode))

    best = np.mean(costs["true dynamics", 0])
    table = [
        {
            "learning": name,
            "transitions": count or None,
            "mean_cost": np.mean(found),
            "against_true": np.mean(found) / best,
            "held": np.mean(held[name, count]),
        }
        for (name, count), found in costs.items()
    ]
    figure, axes = panels(2)
    for panel, column, label in zip(
        axes, ("against_true", "held"), ("cost / that on the true dynamics", "share held"), strict=True
    ):
        panel.axhline(table[0][column], color=COLOURS["true dynamics"], linestyle=":", label="true dynamics")
        for name in ("fleet", "single", "joint"):
            points = np.array([(row["transitions"], row[column]) for row in table if row["learning"] == name])
            panel.plot(*points.T, "o-", color=COLOURS[name], label=name)
        panel.set(xlabel=f"the new {kind.spec.name}'s own transitions", ylabel=label)
    axes[0].set_yscale("log")
    axes[0].legend(frameon=False)
    return Report({f"Cost of {STARTS} paired starts for each newcomer": table}, {kind.spec.name: figure})
