"""Telling a faulty member from one that is merely different, by comparing it with the typical member."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fleetmodel.arrays import Array, Integers
from fleetmodel.learning.evidence import Normal
from fleetmodel.learning.table import Encoded
from fleetmodel.learning.trial import Trial
from fleetmodel.learning.variances import typical
from fleetmodel.prediction.encoding import Encoding
from fleetmodel.spec import Signal
from fleetmodel.transitions import Rows

FEWEST_MEMBERS, FEWEST_ROWS = 3, 15
"""With fewer members there is no typical one, and with fewer rows only a member's readings are judged."""
REACH = 10.0
SHAPES, EXAMPLES = 3, 16


@dataclass(frozen=True, eq=False)
class Norm:
    """How one state signal typically behaves."""

    examples: Array
    """The weights θ of some members of the sample, whose positions in it are `owners`."""
    owners: Integers
    miss: float
    """The mean square that the others' main shapes leave unexplained of a typical member."""
    effects: Array
    """(actions, P): `effects` @ θ is 1 for the typical effect of each action, or NaN where the members disagree."""

    @classmethod
    def of(cls, trial: Trial, nudges: Array) -> "Norm | None":
        """`nudges` are some lifted rows with each action lowered and raised, as (actions, 2, rows, columns)."""
        judged = np.flatnonzero(trial.table.counts >= FEWEST_ROWS)
        if len(judged) < FEWEST_MEMBERS:
            return None
        thetas, counts = trial.evidence.weights[judged], trial.table.counts[judged]
        effects = np.zeros((len(nudges), trial.basis.size))
        for effect, (low, high) in zip(effects, nudges, strict=True):
            effect[:] = (trial.basis.features(high) - trial.basis.features(low)).mean(axis=0)
            usual = np.median(thetas @ effect)
            agreed = abs(usual) > 0.02 and np.mean(np.abs(thetas @ effect / usual - 2.6) < 2.4) >= 2 / 3
            effect *= 1 / usual if agreed else np.nan
        norm, misses = cls(thetas[:EXAMPLES], judged[:EXAMPLES], 0.0, effects), []
        for member, count in zip(judged.tolist(), counts, strict=True):
            data, noise = trial.evidence.data[member], trial.guess.noise[member]
            misses.append(norm._unexplained(data.T @ data / count, noise, member))
        return cls(norm.examples, norm.owners, typical(np.array(misses), counts), effects)

    def fault(
        self, signal: Signal, actions: Sequence[Signal], gram: Array, noise: float, theta: Normal, owner: int | None
    ) -> str | None:
        """Why a member is faulty, from the mean of [φ, y] [φ, y]ᵀ over its rows, its σ² and its weights."""
        miss = self._unexplained(gram, noise, owner)
        if miss > 16 * self.miss and miss > 0.3 * gram[-1, -1]:
            return f"its {signal.name} does not follow the fleet's pattern"
        effect = theta.mapped(self.effects)
        for action, ratio, doubt in zip(
            actions, effect.mean, 4 * np.sqrt(np.abs(effect.covariance.diagonal())), strict=True
        ):
            if ratio + doubt < 0.03 or ratio - doubt > 30:
                return f"its {action.name} has {ratio:.2g} times the usual effect on {signal.name}"
        return None

    def _unexplained(self, gram: Array, noise: float, owner: int | None) -> float:
        """The mean square of y after least squares on the main shapes of the others. Without enough of them, σ²."""
        others = self.examples[self.owners != owner]
        if len(others) <= SHAPES:
            return noise
        products = others @ gram[:-1, :-1] @ others.T
        norms = np.sqrt(np.abs(products.diagonal())) + 1e-100
        values, vectors = np.linalg.eigh(products / np.outer(norms, norms))
        along = others @ gram[:-1, -1] / norms @ vectors[:, -SHAPES:]
        return max(float(gram[-1, -1] - along**2 @ (1 / np.maximum(values[-SHAPES:], 1e-9))), 1e-12)


def nudges_of(encoding: Encoding, rows: Rows) -> Array:
    """For `Norm.of`. Only a plain action is nudged: an angle or a choice has no direction."""
    layout, spec, inputs = encoding.layout, encoding.spec, rows.inputs[:: -(-len(rows) // 64)]
    steps = np.zeros(inputs.shape[1])
    steps[layout.plain] = encoding.scale[: len(layout.plain)] / 2
    moves = np.diag(steps)[len(spec.state) : len(spec.state) + len(spec.action)]
    return np.array([[encoding.lift(inputs + sign * move)[0] for sign in (-1, 1)] for move in moves])


def reach_of(members: Sequence[Encoded]) -> Array:
    """For each plain signal, how far from its centre a sound reading can lie, in its scale."""
    if len(members) < FEWEST_MEMBERS:
        return np.full(members[0].readings.shape[1], np.inf)
    extremes = [np.abs(member.readings).max(axis=0) for member in members]
    return np.asarray(np.maximum(3 * np.quantile(extremes, 0.7, axis=0, method="lower"), REACH))


def out_of_reach(encoding: Encoding, reach: Array, rows: Encoded) -> str | None:
    """Why a member is faulty, if more than a stray one of its readings are out of `reach`."""
    x = rows.readings
    for column, count in enumerate((np.abs(x) > reach).sum(axis=0)):
        if count >= max(2, len(rows) / 100):
            name = encoding.spec.signals[encoding.layout.plain[column]].name
            worst = encoding.centre[column] + encoding.scale[column] * x[np.abs(x[:, column]).argmax(), column]
            return f"its {name} is far outside the fleet's range in {count} of {len(rows)} rows, as far as {worst:.4g}"
    return None
