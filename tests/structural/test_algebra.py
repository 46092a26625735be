"""The structural model's algebra, against the slow definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import probfc as pf
from probfc.distributions import Support
from probfc.forecasters.structural.amplitudes import derivatives
from probfc.forecasters.structural.blocks import Blocks
from probfc.forecasters.structural.kernels import Kernels
from probfc.forecasters.structural.regression import best_variance, covariance_of
from probfc.forecasters.structural.scales import Scale
from probfc.forecasters.structural.sharing import random_effects
from probfc.forecasters.structural.spread import MASSES, scale_mixture, variance_ratios

KERNELS = Kernels((12,), 12)
LEVEL = 1e7  # a variance so large that any level will do
TIMES = {
    "even": np.arange(30),
    "gaps": np.delete(np.arange(34), [3, 4, 9, 20]),
    "irregular": np.append(0, np.sort(np.random.default_rng(0).uniform(0, 40, 29))),
}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def by_kernels(kernels, variances, t):
    """The covariance of measurements, from each kernel's own matrix."""
    each = [v * part.kernel(t) for v, part in zip(variances, kernels.parts)]
    return sum(each) + variances[-1] * np.eye(len(t)) + LEVEL


@pytest.mark.parametrize("t", TIMES.values(), ids=TIMES)
def test_whitening_the_changes_is_whitening_under_an_unknown_level(t):
    B, K = noise(30, 2), by_kernels(KERNELS, KERNELS.prior, t)
    blocks = Blocks.of(KERNELS, KERNELS.prior, t, [0, 30])
    e = blocks.whiten(B)
    np.testing.assert_allclose(e, np.linalg.solve(np.linalg.cholesky(K), B), atol=1e-3)
    np.testing.assert_allclose(blocks.scores(e), np.linalg.solve(K, B), atol=1e-3)


def test_the_gram_matrix_of_blocks_is_that_of_the_whitened_columns():
    blocks, std = Blocks.of(KERNELS, KERNELS.prior, TIMES["gaps"], [0, 9, 30]), 1 + noise(30) ** 2
    columns = [noise(30, 2), np.arange(30)[:, None] == 20]
    X = blocks.whiten(np.hstack(columns)) / std[:, None]
    np.testing.assert_allclose(blocks.gram(columns, std), X.T @ X)


def test_newtons_gradient_equals_finite_differences():
    t, Z, theta = TIMES["gaps"], noise(30, 2).cumsum(axis=0), np.log(KERNELS.prior) / 2
    Z -= Z[0]

    def profile_likelihood(theta):
        K = by_kernels(KERNELS, np.exp(2 * theta), t)
        squares = np.sum(Z * np.linalg.solve(K, Z), axis=0)
        return np.sum(-29 / 2 * np.log(squares) - np.linalg.slogdet(K)[1] / 2)

    steps, stack = 0.01 * np.eye(len(theta)), KERNELS.variogram(-np.eye(len(theta)), t, t)
    slow = [(profile_likelihood(theta + h) - profile_likelihood(theta - h)) / 0.02 for h in steps]
    np.testing.assert_allclose(derivatives(stack, theta, Z)[0], slow, atol=2e-3)


def test_the_best_variance_maximises_the_marginal_likelihood():
    S, Q, grid = np.array([0.5, 3, 20]), np.array([2.0, -9, 30]), np.geomspace(0.1, 100, 2000)
    likelihood = stats.norm.logpdf(Q, 0, np.sqrt(S + grid[:, None] * S**2)).sum(axis=1)
    assert best_variance(S, Q) == pytest.approx(grid[likelihood.argmax()], rel=0.01)
    np.testing.assert_allclose(covariance_of(np.diag(S), S), np.diag(1 / (S + 1 / S)))


