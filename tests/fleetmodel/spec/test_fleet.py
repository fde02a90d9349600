"""Reading a spec."""

import json

import pytest

from fleetmodel import FleetSpec

TOML = 'name = "cars"\nstate = ["position", { name = "velocity", low = -1, high = 1 }]\n'


def test_toml_and_json_give_the_same_spec(tmp_path):
    (toml := tmp_path / "fleet.toml").write_text(TOML, encoding="utf-8-sig")
    spec = FleetSpec.load(toml)
    (other := tmp_path / "fleet.JSON").write_text(json.dumps(spec.model_dump(mode="json")))
    assert FleetSpec.load(other) == spec
    assert [signal.bounds for signal in spec.state] == [None, (-1, 1)]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("colour = 1", "colour: unknown key"),
        ("[model]\nranks = 2", "model.ranks: unknown key"),
        ("[model]\nhistory = 17", "model.history"),
        ('action = ["position"]', "'position' is named twice"),
        ('action = [{ name = "force", low = 1, high = 0 }]', "'force' needs low < high"),
        ('action = [{ name = "force", dynamics = false }]', "only a context signal can"),
        ("step = ", "fleet.toml: Invalid value"),
    ],
)
def test_a_fault_is_named(tmp_path, more, message):
    (file := tmp_path / "fleet.toml").write_text(TOML + more)
    with pytest.raises(ValueError, match=message):
        FleetSpec.load(file)
