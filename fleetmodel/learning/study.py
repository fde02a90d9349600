"""Tuning every output on the sample, each as a task of its own."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.learning.evidence import Normal
from fleetmodel.learning.fit import Fit
from fleetmodel.learning.flags import Norm
from fleetmodel.learning.knowledge import Knowledge, Life, Traits
from fleetmodel.learning.latent import embed
from fleetmodel.learning.loadings import newcomer_loadings
from fleetmodel.learning.pattern import Pattern, blank_pattern, pattern_of
from fleetmodel.learning.sharing import Place, Sharing
from fleetmodel.learning.table import Encoded, Table
from fleetmodel.learning.tasks import submit
from fleetmodel.learning.trial import Guess, Trial
from fleetmodel.learning.tuning import Start, tune
from fleetmodel.prediction.encoding import Encoding

FEW_ROWS = 20


class Study(NamedTuple):
    knowledge: Knowledge
    traits: dict[Life, Traits]
    norms: list[Norm | None]


def study(
    encoding: Encoding,
    sample: Mapping[Life, Encoded],
    nudges: Array,
    seed: int,
    warm: Fit | None,
    executor: Executor,
) -> Study:
    settings = encoding.spec.model
    tables = [Table.of(list(sample.values()), output) for output in range(len(encoding.spread))]
    earlier = warm and Traits.stack([warm.traits_of(life.name) for life in sample])
    tuned = []
    for output, table in enumerate(tables):
        start = None
        if warm and earlier and warm.knowledge.patterns[output].errors.covered < 1:
            variances = earlier.private[table.present, output], earlier.noise[table.present, output]
            start = Start(warm.knowledge.patterns[output], warm.knowledge.sharing.origin.loadings[output], *variances)
        reward = output >= len(encoding.spec.state)
        tuned.append(submit(executor, tune, table, encoding.layout, reward, seed, start) if len(table.y) else None)
    guesses = [future.result() if future else None for future in tuned]

    positions = None
    if settings.sharing == "latent":
        sharing, guesses, positions = submit(executor, embed, tables, guesses, settings.rank).result()
    else:
        sharing = Sharing(Place(tuple(_prior(guess, settings.sharing == "pooled") for guess in guesses)))
    summaries = [
        submit(executor, _summarise, table, guess, encoding, nudges)
        for table, guess in zip(tables, guesses, strict=True)
    ]
    patterns, norms = zip(*(future.result() for future in summaries), strict=True)
    knowledge = Knowledge(encoding, patterns, sharing, few=min(FEW_ROWS, sum(map(len, sample.values())) // 50))

    traits = Traits.stack([Traits.of(knowledge.outset.newcomer)] * len(sample))
    for output, (table, guess) in enumerate(zip(tables, guesses, strict=True)):
        if guess:
            loadings, present = traits.place.loadings[output], table.present
            loadings.mean[present], loadings.covariance[present] = guess.loadings.mean, guess.loadings.covariance
            traits.private[present, output], traits.noise[present, output] = guess.private, guess.noise
    traits = replace(traits, place=Place(traits.place.loadings, positions))
    return Study(knowledge, {life: traits[index] for index, life in enumerate(sample)}, list(norms))


def _prior(guess: Guess | None, pooled: bool) -> Normal:
    if guess is None:
        return Normal(np.empty(0), np.empty((0, 0)))
    return guess.loadings[0] if pooled else newcomer_loadings(guess.loadings)


def _summarise(table: Table, guess: Guess | None, encoding: Encoding, nudges: Array) -> tuple[Pattern, Norm | None]:
    settings = encoding.spec.model
    if guess is None:
        return blank_pattern(table, settings.kernel == "se"), None
    trial = Trial(table, guess)
    norm = Norm.of(trial, nudges) if settings.sharing in ("coregional", "latent") else None
    return pattern_of(trial, encoding.layout.moves, settings.sharing == "pooled"), norm
