import numpy as np
import pytest

from fleetmodel import FleetModel, FleetSpec, plan
from fleetmodel.bundle import Bundle
from fleetsim.plants import MountainCar


@pytest.fixture(scope="module")
def member():
    rng = np.random.default_rng(0)
    rows = {str(mass): MountainCar(mass).sample(100, rng, 0.01) for mass in (0.9, 1.1)}
    return FleetModel.fit(MountainCar.spec, rows).member("0.9")


@pytest.mark.parametrize("explore", [False, True])
@pytest.mark.parametrize("planner", ["gp-policy-iteration", "ddqn", "mpc"])
def test_a_downloaded_bundle_predicts_and_acts_like_its_source(member, planner, explore):
    changes = {"control": {"planner": planner, "explore": explore}, "action": [{"name": "force", "values": [-1, 1]}]}
    policy = plan(member, spec=FleetSpec.model_validate(member.spec.model_dump() | changes))
    loaded = Bundle.from_bytes(Bundle(member.predictor, policy, 3, 7, "active").to_bytes())
    states = np.random.default_rng(1).uniform(-1, 1, (5, 2))
    assert (loaded.model_version, loaded.revision, loaded.mode, loaded.policy.explores) == (3, 7, "active", explore)
    assert np.array_equal(loaded.policy.choose(states).value, policy.choose(states).value)
    assert np.array_equal(loaded.predictor.predict(states[0], [1]).std, member.predict(states[0], [1]).std)


def test_it_tells_the_familiar_from_the_far_away(member):
    bundle = Bundle(member.predictor, None, 1, 0, "shadow")
    assert bundle.knows([0.9, -0.9], [1])
    assert not bundle.knows([30, 0], [1])


def test_a_damaged_file_is_refused(member):
    data = Bundle(member.predictor, None, 1, 0, "shadow").to_bytes()
    middle = len(data) // 2
    for damaged in (b"", data[:middle], data[:middle] + bytes(400) + data[middle + 400 :], plan(member).to_bytes()):
        with pytest.raises(ValueError, match="not a readable fleetgp bundle"):
            Bundle.from_bytes(damaged)
