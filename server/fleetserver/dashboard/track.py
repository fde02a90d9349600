"""A member's track record: its latest rows, each predicted before the member has learned from it."""

from itertools import pairwise

import numpy as np

from fleetclient.wire import Reply
from fleetmodel import Rows
from fleetmodel.angles import wrap
from fleetmodel.learning import Fit

REPLAYED = 2000
STRETCHES = 40
SHOWN = 150

Series = list[list[float | None]]
"""By state signal, then along the chart."""


class Track(Reply):
    """Rows count from 1, in the order in which the model reads them. The version was fitted on the first `fitted`."""

    fitted: int
    row: list[int]
    time: list[float | None]
    state: Series
    measured: Series
    mean: Series
    low: Series
    high: Series
    stretch_row: list[int]
    stretch_time: list[float | None]
    error: Series
    unchanged: Series
    coverage: list[float]


def replay(fit: Fit, key: str, rows: Rows) -> Track:
    """`error` is the root mean square over each stretch, and `unchanged` that of "nothing changes"."""
    start = max(len(rows) - REPLAYED, 0)
    member, rows = fit.member(key, rows[:start]), rows[start:]
    cuts = np.linspace(0, len(rows), min(STRETCHES, len(rows)) + 1).astype(np.int64)
    mean, low, high = predicted = np.empty((3, *rows.state.shape))
    for first, end in pairwise(cuts):
        own = rows[first:end]
        found = member.predictor.predict(own.state, own.action, own.context, own.past)
        predicted[:, first:end] = found.mean, found.low, found.high
        member = member.update(own)

    is_angle = [signal.angle for signal in fit.spec.state]
    measured, state = (np.where(is_angle, mean + wrap(each - mean), each) for each in (rows.next_state, rows.state))
    shown = {"state": state, "measured": measured, "mean": mean, "low": low, "high": high}
    with np.errstate(over="ignore"):
        errors = {
            name: np.sqrt(np.add.reduceat((measured - guess) ** 2, cuts[:-1]) / np.diff(cuts)[:, None])
            for name, guess in (("error", mean), ("unchanged", state))
        }
    return Track(
        fitted=fit.counts.get(key, 0),
        row=list(range(start + 1, start + len(rows) + 1))[-SHOWN:],
        time=rows.time[-SHOWN:].tolist(),
        stretch_row=(start + cuts[1:]).tolist(),
        stretch_time=rows.time[cuts[1:] - 1].tolist(),
        coverage=(((low <= measured) & (measured <= high)).sum(axis=0) / max(len(rows), 1)).tolist(),
        **{name: values[-SHOWN:].T.tolist() for name, values in shown.items()},
        **{name: values.T.tolist() for name, values in errors.items()},
    )
