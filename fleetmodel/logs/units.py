"""The units that headers state, under their usual spellings."""

import re
import unicodedata

from fleetmodel.spec import Signal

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
}
KNOWN = {
    spelling: (quantity, unit.split()[0])
    for quantity, units in QUANTITIES.items()
    for unit in units.split(",")
    for spelling in unit.split()
}
NO_TIME_UNIT = r"(?i:unix|posix|epoch|time|stamp|local|elapsed|relative|utc|gmt|[\W\d_])*|[A-Z]{2,3}T"


def identify(unit: str) -> tuple[str | None, str]:
    """The quantity and the unit's one name or, if it is not known, None and the unit as it is."""
    spelling = re.sub(r"[\s_.^]|(?<=degree)s", "", unicodedata.normalize("NFKC", unit.replace("º", "°")).lower())
    return KNOWN.get(spelling) or KNOWN.get(spelling.removesuffix("s")) or (None, unit)


def conflict(stated: str, signal: Signal) -> str | None:
    """The unit that `signal` needs, if `stated` is beyond doubt another unit of that quantity."""
    quantity, unit = identify(stated)
    for needed in ["rad"] * signal.angle + [signal.unit or ""]:
        if quantity and identify(needed)[0] == quantity and identify(needed)[1] != unit:
            return needed
    return None


def time_unit(stated: str) -> str | None:
    """What a numeric time counts, by a note such as `minutes` or `ms since 1970`. `UTC` or `unix` does not say."""
    note = re.split(r"(?i)\b(?:since|from|after)\b", stated)[0]
    units = {unit for quantity, unit in map(identify, re.findall(r"[^\W\d_]+", note)) if quantity == "time"}
    if len(units) == 1 and not re.match(r"[x×*]? ?[\d.]", note):
        return units.pop()
    if re.fullmatch(NO_TIME_UNIT, note):
        return None
    raise ValueError(f"the time is in {stated!r:.40}, which is not a known unit: give --time-unit, such as s or min")
