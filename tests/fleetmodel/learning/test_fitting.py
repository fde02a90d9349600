"""Whole fits: exactness, what is learned, and where the work may run."""

import multiprocessing

import numpy as np
import pytest

from benchmarks.fleets import drawn
from fleetmodel import FleetModel, FleetSpec, Rows, Transitions
from fleetmodel.learning import Fit, InMemory, fit_fleet, fitting, sample, tasks
from fleetmodel.prediction.basis import unlift
from fleetsim.plants import Pendulum
from tests.fleetmodel.fleets import GAINS, SPEC, coverage, error, predicted, sled, sled_rows, sleds, spec_with
from tests.fleetmodel.learning.dense import DenseGP


@pytest.mark.parametrize("sharing", ["none", "pooled"])
def test_a_fitted_baseline_predicts_as_the_dense_process_with_its_hyperparameters(sharing):
    data = {name: sled_rows(gain, 25, noise=0.1) for name, gain in list(GAINS.items())[:3]}
    model = FleetModel.fit(spec_with(sharing=sharing, kernel="se", noise="gaussian", support=200), data)
    encoding, (pattern,), traits = (
        model.version.knowledge.encoding,
        model.version.knowledge.patterns,
        model.version.traits,
    )
    rows, loadings = Rows.join(SPEC, data.values()), traits.place.loadings[0].mean
    between = loadings @ loadings.T + np.diag(traits.private[:, 0])
    x, member = unlift(encoding.lift(rows.inputs)[0])[0], np.repeat(np.arange(3), 25)
    reference = DenseGP(pattern.basis.kernel, between, traits.noise[:, 0], x, member, encoding.y(rows)[:, 0])
    assert len(np.unique(between)) == (1 if sharing == "pooled" else 4)
    for index, name in enumerate(data):
        p, (mean, variance) = predicted(model.member(name), rows), reference.predict(index, x)
        np.testing.assert_allclose((p.mean - rows.state)[:, 0], mean * encoding.spread, atol=1e-5)
        expected = (variance + traits.noise[index, 0]) * pattern.errors.inflation * encoding.spread**2
        np.testing.assert_allclose(p.std[:, 0] ** 2, expected, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [{}, {"sharing": "latent"}, {"rank": 2, "kernel": "se", "noise": "gaussian"}, {"support_choice": "annealing"}],
)
def test_a_newcomer_with_five_rows_is_far_better_than_alone_or_pooled(model):
    data = {**sleds(), "new": sled_rows(1.4, 5)}
    own, *baselines = (
        FleetModel.fit(spec_with(**given), data).member("new")
        for given in (model, {"sharing": "none"}, {"sharing": "pooled"})
    )
    assert error(own, 1.4) < min(0.02, *(error(baseline, 1.4) / 4 for baseline in baselines))
    assert coverage(own, 1.4) > 0.88


@pytest.mark.parametrize("seed", [10, 1003])
def test_an_extreme_newcomer_with_five_rows_fares_no_worse_in_a_fit_than_after_one(seed):
    fleet = drawn(Pendulum, seed)
    after = FleetModel.fit(fleet.spec, {name: rows for name, rows in fleet.rows.items() if len(rows) > 5})
    for name in fleet.newcomers:
        after = after.update(name, fleet.rows[name])
    assert fleet.error_of(FleetModel.fit(fleet.spec, fleet.rows)) < 1.3 * fleet.error_of(after)


def test_signals_that_do_not_matter_cost_little():
    spec = FleetSpec.model_validate(SPEC.model_dump() | {"context": [f"idle_{index}" for index in range(20)]})
    idle = np.random.default_rng(0).uniform(-1, 1, (len(GAINS) + 1, 300, 20))
    data = {
        name: sled_rows(gain, 150, noise=0.003, spec=spec, context=context[:150])
        for (name, gain), context in zip(GAINS.items(), idle, strict=False)
    }
    assert error(FleetModel.fit(spec, data).member("sled-4"), 1.0, spec=spec, context=idle[-1]) < 0.002


def test_the_rank_is_found_or_can_be_set(sled_model):
    assert len(sled_model.version.knowledge.patterns[0].factors.mean) == 2  # the common drag, and each one's gain
    assert len(FleetModel.fit(spec_with(rank=1), sleds()).version.knowledge.patterns[0].factors.mean) == 1


def test_correlation_and_neighbours_follow_the_gains(sled_model):
    (correlation,) = sled_model.correlation()
    np.testing.assert_allclose(correlation, correlation.T)
    assert (np.diag(correlation) == 1).all()
    assert np.linalg.eigvalsh(correlation).min() > -1e-9
    assert (np.diff(correlation[0]) < 0).all()
    assert [name for name, _ in sled_model.version.neighbours("sled-0", 2)] == ["sled-1", "sled-2"]
    assert abs(np.corrcoef(sled_model.version.positions()[:, 0], list(GAINS.values()))[0, 1]) > 0.99


