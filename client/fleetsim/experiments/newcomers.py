"""What the newcomer experiments share: a fleet of teachers, and a new member who joins it without a refit."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from fleetmodel import FleetModel, Transitions
from fleetmodel.planning import Policy, plan
from fleetsim.experiments.report import BASELINES, Progress, generators
from fleetsim.plants import Plant

P = TypeVar("P", bound=Plant)

NEWCOMERS_PER_FLEET = 5


def newcomers(
    draw: Callable[[np.random.Generator], P],
    record: Callable[[P, int, np.random.Generator], Transitions],
    *,
    teachers: int,
    teacher_rows: int,
    rows: int,
    runs: int,
    seed: int,
    progress: Progress,
) -> Iterator[tuple[P, dict[str, Policy], np.random.Generator]]:
    """Each newcomer, with its policy by each way of learning. Every few newcomers meet new teachers."""
    for run, rng in enumerate(generators(runs, seed, progress)):
        plant = draw(rng)
        own = record(plant, rows, rng)
        if run % NEWCOMERS_PER_FLEET == 0:
            taught = {f"teacher-{index}": record(draw(rng), teacher_rows, rng) for index in range(teachers)}
            fleet, joint = (
                FleetModel.fit(plant.spec.with_model(**BASELINES[name]), taught) for name in ("fleet", "joint")
            )
        policies = {
            "fleet": plan(fleet.update("new", own).member("new")),
            "single": plan_alone(plant, own),
            "joint": plan(joint.update("new", own).member("new")),
        }
        yield plant, policies, rng


def plan_alone(plant: Plant, rows: Transitions) -> Policy:
    return plan(FleetModel.fit(plant.spec.with_model(**BASELINES["single"]), {"new": rows}).member("new"))


def control(plant: Plant, policy: Policy, seed: int) -> Transitions:
    """An episode under `policy`. The same `seed` gives the same start and weather."""
    episode = plant.reset(np.random.default_rng(seed))
    return episode.run(lambda now: policy.act(now.state, now.context, now.past, now.forecast))
