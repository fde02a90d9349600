"""A member between fits: newcomers, batching, changes, repairs and excluded spans."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetmodel import FleetModel, MemberSettings, Rows, Transitions
from tests.fleetmodel.fleets import SPEC, coverage, error, predicted, sled_rows, sleds, spec_with

NONE = Rows.join(SPEC)


def test_a_newcomer_is_honest_from_no_rows_on_and_sharpens(sled_model):
    rows = sled_rows(1.2, 300)
    members = [sled_model.update("new", rows[:count]).member("new") for count in (0, 1, 5, 300)]
    widths = [predicted(member, rows).std.mean() for member in members]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] > 0.1 > 0.012 > widths[-1]
    assert min(coverage(member, 1.2) for member in members) > 0.85
    assert [member.revision for member in members] == [0, 1, 5, 300]


def test_an_unrelated_newcomer_stops_borrowing(sled_model):
    def rows(count, noise):
        plain = sled_rows(-0.2, count, drag=0, noise=noise)
        plain.next_state[:] += np.cos(2 * plain.state)
        return plain

    member, fresh = sled_model.update("odd", rows(60, 0.01)).member("odd"), rows(200, 0)
    assert np.std(predicted(member, fresh).mean - fresh.next_state) < 0.01


@pytest.mark.parametrize("name", ["sled-4", "new"])
@settings(max_examples=6, deadline=None, derandomize=True)
@given(cuts=st.lists(st.integers(0, 330), max_size=5))
def test_batching_changes_nothing(sled_model, name, cuts):
    rows, model = Rows.join(SPEC, [sled_rows(1.0, 150, seed=3), sled_rows(0.6, 180)]), sled_model
    rows.next_state[20] += 5
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), 330], strict=True):
        model = model.update(name, rows[start:end])
    whole, pieces = sled_model.update(name, rows).member(name), model.member(name)
    assert pieces.changes == whole.changes != ()
    np.testing.assert_allclose(predicted(pieces, rows), predicted(whole, rows), rtol=0, atol=1e-10)


def test_a_change_is_reported_and_relearned_at_once_and_by_a_refit(sled_model):
    rows = sled_rows(0.77, 50, time=1000.0 + np.arange(50))
    assert sled_model.update("sled-4", rows[:20]).member("sled-4").changes
    updated = sled_model.update("sled-4", rows)
    for model in updated, updated.refit(), FleetModel.fit(SPEC, {name: updated.rows(name) for name in updated.members}):
        member = model.member("sled-4")
        ((row, time),) = member.changes
        assert (row, time) == (pytest.approx(60, abs=2), pytest.approx(1000, abs=2) if row >= 60 else None)
        assert error(member, 0.77) < 0.005
        assert (member.count, len(member.recent)) == (110, 110 - row)


@pytest.mark.parametrize(
    "later", [{}, {"speeds": (1, 2.5)}, {"noise": 0.1}], ids=["the same", "new conditions", "more noise"]
)
def test_what_is_no_change_is_not_reported(sled_model, later):
    for name, gain in ("sled-0", 0.5), ("sled-4", 1.0):
        assert not sled_model.update(name, sled_rows(gain, 1000, seed=4, **later)).member(name).changes


@pytest.mark.parametrize(
    "repair", [{"repaired_after": 60}, {"repaired_at": 5000}, {"excluded": [{"start": 0, "end": 5000}]}]
)
def test_the_operator_can_set_rows_aside(repair):
    old, new = sled_rows(1.5, 60, time=np.arange(60.0)), sled_rows(0.6, 5, time=5000 + np.arange(5.0))
    data = {**sleds(), "mended": Rows.join(SPEC, [old, new])}
    model = FleetModel.fit(SPEC, data, settings={"mended": MemberSettings.model_validate(repair)})
    assert error(model.member("mended"), 0.6) < 0.02
    assert len(model.member("mended").recent) == 5
    assert model.version.counts["mended"] == len(model.rows("mended")) == 65


def test_a_member_that_does_not_share_takes_and_leaves_no_trace(sled_model):
    model = FleetModel.fit(SPEC, {**sleds(), "shy": sled_rows(1.2, 5)}, settings={"shy": MemberSettings(shares=False)})
    assert error(model.member("shy"), 1.2) < 0.02
    rows = sled_rows(1, 20)
    np.testing.assert_allclose(
        predicted(model.member("sled-1"), rows), predicted(sled_model.member("sled-1"), rows), atol=1e-12
    )


def test_when_nobody_shares_each_learns_alone():
    data = {"a": sled_rows(1, 60), "b": sled_rows(0.5, 60)}
    model = FleetModel.fit(spec_with(), data, settings=dict.fromkeys(data, MemberSettings(shares=False)))
    assert error(model.member("b"), 0.5) < 0.02
    assert model.correlation()[0, 0, 1] == 0


@pytest.mark.parametrize("spike", [5, 999])
def test_a_spike_that_comes_alone_widens_no_interval(sled_model, spike):
    before = sled_model.member("sled-4")
    after = before.update(Transitions(state=[0.1], action=[0.1], next_state=[spike]))
    old, new = before.predict([0.1], [0.1]), after.predict([0.1], [0.1])
    assert new.std < 1.5 * old.std
    assert new.mean == pytest.approx(old.mean, abs=0.002)
