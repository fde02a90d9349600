"""The engine against a dense Gaussian process, and its derivatives against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetmodel.learning.belief import Belief, Own
from fleetmodel.learning.evidence import Normal
from fleetmodel.learning.linalg import noisy_whitener, whitener
from fleetmodel.learning.noise import flat_shape
from fleetmodel.learning.table import Table
from fleetmodel.learning.trial import Guess, Trial
from fleetmodel.prediction.basis import NO_TAIL, Kernel, lift
from tests.fleetmodel.learning.dense import DenseGP

KERNELS = {
    "se": Kernel(np.array([0.9, 1.4]), NO_TAIL, np.empty(0)),
    "rq+linear": Kernel(np.array([0.9, 1.4]), 0.3, np.array([0.4, 0.2, 0.7])),
}
QUERIES = np.random.default_rng(7).uniform(-1.5, 1.5, (6, 2))


def problem(kernel, counts, rank, seed=0, support=None, doubt=0.0):
    """By default every row and query is a support point, so that the features are exact."""
    rng, members = np.random.default_rng(seed), len(counts)
    x = rng.uniform(-1.5, 1.5, (sum(counts), 2))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * np.repeat(rng.normal(size=members), counts) + 0.1 * rng.normal(size=len(x))
    table = Table(lift(x), y, np.zeros(len(x)), np.array(counts), np.ones(members, dtype=bool))
    points = np.concatenate([x, QUERIES]) if support is None else rng.uniform(-1.5, 1.5, (support, 2))
    loadings = Normal(rng.normal(size=(members, rank)), doubt * np.tile(np.eye(rank), (members, 1, 1)))
    private, noise = rng.uniform(0.05, 0.5, members), rng.uniform(0.01, 0.1, members)
    return table, Guess(
        kernel, points, False, flat_shape(table), 1.0, 0.5, 1e-6, private, noise, loadings, np.zeros(len(x))
    )


def dense(table, guess):
    between = guess.loadings.mean @ guess.loadings.mean.T + np.diag(guess.private)
    member = np.repeat(np.arange(len(table.counts)), table.counts)
    return DenseGP(guess.kernel, between, guess.noise, table.lifted[:, -2:], member, table.y)


def belief_of(trial, member):
    span, guess = trial.table.spans[member], trial.guess
    data = np.column_stack([trial.features[span], trial.table.y[span]])
    own = Own.of([data / guess.noise[member] ** 0.5], guess.private[member])
    return Belief.of_giver(trial.evidence.factors, guess.loadings[member], own)


def predictions(trial, member, belief=None):
    theta = (belief or belief_of(trial, member)).weights(trial.guess.loadings[member])
    features = trial.basis.features(lift(QUERIES))
    return features @ theta.mean, np.vecdot(features @ theta.covariance, features)


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(counts=st.lists(st.integers(1, 25), min_size=1, max_size=4), rank=st.integers(0, 3), seed=st.integers(0, 999))
def test_evidence_mean_and_variance_are_the_dense_ones(kernel, counts, rank, seed):
    table, guess = problem(KERNELS[kernel], counts, rank, seed)
    trial, reference = Trial(table, guess), dense(table, guess)
    assert trial.evidence.value == pytest.approx(reference.log_evidence(), abs=1e-6)
    for member in range(len(counts)):
        np.testing.assert_allclose(predictions(trial, member), reference.predict(member, QUERIES), atol=1e-6, rtol=0)


def test_a_member_with_far_more_rows_than_features_is_exact_too():
    table, guess = problem(replace(KERNELS["se"], lengths=np.array([4.0, 5.0])), [200, 7], 2, support=60)
    trial, reference = Trial(table, guess), dense(table, guess)
    assert trial.evidence.value == pytest.approx(reference.log_evidence(), rel=1e-6)
    np.testing.assert_allclose(predictions(trial, 1), reference.predict(1, QUERIES), atol=1e-6, rtol=0)


def test_no_sharing_is_separate_processes():
    table, guess = problem(KERNELS["se"], [12, 20, 5], rank=0)
    trial, total = Trial(table, guess), 0
    for member, span in enumerate(table.spans):
        variances = guess.private[member : member + 1, None], guess.noise[member : member + 1]
        alone = DenseGP(
            guess.kernel, *variances, table.lifted[span, -2:], np.zeros(table.counts[member], int), table.y[span]
        )
        total += alone.log_evidence()
        np.testing.assert_allclose(predictions(trial, member), alone.predict(0, QUERIES), atol=1e-6, rtol=0)
    assert trial.evidence.value == pytest.approx(total, abs=1e-6)


def test_pooling_is_one_process():
    table, guess = problem(KERNELS["se"], [12, 20, 5], rank=1)
    guess = replace(
        guess, loadings=Normal(np.full((3, 1), 1.5), np.zeros((3, 1, 1))), private=np.zeros(3), noise=np.full(3, 0.2)
    )
    trial = Trial(table, guess)
    one = DenseGP(guess.kernel, np.array([[2.25]]), guess.noise, table.lifted[:, -2:], np.zeros(37, int), table.y)
    assert trial.evidence.value == pytest.approx(one.log_evidence(), abs=1e-6)
    for member in range(3):
        np.testing.assert_allclose(predictions(trial, member), one.predict(0, QUERIES), atol=1e-6, rtol=0)


def test_later_rows_give_what_a_fit_with_them_gives():
    table, guess = problem(KERNELS["rq+linear"], [15, 20], rank=2)
    early = Table(table.lifted[:25], table.y[:25], table.wildness[:25], np.array([15, 10]), table.present)
    trial = Trial(early, replace(guess, surplus=np.zeros(25)))
    later = trial.basis.features(table.lifted[25:])
    belief = belief_of(trial, 1).given(later, table.y[25:], np.full(10, guess.noise[1]), 0.0)
    np.testing.assert_allclose(
        predictions(trial, 1, belief), dense(table, guess).predict(1, QUERIES), atol=1e-6, rtol=0
    )


def test_left_out_rows_are_predicted_as_without_them():
    table, guess = problem(KERNELS["se"], [8, 9], rank=1)
    misses, whole = Trial(table, guess).misses, dense(table, guess)
    for row in 0, 12:
        others = np.arange(17) != row
        without = DenseGP(
            guess.kernel, whole.between, guess.noise, whole.x[others], whole.member[others], whole.y[others]
        )
        mean, variance = without.predict(whole.member[row], whole.x[row : row + 1])
        assert (misses.error[row], misses.doubt[row]) == pytest.approx((table.y[row] - mean[0], variance[0]), abs=1e-6)


@pytest.mark.parametrize("doubt", [0.0, 0.1])
@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("kernel", KERNELS)
def test_derivatives_are_the_finite_differences(kernel, rank, doubt):
    table, guess = problem(KERNELS[kernel], [40, 6, 15], rank, support=12, doubt=doubt)
    trial, own = Trial(table, guess), guess.kernel
    evidence = trial.evidence

    def check(analytic, moved, value=lambda evidence: evidence.value):
        slopes = [
            (value(Trial(table, moved(step)).evidence) - value(Trial(table, moved(1 / step)).evidence)) / 2e-5
            for step in np.exp(1e-5 * np.eye(len(analytic)))
        ]
        np.testing.assert_allclose(analytic, slopes, rtol=1e-5, atol=1e-5)

    check(
        trial.by_kernel(),
        lambda f: replace(guess, kernel=Kernel(own.lengths * f[:2], own.tail * f[2], own.slopes * f[3:])),
    )
    check(np.subtract(*evidence.by_private()) / 2, lambda f: replace(guess, private=guess.private * f))
    residual, variance = evidence.fitted()
    by_noise = table.by_member((residual**2 + variance) / table.by_row(guess.noise) - 1) / 2
    check(by_noise, lambda f: replace(guess, noise=guess.noise * f), lambda e: e.value + e.toll @ e.amplitudes / 2)
    check(
        np.diag(np.subtract(*evidence.by_factors())),
        lambda f: replace(guess, loadings=guess.loadings.mapped(np.diag(f))),
    )

    (precision, shift), mean = evidence.on_loadings(), guess.loadings.mean
    by_loadings = ((shift - np.matvec(precision, mean)) * mean).ravel()
    check(by_loadings, lambda f: replace(guess, loadings=replace(guess.loadings, mean=mean * f.reshape(mean.shape))))


@pytest.mark.parametrize("size", [1, 96, 97, 250])
def test_the_whitener_inverts_the_cholesky_factor(size):
    root = np.random.default_rng(size).normal(size=(size, size + 5))
    matrix = root @ root.T
    np.testing.assert_allclose(whitener(matrix) @ np.linalg.cholesky(matrix), np.eye(size), atol=1e-9)
    matrix[-1, -1] = -1
    with pytest.raises(np.linalg.LinAlgError):
        whitener(matrix)


def test_a_covariance_that_rounding_has_left_indefinite_counts_its_shortfall_as_noise():
    root = noisy_whitener(np.diag([4.0, -1e-5]), np.full(2, 1e-6))
    assert root[0, 0] == pytest.approx(0.5, abs=1e-4)
    assert 1e-6 < root[1, 1] ** -2 < 1e-4
