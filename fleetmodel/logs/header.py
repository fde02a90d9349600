"""Finding a table's header under its title or preamble, and its columns by name."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

MAX_PREAMBLE = 500
UNIT = re.compile(r"\s*[\[(]([^\[(]*)[\])]\s*$")
NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d\s.,:/'+\-eETZ]*")  # or a date


@dataclass(frozen=True)
class Header:
    names: list[str]
    units: list[str]  # from a row of units, or from brackets after the name
    end: int = 0  # how many lines precede the data

    @classmethod
    def of(cls, names: Sequence[str], units: Sequence[str] = (), end: int = 0) -> "Header":
        names = [name.strip() for name in names]
        units = [*units, *[""] * len(names)]
        found = [unit.strip("[]() ") or "".join(UNIT.findall(name)) for name, unit in zip(names, units, strict=False)]
        return cls(names, found, end)

    def find(self, name: str) -> int | None:
        """The column called `name`. Letter case, spaces and a unit in brackets count only to tell columns apart."""
        for spelling in (str, key, bare_key):
            matches = [index for index, own in enumerate(self.names) if own and spelling(own) == spelling(name)]
            if len(matches) > 1:
                raise ValueError(f"columns {matches[0] + 1} and {matches[1] + 1} are both called {name!r}")
            if matches:
                return matches[0]
        return None

    def first(self, names: Sequence[str]) -> int | None:
        return next((index for index in map(self.find, names) if index is not None), None)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[tuple[int, int], Header]:
    """The row with the most `wanted` names, or else with the most words, and those two counts."""
    keys = set(map(bare_key, wanted))
    worded = [() if NUMBER.fullmatch(" ".join(row)) else row for row in rows]  # most are data, and quickly passed
    words = [{bare_key(cell) for cell in row if not NUMBER.fullmatch(cell)} - {""} for row in worded]
    scores = [(len(found & keys), len(found)) for found in words]
    if not scores:
        return (0, 0), Header([], [])
    line = scores.index(max(scores))
    below = rows[line + 1] if line + 1 < len(rows) else []
    units = (
        below if any(below) and not any(cell.strip()[:1].isdigit() or NUMBER.fullmatch(cell) for cell in below) else []
    )
    return scores[line], Header.of(rows[line], units, line + 1 + bool(units))


@lru_cache(4096)
def key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().removeprefix("# ").casefold())


@lru_cache(4096)
def bare_key(name: str) -> str:
    return key(UNIT.sub("", name[:256]))
