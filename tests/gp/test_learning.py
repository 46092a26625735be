import pickle

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import probfc as pf
from probfc.gp import Cholesky, Kalman
from probfc.kernels import (
    RBF,
    Brownian,
    Constant,
    Free,
    Linear,
    Matern32,
    Matern52,
    Periodic,
    SpectralMixture,
)

RNG = np.random.default_rng(0)
T, NOISE = np.sort(RNG.uniform(0, 30, 90)), RNG.normal(size=90)
Y = 0.2 * T + np.sin(2 * np.pi * T / 4.3) + 0.2 * NOISE


def test_reaches_the_optimum_of_scikit_learn_with_restarts():
    kernel = sk.ConstantKernel() * sk.RBF() + sk.WhiteKernel()
    peer = GaussianProcessRegressor(kernel, n_restarts_optimizer=5, random_state=0)
    peer.fit(T[:, None], Y - Y.mean())
    ours = pf.GP(RBF()).fit(T, Y)
    assert ours.log_marginal_likelihood > peer.log_marginal_likelihood_value_ - 1e-3
    learned = [ours.kernel.amplitude**2, ours.kernel.lengthscale, ours.noise_std**2]
    assert_allclose(learned, np.exp(peer.kernel_.theta), rtol=1e-2)


@pytest.mark.parametrize(
    ("kernel", "solver"),
    [
        (RBF(), None),
        (Linear() + Periodic(), None),
        (Linear() * Matern52(), None),
        (SpectralMixture(components=2), None),
        (Linear() + Brownian() + Periodic(harmonics=2), Kalman()),
    ],
    ids=repr,
)
def test_units_only_rescale_the_result(kernel, solver):
    gp, new = pf.GP(kernel, solver=solver), np.array([-1, 10, 33.0])
    plain = gp.fit(T, Y).predict(new)
    for factor in (1e9, 1e-9):
        scaled = gp.fit(1.7e9 + 86400 * T, factor * (Y + 5)).predict(1.7e9 + 86400 * new)
        assert_allclose(scaled.mean / factor - 5, plain.mean, atol=0.02 * plain.std.min())
        assert_allclose(scaled.std / factor, plain.std, rtol=5e-3)


@pytest.mark.parametrize("seed", range(8))
def test_finds_an_unknown_period_and_not_a_multiple(seed):
    rng = np.random.default_rng(seed)
    t, period = rng.uniform(0, 50, 60), rng.uniform(1, 12)
    fit = pf.GP(Periodic()).fit(t, np.sin(2 * np.pi * t / period + seed))
    assert_allclose(fit.kernel.period, period, rtol=1e-4)


