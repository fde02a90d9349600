"""Reading what callers pass."""

import tracemalloc
from collections import namedtuple
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetmodel import FleetSpec, Rows, Transitions
from fleetmodel.reading import read_inputs

SPEC = FleetSpec.model_validate({"name": "x", "state": ["x", "v"], "action": ["u"], "model": {"history": 2}})
PLAIN = FleetSpec.model_validate({"name": "x", "state": ["x", "v"], "action": ["u"]})


def test_rows_may_be_arrays_sequences_mappings_or_columns():
    state = np.array([[1.0, 2.0], [3.0, 4.0]])
    forms = state, state.tolist(), [(1, 2), state[1]], [{"v": 2, "x": 1}, {"x": 3, "v": 4}], {"x": [1, 3], "v": [2, 4]}
    for form in forms:
        rows = Rows.of(SPEC, Transitions(state=form, action=[5, 6], next_state=form))
        np.testing.assert_array_equal(rows.inputs[:, :3], [[1, 2, 5], [3, 4, 6]])


def test_frames_and_series_are_read_by_name():
    frame = pd.DataFrame({"v": [2, 4], "x": [1, 3]}, index=["first", "second"])
    action = pd.Series([5, 6], frame.index)
    series = [row for _, row in frame.iterrows()]
    for form in frame, pl.DataFrame(frame.to_dict("list")), series, [[1, 2], series[1]], pd.DataFrame([[1, 2], [3, 4]]):
        assert read_inputs(PLAIN, form, action)[0].tolist() == [[1, 2, 5], [3, 4, 6]]
    inputs, single = read_inputs(SPEC, series[0], pd.Series({"u": 5}), past=frame.assign(u=action))
    assert (inputs.tolist(), single) == ([[1, 2, 5, 1, 2, 5, 3, 4, 6]], True)


def test_named_tuples_are_read_by_name():
    swapped = namedtuple("Swapped", "v x")
    rows = [swapped(2, 1), swapped(4, 3)]
    table = np.array(rows, [("v", float), ("x", float)])
    for form in rows, [[1, 2], rows[1]], [np.array([1, 2]), rows[1]], swapped([2, 4], [1, 3]), table:
        assert read_inputs(PLAIN, form, [5, 6])[0].tolist() == [[1, 2, 5], [3, 4, 6]]
    step = namedtuple("Step", "u x v")(9, 7, 8)
    for state, past in (rows[0], step), (rows[0], [step]), (rows[:1], [[step]]), (rows[:1], [step]):
        assert read_inputs(SPEC, state, [5], past=past)[0][0, :6].tolist() == [1, 2, 5, 7, 8, 9]
    with pytest.raises(ValueError, match="state lacks 'x'"):
        read_inputs(PLAIN, namedtuple("Half", "v position")(2, 1), [5])


def test_a_named_tuple_of_columns_is_not_transposed():
    columns = namedtuple("Columns", "x v")
    for form in columns([1, 3], [2, 4]), columns(np.array([1, 3]), np.array([2, 4])), [columns(1, 2), columns(3, 4)]:
        assert read_inputs(PLAIN, form, [5, 6])[0].tolist() == [[1, 2, 5], [3, 4, 6]]
    inputs, single = read_inputs(PLAIN, columns(1, 2), [5])
    assert (inputs.tolist(), single) == ([[1, 2, 5]], True)


def test_a_named_tuple_with_names_of_its_own_is_a_sequence():
    row = namedtuple("Own", "x speed")(1, 2)
    for form in row, [row]:
        assert read_inputs(PLAIN, form, [5])[0].tolist() == [[1, 2, 5]]


@pytest.mark.parametrize(
    ("state", "action", "message"),
    [
        (pd.DataFrame({"a": [1], "b": [2]}), [0], "state lacks 'x'"),
        (pd.Series([1, 2, 3], ["x", "v", "x"]), [0], "'x' is there more than once"),
        ([[1, 2]] * 2, pd.Series({"u": 1, "x": 2}), "action has 'x'"),
    ],
)
def test_other_labels_are_refused(state, action, message):
    with pytest.raises(ValueError, match=message):
        read_inputs(PLAIN, state, action)


@pytest.mark.parametrize(
    "time",
    [
        60,
        "1970-01-01T01:01+01:00",
        datetime(1970, 1, 1, 0, 1),
        datetime(1970, 1, 1, 0, 1, tzinfo=UTC),
        np.datetime64(60 * 10**9, "ns"),
    ],
)
def test_times_are_seconds_in_utc(time):
    assert Rows.of(SPEC, Transitions(state=[[0, 0]], action=[[0]], next_state=[[0, 0]], time=[time])).time == [60]


def test_a_short_past_is_padded():
    rows = Rows.of(
        SPEC, Transitions(state=[[0, 0]] * 2, action=[0, 0], next_state=[[0, 0]] * 2, past=[[], [[1, 2, 3]]])
    )
    np.testing.assert_array_equal(np.isnan(rows.past).all(axis=2), [[True, True], [False, True]])


@pytest.mark.parametrize(
    "bad", [[np.nan, 0], [0, np.inf], [0], [0, "1"], [0, None], [0, [1]], [0, 10**400], None, {"x": 0}]
)
def test_one_bad_row_is_refused_alone(bad):
    state = [[float(row), 0.0] for row in range(50)]
    rows, faults = Rows.sift(SPEC, Transitions(state=[*state[:7], bad, *state[8:]], action=[0] * 50, next_state=state))
    assert list(faults) == [7]
    assert "state" in faults[7]
    assert rows.state[:, 0].tolist() == [*range(7), *range(8, 50)]


def test_a_long_text_among_numbers_takes_no_room():
    state = [[0.0, "x" * 10**6], *[[0.0, 0.0]] * 999]
    tracemalloc.start()
    _, faults = Rows.sift(SPEC, Transitions(state=state, action=[0] * 1000, next_state=state))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert list(faults) == [0]
    assert peak < 10e6


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xvu"), inner),
    max_leaves=8,
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(spec=st.sampled_from([SPEC, PLAIN]), state=JSON | st.just([0, 1]), action=JSON | st.just([2]), past=JSON)
def test_any_json_is_read_or_refused(spec, state, action, past):
    try:
        inputs, single = read_inputs(spec, state, action, None, past)
    except ValueError:
        return
    assert inputs.shape[1] == 3 * (1 + spec.model.history)
    assert np.isfinite(inputs[:, :3]).all()
    assert len(inputs) == 1 or not single
