"""The refit job, in this process, where a fit can be made to go wrong."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from fleetmodel import MemberSettings, Rows, Transitions
from fleetmodel.learning import Fit, fit_fleet
from fleetserver.jobs import refit
from fleetserver.jobs.runner import Runner
from fleetserver.operations import members as operations
from fleetserver.settings import Settings
from fleetserver.storage import fleets, jobs, members, versions
from fleetserver.storage.appending import Upload, append
from fleetserver.storage.database import Database
from tests.fleetclient.conftest import eventually
from tests.fleetserver.samples import EPOCH, GAINS, GOAL, rows_of, spec_of


class Bench:
    """A runner on threads, and a fleet with a first model."""

    def __init__(self, database):
        self.database = database
        with database.write() as db:
            fleets.add(db, spec_of("carts", reward=GOAL))
            self.ids = members.add(db, fleets.get(db, "carts"), GAINS)
            for seed, (name, gain) in enumerate(GAINS.items()):
                append(db, [Upload(self.ids[name], 0, rows_of(60, gain=gain, seed=seed, start=EPOCH), {})])
        self.refit()

    def refit(self):
        with self.database.write() as db:
            job = jobs.insist(db, fleets.get(db, "carts"), "refit", jobs.REQUESTED)
        return eventually(lambda: (info := self.read(jobs.describe, job)).finished_at and info)

    def read(self, query, *arguments):
        with self.database.read() as db:
            return query(db, *arguments)

    @property
    def fleet(self):
        return self.read(fleets.get, "carts")


@pytest.fixture
def bench(tmp_path, monkeypatch):
    settings = Settings(data_dir=tmp_path, auto_refit=False, database_url=None)
    with ThreadPoolExecutor(1) as pool, closing(Database(settings.database)) as database:
        workers = SimpleNamespace(open=lambda: (pool, 1), close=lambda: None)
        runner = Runner(settings, database, workers)
        thread = threading.Thread(target=runner.run)
        thread.start()
        try:
            yield Bench(database)
        finally:
            runner.stop()
            thread.join()
            eventually(lambda: not runner.busy)


def fail(*_, **__):
    raise FloatingPointError("it went wrong")


def test_a_failed_fit_leaves_the_last_model_in_service(bench, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(refit, "fit_fleet", fail)
        job = bench.refit()
    assert (job.status, job.error, bench.fleet.version) == ("failed", "it went wrong", 1)
    assert bench.refit().model_version == bench.fleet.version == 2


def test_a_failed_plan_leaves_the_last_policy_in_service(bench, monkeypatch):
    eventually(lambda: bench.read(members.get, bench.ids["light"]).data)
    monkeypatch.setattr("fleetserver.jobs.plan.plan", fail)
    bench.refit()
    record = eventually(lambda: (found := bench.read(members.get, bench.ids["light"])).failure and found)
    assert (record.failure, record.model_version, bool(record.data)) == ("it went wrong", 1, True)


def test_a_clearly_worse_fit_is_held_back(bench, monkeypatch):
    def on_noise(spec, source, **options):
        noise = {name: rows_of(count, spec, noise=0.5, seed=int(name)) for name, count in source.counts.items()}
        spoilt = SimpleNamespace(counts=source.counts, load=lambda names: {name: noise[name] for name in names})
        return fit_fleet(spec, spoilt, **options)

    monkeypatch.setattr(refit, "fit_fleet", on_noise)
    job = bench.refit()
    assert (job.status, bench.fleet.version) == ("succeeded", 1)
    assert "interval score" in bench.read(versions.get, bench.fleet, 2).held_back


@pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered")
@pytest.mark.parametrize("part", ["state", "action", "next_state"])
def test_a_wild_row_holds_no_fit_back(bench, part):
    wild = replace(Transitions(state=[0], action=[0], next_state=[0]), **{part: [1.7e308]})
    with bench.database.write() as db:
        append(db, [Upload(bench.ids["light"], 0, Rows.of(bench.fleet.spec, wild), {})])
    bench.refit()
    assert (bench.read(versions.get, bench.fleet, 2).held_back, bench.fleet.version) == (None, 2)


def test_a_fit_that_predicts_nan_is_held_back(bench, monkeypatch):
    def spoilt(*arguments, **options):
        fit = fit_fleet(*arguments, **options)
        encoding = replace(fit.knowledge.encoding, spread=fit.knowledge.encoding.spread * np.nan)
        return replace(fit, knowledge=replace(fit.knowledge, encoding=encoding))

    monkeypatch.setattr(refit, "fit_fleet", spoilt)
    bench.refit()
    assert "not finite" in bench.read(versions.get, bench.fleet, 2).held_back


def test_a_fit_during_which_a_member_is_deleted_starts_again_cold(bench, monkeypatch):
    calls = []

    def interrupted(spec, source, **options):
        calls.append((len(source.counts), options["warm"] is not None))
        fit = fit_fleet(spec, source, **options)
        if len(calls) == 1:
            with bench.database.write() as db:
                operations.delete(db, *operations.locked(db, "carts", "heavy"))
        return fit

    monkeypatch.setattr(refit, "fit_fleet", interrupted)
    bench.refit()
    assert calls[:2] == [(3, True), (2, False)]
    assert {version.members for version in bench.read(versions.page, bench.fleet, 0, 9).items} == {2}


def test_a_repair_stays_with_its_rows_when_older_ones_are_backfilled(bench):
    light = bench.ids["light"]
    with bench.database.write() as db:
        append(db, [Upload(light, 0, rows_of(7, start=EPOCH - 100), {}, imported=True)])
    with bench.database.read() as db:
        source = refit.StoredSource(bench.database, db, bench.fleet)
    assert source.placed(str(light), MemberSettings(repaired_after=50)).repaired_after == 57


def test_a_member_whose_model_cannot_be_made_holds_up_nobody_else(bench, monkeypatch):
    make = Fit.member
    monkeypatch.setattr(Fit, "member", lambda fit, key, rows: fail() if len(rows) == 61 else make(fit, key, rows))
    with bench.database.write() as db:
        append(db, [Upload(bench.ids["light"], 0, rows_of(1), {})])
    bench.refit()
    eventually(lambda: bench.read(members.get, bench.ids["heavy"]).model_version == 2)
    eventually(lambda: (record := bench.read(members.get, bench.ids["light"])).failure and record.flag)
