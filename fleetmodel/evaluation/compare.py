"""Fit a log with the fleet, alone and pooled, and score each on the blocks that none of them has seen."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fleetmodel.arrays import Array
from fleetmodel.evaluation.actions import check_actions
from fleetmodel.evaluation.design import Design, design_trial
from fleetmodel.evaluation.results import Errors, Evaluation, MemberResult, SignalResult
from fleetmodel.evaluation.scores import Score, many_steps, mean_where, one_step, typical
from fleetmodel.learning import Fit
from fleetmodel.logs import Log
from fleetmodel.model import FleetModel
from fleetmodel.spec import FleetSpec

Progress = Callable[[float], None]


class Scores(NamedTuple):
    """Of one model: each member one step and many steps ahead, and each newcomer after each lesson."""

    one: Score
    many: Score
    curve: Score


def evaluate(log: Log, *, steps: int = 24, seed: int = 0, progress: Progress = lambda _share: None) -> Evaluation:
    """Does sharing help this fleet? `steps` is how far to predict ahead, if the log's blocks are that long."""
    design = design_trial(log, steps)
    own = "latent" if log.spec.model.sharing == "latent" else "coregional"
    with threadpool_limits(1):
        fit, fleet = _try(design, _with(log.spec, own), design.rollouts, seed, _part(progress, 0, 0.5))
        _, alone = _try(design, _with(log.spec, "none"), Counter(), seed, _part(progress, 0.5, 0.75))
        _, pooled = _try(design, _with(log.spec, "pooled"), Counter(), seed, _part(progress, 0.75, 1))
    one, many, curve = map(_table, zip(fleet, alone, pooled, _nothing_changes(design), strict=True))

    usual_one, usual_many = _typical(one), _typical(many)
    usual_curve = _typical(curve) if design.newcomers else np.empty((0, *usual_one.shape))
    signals = [
        SignalResult(
            signal.name,
            signal.unit,
            _errors(usual_one)[index],
            _errors(usual_many[:, index]),
            dict(zip(design.lessons, _errors(usual_curve[:, index]), strict=True)),
        )
        for index, signal in enumerate(log.spec.state)
    ]
    members = [_member(log, fit, name, one[index], many[index, -1]) for index, name in enumerate(log.rows)]
    facts = design.block, sum(map(len, design.split.test.values())), design.steps, design.newcomers
    return Evaluation(log.spec.name, log.summary, *facts, signals, members, check_actions(log))


def _try(design: Design, spec: FleetSpec, rollouts: Counter[str], seed: int, progress: Progress) -> tuple[Fit, Scores]:
    train, test = design.split.train, design.split.test
    fit = FleetModel.fit(spec, train, seed=seed, progress=_part(progress, 0, 0.5)).version
    one, many, curves = [], [], []
    for name, rows in test.items():
        predictor = fit.member(name, train[name]).predictor
        one.append(one_step(predictor, rows))
        many.append(many_steps(predictor, rows, design.stretches[name], rollouts[name]))
        progress(0.5 + 0.2 * len(one) / len(test))
    if design.newcomers:
        teachers = {name: train[name] for name in design.teachers}
        taught = FleetModel.fit(spec, teachers, seed=seed, progress=_part(progress, 0.7, 1)).version
        for name in design.newcomers:
            lessons = (taught.member(name, train[name][:size]).predictor for size in design.lessons)
            curves.append(_stacked([one_step(predictor, test[name]) for predictor in lessons]))
    return fit, Scores(*map(_stacked, (one, many, curves)))


def _nothing_changes(design: Design) -> Scores:
    test = design.split.test
    one = {name: one_step(None, rows) for name, rows in test.items()}
    many = [many_steps(None, rows, design.stretches[name]) for name, rows in test.items()]
    curves = [_stacked([one[name]] * len(design.lessons)) for name in design.newcomers]
    return Scores(*map(_stacked, (list(one.values()), many, curves)))


def _member(log: Log, fit: Fit, name: str, one: Array, many: Array) -> MemberResult:
    nearest, correlation = next(iter(fit.neighbours(name, 1)), (None, np.nan))
    signals = [signal.name for signal in log.spec.state]
    by_signal = [dict(zip(signals, _errors(table), strict=True)) for table in (one, many)]
    return MemberResult(name, len(log.rows[name]), fit.flagged.get(name), nearest, correlation, *by_signal)


def _with(spec: FleetSpec, sharing: str) -> FleetSpec:
    return spec.model_copy(update={"model": spec.model.model_copy(update={"sharing": sharing})})


def _part(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))


def _stacked(scores: Sequence[Score]) -> Score:
    return Score(np.array([score.error for score in scores]), np.array([score.coverage for score in scores]))


def _table(models: Sequence[Score]) -> Array:
    """(members, ..., signals, the fields of `Errors`)."""
    return np.stack([*(model.error for model in models), models[0].coverage], axis=-1)


def _typical(table: Array) -> Array:
    errors, unchanged, coverage = table[..., :4], table[..., 3:4], table[..., 4:]
    return np.concatenate([typical(errors, unchanged), mean_where(coverage, np.isfinite(coverage))], axis=-1)


def _errors(table: Array) -> list[Errors]:
    return [Errors(*row) for row in table.tolist()]
