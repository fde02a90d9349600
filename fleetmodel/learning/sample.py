"""Which rows a fit reads, a shard of members at a time, and which of them it tunes on."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from fleetmodel.arrays import Integers, Mask
from fleetmodel.learning.noise import BLOCK
from fleetmodel.spec import FleetSpec, MemberSettings
from fleetmodel.transitions import Rows

SHARD_MEMBERS, SHARD_ROWS = 128, 32_000
SAMPLE_MEMBERS, SAMPLE_ROWS = (48, 160), (3_000, 8_000)
"""The sample grows until it has the lower number of both members and rows, within the upper number of each."""


class RowSource(Protocol):
    """Where a fit finds the fleet's rows."""

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of rows of every member."""

    def load(self, names: Sequence[str]) -> Mapping[str, Rows]:
        """Those rows, oldest first, for some members."""


@dataclass(frozen=True)
class InMemory:
    rows: Mapping[str, Rows]

    @cached_property
    def counts(self) -> Mapping[str, int]:
        return {name: len(rows) for name, rows in self.rows.items()}

    def load(self, names: Sequence[str]) -> Mapping[str, Rows]:
        return {name: self.rows[name] for name in names}


class Excerpt(NamedTuple):
    """Blocks of a member's rows, their positions among all its rows, and which are from before a repair."""

    rows: Rows
    numbers: Integers
    earlier: Mask


def sort_out(rows: Rows, settings: MemberSettings, first: int = 0) -> tuple[Mask, Mask]:
    """The rows from before the member's repair, and those that describe it now. Excluded ones are neither."""
    kept, earlier = np.ones(len(rows), dtype=bool), first + np.arange(len(rows)) < settings.repaired_after
    for span in settings.excluded:
        kept &= ~((span.start.timestamp() <= rows.time) & (rows.time < span.end.timestamp()))
    if settings.repaired_at:
        earlier |= rows.time < settings.repaired_at.timestamp()
    return kept & earlier, kept & ~earlier


def shards(
    spec: FleetSpec, source: RowSource, names: Sequence[str], most: int = SHARD_MEMBERS
) -> Iterator[dict[str, Rows]]:
    """The rows of these members, loaded a bounded number at a time."""
    start = total = 0
    for end, name in enumerate(names, 1):
        total += source.counts[name]
        if end - start == most or total >= SHARD_ROWS or end == len(names):
            loaded = source.load(names[start:end])
            yield {name: Rows.of(spec, loaded[name]) for name in names[start:end]}
            start, total = end, 0


def draw_sample(
    spec: FleetSpec, source: RowSource, settings: Mapping[str, MemberSettings], seed: int
) -> dict[str, Excerpt]:
    """Rows of some of the members in `settings`. Larger ones are preferred, and a refit draws much the same."""

    def turn(name: str) -> float:
        chance = (zlib.crc32(f"{seed} {name}".encode(errors="surrogatepass")) * 2654435761 % 2**32 + 0.5) / 2**32
        return float(-np.log(chance) / min(source.counts[name], 100) ** 2)

    order = sorted((name for name in settings if source.counts[name]), key=turn)[: SAMPLE_MEMBERS[1]]
    counts = np.array([source.counts[name] for name in order])
    counts = counts[: max(SAMPLE_MEMBERS[0], np.searchsorted(np.cumsum(counts), SAMPLE_ROWS[0]) + 1)]
    ranked = np.sort(counts)  # the quota is the level up to which the members' rows fill the sample
    quota = np.max((SAMPLE_ROWS[1] - np.cumsum(ranked) + ranked) / np.arange(len(ranked), 0, -1), initial=0)
    rng, sample = np.random.default_rng(seed), {}
    for shard in shards(spec, source, order[: len(counts)]):
        for name, rows in shard.items():
            earlier, current = sort_out(rows, settings[name])
            if (numbers := np.flatnonzero(earlier | current)).size:
                blocks = np.arange(len(numbers)) // BLOCK
                numbers = numbers[rng.permutation(blocks[-1] + 1)[blocks] < quota / BLOCK]
                sample[name] = Excerpt(rows[numbers], numbers, earlier[numbers])
    return sample
