"""One member's errors on its held-out rows, and the error of the typical member."""

from dataclasses import dataclass

import numpy as np

from fleetmodel.angles import difference
from fleetmodel.arrays import Array, Integers, Mask
from fleetmodel.prediction import Prediction, Predictor
from fleetmodel.transitions import Rows

FLOOR = 1e-3
"""An error counts as at least this share of that of "nothing changes", so that one exact fit cannot rule a mean."""


@dataclass(frozen=True, eq=False)
class Score:
    """The root mean square error and the share of measurements inside the 95% interval, NaN if nothing was tested.

    Both are (signals) for one step, and (steps, signals) for many.
    """

    error: Array
    coverage: Array


def one_step(predictor: Predictor | None, rows: Rows) -> Score:
    """Without a predictor, the score of "nothing changes"."""
    if predictor is None or not len(rows):
        return _score(rows, rows.next_state, _certain(rows.state))
    return _score(rows, rows.next_state, predictor.predict(rows.state, rows.action, rows.context, rows.past))


def many_steps(predictor: Predictor | None, rows: Rows, stretches: Integers, sampled: int = 0) -> Score:
    """From the first state of each stretch onwards, given the actions and context that followed.

    The error is that of the mean fed back into the model. Intervals cost far more, and come from `sampled` stretches.
    """
    measured = rows.next_state[stretches]
    if predictor is None or not len(stretches):
        return _score(rows, measured, _certain(rows.state[stretches[:, :1]]))
    inputs, states, width = rows[stretches[:, 0]].inputs, len(rows.spec.state), len(rows.spec.signals)
    path = np.empty_like(measured)
    for step, positions in enumerate(stretches.T):
        inputs[:, states:width] = rows.values[positions, states:width]
        path[:, step] = predictor.mean(inputs)
        inputs = np.roll(inputs, width, axis=1)
        inputs[:, :states] = path[:, step]

    chosen = ((np.arange(sampled) + 0.5) * len(stretches) / max(sampled, 1)).astype(np.int64)
    rollouts = np.empty((4, sampled, *measured.shape[1:]))
    for index, own in enumerate(map(rows.__getitem__, stretches[chosen])):
        rollouts[:, index] = predictor.rollout(own.state[0], own.action, own.context, own.past[0], steps=len(own))
    coverage = _score(rows, measured[chosen], Prediction(*rollouts)).coverage
    return Score(_score(rows, measured, _certain(path)).error, coverage)


def typical(table: Array) -> Array:
    """A table whose last axis has the fields of `Errors`, averaged over its first, such as that of the members.

    An error gets the geometric mean where a signal was tested and did change. A plain mean would be that of the one
    member with a broken sensor.
    """
    errors, unchanged, coverage = table[..., :4], table[..., 3:4], table[..., 4:]
    counts = np.broadcast_to(unchanged > 0, errors.shape)
    usual = np.exp(_mean_where(np.log(np.where(counts, np.maximum(errors, FLOOR * unchanged), 1)), counts))
    return np.concatenate([usual, _mean_where(coverage, np.isfinite(coverage))], axis=-1)


def _mean_where(values: Array, counts: Mask) -> Array:
    """The mean over the first axis, and NaN where nothing counts."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(counts, values, 0).sum(axis=0) / counts.sum(axis=0))


def _certain(state: Array) -> Prediction:
    return Prediction(state, 0 * state, state, state)


def _score(rows: Rows, measured: Array, prediction: Prediction) -> Score:
    misses = difference(rows.spec.state, measured, prediction.mean)
    inside = (misses >= prediction.low - prediction.mean) & (misses <= prediction.high - prediction.mean)
    every = np.ones_like(inside)
    return Score(np.sqrt(_mean_where(misses.clip(-1e150, 1e150) ** 2, every)), _mean_where(inside.astype(float), every))
