"""Faulty members are named, do no worse than alone, and harm nobody."""

import numpy as np
import pytest

from fleetmodel import FleetModel, Transitions
from tests.fleetmodel.fleets import GAINS, SPEC, error, predicted, sled_rows, sleds

FAULTS = {
    "wired in reverse": (lambda s, a, n, rng: (s, -a, n), "times the usual effect"),
    "in thousandths": (lambda s, a, n, rng: (1000 * s, a, 1000 * n), "far outside the fleet's range"),
    "in thousands": (lambda s, a, n, rng: (s / 1000, a, n / 1000), "times the usual effect"),
    "garbage": (lambda s, a, n, rng: (s, a, rng.normal(0, 3, n.shape)), "does not follow"),
    "another machine": (lambda s, a, n, rng: (s, a, s + np.cos(3 * a) * s + (n - s) / 10), "does not follow"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_member(sled_model, fault):
    spoil, reason = FAULTS[fault]

    def rows(seed):
        sound = sled_rows(1.0, 80, seed)
        state, action, reached = spoil(sound.state, sound.action, sound.next_state, np.random.default_rng(seed))
        return Transitions(state=state, action=action, next_state=reached)

    model, alone = FleetModel.fit(SPEC, {**sleds(), "odd": rows(1)}), FleetModel.fit(SPEC, {"odd": rows(1)})
    assert list(model.flagged) == ["odd"]
    assert reason in model.member("odd").flag
    fresh = rows(2)
    own, solitary = (
        np.std(m.member("odd").predict(fresh.state, fresh.action).mean - fresh.next_state) for m in (model, alone)
    )
    assert own < 1.1 * solitary
    others, clean = (
        np.mean([error(m.member(name), gain) for name, gain in GAINS.items()]) for m in (model, sled_model)
    )
    assert others < 1.1 * clean


def test_a_mended_member_loses_its_flag():
    reversed_rows = sled_rows(-1.0, 60)
    model = FleetModel.fit(SPEC, {**sleds(), "odd": reversed_rows})
    assert "odd" in model.flagged
    model = model.update("odd", sled_rows(1.0, 60, seed=3)).refit()
    assert not model.flagged
    assert error(model.member("odd"), 1.0) < 0.01


def test_one_error_code_in_a_sensor_harms_nothing(sled_model):
    data = sleds()
    data["sled-4"].next_state[9] = data["sled-4"].state[10] = 65535
    for model in FleetModel.fit(SPEC, data), sled_model.update("sled-4", data["sled-4"][9:11]):
        assert not model.flagged
        assert error(model.member("sled-4"), 1.0) < 0.005
    assert predicted(model.member("sled-4"), data["sled-4"][10:11]).std > 1000
