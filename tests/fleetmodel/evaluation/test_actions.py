"""A log reveals what an action does only if the action had a will of its own."""

import numpy as np
import polars as pl
import pytest

from fleetmodel import FleetSpec
from fleetmodel.evaluation.actions import check_actions
from fleetmodel.logs import read_log

SPEC = FleetSpec.model_validate({"name": "rooms", "state": ["air"], "action": ["heat"], "context": ["outside", "aim"]})

RULES = {
    "on and off": lambda error, before, rng: float(error > 0),
    "hysteresis": lambda error, before, rng: float(error > (-0.5 if before else 0.5)),
    "proportional": lambda error, before, rng: 0.5 + 0.2 * error,
    "saturating and rounded": lambda error, before, rng: round(float(np.clip(0.5 + 1.5 * error, 0, 1)), 2),
    "integrating": lambda error, before, rng: float(np.clip(before + 0.05 * error, 0, 1)),
    "never touched": lambda error, before, rng: 0.5,
}
WILLS = {
    "random": lambda error, before, rng: rng.uniform(),
    "seldom changed by hand": lambda error, before, rng: rng.uniform() if rng.uniform() < 0.04 else before,
    "drifting": lambda error, before, rng: before + rng.normal(0, 0.05),
    "proportional with dither": lambda error, before, rng: 0.5 + 0.2 * error + rng.normal(0, 0.1),
    "on and off with lapses": lambda error, before, rng: float(error > 0) if rng.uniform() < 0.8 else rng.integers(2),
}


def rooms(controller, steps, seed):
    rng, rows = np.random.default_rng(seed), []
    for member in "abcde":
        air, heat, leak = 20.0, 0.5, rng.uniform(0.008, 0.012)
        for step in range(steps):
            outside, aim = 5 + 4 * np.sin(step / 15), 21 - 2 * (step // 60 % 2)
            heat = float(controller(aim - air, heat, rng))
            rows.append((member, step, air, heat, outside, aim))
            air += 0.35 * heat - leak * (air - outside) + rng.normal(0, 0.02)
    return read_log(SPEC, pl.DataFrame(rows, ["member", "time", "air", "heat", "outside", "aim"], orient="row"))


@pytest.mark.parametrize("steps", [200, 1500])
@pytest.mark.parametrize("controller", RULES | WILLS)
def test_controllers_are_told_from_free_actions(controller, steps):
    (check,) = check_actions(rooms((RULES | WILLS)[controller], steps, seed=steps))
    assert check.members == 5
    assert check.revealed == (controller in WILLS)
