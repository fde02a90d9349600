"""The figures of an evaluation, against the same worked out by hand."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fleetmodel import FleetModel, FleetSpec
from fleetmodel.evaluation import evaluate, split_blocks, windows
from fleetmodel.evaluation.findings import findings
from fleetmodel.evaluation.report import html_report
from fleetmodel.logs import read_log
from tests.fleetcli.running import tanks

SPEC = FleetSpec.model_validate({"name": "tanks", "state": ["level"], "action": ["pump"]})
FRAME = tanks("abcdef", steps=151)
LOG = read_log(SPEC, FRAME)
HELD_OUT = np.r_[30:60, 90:120]


@pytest.fixture(scope="module")
def result():
    return evaluate(LOG, steps=10)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_blocks_and_stretches():
    split = split_blocks(LOG)
    assert split.newcomers == ("c", "f")
    assert split.test_starts["a"].tolist() == HELD_OUT.tolist()
    assert [len(rows) for rows in split.train.values()] == [90, 90, 30, 90, 90, 30]
    assert split_blocks(LOG, block=1).test_starts["a"].tolist() == HELD_OUT.tolist()  # as beside very short members
    assert windows(np.array([0, 1, 2, 3, 4, 7, 9, 10]), 2).tolist() == [[0, 1], [2, 3], [6, 7]]


@pytest.mark.parametrize(("rival", "sharing"), [("fleet", "coregional"), ("alone", "none"), ("pooled", "pooled")])
def test_errors_are_those_of_a_model_that_never_saw_the_blocks(result, rival, sharing):
    spec = FleetSpec.model_validate(SPEC.model_dump() | {"model": {"sharing": sharing}})
    model = FleetModel.fit(spec, {name: rows[np.setdiff1d(range(150), HELD_OUT)] for name, rows in LOG.rows.items()})
    errors = []
    for name, rows in LOG.rows.items():
        own = rows[HELD_OUT]
        errors.append(rms(model.member(name).predict(own.state, own.action).mean - own.next_state))
    assert [getattr(member.one_step["level"], rival) for member in result.members] == pytest.approx(errors)
    assert getattr(result.signals[0].one_step, rival) == pytest.approx(np.prod(errors) ** (1 / 6))


def test_nothing_changes(result):
    level, first = FRAME.filter(member="a")["level"].to_numpy(), result.members[0]
    assert first.one_step["level"].unchanged == pytest.approx(rms(level[HELD_OUT + 1] - level[HELD_OUT]))
    assert first.many_steps["level"].unchanged == pytest.approx(rms(level[HELD_OUT[::10] + 10] - level[HELD_OUT[::10]]))


def test_what_it_finds_in_a_fleet_of_kin(result):
    (level,) = result.signals
    assert level.one_step.fleet < level.one_step.pooled / 2
    assert level.one_step.fleet < level.many_steps[-1].fleet < level.many_steps[-1].unchanged / 4
    assert 0.9 < level.one_step.coverage < 0.99
    assert list(level.newcomer) == [0, 5, 10, 30]
    assert level.newcomer[30].fleet < level.newcomer[0].fleet
    assert level.newcomer[5].fleet < level.newcomer[5].alone


def test_it_says_so_when_pooling_does_better(result):
    (level,) = result.signals
    level = replace(level, one_step=replace(level.one_step, pooled=level.one_step.fleet / 2))
    sharing, pooling, *_ = findings(replace(result, signals=(level,)))
    assert "pooled" not in sharing
    assert 'its error is 50% lower. Try sharing = "pooled"' in pooling


@pytest.mark.parametrize(
    ("frame", "finding"),
    [
        (tanks("a"), "nobody to share with"),
        (tanks("ab", steps=3), "Against"),
        (pl.concat([tanks("ab", steps=80), tanks("c", steps=2)]), "Of 3 members"),
        (tanks(steps=60).with_columns(level=1.0), "nothing to predict"),
        (tanks(pump=lambda level, rng: float(level < 1)), "cannot reveal what pump does"),
    ],
    ids=["one member", "two transitions", "a member with one", "a constant", "a thermostat"],
)
def test_awkward_logs_get_an_answer_and_a_report(frame, finding):
    result = evaluate(read_log(SPEC, frame))
    assert finding in " ".join(findings(result))
    assert "nan" not in " ".join(findings(result))
    assert finding in html_report(result)


def test_a_log_too_short_to_split():
    with pytest.raises(ValueError, match="too short"):
        evaluate(read_log(SPEC, tanks(steps=2)))
