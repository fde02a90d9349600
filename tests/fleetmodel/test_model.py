"""The library's front door, with the inputs that break comparable products."""

import io
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetmodel import FleetModel, FleetSpec, Rows, Transitions
from tests.fleetmodel.fleets import GAINS, SPEC, coverage, error, predicted, sled_rows, sleds, spec_with

QUERIES = sled_rows(1, 50, seed=50)
SHARINGS = ["coregional", "latent", "pooled", "none"]


def test_a_member_without_rows_gets_the_fleets_prior(sled_model):
    model = FleetModel.fit(SPEC, {**sleds(), "idle": Rows.join(SPEC)})
    p = predicted(model.member("idle"), QUERIES)
    np.testing.assert_allclose(
        p, predicted(sled_model.update("idle", Rows.join(SPEC)).member("idle"), QUERIES), atol=1e-9
    )
    assert min(coverage(model.member("idle"), gain) for gain in GAINS.values()) > 0.95


@pytest.mark.parametrize("data", [{}, {"a": Rows.join(SPEC)}])
def test_a_fleet_without_rows_has_no_model(data):
    with pytest.raises(ValueError, match="no model yet"):
        FleetModel.fit(SPEC, data)


@pytest.mark.parametrize("sharing", SHARINGS)
@pytest.mark.parametrize("counts", [[1], [2], [1, 1, 1], [0, 3], [40]])
def test_tiny_fleets_give_finite_and_honest_predictions(sharing, counts):
    model = FleetModel.fit(
        spec_with(sharing=sharing), {str(seed): sled_rows(1, count, seed) for seed, count in enumerate(counts)}
    )
    for member in *map(model.member, model.members), model.update("new", sled_rows(1, 2, seed=9)).member("new"):
        assert np.isfinite(predicted(member, QUERIES)).all()
        assert coverage(member, 1) > 0.3
    assert np.isfinite(model.correlation()).all()
    assert np.isfinite(model.version.positions()).all()


def test_every_name_keeps_its_own_model():
    gains = {"7": 0.5, "a": 1.0, "1000": 1.5, "$array": 0.8}
    model = FleetModel.fit(SPEC, {"": Rows.join(SPEC), **{name: sled_rows(gain, 40) for name, gain in gains.items()}})
    assert model.members == ["", *gains]
    assert max(error(model.member(name), gain) for name, gain in gains.items()) < 0.02
    with pytest.raises(ValueError, match="no member '8'"):
        model.member("8")
    with pytest.raises(ValueError, match="must be text"):
        model.update(7, sled_rows(1, 1))


def test_each_member_has_its_own_noise():
    model = FleetModel.fit(SPEC, {"quiet": sled_rows(1, 200, noise=0.01), "loud": sled_rows(1.1, 200, noise=0.5)})
    for name, gain, noise in ("quiet", 1, 0.01), ("loud", 1.1, 0.5):
        assert model.member(name).predict([0], [0]).std == pytest.approx(noise, rel=0.2)
        assert 0.9 < coverage(model.member(name), gain, noise) < 0.985


def test_noise_free_rows_are_reproduced_with_a_positive_variance():
    data = {name: sled_rows(gain, 80, noise=0) for name, gain in list(GAINS.items())[:3]}
    member, rows = FleetModel.fit(SPEC, data).update("sled-0", data["sled-0"]).member("sled-0"), data["sled-0"]
    p = predicted(member, rows)
    assert np.abs(p.mean - rows.next_state).max() < 2e-3
    assert 0 < p.std.min() <= p.std.max() < 5e-3


@pytest.mark.parametrize(("unit", "zero"), [(1e-9, 0), (1e9, 0), (1.8, 1e4)])
def test_answers_do_not_depend_on_units(sled_model, unit, zero):
    def converted(rows):
        return Transitions(
            state=rows.state * unit + zero, action=rows.action / unit, next_state=rows.next_state * unit + zero
        )

    query, usual = converted(QUERIES), predicted(sled_model.member("sled-1"), QUERIES)
    p = (
        FleetModel.fit(SPEC, {name: converted(rows) for name, rows in sleds().items()})
        .member("sled-1")
        .predict(query.state, query.action)
    )
    np.testing.assert_allclose([(p.mean - zero) / unit, p.std / unit], usual[:2], atol=1e-4)