def test_finds_a_period_whose_second_harmonic_is_the_stronger():
    y = 0.5 * np.sin(2 * np.pi * T / 5) + np.sin(4 * np.pi * T / 5) + 0.1 * NOISE
    assert_allclose(pf.GP(Periodic()).fit(T, y).kernel.period, 5, rtol=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_precise_data_is_not_explained_by_jitter(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, 100)
    fit = pf.GP(RBF()).fit(x, np.sin(2 * x) + rng.normal(0, 1e-3, 100))
    assert fit.jitter == 0
    assert_allclose(fit.noise_std, 1e-3, rtol=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_a_sum_does_not_decide_which_term_is_the_slow_one(seed):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.uniform(0, 100, 150))
    y = np.cumsum(rng.normal(0, 0.02, 150)) + t / 30 + np.sin(t) + rng.normal(0, 0.02, 150)
    one, other = (pf.GP(k).fit(t, y) for k in (RBF() + Matern32(), Matern32() + RBF()))
    assert_allclose(one.log_marginal_likelihood, other.log_marginal_likelihood, atol=0.5)


def test_a_small_season_on_a_large_trend_keeps_its_shape():
    rng, t = np.random.default_rng(0), np.arange(20_000)
    y = np.cumsum(rng.normal(0.05, 0.1, len(t))) + 2 * np.sin(np.pi * t / 6)
    kernel = Linear() + Brownian() + Periodic(period=12, harmonics=5)
    fit = pf.GP(kernel).fit(t, y + rng.normal(0, 0.5, len(t)), progress=False)
    assert fit.kernel.lengthscale > 3  # one harmonic, and not five of equal weight


def test_like_terms_take_different_jobs():
    y = np.sin(2 * np.pi * T / 7) + 0.5 * np.sin(2 * np.pi * T / 1.9) + 0.1 * NOISE
    assert_allclose(
        pf.GP(SpectralMixture(components=2)).fit(T, y).kernel.period, [7, 1.9], rtol=0.04
    )
    slow, fast = pf.GP(RBF() + RBF()).fit(T, 8 * np.sin(T / 6) + Y).kernel.summands
    assert slow.lengthscale > 5 * fast.lengthscale


def test_a_spectral_mixture_finds_the_sunspot_cycle():
    y = np.sqrt(pf.datasets.sunspots().values[:200])
    fit = pf.GP(SpectralMixture(components=2)).fit(np.arange(200), y)
    assert_allclose(fit.kernel.period[0], 11, rtol=0.03)


def test_a_level_far_from_zero():
    ramp = pf.GP(Brownian(), mean=0.0).fit(T, 100 + T)
    assert_allclose(ramp.latent([0.5, 15]).mean, [100.5, 115], atol=0.2)
    growing = (5 + T / 10) * np.sin(T)
    for kernel in (Linear() * Periodic(period=2 * np.pi), Periodic(period=2 * np.pi) * Linear()):
        fit = pf.GP(kernel).fit(T, growing + 0.05 * NOISE)
        assert_allclose(fit.latent([33.0]).mean, 8.3 * np.sin(33), atol=0.3)


def test_a_lengthscale_for_each_feature_unless_one_is_given():
    x = np.random.default_rng(1).normal(size=(90, 2)) * [1, 1000]
    y = np.sin(2 * x[:, 0]) + 0.1 * NOISE
    used, idle = pf.GP(RBF()).fit(x, y).kernel.lengthscale
    assert used < 2 and idle > 10_000
    assert np.ndim(pf.GP(RBF(lengthscale=Free())).fit(x, y).kernel.lengthscale) == 0
    assert pf.GP(RBF(lengthscale=[None, 5])).fit(x, y).kernel.lengthscale[1] == 5


def test_numbers_stay_and_a_product_learns_one_amplitude():
    fit = pf.GP(Periodic(period=4.3) * Matern32() + Linear(), noise_std=0.2).fit(T, Y)
    assert (fit.kernel.period, fit.noise_std, fit.kernel[0][1].amplitude) == (4.3, 0.2, 1)
    assert fit.kernel[0][0].amplitude != 1
    assert_allclose(fit.kernel.origin, T.mean())


def test_bounds_and_priors_steer():
    free = pf.GP(RBF()).fit(T, Y).kernel.lengthscale
    bounded = pf.GP(RBF(lengthscale=Free(free / 4, (free / 8, free / 2)))).fit(T, Y)
    assert_allclose(bounded.kernel.lengthscale, free / 2)
    prior, grid = scipy.stats.gamma(30, scale=0.02), np.linspace(0.2, 0.7, 251)
    kernel = RBF(amplitude=2, lengthscale=1.5)
    heights = [pf.GP(kernel, s).fit(T, Y).log_marginal_likelihood + prior.logpdf(s) for s in grid]
    fit = pf.GP(kernel, Free(prior=prior)).fit(T, Y)
    assert_allclose(fit.noise_std, grid[np.argmax(heights)], atol=0.002)
    boxed = pf.GP(kernel, Free(prior=scipy.stats.uniform(0.5, 0.5))).fit(T, Y)
    assert_allclose(boxed.noise_std, 0.5, rtol=1e-3)


@pytest.mark.parametrize("solver", [Cholesky(), Kalman()], ids=repr)
@pytest.mark.parametrize("kernel", [Matern52(), Linear() + Brownian() + Periodic(harmonics=2)])
@pytest.mark.parametrize("level", [0.1, 0.0])
def test_constant_data(kernel, level, solver):
    d = pf.GP(kernel, solver=solver).fit(np.arange(30), [level] * 30).predict([3.5, 40])
    assert_allclose(d.mean, level, atol=1e-12)
    assert (d.std < 1e-3).all()


def test_marginalized_equals_quadrature():
    t, y, prior = T[:8], Y[:8], scipy.stats.lognorm(0.7, scale=0.4)
    kernel, grid = Constant(amplitude=2), np.linspace(0.05, 3, 300)
    fits = [pf.GP(kernel, s, mean=0.0).fit(t, y) for s in grid]
    weights = np.exp([fit.log_marginal_likelihood for fit in fits]) * prior.pdf(grid)
    variance = np.average([fit.predict(0).std[0] ** 2 for fit in fits], weights=weights)
    averaged = pf.GP(kernel, Free(prior=prior), mean=0.0).fit(t, y).marginalized(members=600)
    assert_allclose(
        averaged.parameter("noise_std").mean, np.average(grid, weights=weights), rtol=0.03
    )
    assert_allclose(averaged.predict(0).std ** 2, variance, rtol=0.06)


def test_marginalized_allows_for_the_error_of_the_training_mean():
    t, y, kernel = T[:5], Y[:5], RBF(amplitude=0.3, lengthscale=1)
    averaged = pf.GP(kernel, 0.2).fit(t, y).marginalized(members=1000).latent([100])
    exact = pf.GP(kernel + Constant(amplitude=3 * y.std()), 0.2).fit(t, y).latent([100])
    assert_allclose([averaged.mean, averaged.std], [exact.mean, exact.std], atol=0.02)
    assert exact.std > 0.33


def test_marginalized_has_joint_draws_components_and_updates():
    averaged = pf.GP(Linear() + RBF()).fit(T[:20], Y[:20]).marginalized(members=12)
    d = pickle.loads(pickle.dumps(averaged)).predict([8, 8.5])
    assert_allclose(np.cov(d.paths(40_000, rng=0).draws), d.cov, rtol=0.1)
    assert_allclose(np.diag(d.cov), d.std**2)
    level = d.mean - sum(c.mean for c in averaged.components([8, 8.5]))
    assert_allclose(level[0], level[1])
    assert (averaged.condition(T, Y).predict([8, 8.5]).std < d.std).all()
    assert "RBF.lengthscale" in repr(averaged)


def test_a_kernel_on_a_networks_features_follows_a_step():
    def truth(t):
        return np.tanh(3 * (t - 15))

    y, new = truth(T) + 0.05 * NOISE, np.linspace(1, 29, 200)
    network = pf.DeepEnsemble(members=1, hidden=(16, 8), steps=600).fit(T, y)
    kernel = RBF(lengthscale=Free())
    deep, plain = pf.GP(kernel.on(network.features)).fit(T, y), pf.GP(kernel).fit(T, y)
    by_hand = pf.GP(kernel).fit(network.features(T), y).latent(network.features(new))
    assert_allclose(deep.latent(new).mean, by_hand.mean, atol=1e-3)
    assert deep.latent(new).crps(truth(new)).mean() < plain.latent(new).crps(truth(new)).mean()


def test_a_faint_short_term_is_found_from_the_least_likely_start():
    # The reference is a search that starts at the answer, so it does not depend on the starts.
    t, y = np.arange(480), pf.datasets.seattle_temperature().values[6288:][:480]
    season = Periodic(period=24) * RBF()
    steered = pf.GP(RBF(amplitude=Free(0.07), lengthscale=Free(5)) + season, Free(0.03)).fit(t, y)
    found = pf.GP(RBF() + season).fit(t, y)
    assert found.log_marginal_likelihood > max(steered.log_marginal_likelihood - 0.1, 580)


@pytest.mark.parametrize("seed", range(4))
def test_the_peak_of_nearly_noiseless_data_is_a_peak_for_another_optimiser(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, 100)
    y = np.sin(2 * x) + rng.normal(0, 0.001, 100)
    found = pf.GP(RBF()).fit(x, y)

    def loss(logs):
        a, ell, noise_std = np.exp(logs)
        return (
            -pf.GP(RBF(amplitude=a, lengthscale=ell), noise_std).fit(x, y).log_marginal_likelihood
        )

    reference = minimize(loss, np.log([2, 1.5, 0.001]), method="Nelder-Mead")
    assert found.log_marginal_likelihood > -reference.fun - 0.05


@pytest.mark.parametrize("everywhere", [True, False], ids=["waves", "a burst between stretches"])
def test_a_long_series_reaches_the_peak_of_a_search_on_all_rows(everywhere, monkeypatch):
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 1200, 12_000))
    y = 3 * np.sin(t) * (everywhere | (abs(t - 440) < 25)) + rng.normal(0, 0.3, len(t))
    found = pf.GP(Matern32()).fit(t, y, progress=False)
    monkeypatch.setattr("probfc.gp.learning.large.LONG", np.inf)
    plain = pf.GP(Matern32()).fit(t, y, progress=False)
    assert found.log_marginal_likelihood > plain.log_marginal_likelihood - 0.05
