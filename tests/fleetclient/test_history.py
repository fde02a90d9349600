import pytest

from fleetclient.history import Recent, pasts
from fleetclient.records import Record
from fleetmodel import FleetSpec

SPEC = FleetSpec(name="f", step=10, state=["x"], action=["u"], context=["c"], model={"history": 2})


def row(x, time=None, **fields):
    return Record([x], [-x], [7], [x + 1], time=time)._replace(**fields)


def test_the_latest_step_comes_first_and_history_bounds_the_depth():
    assert list(pasts(SPEC, [row(0), row(1), row(2)], 2)) == [
        [],
        [[0, 0, 7]],
        [[1, -1, 7], [0, 0, 7]],
        [[2, -2, 7], [1, -1, 7]],
    ]


@pytest.mark.parametrize(
    ("before", "record", "follows"),
    [
        pytest.param(row(0, 0), row(1, 10), True, id="on time"),
        pytest.param(row(0, 0), row(1.01, 11), True, id="sensors read again"),
        pytest.param(row(0, 0), row(1, 0.001, stamped=True), True, id="faster than real time"),
        pytest.param(row(0, 0), row(1, 30, stamped=True), True, id="slower than real time"),
        pytest.param(row(0, next_state={"x": 1}, action={"u": 0}), row(1), True, id="by name"),
        pytest.param(row(0), row(5), False, id="another state"),
        pytest.param(row(0, 0), row(1, 20), False, id="a missed step"),
        pytest.param(row(0, 50), row(1, 0), False, id="time runs back"),
        pytest.param(row(0, 0), row(1, 3600, stamped=True), False, id="an hour's pause"),
        pytest.param(row(0, 0, done=True), row(1, 10), False, id="a terminal state"),
        pytest.param(row(0, 0), row(1, 10, fresh=True), False, id="a reset"),
        pytest.param(row(0, 0, action=[]), row(1, 10), False, id="a short row"),
    ],
)
def test_the_past_never_crosses_a_gap(before, record, follows):
    assert list(pasts(SPEC, [before, record], 2))[1] == ([[0, 0, 7]] if follows else [])


@pytest.mark.parametrize(
    ("interval", "idle", "state", "follows"),
    [(0, 0, 2, True), (0, 0, 2.01, False), (10, 1, 2.01, True), (10, 10, 2.01, False), (10, 3600, 2, False)],
)
def test_a_query_follows_the_recent_steps_by_its_state_or_by_the_clock(monkeypatch, interval, idle, state, follows):
    recent = Recent()
    with monkeypatch.context() as patch:
        patch.setattr("fleetclient.history.time.time", iter([1000, 1000 + interval, 1000 + interval + idle]).__next__)
        recent.add([row(0)])
        recent.add([row(1)])
        past = recent.before(SPEC, [state])
    assert past == ([[1, -1, 7], [0, 0, 7]] if follows else None)
