"""Following a member through its rows, and noticing when its dynamics change.

Rows are taken in fixed windows, and the unfinished window is always worked out afresh. So the result never depends on
how the rows were batched, and a change is judged with all the hindsight that its window offers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.sharing import Place, Sharing
from fleetmodel.learning.table import Encoded
from fleetmodel.learning.tracking import Absorbed, Track, absorb
from fleetmodel.prediction.encoding import Encoding

WINDOW = 128
SHORTEST = 8
"""The fewest rows on either side of a change."""
SUSPICION, PROOF = 2.0, 6.0
CALM, COMPARED = 0.58, 50
"""The mean of log(1 + z²) for rows that go as expected, and the most earlier rows that a window is compared with."""


class Change(NamedTuple):
    """The first row of new dynamics, counted from 0, and its time in seconds since 1970 if it has one."""

    row: int
    time: float | None


@dataclass(frozen=True, eq=False)
class Stand:
    """All that is known of a member after so many `rows` since its last change."""

    tracks: tuple[Track, ...]
    start: Place
    """Its place before the messages in its tracks."""
    place: Place
    rows: int = 0
    changes: tuple[Change, ...] = ()
    missed: Array | float = 0.0
    """By state signal, the sum of the absolute errors of the followed rows, each predicted from the others."""


@dataclass(frozen=True, eq=False)
class Outset:
    """What a member needs of the fleet between fits."""

    encoding: Encoding
    sharing: Sharing
    newcomer: Stand


class Followed(NamedTuple):
    settled: Stand
    tail: Encoded
    """The rows after `settled`: less than a window."""
    now: Stand


def follow(outset: Outset, stand: Stand, rows: Encoded, watch: bool = True) -> Followed:
    """Take in `rows`. After a change, the member is relearned as a newcomer from the rows since."""
    while len(window := rows[:WINDOW]):
        after, absorbed = _advance(outset, stand, window)
        cut = _change_in(outset, stand, window, absorbed) if watch else None
        if cut is not None:
            time = float(window.times[cut])
            change = Change(int(window.numbers[cut]), None if np.isnan(time) else time)
            after = replace(_anew(outset, stand), changes=(*stand.changes, change))
        if len(window) < WINDOW:
            return Followed(stand, rows, after if cut is None else follow(outset, after, rows[cut:]).now)
        stand, rows = after, rows[WINDOW if cut is None else cut :]
    return Followed(stand, rows, stand)


def retrace(outset: Outset, rows: Encoded, marks: Sequence[int]) -> Stand:
    """Follow all of a member's `rows`, with a new window at each of the `marks`, so that what was seen there recurs."""
    stand = outset.newcomer
    for mark in marks:
        if COMPARED // 2 <= (count := int(np.searchsorted(rows.numbers, mark))) <= len(rows) - SHORTEST:
            stand, rows = follow(outset, stand, rows[:count]).now, rows[count:]
    return follow(outset, stand, rows).now


def is_calm(outset: Outset, scores: Array) -> bool:
    """Whether no window of these (signals, rows) errors, each over its deviation, hints at a change."""
    patience, ends = _patience(outset).min(), range(scores.shape[1], 0, -WINDOW)
    return all(_turning_point(scores[:, :end][:, -WINDOW:], COMPARED, patience) is None for end in ends)


def _advance(outset: Outset, stand: Stand, rows: Encoded) -> tuple[Stand, list[Absorbed]]:
    """The stand after `rows`, and how they fared in each state signal."""
    pairs = enumerate(zip(stand.tracks, stand.place.loadings, strict=True))
    absorbed = [absorb(track, loadings, rows.output(output)) for output, (track, loadings) in pairs]
    tracks, states = tuple(part.track for part in absorbed), absorbed[: len(outset.encoding.spec.state)]
    place = outset.sharing.infer(stand.start, [track.belief.message for track in tracks], stand.place)
    missed = stand.missed + np.array([np.abs(part.error).sum() for part in states])
    return Stand(tracks, stand.start, place, stand.rows + len(rows), stand.changes, missed), states


def _anew(outset: Outset, stand: Stand) -> Stand:
    """A newcomer that keeps the member's sensors, and so its noise."""
    pairs = zip(outset.newcomer.tracks, stand.tracks, strict=True)
    tracks = tuple(replace(new, noise=replace(new.noise, centre=old.noise.centre)) for new, old in pairs)
    return replace(outset.newcomer, tracks=tracks)


def _change_in(outset: Outset, stand: Stand, rows: Encoded, absorbed: Sequence[Absorbed]) -> int | None:
    """Where the rows turn surprising, provided that a fresh start there predicts them better, row after row.

    More noise is no change, for a fresh start does no better on it. Nor are new conditions: there the model expects
    to miss, and only errors beyond that count.
    """
    patience = _patience(outset)
    cut = _turning_point(np.array([part.surprise for part in absorbed]), min(stand.rows, COMPARED), patience.min())
    if cut is None:
        return None
    gains = []
    for old, new in zip(absorbed, _advance(outset, _anew(outset, stand), rows[cut:])[1], strict=True):
        ratio = (old.error[cut:] ** 2 + old.expected[cut:]) / (new.error**2 + old.expected[cut:])
        gains.append(np.log(ratio).clip(-4, 4).sum() / 2)
    return cut if np.sum(gains / patience) > PROOF else None


def _patience(outset: Outset) -> Array:
    """By state signal, the factor on the evidence that a change needs. Bursty, lingering errors call for more."""
    errors = [track.errors for track in outset.newcomer.tracks[: len(outset.encoding.spec.state)]]
    memory = np.maximum([part.memory for part in errors], 0)
    return np.asarray(np.sqrt([part.burstiness for part in errors] * (1 + memory) / (1 - memory)))


def _turning_point(scores: Array, calm_rows: int, patience: float) -> int | None:
    """The row from which the (signals, rows) `scores` are most clearly larger than before, if there is a clear one."""
    surprise = np.log1p(np.mean(scores**2, axis=0))
    cuts = np.arange(max(SHORTEST - calm_rows, 0), len(surprise) - SHORTEST + 1)
    if not len(cuts):
        return None
    sums, before, after = np.cumsum(surprise), calm_rows + cuts, len(surprise) - cuts
    earlier = (sums - surprise)[cuts]
    rise = (sums[-1] - earlier) / after - np.maximum((CALM * calm_rows + earlier) / before, CALM)
    clarity = rise * np.sqrt(before * after / (before + after))
    return int(cuts[clarity.argmax()]) if clarity.max() > SUSPICION * patience**0.5 else None
