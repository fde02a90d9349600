import numpy as np
import pytest

from fleetmodel import Rows
from fleetsim.plants import PLANTS, Gates, Home, Pendulum, draw_member
from fleetsim.plants.gates import DOWN, LEFT, RIGHT, UP


@pytest.mark.parametrize("name", PLANTS)
def test_an_episode_is_seeded_and_fits_the_spec_and_wear_changes_it(name):
    if name == "wind-farm":
        pytest.importorskip("floris")
    plant = draw_member(name, np.random.default_rng(0))
    first, again, worn = (
        Rows.of(plant.spec, each.reset(np.random.default_rng(1), 400).run()) for each in (plant, plant, plant.worn(0.3))
    )
    assert (first.state[1:] == first.next_state[:-1]).all()
    assert np.array_equal(first.values, again.values, equal_nan=True)
    assert not np.array_equal(first.values, worn.values, equal_nan=True)


def test_an_unknown_plant_lists_the_known_ones():
    with pytest.raises(ValueError, match="no plant 'kettle': choose one of mountain-car, gates"):
        draw_member("kettle", np.random.default_rng(0))


def test_a_time_out_is_not_a_terminal_state():
    episode = Pendulum().reset(np.random.default_rng(0), 1)
    step = episode.step([99])
    assert (step.terminated, step.truncated, episode.actions[0][0]) == (False, True, 2)
    with pytest.raises(ValueError, match="the episode is over"):
        episode.step([0])


def test_past_and_forecast_are_the_neighbouring_steps():
    seen = []
    rows = Home().reset(np.random.default_rng(0), 60).run(lambda now: seen.append((now.past, now.forecast)) or [0.5])
    assert np.array_equal([past for past, _ in seen], rows.past, equal_nan=True)
    assert (seen[3][1] == rows.context[4:52]).all()


@pytest.mark.parametrize(
    ("colour", "state", "move", "reached", "reward"),
    [
        ("blue", (-0.2, 1), RIGHT, (0.3, 1), 100),
        ("red", (-0.2, 1), RIGHT, (-0.2, 1), -5),
        ("blue", (1, -0.2), UP, (1, -0.2), -5),
        ("red", (1, -0.2), UP, (1, 0.3), 100),
        ("red", (-1.7, 0), LEFT, (-1.7, 0), -5),
        ("red", (-1.7, 0), DOWN, (-1.7, -0.5), -0.1),
    ],
)
def test_gates(colour, state, move, reached, reward):
    step = Gates(colour).move(np.array(state), np.array([move]), np.empty(0))
    assert (*step.state, step.reward, step.terminated) == pytest.approx((*reached, reward, reward == 100))


def test_a_home_loses_the_heat_that_it_is_given():
    home, state = Home(), np.array([20.0, 20.0])
    for _ in range(5000):
        state = home.move(state, np.array([0.3]), np.array([0, 0.2, 16])).state
    through_walls = 1 / (1 / 1.0 + 1 / 0.1)
    assert state[0] * (0.05 + through_walls) == pytest.approx(0.3 * 3 * 3, rel=1e-4)


def test_the_thermostat_keeps_a_typical_home_comfortable_and_sets_back_at_night():
    rows = Home().reset(np.random.default_rng(0)).run()
    assert set(rows.action.ravel()) == {0, 1}
    assert Home.discomfort(rows) < 0.5
    assert rows.state.min() < 19
