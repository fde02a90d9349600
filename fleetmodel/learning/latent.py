"""Learning each member's latent position w, and how every output depends on it (the HiP-MDP).

The coregional fit supplies the kernels and the starting positions. Then the posteriors of B and of each w are improved
in turn, on the same evidence and by the same engine.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Message, Normal
from fleetmodel.learning.linalg import power
from fleetmodel.learning.noise import next_variances
from fleetmodel.learning.sharing import Embedding, Place, Sharing
from fleetmodel.learning.table import Table
from fleetmodel.learning.trial import Guess, Trial, feasible

MOST_DIMENSIONS, MOST_RANK, ROUNDS = 4, 10, 4
SHARPEST = 0.01


def embed(
    tables: Sequence[Table], guesses: Sequence[Guess | None], size: int | None
) -> tuple[Sharing, list[Guess | None], Normal]:
    """The latent sharing in `size` dimensions, the guesses under it, and the members' positions."""
    trials = {output: Trial(tables[output], guess) for output, guess in enumerate(guesses) if guess}
    positions, relevance = _first_positions(list(trials.values()), size)
    size = positions.mean.shape[1]
    prior = Normal(np.zeros(size), np.eye(size))
    embeddings = [Embedding.of(np.ones(size), 1.0, 0) for _ in tables]
    for output, trial in trials.items():
        embeddings[output] = _first_embedding(trial, positions.mean[trial.table.present])

    for remaining in reversed(range(ROUNDS)):
        messages = [_silence(len(positions.mean), len(embedding.projection)) for embedding in embeddings]
        for output, trial in trials.items():
            present, embedding = trial.table.present, embeddings[output]
            loadings = Normal.stack([embedding.at(positions[member]) for member in np.flatnonzero(present)])
            trials[output] = trial = feasible(trial.table, replace(next_variances(trial), loadings=loadings), trial)
            precision, shift = trial.evidence.on_loadings()
            demand, freedom = map(np.trace, trial.evidence.by_factors())
            growth = np.clip(demand / max(freedom, 1e-9), 0.1, 10) ** 0.5 if remaining else 1.0
            embeddings[output] = replace(embedding, projection=growth * embedding.projection)
            messages[output].precision[present], messages[output].shift[present] = precision / growth**2, shift / growth
        sharing = Sharing(
            Place(tuple(embedding.at(prior) for embedding in embeddings), prior), tuple(embeddings), relevance
        )
        if remaining:
            positions = _next_positions(sharing, messages, positions)
    return sharing, [trials[output].guess if output in trials else None for output in range(len(tables))], positions


def _next_positions(sharing: Sharing, messages: Sequence[Message], positions: Normal) -> Normal:
    places = [
        sharing.infer(
            sharing.origin, [Message(p[member], s[member]) for p, s in messages], Place((), positions[member])
        )
        for member in range(len(positions.mean))
    ]
    stacked = Place.stack(places).position
    assert stacked is not None
    return stacked


def _first_positions(trials: Sequence[Trial], size: int | None) -> tuple[Normal, Array]:
    """The principal components of the members' coregional fits, as many as stand out of the noise, and their sizes."""
    count, parts, noises = len(trials[0].table.present), [], []
    for trial in trials:
        # A nearly exact output must not drown the others, so none counts as more exact than `SHARPEST`.
        noise, shapes = np.median(trial.guess.noise), trial.features @ trial.evidence.factors.mean.T
        loadings = trial.guess.loadings.mapped(power(shapes.T @ shapes / len(shapes) / (noise + SHARPEST), 0.5))
        part = Normal(np.zeros((count, shapes.shape[1])), np.zeros((count, shapes.shape[1], shapes.shape[1])))
        part.mean[trial.table.present] = loadings.mean - loadings.mean.mean(axis=0)
        part.covariance[trial.table.present] = loadings.covariance
        parts.append(part)
        noises += [noise / (noise + SHARPEST)] * shapes.shape[1]
    _, values, axes = np.linalg.svd(np.hstack([part.mean for part in parts]) / count**0.5, full_matrices=False)
    clear = values**2 * (axes**2 @ np.reciprocal(noises)) > 0.1
    vouched = (np.minimum(trials[0].table.counts / 100, 1).sum() - 1) // 3  # any few members differ in some way
    size = min(size or max(int(min(clear.sum(), vouched, MOST_DIMENSIONS)), 1), len(values))
    axes, values = axes[:size], np.maximum(values[:size], 0.01)
    axes = axes * (np.sign(axes[np.arange(size), np.abs(axes).argmax(axis=1)]) / values)[:, None]
    mapped = list(map(Normal.mapped, parts, np.hsplit(axes, np.cumsum([part.mean.shape[1] for part in parts])[:-1])))
    covariance = np.sum([part.covariance for part in mapped], axis=0) + 1e-6 * np.eye(size)
    return Normal(np.sum([part.mean for part in mapped], axis=0), covariance), values / values[0]


def _first_embedding(trial: Trial, positions: Array) -> Embedding:
    """Under an SE kernel, the variance of the slope along w_d is the amplitude over length_d². So match both."""
    loadings = trial.guess.loadings
    amplitude = float(np.trace(loadings.second_moment.mean(axis=0)))
    slopes = positions.T @ (loadings.mean - loadings.mean.mean(axis=0)) / len(positions)
    lengths = np.sqrt(amplitude / (np.vecdot(slopes, slopes) + 1e-12)).clip(2, 100)
    return Embedding.of(lengths, amplitude, MOST_RANK)


def _silence(count: int, rank: int) -> Message:
    return Message(np.zeros((count, rank, rank)), np.zeros((count, rank)))
