"""What the fleet has learned about one output, and the calibration of its intervals on held-out blocks."""

from dataclasses import dataclass

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.belief import Belief, Own
from fleetmodel.learning.climbing import usual_kernel
from fleetmodel.learning.evidence import Factors
from fleetmodel.learning.loadings import unrepresented
from fleetmodel.learning.noise import BLOCK, USUAL_NOISE, flat_shape
from fleetmodel.learning.support import basis_on
from fleetmodel.learning.table import Table
from fleetmodel.learning.trial import Trial
from fleetmodel.learning.variances import MOST_LEVERAGE, NOISE_SPREAD, PRIVATE_SPREAD, Habit, typical
from fleetmodel.prediction.basis import Basis, lift, unlift
from fleetmodel.prediction.errors import Errors
from fleetmodel.prediction.predictor import Z95


@dataclass(frozen=True, eq=False)
class Pattern:
    """`private` and `noise` are a newcomer's priors for α and σ²."""

    basis: Basis
    errors: Errors
    factors: Factors
    private: Habit
    noise: Habit


def blank_pattern(table: Table, plain: bool) -> Pattern:
    """For an output that no row has told of yet, such as the reward at an episode's end."""
    size = unlift(table.lifted)[0].shape[1]
    basis = basis_on(usual_kernel(size, plain), np.zeros((1, size)))
    factors = Factors(np.empty((0, basis.size)), np.empty((0, 0, basis.size, basis.size)))
    errors = Errors(False, flat_shape(table), 1.0, 0.0, 1.0, 0.0, 1.0)
    return Pattern(basis, errors, factors, Habit(1.0, PRIVATE_SPREAD), Habit(USUAL_NOISE, NOISE_SPREAD))


def pattern_of(trial: Trial, moves: int, pooled: bool) -> Pattern:
    """The pattern of a tuned `trial`, whose last so many inputs are `moves` of earlier steps."""
    guess, counts = trial.guess, trial.table.counts
    covered = float(np.quantile(trial.basis.missed(trial.features), 0.95))
    scores = _held_out_scores(trial)
    # Few rows cannot vouch for narrow intervals.
    inflation = (np.quantile(np.abs(scores), 0.95) / Z95) ** 2
    inflation = (len(scores) * inflation + 10 * max(inflation, 2)) / (len(scores) + 10)
    scores = scores.clip(-3, 3)
    memory = np.clip(scores[1:] @ scores[:-1] / (scores @ scores + 10), -0.5, 0.98)
    errors = Errors(
        guess.robust, guess.shape, covered, _blindness(trial, moves), float(inflation), float(memory), guess.burstiness
    )

    # B was fitted to these very members. The fewer they are, the more of a newcomer it will leave unexplained.
    shared = typical(np.trace(guess.loadings.second_moment, axis1=1, axis2=2), counts)
    shared = min(shared, 3 / np.median(np.vecdot(trial.features, trial.features)))
    private = typical(guess.private, counts) + shared * unrepresented(len(counts)) / len(counts)
    free = not pooled
    return Pattern(
        trial.basis,
        errors,
        trial.evidence.factors,
        Habit(private * free, PRIVATE_SPREAD * free),
        Habit(typical(guess.noise, counts), guess.noise_spread),
    )


def _held_out_scores(trial: Trial) -> Array:
    """Each row's error over its standard deviation, when its whole block of rows is left out of the fit."""
    guess, scores = trial.guess, []
    for member, span in enumerate(trial.table.spans):
        deviation = np.sqrt(trial.variances[span])
        data = np.column_stack([trial.features[span], trial.table.y[span]]) / deviation[:, None]
        loadings = guess.loadings[member]
        belief = Belief.of_giver(trial.evidence.factors, loadings, Own.of([data], guess.private[member]))
        theta, size = belief.weights(loadings), int(np.clip(len(data) // 10, 1, BLOCK))
        blocks = np.pad(data, ((0, -len(data) % size), (0, 0))).reshape(-1, size, data.shape[1])
        features = blocks[:, :, :-1]
        leverage, vectors = np.linalg.eigh(features @ theta.covariance @ features.mT)
        gain = vectors / (1 - leverage.clip(0, MOST_LEVERAGE))[:, None] @ vectors.mT
        error = np.matvec(gain, blocks[:, :, -1] - features @ theta.mean).ravel()[: len(data)] * deviation
        doubt = (np.einsum("bii->bi", gain).ravel()[: len(data)] - 1) * deviation**2
        scores.append(
            error / np.sqrt(doubt + guess.noise[member] * trial.texture.shape[span] + trial.texture.extra[span])
        )
    return np.concatenate(scores)


def _blindness(trial: Trial, moves: int) -> float:
    """The mean squared shift of the predictions when the earlier steps are withheld."""
    if not moves:
        return 0.0
    x, u = (part.copy() for part in unlift(trial.table.lifted))
    x[:, -moves:] = u[:, -moves:] = 0
    change = trial.basis.features(lift(x, u)) - trial.features
    shifts = np.array(
        [
            np.mean((change[span] @ theta) ** 2)
            for span, theta in zip(trial.table.spans, trial.evidence.weights, strict=True)
        ]
    )
    return typical(shifts + 0.1 * trial.guess.noise, trial.table.counts)