def test_the_forecast_is_that_of_a_gp_on_what_the_regression_leaves():
    x = noise(210)
    fitted = pf.StructuralGP("real").fit(noise(200, seed=1).cumsum() + 2 * x[:200], x)
    posterior, learned = fitted._gp.posterior, fitted._gp.learned
    future = fitted._gp.rows(fitted.history.ahead(10), fitted.exog)
    Phi = learned.columns(future)
    K = by_kernels(learned.design.kernels, learned.variances, np.arange(210.0))
    gain = np.linalg.solve(K[:200, :200], K[:200, 200:]).T
    covariance = K[200:, 200:] - gain @ K[:200, 200:]
    mean, variance, R = posterior.moments(future.t, Phi)
    np.testing.assert_allclose(R, Phi - gain @ posterior.Phi, atol=1e-4)
    np.testing.assert_allclose(mean, gain @ posterior.z + R @ learned.beta, atol=1e-4)
    np.testing.assert_allclose(variance, posterior.sigma2 * covariance.diagonal(), rtol=1e-3)
    np.testing.assert_allclose(posterior.process.covariance(future.t), covariance, rtol=1e-3)


def test_random_effects_recover_the_mean_and_the_spread():
    s2 = np.random.default_rng(0).uniform(0.5, 4, (20_000, 1))
    mean, between, _ = random_effects(3 + noise(20_000, 1, seed=1) * np.sqrt(2 + s2), s2)
    np.testing.assert_allclose([mean[0], between[0]], [3, 2], rtol=0.05)


def test_a_phase_keeps_only_a_spread_that_is_no_chance():
    phase = np.arange(4000) % 4
    np.testing.assert_allclose(variance_ratios(noise(4000), phase, 4), 1, atol=0.08)
    ratios = variance_ratios(noise(4000) * (1 + phase % 2), phase, 4)
    np.testing.assert_allclose(ratios, [0.4, 1.6, 0.4, 1.6], rtol=0.15)


@settings(max_examples=50, deadline=None)
@given(st.floats(0, 1, allow_subnormal=False), st.floats(0, 1), st.floats(-50, 500))
def test_a_scale_undoes_itself_and_knows_its_slope(power, floorless, value):
    scale = Scale.of(np.array([2.0, 5, 9, 30]), Support(), power, 0.01 + floorless / 2)
    assert scale.undo(scale.apply(value)) == pytest.approx(value, abs=1e-6)
    slope = (scale.apply(value + 1e-6) - scale.apply(value - 1e-6)) / 2e-6
    assert np.exp(scale.log_slope(value)) == pytest.approx(slope, rel=1e-3)


def test_a_power_of_zero_restores_a_log_normal():
    scale = Scale(power=0.0, origin=0.0, unit=1.0, low=1e-12, high=1e12)
    ours, theirs = scale.restore(pf.Normal([1.0], 0.5), Support()), stats.lognorm(0.5, scale=np.e)
    np.testing.assert_allclose(ours.crps(3), 0.350803, rtol=1e-5)
    np.testing.assert_allclose(ours.mean, theirs.mean(), rtol=1e-5)
    np.testing.assert_allclose(ours.log_score(3), -theirs.logpdf(3))


def test_bounds_hold_the_probability_beyond_them():
    d = Scale(1.0, -1.0, 1.0, 1.0, 1.0).restore(pf.Normal([0.0], 1), Support(-1.0, 2.0))
    np.testing.assert_allclose(np.ravel(d.pit_bounds(-1)), [0, stats.norm.cdf(-1)])
    np.testing.assert_allclose(np.ravel(d.pit_bounds(2)), [stats.norm.cdf(2), 1])
    np.testing.assert_allclose(d.log_score(2), -stats.norm.logsf(2))


@pytest.mark.parametrize("varying", [0, 0.4])
def test_tails_follow_the_errors_and_keep_their_variance(varying):
    e = noise(20_000) * np.exp(varying * noise(20_000, seed=1))
    factors = scale_mixture(e**2, np.ones(20_000))
    assert MASSES @ factors**2 == pytest.approx(1, abs=0.01)
    assert np.sqrt(MASSES @ np.log(factors / factors[2]) ** 2) == pytest.approx(varying, abs=0.08)
