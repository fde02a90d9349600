"""Fit a log with the fleet, alone and pooled, and score each on the blocks that none of them has seen."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fleetmodel.arrays import Array
from fleetmodel.evaluation.actions import check_actions
from fleetmodel.evaluation.design import Design, School, choose_school, design_trial
from fleetmodel.evaluation.results import Errors, Evaluation, MemberResult, SignalResult
from fleetmodel.evaluation.scores import Score, many_steps, one_step, typical
from fleetmodel.evaluation.split import Split
from fleetmodel.learning import Fit
from fleetmodel.logs import Log
from fleetmodel.model import FleetModel
from fleetmodel.prediction import Predictor
from fleetmodel.spec import FleetSpec
from fleetmodel.threads import single_threaded
from fleetmodel.transitions import Rows

Progress = Callable[[float], None]


def evaluate(log: Log, *, steps: int = 24, seed: int = 0, progress: Progress = lambda _share: None) -> Evaluation:
    """Does sharing help this fleet? `steps` is how far to predict ahead, if the log's blocks are that long."""
    design, own = design_trial(log, steps), "latent" if log.spec.model.sharing == "latent" else "coregional"
    rivals = [log.spec.with_model(sharing=sharing) for sharing in (own, "none", "pooled")]
    stages = (_part(progress, stage / 9, (stage + 1) / 9) for stage in range(9))

    def fit(spec: FleetSpec, names: Iterable[str]) -> Fit:
        rows = {name: design.split.train[name] for name in names}
        return FleetModel.fit(spec, rows, seed=seed, progress=next(stages)).version

    with single_threaded:
        fleet, *others = (fit(spec, log.rows) for spec in rivals)
        scores = [_score(design, each, next(stages), intervals=each is fleet) for each in (fleet, *others)]
        one, many = map(_table, zip(*scores, _score(design, None, lambda _: None), strict=True))
        usual_one, usual_many = typical(one), typical(many)
        school, usual_curve = choose_school(design.split, fleet.flagged), np.empty((0, *usual_one.shape))
        if school.newcomers:
            taught = [fit(spec, school.teachers) for spec in rivals]
            usual_curve = typical(_table([_curves(design.split, school, each) for each in (*taught, None)]))

    signals = [
        SignalResult(
            signal.name,
            signal.unit,
            _errors(usual_one)[index],
            _errors(usual_many[:, index]),
            dict(zip(school.lessons, _errors(usual_curve[:, index]), strict=True)),
        )
        for index, signal in enumerate(log.spec.state)
    ]
    members = [_member(log, fleet, name, one[index], many[index, -1]) for index, name in enumerate(log.rows)]
    facts = design.block, sum(map(len, design.split.test.values())), design.steps, school.newcomers
    return Evaluation(log.spec.name, log.summary, *facts, signals, members, check_actions(log))


def _score(design: Design, fit: Fit | None, progress: Progress, intervals: bool = False) -> tuple[Score, Score]:
    """Each member, one step and many steps ahead. Without a fit, under "nothing changes"."""
    one, many = [], []
    for name, rows in design.split.test.items():
        predictor = _predictor(fit, name, design.split.train[name])
        one.append(one_step(predictor, rows))
        many.append(many_steps(predictor, rows, design.stretches[name], intervals * design.rollouts[name]))
        progress(len(one) / len(design.split.test))
    return _stacked(one), _stacked(many)


def _curves(split: Split, school: School, fit: Fit | None) -> Score:
    """Each newcomer after each lesson, which it learns as it would in service: without a refit."""

    def after(name: str, size: int) -> Score:
        return one_step(_predictor(fit, name, split.train[name][:size]), split.test[name])

    return _stacked([_stacked([after(name, size) for size in school.lessons]) for name in school.newcomers])


def _predictor(fit: Fit | None, name: str, rows: Rows) -> Predictor | None:
    return fit.member(name, rows).predictor if fit else None


def _member(log: Log, fit: Fit, name: str, one: Array, many: Array) -> MemberResult:
    nearest, correlation = next(iter(fit.neighbours(name, 1)), (None, np.nan))
    signals = [signal.name for signal in log.spec.state]
    by_signal = [dict(zip(signals, _errors(table), strict=True)) for table in (one, many)]
    return MemberResult(name, len(log.rows[name]), fit.flagged.get(name), nearest, correlation, *by_signal)


def _part(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))


def _stacked(scores: Sequence[Score]) -> Score:
    return Score(np.array([score.error for score in scores]), np.array([score.coverage for score in scores]))


def _table(models: Sequence[Score]) -> Array:
    """(members, ..., signals, the fields of `Errors`)."""
    return np.stack([*(model.error for model in models), models[0].coverage], axis=-1)


def _errors(table: Array) -> list[Errors]:
    return [Errors(*row) for row in table.tolist()]
