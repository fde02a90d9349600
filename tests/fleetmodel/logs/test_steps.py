"""Which rows become transitions."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetmodel.logs import read_log
from tests.fleetmodel.logs.samples import skipped, spec


def frame(time, temp=None, heat=None, **more):
    columns = {"time": time, "temp": time if temp is None else temp, "heat": 0.0 if heat is None else heat}
    return pl.DataFrame(columns | {"member": "a"} | more, strict=False)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.integers(0, 12)), max_size=80))
def test_transitions_are_those_of_a_plain_loop(keys):
    keys = [*keys, ("a", "x", 0), ("a", "x", 1)]
    value = {key: float(index) for index, key in enumerate(keys)}
    rows = [(*key, value[key], -value[key]) for key in keys]
    log = read_log(
        spec(history=2, step=1), pl.DataFrame(rows, ["member", "episode", "time", "temp", "heat"], orient="row")
    )

    expected, used = set(), set()
    for member, episode, time in value:
        after, before, earlier = (value.get((member, episode, time + shift)) for shift in (1, -1, -2))
        if after is not None:
            expected.add(
                (member, time, value[member, episode, time], after, before, None if before is None else earlier)
            )
            used |= {value[member, episode, time], after}
    found = [
        (member, *(None if np.isnan(number) else number for number in row))
        for member, rows in log.rows.items()
        for row in np.column_stack([rows.time, rows.state, rows.next_state, rows.past[:, :, 0]])
    ]
    assert len(found) == len(expected)
    assert set(found) == expected
    assert len(used) + sum(skipped(log).values()) == log.summary.rows == len(keys)


def test_blanks_are_counted_and_never_bridged():
    log = read_log(spec(), frame(range(8), [0, 1, None, 3, 4, 5, 6, 7], [0, 0, 0, 0, None, 0, 0, None]))
    assert log.rows["a"].time.tolist() == [0, 3, 5, 6]
    assert np.isnan(log.rows["a"].past[:, 0, 0]).tolist() == [True, True, True, False]
    assert skipped(log) == {"temp is blank or not a number": 1, "heat is blank or not a number": 1}


def test_of_rows_with_one_time_the_last_complete_one_counts():
    log = read_log(spec(), frame([0, 1, 1, 1, 2], [0, 5, 6, None, 2]))
    assert log.rows["a"].state[:, 0].tolist() == [0, 6]
    assert sum(skipped(log).values()) == 2


def test_episodes_go_by_time_unless_their_clocks_start_over():
    by_time = read_log(spec(), frame([10, 11, 0, 1], episode=["a", "a", "b", "b"]))
    assert by_time.rows["a"].time.tolist() == [0, 10]
    by_name = read_log(spec(), frame([0, 1, 0, 1], [10, 10, 2, 2], episode=["run10", "run10", "run2", "run2"]))
    assert by_name.rows["a"].state[:, 0].tolist() == [2, 10]
    assert by_name.starts["a"].tolist() == [0, 2]


def test_runs_whose_stopwatch_starts_over_are_not_shuffled_together():
    time = np.random.default_rng(0).uniform(0.5, 1.5, (2, 50)).cumsum(axis=1).ravel()
    with pytest.raises(ValueError, match="the time starts over"):
        read_log(spec(), frame(time))


@pytest.mark.parametrize("step", [0.01, 1 / 3, 60, 604800])
def test_a_log_with_slight_jitter_is_used_as_it_is(step):
    time = 1.7e9 + step * (np.arange(50) + np.random.default_rng(0).uniform(-0.02, 0.02, 50))
    log = read_log(spec(), frame(time, range(50)))
    assert log.spec.step == pytest.approx(step, rel=0.02)
    assert log.rows["a"].state[:, 0].tolist() == list(range(49))


def test_irregular_rows_are_resampled_but_not_across_a_gap():
    rng = np.random.default_rng(1)
    time = rng.uniform(1, 12, 200).cumsum() + 100 * (np.arange(200) >= 100)
    temp, heat = rng.normal(size=(2, 200))
    log = read_log(spec(step=10), [frame(time, temp, heat), frame([3.0, 13.0, 23.0], member="b")])
    rows = log.rows["a"]
    expected = [t for t in range(0, 2000, 10) if time[0] <= t <= time[99] - 10 or time[100] <= t <= time[-1] - 10]
    assert rows.time.tolist() == expected
    np.testing.assert_allclose(rows.state[:, 0], np.interp(rows.time, time, temp))
    np.testing.assert_allclose(rows.next_state[:, 0], np.interp(rows.time + 10, time, temp))
    instants = rows.time[:, None] + np.linspace(0, 10, 5000)
    np.testing.assert_allclose(rows.action[:, 0], heat[np.searchsorted(time, instants) - 1].mean(axis=1), atol=2e-3)
    assert np.isnan(rows.past[:, 0, 0]).sum() == 2
    assert log.rows["b"].time.tolist() == [3, 13]
    assert log.summary.resampled == 200


def test_resampling_bridges_only_blanks_shorter_than_a_step():
    log = frame(range(0, 160, 10), heat=[1, 1, 1, None, None, None, 2, None, None, 3, 3, 3, 3, 3, 3, 3])
    assert read_log(spec(step=30), log).rows["a"].time.tolist() == [60, 90, 120]
    assert read_log(spec(step=30, max_gap=40), log).rows["a"].time.tolist() == [0, 30, 60, 90, 120]


def test_resampling_respects_angles_discrete_values_and_rewards():
    turning = spec(step=2, state=[{"name": "temp", "angle": True}], action=[{"name": "heat", "values": [0, 1]}])
    rows = read_log(turning, frame([-0.5, 0.5, 1.5, 2.5], [3, -3, -2, -1], [1, 0, 0, 0], reward=[2, 4, 6, 8])).rows["a"]
    assert (rows.state[0, 0], rows.action[0, 0], rows.reward[0]) == pytest.approx((np.pi, 1, 1 + 4 + 3))


def test_a_step_shorter_than_the_log_needs_a_stated_gap():
    with pytest.raises(ValueError, match="rows are 60 s apart and a step is 20 s"):
        read_log(spec(step=20), frame([0, 60, 120]))
    assert read_log(spec(step=20, max_gap=60), frame([0, 60, 120])).rows["a"].state[:, 0].tolist() == [
        *range(0, 120, 20)
    ]


@pytest.mark.parametrize(
    "marks",
    [{"done": [0, 0, 1, 0, 0, 0]}, {"done": [0, 1, 0, 0, 0, 0], "episode": [1, 1, 1, 2, 2, 2]}],
    ids=["on the terminal state", "on the step to it"],
)
def test_nothing_follows_a_terminal_state(marks):
    rows = read_log(spec(), frame(range(6), reward=range(6), **marks)).rows["a"]
    assert rows.time.tolist() == rows.reward.tolist() == [0, 1, 3, 4]
    assert rows.done.tolist() == [False, True, False, False]
