import numpy as np
import pytest

from fleetmodel.planning.replay import Experience, Replay


def steps(count):
    return Experience(np.zeros((count, 1)), np.zeros(count, int), np.zeros(count), np.ones(count), np.zeros((count, 1)))


def test_surprises_are_drawn_more_often_and_the_weights_undo_it():
    replay = Replay(steps(4))
    replay.update(np.arange(4), np.array([0.1, -0.1, 0.1, -5]))
    drawn, weights = replay.sample((200, 100), 1.0, np.random.default_rng(0))
    assert (drawn == 3).mean() > 0.7
    assert np.bincount(drawn.ravel(), weights.ravel()) / drawn.size == pytest.approx([0.25] * 4, abs=0.02)


def test_new_steps_get_the_highest_priority():
    replay = Replay(steps(2))
    replay.update(np.arange(2), np.array([0.1, 3]))
    replay.add(steps(1))
    assert replay.priorities[2] == replay.priorities[1] > replay.priorities[0]
