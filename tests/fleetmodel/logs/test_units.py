"""Nothing is converted, so a unit that a log states must be the one that is expected."""

import pytest

from fleetmodel.logs import read_log
from tests.fleetmodel.logs.samples import ROWS, assert_is_the_sample, read, spec, text


def test_files_in_different_units_are_not_joined_unasked(tmp_path):
    for name, unit in ("a", "°C"), ("b", "°F"), ("a2", "degC"):
        (tmp_path / f"{name}.csv").write_text(f"time,temp [{unit}],heat\n0,1,0\n1,2,0\n", encoding="utf-8")
    with pytest.raises(ValueError, match="temp is in °F here, but in °C"):
        read_log(spec(), tmp_path)
    assert len(read_log(spec(columns={"temp": "temp"}), tmp_path).rows) == 3


@pytest.mark.parametrize(
    ("unit", "signal", "is_refused"),
    [
        ("°F", {"unit": "°C"}, True),
        ("W", {"unit": "kW"}, True),
        ("deg", {"angle": True}, True),
        ("rad", {"angle": True}, False),
        *((unit, {"unit": "°C"}, False) for unit in ("degC", "c", "Degrees Celsius", "℃", "deg", "mean")),
    ],
)
def test_a_stated_unit_must_be_the_specs(tmp_path, unit, signal, is_refused):
    state = [{"name": "temp"} | signal]
    for name, columns in ("temp", []), ("T", ["T"]):
        content, given = (
            text(header=["member", "time", f"{name} [{unit}]", "heat"]),
            {"temp": columns} if columns else {},
        )
        if is_refused:
            with pytest.raises(ValueError, match="--column 'temp=temp'"):
                read(tmp_path, content, state=state, columns=given)
            given = {"temp": [*columns, "temp"]}
        assert_is_the_sample(read(tmp_path, content, state=state, columns=given))


def with_unit(unit, title="temp"):
    return text([[*row[:2], f"{row[2]} {unit}", row[3]] for row in ROWS], ["member", "time", title, "heat"])


@pytest.mark.parametrize(("unit", "needed"), [("km/h", "m/s"), ("V", "kW"), ("lbf", "N"), ("mW", "MW"), ("°", "rad")])
def test_a_unit_in_the_cells_must_be_the_specs(tmp_path, unit, needed):
    state = [{"name": "temp", "unit": needed}]
    with pytest.raises(ValueError, match=f"log.csv: temp is in {unit} here, but the spec needs {needed}"):
        read(tmp_path, with_unit(unit), state=state)
    assert_is_the_sample(read(tmp_path, with_unit(unit), state=state, columns={"temp": "temp"}))


@pytest.mark.parametrize(("unit", "needed"), [("kph", "km/h"), ("°", "°C"), ("N·m", "Nm"), ("m³", "m^3"), ("%", "%")])
def test_a_unit_in_the_cells_may_be_spelled_otherwise(tmp_path, unit, needed):
    assert_is_the_sample(read(tmp_path, with_unit(unit), state=[{"name": "temp", "unit": needed}]))


def test_a_unit_in_the_cells_must_be_that_of_the_header_and_of_other_files(tmp_path):
    with pytest.raises(ValueError, match="temp is in °F here, but in °C"):
        read(tmp_path, with_unit("°F", "temp [°C]"))
    read(tmp_path, with_unit("°F"))
    read(tmp_path, with_unit("°C"), "earlier.csv")
    with pytest.raises(ValueError, match=r"log\.csv: temp is in °F here, but in °C"):
        read_log(spec(), tmp_path)


@pytest.mark.parametrize(
    ("unit", "needed"),
    [("%", "percent"), ("l", "L"), ("Hz", "hz"), ("ohm", "Ω"), ("kg/h", "kg/hr"), ("m/s", "m/sec"), ("ppm", "PPM")],
)
def test_cells_header_and_spec_may_spell_one_unit_differently(tmp_path, unit, needed):
    assert_is_the_sample(read(tmp_path, with_unit(unit, f"temp [{needed}]"), state=[{"name": "temp", "unit": needed}]))


@pytest.mark.parametrize("unit", ["W", "Wh", "Hz", "Ω", "N", "W/m2"])
def test_milli_is_not_mega(tmp_path, unit):
    with pytest.raises(ValueError, match="but the spec needs"):
        read(tmp_path, with_unit(f"m{unit}"), state=[{"name": "temp", "unit": f"M{unit}"}])


def test_a_note_in_the_header_is_no_unit(tmp_path):
    assert_is_the_sample(read(tmp_path, with_unit("V", "temp (mean)")))
    read(tmp_path, with_unit("mV", "temp (mean)"), "earlier.csv")
    with pytest.raises(ValueError, match="temp is in V here, but in mV"):
        read_log(spec(), tmp_path)
