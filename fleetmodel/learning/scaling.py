"""Finding the centre and scale of every column, so that no answer depends on units or on a few broken sensors."""

from collections.abc import Sequence

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.prediction.encoding import Encoding, Layout
from fleetmodel.spec import FleetSpec
from fleetmodel.transitions import Rows

TAILED = 2.7
"""A column has long tails if more than one value in 200 lies this many scales from its centre."""


def find_encoding(spec: FleetSpec, members: Sequence[Rows]) -> Encoding:
    """An encoding under which a typical member's inputs and outputs are of size 1."""
    layout = Layout(spec)
    rows = Rows.join(spec, members)
    ends = np.cumsum([len(member) for member in members])[:-1]
    columns = layout.columns(rows.inputs)
    plain, moves = len(layout.plain), layout.moves
    centre = np.zeros(columns.shape[1])
    centre[:plain] = np.median(columns[:, :plain], axis=0)

    # A signal that never moved is measured against its bounds, or else against its own size.
    usual = np.ones(len(spec.signals))
    for index, signal in enumerate(spec.signals):
        size = np.abs(rows.values[:, index]).max()
        usual[index] = (signal.bounds[1] - signal.bounds[0]) / 4 if signal.bounds else size / 4
    usual[usual == 0] = 1

    scale = np.full(len(centre), 0.7)  # sines, cosines and indicators
    scale[:plain] = usual[layout.plain] = _sizes(columns[:, :plain] - centre[:plain], ends, usual[layout.plain])
    if moves:
        scale[-moves:] = _sizes(columns[:, -moves:], ends, np.tile(usual[layout.used], spec.model.history))
    tailed = (np.quantile(np.abs(columns - centre), 0.995, axis=0) > TAILED * scale) & (spec.model.kernel != "se")

    count = len(spec.state)
    outputs = layout.outputs(rows, rewards=spec.reward is not None and spec.reward.kind == "measured")
    offset = np.zeros(outputs.shape[1])
    for index, rewards in enumerate(outputs.T[count:-1], count):
        offset[index] = np.median(known) if (known := rewards[~np.isnan(rewards)]).size else 0
    fallback = np.concatenate([usual[:count], np.where(offset, np.abs(offset), 1)[count:]])
    best = offset + np.nanmax(outputs - offset, axis=0, initial=0)
    seen = np.array([rows.next_state.min(axis=0), rows.next_state.max(axis=0)])
    seen[:, [signal.angle for signal in spec.state]] = [[-np.inf], [np.inf]]
    return Encoding(spec, centre, scale, tailed, offset, _sizes(outputs - offset, ends, fallback), best, seen)


def still_suits(old: Encoding, new: Encoding) -> bool:
    """Whether what was tuned under the `old` encoding is a good start for rows that call for the `new` one."""
    if (old.spec.signals, old.spec.model, len(old.spread)) != (new.spec.signals, new.spec.model, len(new.spread)):
        return False
    ratios = np.concatenate([new.scale / old.scale, new.spread / old.spread])
    return bool(np.abs(np.log(ratios)).max() < np.log(2) and (np.abs(new.centre - old.centre) < old.scale).all())


def _sizes(columns: Array, ends: Integers, fallback: Array) -> Array:
    """For each column, the root mean square of the median member, with absurd values cut off."""
    sizes = fallback.copy()
    counts = np.diff(ends, prepend=0, append=len(columns))
    owners = np.repeat(np.arange(len(counts)), counts)
    for index, column in enumerate(np.abs(columns.T)):
        known = ~np.isnan(column)
        if not (moving := column[column > 0]).size:
            continue
        limit = 30 * np.quantile(moving, 0.9, method="lower")
        rows = np.bincount(owners[known], minlength=len(counts))
        squares = np.bincount(owners[known], (np.minimum(column[known], limit) / limit) ** 2, len(counts))
        active = squares > 0
        # A member's say grows with its rows up to a point, so neither many tiny members nor one huge one decide.
        say = np.minimum(rows[active], 100)
        sizes[index] = (
            limit * np.quantile(squares[active] / rows[active], 0.5, weights=say, method="inverted_cdf") ** 0.5
        )
    return sizes