def test_constant_and_repeated_columns_and_rows():
    spec = FleetSpec.model_validate(
        {"name": "x", "state": ["speed", "stuck"], "action": ["push", "twin"], "context": ["room"]}
    )

    def rows(gain):
        plain, stuck = sled_rows(gain, 40)[np.tile(np.arange(40), 2)], np.full((80, 1), 5.0)
        state, reached = np.hstack([plain.state, stuck]), np.hstack([plain.next_state, stuck])
        return Transitions(state=state, action=np.tile(plain.action, 2), context=np.full(80, 20), next_state=reached)

    member = FleetModel.fit(spec, {"a": rows(1), "b": rows(0.7)}).member("a")
    seen = member.predict([0, 5], [0.5, 0.5], [20])
    assert seen.mean == pytest.approx([0.5, 5], abs=0.02)
    assert member.predict([0, 5], [0.5, -0.5], [20]).std[0] > 3 * seen.std[0]
    assert member.predict([0, 5], [0.5, 0.5], [40]).std[0] > 3 * seen.std[0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    sharing=st.sampled_from(SHARINGS),
    members=st.lists(
        st.lists(st.tuples(*[st.floats(-1e12, 1e12) | st.integers(-2, 2)] * 3), min_size=1, max_size=20),
        min_size=1,
        max_size=4,
    ),
)
def test_any_finite_rows_give_a_finite_model(sharing, members):
    data = {
        str(index): Transitions(
            **dict(zip(["state", "action", "next_state"], np.array(rows, float).T[:, :, None], strict=True))
        )
        for index, rows in enumerate(members)
    }
    model = FleetModel.fit(spec_with(sharing=sharing), data).update("0", data["0"]).update("new", data["0"])
    for name in "0", "new":
        assert np.isfinite(model.member(name).predict(data["0"].state, data["0"].action)).all()


def test_many_rows_and_queries_take_bounded_memory():
    data, queries = {str(gain): sled_rows(gain, 3500) for gain in (0.8, 1.0, 1.2)}, sled_rows(1, 10_000)
    tracemalloc.start()
    member = FleetModel.fit(SPEC, data).member("1.0")
    predicted(member, queries)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150e6  # one dense matrix of these rows has 880 MB
    assert error(member, 1.0) < 0.002


@pytest.mark.parametrize("sharing", SHARINGS)
def test_a_saved_model_gives_the_same_numbers(sharing, tmp_path):
    model = FleetModel.fit(spec_with(sharing=sharing), {**sleds(30), "odd": sled_rows(-1, 30)})
    model = model.update("sled-1", sled_rows(0.7, 9, seed=2)).update("new", sled_rows(1, 4))
    model.save(tmp_path / "model")
    for loaded in FleetModel.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (loaded.members, loaded.flagged) == (model.members, model.flagged)
        np.testing.assert_array_equal(loaded.correlation(), model.correlation())
        for name in "sled-0", "sled-1", "odd", "new":
            np.testing.assert_array_equal(
                predicted(loaded.member(name), QUERIES), predicted(model.member(name), QUERIES)
            )
    assert [file.name for file in tmp_path.iterdir()] == ["model"]


def test_a_file_that_is_no_model_is_refused(sled_model, tmp_path):
    sled_model.save(path := tmp_path / "model.npz")
    whole, objects = path.read_bytes(), io.BytesIO()
    np.savez(objects, header=np.array([{}], dtype=object))
    for content in (
        b"",
        b"hello",
        whole[:-100],
        whole[:3000] + b"x" + whole[3001:],
        objects.getvalue(),
        sled_model.version.to_bytes(),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.npz: not a readable fleetgp model"):
            FleetModel.load(path)


def test_update_leaves_the_old_model_as_it_was_and_owns_its_rows(sled_model):
    before, speed = predicted(sled_model.member("sled-0"), QUERIES), np.zeros((30, 1))
    newer = sled_model.update("sled-0", Transitions(state=speed, action=speed, next_state=speed))
    speed += 1
    assert not newer.rows("sled-0")[60:].state.any()
    assert (newer.member("sled-0").revision, sled_model.member("sled-0").revision) == (30, 0)
    np.testing.assert_array_equal(predicted(sled_model.member("sled-0"), QUERIES), before)


def test_a_bad_row_is_named():
    with pytest.raises(ValueError, match="member 'a': row 1: next_state 'speed' is nan"):
        FleetModel.fit(SPEC, {"a": Transitions(state=[[0], [1]], action=[[0], [1]], next_state=[[0], [np.nan]])})


def test_fitting_without_scipy_names_the_extra():
    program = "import sys; sys.modules['scipy'] = None; import fleetmodel.prediction; from fleetmodel import FleetModel"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert 'needs the "server" extra' in done.stderr.splitlines()[-1]


def test_a_failed_save_names_the_file_that_was_asked_for(sled_model, tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        sled_model.save(tmp_path / "none/model.npz")
    assert caught.value.filename == str(tmp_path / "none/model.npz")
