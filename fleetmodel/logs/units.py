"""The units that headers and cells state, under their usual spellings."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from fleetmodel.logs.header import bare_key
from fleetmodel.spec import FleetSpec, Signal

# For each quantity its units, and for each unit its spellings in lower case. The first stands for the rest.
QUANTITIES = {
    "time": "ns nsec nanosecond, us μs usec μsec microsecond, ms msec millis millisec millisecond, "
    "s sec second sek sekunden, min minute minuten, h hr hour std stunden, d day tage",
    "temperature": "c °c degc degreec celsius °celsius degcelsius degreecelsius centigrade, "
    "f °f degf degreef fahrenheit °fahrenheit degfahrenheit degreefahrenheit, k °k degk kelvin",
    "angle": "deg ° degree, rad radian",
    "rotation": "rpm 1/min r/min rev/min, rad/s, deg/s °/s",
    "length": "mm, cm, m meter metre, km, in inch, ft feet, mi mile",
    "speed": "m/s mps, km/h kmh kph, mph mi/h, kn kt knot, ft/s",
    "mass": "g gram, kg, t tonne, lb",
    "pressure": "pa, hpa mbar, kpa, mpa, bar, psi, atm",
    "flow": "l/s, l/min lpm, l/h, m3/s, m3/h, gpm, cfm",
    "power": "w watt, kw kilowatt, mw, hp",
    "energy": "j joule, kj, wh, kwh, mwh",
    "voltage": "mv, v volt, kv",
    "current": "ma, a amp ampere, ka",
    "charge": "mah, ah",
    "volume": "ml, l liter litre ltr, m3",
    "frequency": "hz hertz, khz, mhz",
    "resistance": "ω ohm, kω kohm, mω mohm megohm",
    "share": "% percent pct %rh",
}
# Only their case tells these from the units with the prefix mega.
CASED = {"mW": "mW", "mWh": "mWh", "mPa": "mPa", "mHz": "mHz", "mΩ": "mΩ", "mOhm": "mΩ", "mohm": "mΩ"}
KNOWN = {
    spelling: (quantity, unit.split()[0])
    for quantity, units in QUANTITIES.items()
    for unit in units.split(",")
    for spelling in unit.split()
}
NO_TIME_UNIT = r"(?i:unix|posix|epoch|time|stamp|local|elapsed|relative|utc|gmt|[\W\d_])*|[A-Z]{2,3}T"


@dataclass(frozen=True)
class UnitCheck:
    """Columns are found whatever unit they state, so files in °C and in °F must not be joined unasked."""

    spec: FleetSpec
    headers: dict[str, str] = field(default_factory=dict)
    cells: dict[str, str] = field(default_factory=dict)

    def __call__(self, stated: Mapping[str, str], in_cells: bool = False) -> None:
        """Raise if the unit that a table states for a signal is not that of the spec, or that of earlier tables."""
        signals = {signal.name: signal for signal in self.spec.signals}
        for name, unit in stated.items():
            given = self.spec.log.columns.get(name, ())
            if not unit or bare_key(name) in map(bare_key, given):
                continue
            if name in signals and (needed := _conflict(unit, signals[name], in_cells)):
                options = " ".join(f"--column '{name}={column}'" for column in (*given, name))
                raise ValueError(
                    f"{name} is in {unit} here, but the spec needs {needed}. Convert the column, correct the spec or, "
                    f"to read the numbers as they are, give {options}"
                )
            if not given and (earlier := self._other_unit(name, unit, in_cells)):
                raise ValueError(
                    f"{name} is in {unit} here, but in {earlier} in a header or an earlier file. "
                    f"Convert one of them or, if these are the same unit, give --column '{name}={name}'"
                )

    def _other_unit(self, name: str, unit: str, in_cells: bool) -> str | None:
        """An earlier unit that differs. Cells are held against a header's note only if that is a known unit."""
        own, other = (self.cells, self.headers) if in_cells else (self.headers, self.cells)
        earlier = [own.setdefault(name, unit)]
        if name in other and identify(self.headers[name])[0]:
            earlier.append(other[name])
        return next((each for each in earlier if not _is_same(each, unit)), None)


def identify(unit: str) -> tuple[str | None, str]:
    """The quantity, or None if the unit is not known, and one name for all its spellings."""
    unit = re.sub(r"[\s_.^·]", "", unicodedata.normalize("NFKC", unit.replace("º", "°")))
    spelling = unit.lower().replace("degrees", "degree")
    if unit in CASED:
        return KNOWN[spelling][0], CASED[unit]
    if "/" in unit:
        spelling = "/".join(identify(part)[1] for part in unit.split("/"))
        return KNOWN.get(spelling) or KNOWN.get(unit.lower()) or (None, spelling)
    name = "M" + spelling[1:] if unit.startswith("M") else spelling
    return KNOWN.get(spelling) or KNOWN.get(spelling.removesuffix("s")) or (None, name)


def time_unit(stated: str) -> str | None:
    """What a numeric time counts, by a note such as `minutes` or `ms since 1970`. `UTC` or `unix` does not say."""
    note = re.split(r"(?i)\b(?:since|from|after)\b", stated)[0]
    units = {unit for quantity, unit in map(identify, re.findall(r"[^\W\d_]+", note)) if quantity == "time"}
    if len(units) == 1 and not re.match(r"[x×*]? ?[\d.]", note):
        return units.pop()
    if re.fullmatch(NO_TIME_UNIT, note):
        return None
    raise ValueError(f"the time is in {stated!r:.40}, which is not a known unit: give --time-unit, such as s or min")


def _conflict(stated: str, signal: Signal, in_cells: bool) -> str | None:
    """The unit that `signal` needs, if `stated` is another.

    What follows a number is surely its unit. A header's brackets may hold any note, such as (mean), so there only
    another unit of the same quantity counts.
    """
    quantity = identify(stated)[0]
    for needed in filter(None, ["rad" * signal.angle, signal.unit]):
        if not _is_same(stated, needed) and (in_cells or (quantity and quantity == identify(needed)[0])):
            return needed
    return None


def _is_same(unit: str, other: str) -> bool:
    """A bare ° passes for any degree of temperature."""
    if "°" in (unit, other) and "temperature" in (identify(unit)[0], identify(other)[0]):
        return True
    return identify(unit) == identify(other)
