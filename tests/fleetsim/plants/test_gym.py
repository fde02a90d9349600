import numpy as np
import pytest

from fleetmodel import Rows
from fleetsim.plants import draw_member

pytest.importorskip("gymnasium")


def member(name):
    return draw_member(f"gym:{name}", np.random.default_rng(0))


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1"])
def test_an_episode_fits_the_derived_spec(name):
    plant = member(name)
    rows = Rows.of(plant.spec, plant.reset(np.random.default_rng(0)).run())
    assert np.isfinite(rows.reward).all()
    assert rows.done.sum() == (name != "Pendulum-v1")


def test_spaces_become_signals():
    spec = member("CartPole-v1").spec
    assert spec.action[0].values == (0, 1)
    assert spec.state[0].bounds == pytest.approx((-4.8, 4.8))
    assert spec.state[1].bounds is None


@pytest.mark.parametrize(("name", "message"), [("Blackjack-v1", "space is Tuple"), ("Kettle-v0", "cannot make")])
def test_an_unsuitable_environment_is_named(name, message):
    with pytest.raises(ValueError, match=message):
        member(name)
