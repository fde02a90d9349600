"""Can a log reveal what an action does? Not if a controller made the action a function of the other signals.

For each member we try to recover such a rule: a linear law, and a small tree of thresholds on top of it.
"""

from dataclasses import dataclass

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.logs import Log

MAX_MEMBERS = 40
MAX_ROWS = 2000
MIN_ROWS = 40
DEPTH = 4
LEAF = 4
FREE_SHARE = 0.03
"""A rule that leaves less than this share of an action's variance is taken for the controller."""
FREE_SWITCHES = 0.25
"""Likewise for an action that is mostly held, as a share of its switches."""


@dataclass(frozen=True)
class ActionCheck:
    """Of the members that were looked at, in how many the action never changes, and in how many it follows a rule."""

    action: str
    members: int
    constant: int
    ruled: int

    @property
    def revealed(self) -> bool:
        return 2 * (self.constant + self.ruled) <= self.members


def check_actions(log: Log) -> list[ActionCheck]:
    spec, samples = log.spec, []
    for name, rows in log.rows.items():
        follows = np.flatnonzero(np.diff(log.starts[name]) == 1)
        if len(follows) >= MIN_ROWS:
            samples.append((rows, follows[:: len(follows) // MAX_ROWS + 1]))
    samples = samples[:: len(samples) // MAX_MEMBERS + 1]
    checks = []
    for index, signal in enumerate(spec.action, len(spec.state)):
        constant = ruled = 0
        for rows, follows in samples:
            signals = rows.values[:, : len(spec.signals)]
            if np.ptp(signals[:, index]) == 0:
                constant += 1
            else:
                ruled += _follows_rule(signals[follows + 1], signals[follows], index, len(spec.state))
        checks.append(ActionCheck(signal.name, len(samples), constant, ruled))
    return checks


def _follows_rule(now: Array, before: Array, index: int, states: int) -> bool:
    """Whether column `index` of `now` follows from the other columns, alone or with the step before.

    An action that is seldom changed is easily guessed from the step before, so there a rule must explain the changes.
    """
    action, others = now[:, index], np.delete(now, index, axis=1)
    # A controller acts on the distance of a state from its set-point, which may be any other signal.
    distances = (others[:, :states, None] - others[:, None, states:]).reshape(len(now), -1)[:, :64]
    if _unexplained(others, distances, action) < FREE_SHARE * action.var():
        return True
    changes = action - before[:, index]
    share = FREE_SWITCHES if np.mean(changes == 0) > 0.5 else FREE_SHARE
    left = _unexplained(np.hstack([others, before]), distances, action)
    return bool(left < share * min(action.var(), np.mean(changes**2)))


def _unexplained(signals: Array, more: Array, action: Array) -> float:
    """The mean square that is left by a linear law, a linear law that saturates, or thresholds."""
    design = np.column_stack([(signals - signals.mean(axis=0)) / (signals.std(axis=0) + 1e-300), np.ones(len(action))])
    inside = (action > action.min()) & (action < action.max())
    free = inside if inside.sum() > 4 * design.shape[1] else np.ones_like(inside)
    law = (design @ np.linalg.lstsq(design[free], action[free])[0]).clip(action.min(), action.max())
    spare = max(1 - design.shape[1] / len(action), 1e-9)  # with as many signals as rows, a law fits anything
    by_law = np.mean((action - law) ** 2) / spare if spare > 0.5 else np.inf
    return float(min(by_law, _tree(np.hstack([signals, more]), action, DEPTH) / len(action)))


def _tree(signals: Array, action: Array, depth: int) -> float:
    """The sum of squares that a greedy regression tree leaves."""
    centred = action - action.mean()
    if not depth or len(action) < 2 * LEAF or np.ptp(action) == 0:
        return float(centred @ centred)
    order = np.argsort(signals, axis=0)
    ordered, below = np.take_along_axis(signals, order, axis=0), np.arange(1, len(action))[:, None]
    allowed = (ordered[1:] > ordered[:-1]) & (below >= LEAF) & (below <= len(action) - LEAF)
    gains = allowed * centred[order].cumsum(axis=0)[:-1] ** 2 / (below * (len(action) - below))
    if not gains.any():
        return float(centred @ centred)
    cut, column = np.unravel_index(gains.argmax(), gains.shape)
    return sum(_tree(signals[side], action[side], depth - 1) for side in np.split(order[:, column], [cut + 1]))