def test_the_latent_position_is_the_gain_and_sharpens_with_rows():
    model = FleetModel.fit(spec_with(sharing="latent"), sleds())
    positions = np.array([model.member(name).latent.mean for name in GAINS])
    assert positions.shape == (8, 1)
    assert abs(np.corrcoef(positions[:, 0], list(GAINS.values()))[0, 1]) > 0.99
    members = [model.update("new", sled_rows(0.8, 30)[:count]).member("new") for count in (0, 2, 30)]
    assert members[0].latent.std > 4 * members[1].latent.std > 5 * members[2].latent.std
    assert members[0].predict([0], [1]).std > 5 * members[2].predict([0], [1]).std
    assert members[2].latent.mean == pytest.approx(positions[2], abs=0.1)


def test_members_outside_the_sample_are_learned_and_give_too(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_MEMBERS", (5, 5))
    monkeypatch.setattr(sample, "SAMPLE_ROWS", (150, 150))
    monkeypatch.setattr(sample, "SHARD_ROWS", 500)
    gains = np.linspace(0.5, 1.5, 30)
    data, loads = {str(gain): sled_rows(gain, 150) for gain in gains}, []

    class Counting(InMemory):
        def load(self, names):
            loads.append(len(names))
            return super().load(names)

    fit = fit_fleet(SPEC, Counting(data))
    assert max(loads) <= 4
    assert (
        np.mean([error(fit.member(str(gain), data[str(gain)]), gain) for gain in gains]) < 0.002
    )  # 150 rows give 0.004


def test_a_large_fit_runs_in_processes_with_the_same_result_and_leaves_none(sled_model, monkeypatch):
    monkeypatch.setattr(fitting, "MUCH_WORK", 0)
    monkeypatch.setattr(tasks.loky, "cpu_count", lambda: 2)
    before, during = set(multiprocessing.active_children()), set()
    fit = fit_fleet(SPEC, InMemory(sleds()), progress=lambda _: during.update(multiprocessing.active_children()))
    np.testing.assert_allclose(fit.correlation(), sled_model.correlation(), atol=1e-9)
    assert len(during - before) == 2
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize("sharing", ["coregional", "latent", "pooled", "none"])
def test_a_warm_start_is_as_good_as_a_cold_one_and_survives_a_file(sharing):
    spec, more = spec_with(sharing=sharing), {**sleds(70, seed=1), "new": sled_rows(1.2, 20)}
    del more["sled-3"]
    earlier = Fit.from_bytes(fit_fleet(spec, InMemory(sleds())).to_bytes())
    warm, cold = fit_fleet(spec, InMemory(more), warm=earlier), fit_fleet(spec, InMemory(more))
    assert (warm.pedigree.refits, cold.pedigree.refits) == (1, 0)
    assert error(warm.member("new", more["new"]), 1.2) < 1.5 * error(cold.member("new", more["new"]), 1.2)


@pytest.mark.parametrize("sharing", ["coregional", "latent"])
def test_a_warm_start_sees_changes_faults_and_outliers_in_members_that_it_knew(sharing, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_MEMBERS", (10, 10))
    spec, gains = spec_with(sharing=sharing), {str(gain): gain for gain in np.linspace(0.5, 1.5, 24)}
    data = {name: sled_rows(gain, 100) for name, gain in gains.items()}
    earlier = fit_fleet(spec, InMemory(data))
    changed, broken = list(gains)[::3], list(gains)[1]
    for name in changed:
        gains[name] *= 1.2
    later = {name: sled_rows(gain, 20, seed=1) for name, gain in gains.items()}
    later[broken].state[:3] = 1e4
    for name in list(gains)[2::3]:
        later[name].next_state[5] += 30
    data = {name: Rows.join(spec, [rows, later[name]]) for name, rows in data.items()}

    warm = fit_fleet(spec, InMemory(data), warm=earlier)
    assert warm.pedigree.refits == 1
    assert list(warm.flagged) == [broken]
    assert [name for name in gains if name != broken and warm.remark(name).changes] == changed
    assert [warm.remark(name).changes[0].row for name in changed] == pytest.approx([100] * 8, abs=8)
    assert max(error(warm.member(name, data[name]), gains[name]) for name in list(gains)[2::3]) < 0.005


def test_a_refit_keeps_the_changes_that_updates_found_even_in_a_third_of_the_fleet():
    gains = {str(gain): gain for gain in np.linspace(0.5, 1.5, 24)}
    model, changed = FleetModel.fit(SPEC, {name: sled_rows(gain, 100) for name, gain in gains.items()}), [*gains][::3]
    for name, step in zip(changed, [0.05, 0.3] * 4, strict=True):
        model = model.update(name, sled_rows(gains[name] + step, 45))
    for each in model, model.refit(), model.refit().refit():
        assert [name for name in gains if each.member(name).changes] == changed


def test_a_pooled_warm_start_gives_every_member_the_same_noise(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_MEMBERS", (4, 4))
    data = {str(seed): sled_rows(1.0, 60, seed) for seed in range(12)}
    model = FleetModel.fit(spec_with(sharing="pooled"), data)
    for name in data:
        model = model.update(name, sled_rows(1.0, 6, int(name), noise=0.015))
    assert np.ptp(model.refit().version.traits.noise) < 1e-15


def test_a_fleet_that_has_grown_or_has_other_settings_starts_cold(sled_model):
    assert fit_fleet(SPEC, InMemory(sleds(200)), warm=sled_model.version).pedigree.refits == 0
    assert fit_fleet(spec_with(kernel="se"), InMemory(sleds()), warm=sled_model.version).pedigree.refits == 0


def test_no_support_point_is_a_row(sled_model):
    knowledge = sled_model.version.knowledge
    u = unlift(knowledge.encoding.lift(Rows.join(SPEC, sleds().values()).inputs)[0])[1]
    assert np.abs(u[:, None] - knowledge.patterns[0].basis.support).max(axis=2).min() > 1e-4


def test_outliers_do_not_bend_the_fit(sled_model):
    data = sleds()
    for rows in data.values():
        rows.next_state[[7, 31]] += [[1.0], [-30.0]]
    model = FleetModel.fit(SPEC, data)
    spoilt, clean = (
        np.mean([error(m.member(name), gain) for name, gain in GAINS.items()]) for m in (model, sled_model)
    )
    assert spoilt < 1.5 * clean
    assert not model.flagged


def test_progress_rises_to_one():
    shares = []
    fit_fleet(SPEC, InMemory(sleds(20)), progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_measured_reward_and_its_ends_are_learned():
    spec = SPEC.model_validate(
        {**SPEC.model_dump(), "action": [{"name": "push", "low": -1, "high": 1}], "reward": {"kind": "measured"}}
    )

    def rows(gain, ends):
        plain = sled_rows(gain, 150)
        done = ends & (plain.state[:, 0] > 0.5)
        reward = np.where(done, 100, 3000 - plain.action[:, 0] ** 2)
        return Transitions(
            state=plain.state, action=plain.action, next_state=plain.next_state, reward=reward, done=done
        )

    inputs = np.array([[-0.5, 0.0], [-0.5, 0.8], [0.9, 0.0]])
    ending, endless = (FleetModel.fit(spec, {"a": rows(1, ends), "b": rows(0.7, ends)}) for ends in (True, False))
    reward, terminal, done = ending.member("a").predictor.outcomes(inputs)
    assert reward[:2] == pytest.approx([3000, 2999.36], abs=0.02)
    assert terminal[2] == pytest.approx(100)
    assert done == pytest.approx([0, 0, 1], abs=0.15)
    assert not endless.member("a").predictor.outcomes(inputs).done.any()
    assert ending.refit().member("b").predictor.outcomes(inputs).done == pytest.approx([0, 0, 1], abs=0.15)


def walker_rows(spec, seed, wall):
    """Steps of 0.5 on a line, each episode on a grid of its own. A step beyond `wall` is blocked, and costs more."""
    rng = np.random.default_rng(seed)
    place = rng.uniform(0, 0.5, (5, 1, 1)) + 0.5 * rng.integers(-4, 4, (5, 40, 1))
    place, push = place.reshape(-1, 1), rng.choice([-0.5, 0.5], (200, 1))
    blocked = place + push > wall
    moved = Transitions(state=place, action=push, next_state=place + push * ~blocked, reward=-1.0 - 9 * blocked[:, 0])
    return Rows.of(spec, moved)


def test_a_wall_is_learned_without_wild_moves_or_rewards_beside_it():
    control = {"action": [{"name": "push", "low": -1, "high": 1}], "reward": {"kind": "measured"}}
    spec = FleetSpec.model_validate(SPEC.model_dump() | control)
    model = FleetModel.fit(spec, {f"walker-{seed}": walker_rows(spec, seed, wall=1) for seed in range(4)})
    predictor = model.update("new", walker_rows(spec, 9, wall=1)[:80]).member("new").predictor
    inputs = np.column_stack([np.linspace(-2, 2, 200), np.full(200, 0.5)])
    place, moves = inputs[:, 0], predictor.mean(inputs)[:, 0] - inputs[:, 0]
    assert moves[place < 0.2] == pytest.approx(0.5, abs=0.1)
    assert moves[(place > 0.8) & (place < 1.9)] == pytest.approx(0, abs=0.1)
    assert -0.2 < moves.min() < moves.max() < 0.7
    assert predictor.outcomes(inputs).reward.max() < 2


def test_fixed_moves_without_a_wall_stay_exact():
    model = FleetModel.fit(SPEC, {f"walker-{seed}": walker_rows(SPEC, seed, wall=np.inf) for seed in range(4)})
    assert model.member("walker-0").predict([0.1], [0.5]).std < 0.01


def test_between_on_and_off_an_action_is_taken_to_be_linear():
    def switched(gain, seed):
        rng = np.random.default_rng(seed)
        speed, push = rng.uniform(-1, 1, (100, 1)), rng.choice([-1.0, 1.0], (100, 1))
        return Transitions(state=speed, action=push, next_state=sled(gain, speed, push) + rng.normal(0, 0.01, (100, 1)))

    model = FleetModel.fit(SPEC, {name: switched(gain, seed) for seed, (name, gain) in enumerate(GAINS.items())})
    assert error(model.member("sled-4"), gain=1.0) < 0.01
    assert model.member("sled-4").predict([0], [0]).std < 0.02
