"""Predictions, rollouts, and what planners ask of a model."""

from dataclasses import replace

import numpy as np
import pytest

from fleetmodel import FleetModel, FleetSpec, Transitions
from tests.fleetmodel.fleets import SPEC, driven, predicted, sled, sled_rows, spec_with

LAGGED = spec_with(history=1)


@pytest.fixture(scope="module")
def lagged():
    return FleetModel.fit(
        LAGGED, {str(gain): driven(LAGGED, gain, 150, seed) for seed, gain in enumerate([0.6, 0.8, 1.0, 1.2])}
    ).member("1.0")


def test_one_row_in_any_form_gives_what_the_batch_gives(sled_model):
    member, rows = sled_model.member("sled-2"), sled_rows(0.8, 300)
    batch, (speed,), (push,) = predicted(member, rows), rows.state[200], rows.action[200]
    assert batch.mean.shape == (300, 1)
    for query in ([speed], [push]), ((speed,), np.array([push])), ({"speed": speed}, {"push": push}), (speed, push):
        np.testing.assert_allclose(member.predict(*query), np.array(batch)[:, 200], atol=1e-9)
    assert member.predict([[speed]], [[push]]).mean.shape == (1, 1)
    assert member.predict(np.empty((0, 1)), np.empty((0, 1))).std.shape == (0, 1)
    np.testing.assert_allclose(member.predictor.mean(rows.inputs), batch.mean, atol=1e-8)


@pytest.mark.parametrize(
    ("state", "action", "message"),
    [
        ([[0], [np.nan]], [[0], [0]], "row 1: state 'speed' is nan"),
        ([0.0], [np.inf], "row 0: action 'push' is inf"),
        ([0.0], ["1"], "action 'push' is '1', not a number"),
        ([0.0], None, "action is missing"),
        ({"pace": 0}, [0], "state lacks 'speed'"),
        ([[0], [0]], [[0], [0, 1]], "row 1: action has 2 values"),
    ],
)
def test_a_bad_query_names_its_signal_and_row(sled_model, state, action, message):
    with pytest.raises(ValueError, match=message):
        sled_model.member("sled-2").predict(state, action)


def test_doubt_and_novelty_grow_away_from_the_data(sled_model):
    predictor, inputs = sled_model.member("sled-2").predictor, np.array([[0, 0], [2, 0], [8, 0], [1e3, 0], [1e300, 0]])
    std, novelty = predictor.predict(inputs[:, :1], inputs[:, 1:]).std[:, 0], predictor.novelty(inputs)
    assert (np.diff(std) > 0).all()
    assert np.isfinite(std).all()
    assert novelty[0] < 0.01
    assert novelty[3:].min() > 0.99


def test_draws_scatter_as_the_variance_says(sled_model):
    predictor, inputs = sled_model.update("new", sled_rows(1, 1)).member("new").predictor, np.array([[0.3, 0.9]])
    rng = np.random.default_rng(0)
    draws = [predictor.sample(rng).mean(inputs)[0, 0] for _ in range(300)]
    assert np.var(draws) == pytest.approx(predictor.moments(inputs).variance[0, 0], rel=0.25)


def test_history_helps_and_its_absence_widens_the_interval(lagged):
    rows = driven(LAGGED, 1.0, 300, seed=9)
    knowing, blind = predicted(lagged, rows), lagged.predict(rows.state, rows.action)
    assert np.std(knowing.mean - rows.next_state) < 0.02
    assert (blind.std > 5 * knowing.std).mean() > 0.95
    assert np.mean(np.abs(blind.mean - rows.next_state) < 1.96 * blind.std) > 0.85


def test_a_rollout_follows_the_plant_within_its_band(lagged):
    inside = []
    for seed in range(10, 25):
        rows = driven(LAGGED, 1.0, 24, seed)
        p = lagged.rollout(rows.state[0], rows.action, past=rows.past[0])
        assert np.abs(p.mean - rows.next_state).max() < 0.15
        inside.append((p.low <= rows.next_state) & (rows.next_state <= p.high))
    assert 0.88 < np.mean(inside) < 0.995
    first = lagged.predict(rows.state[0], rows.action[0], past=rows.past[0])
    assert (p.mean[0], p.std[0]) == (pytest.approx(first.mean, abs=1e-3), pytest.approx(first.std, rel=0.25))
    np.testing.assert_array_equal(p, lagged.rollout(rows.state[0], rows.action, past=rows.past[0]))


def test_only_a_sure_model_drives_a_rollout_beyond_the_states_that_were_seen():
    speed, push, noise = np.random.default_rng(0).uniform(-1, 1, (3, 300, 1))
    rows = Transitions(state=speed, action=push, next_state=speed + 0.1 * push + 1e-4 * noise)
    sure = FleetModel.fit(SPEC, {"a": rows}).member("a").predictor
    assert sure.rollout([0], [1], steps=25).mean[-1] == pytest.approx(2.5, abs=0.1)
    (curve,) = sure.curves
    doubt = 4 * np.outer(curve.weights, curve.weights)
    unsure = replace(sure, curves=(replace(curve, covariance=curve.covariance + doubt),))
    ahead = unsure.rollout([0], [1], steps=25)
    assert ahead.mean[-1] < 1.2
    assert ahead.high[-1] > 1.5


def test_a_rollout_holds_one_action_and_refuses_a_muddle(sled_model):
    member = sled_model.member("sled-4")
    assert member.rollout([0], [0.2], steps=2).mean[1] == pytest.approx(sled(1, sled(1, 0, 0.2), 0.2), abs=0.01)
    for query, message in [
        (([0], [[0], [0]], None, None, 3), "actions has 2 rows, but the rollout has 3 steps"),
        (([0], [0], None, None, 1001), "1 to 1000 steps"),
        (([[0], [1]], [0]), "from one state"),
        (([0], [[0], [np.nan]]), "row 1: actions 'push' is nan"),
    ]:
        with pytest.raises(ValueError, match=message):
            member.rollout(*query)


def test_an_angle_wraps_a_choice_has_no_order_and_a_price_moves_nothing():
    spec = FleetSpec.model_validate(
        {
            "name": "dials",
            "state": [{"name": "angle", "angle": True}],
            "action": [{"name": "gear", "values": [1, 2, 3]}],
            "context": [{"name": "price", "dynamics": False}],
        }
    )
    rng = np.random.default_rng(0)
    angle, gear = rng.uniform(-np.pi, np.pi, 200), rng.integers(1, 4, 200)
    reached = np.angle(np.exp(1j * (angle + np.array([0, 0.5, -0.4, 0.3])[gear] + 0.1 * np.sin(angle))))
    member = FleetModel.fit(
        spec, {"a": Transitions(state=angle, action=gear, context=angle, next_state=reached)}
    ).member("a")
    p = member.predict([3.0, 3.0 + 4 * np.pi, 3.0], [1, 1, 2], context=[0, 1e9, 0])
    assert p.mean[:, 0] == pytest.approx([3.514 - 2 * np.pi, 3.514 - 2 * np.pi, 2.614], abs=0.005)
    turned = member.rollout([3.0], [1], [0], steps=20)
    assert np.abs(turned.mean).max() <= np.pi
    assert turned.std.max() < 0.1
