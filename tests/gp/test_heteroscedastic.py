"""Noise that varies, against maximum likelihood, scikit-learn and the truth."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import probfc as pf
from probfc.gp.heteroscedastic import LogNoise
from probfc.kernels import RBF, Constant, Linear, Matern32

KERNEL = RBF(amplitude=1, lengthscale=1.5)


def sigma(x):
    return 0.05 * np.exp(0.3 * x)


def sample(n=150, sigma=sigma):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, n)
    return x, rng.normal(np.sin(x), sigma(x))


def test_the_likelihood_of_the_log_noise():
    y, f, h = np.array([0.3, 2.0]), np.array([-1.0, 0.4]), 1e-5
    assert_allclose(LogNoise().log_density(y, f), stats.norm.logpdf(y, 0, np.exp(f)))
    up, down = (
        [LogNoise().log_density(y, g), *LogNoise().derivatives(y, g)] for g in (f + h, f - h)
    )
    assert_allclose(LogNoise().derivatives(y, f), (np.array(up) - down)[:3] / (2 * h), rtol=1e-6)


def test_a_line_in_the_log_noise_is_near_that_of_maximum_likelihood():
    x, y = sample()
    K = np.exp(-((x[:, None] - x) ** 2) / 4.5)

    def loss(line):
        return -stats.multivariate_normal(cov=K + np.diag(np.exp(2 * np.polyval(line, x)))).logpdf(
            y
        )

    line, new = (
        optimize.minimize(loss, [0.2, -2], bounds=[(0, 0.5), (-4, 0)]).x,
        np.array([1.0, 5.0, 9.0]),
    )
    fitted = pf.GP(KERNEL, noise_std=Linear(), mean=0).fit(x, y)
    assert_allclose(fitted.noise_std(new), np.exp(np.polyval(line, new)), rtol=0.06)


def test_given_its_noise_it_is_the_gp_of_scikit_learn():
    (x, y), new = sample(60), np.array([1.0, 9.0, 12.0])
    fitted = pickle.loads(pickle.dumps(pf.GP(KERNEL, RBF(), mean=0).fit(x, y)))
    peer = GaussianProcessRegressor(sk.RBF(1.5), alpha=fitted.noise_std(x) ** 2, optimizer=None)
    mean, std = peer.fit(x[:, None], y).predict(new[:, None], return_std=True)
    d = fitted.condition(x, y).predict(new)
    assert_allclose([d.mean, d.std], [mean, np.hypot(std, fitted.noise_std(new))], rtol=1e-6)


@pytest.mark.parametrize("truth", [sigma, lambda x: 0.2 + 0 * x], ids=["growing", "constant"])
def test_the_noise_is_found_in_any_units(truth):
    (x, y), new = sample(sigma=truth), np.linspace(1, 9, 5)
    plain = pf.GP(RBF(), noise_std=RBF()).fit(x, y)
    assert_allclose(plain.noise_std(new), truth(new), rtol=0.3)
    scaled = pf.GP(RBF(), noise_std=RBF()).fit(1e9 + 1e4 * x, 1e-6 * (y + 5))
    assert_allclose(1e6 * scaled.predict(1e9 + 1e4 * new).std, plain.predict(new).std, rtol=0.02)


@pytest.mark.parametrize("y", [[3.0], [1.0, 2.0], [0.0] * 20, [0.0] * 15 + [1, -2, 3, 0.5, -1]])
def test_few_values_and_exact_ones(y):
    d = pf.GP(RBF(), noise_std=RBF()).fit(np.arange(len(y)), y).predict([0.0, 1e6])
    assert abs(d.mean[0] - y[0]) < 1 and np.isfinite(d.std).all()


def test_a_series_with_blanks_is_forecast_and_updated():
    y = np.random.default_rng(0).normal(0, np.geomspace(0.2, 3, 100))
    y[[3, 50]] = np.nan
    model = pf.OnTime(pf.GP(Matern32(), noise_std=Linear() + Constant()))
    assert 2 < model.fit(y[:95]).update(y).forecast(2).std[0] < 5


def test_a_function_is_known_noise():
    x, y = sample()
    by_function, by_row = (pf.GP(KERNEL, noise).fit(x, y) for noise in (sigma, sigma(x)))
    assert_allclose(by_function.predict(x).std, by_row.predict(x, sigma(x)).std)


def test_refusals_name_the_cause():
    with pytest.raises(ValueError, match="cannot learn noise that varies"):
        pf.GP(RBF(), RBF(), solver=pf.gp.Sparse())
    with pytest.raises(ValueError, match="noise_std is for normal noise"):
        pf.GP(RBF(), RBF(), likelihood=pf.likelihoods.Poisson())
    with pytest.raises(TypeError, match=r"add \(\)"):
        pf.GP(RBF(), RBF)
    with pytest.raises(ValueError, match=r"noise_std\(x\) is -1"):
        pf.GP(RBF(), np.negative).fit([1, 2], [0, 1])
